//! The example roots in `golden/`, and the examples in the docs.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use crate::sandbox::{BINARY, Sandbox};

pub fn project_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

#[test]
fn example_roots_match_their_golden_files() {
    for root in fs::read_dir(project_path("golden")).unwrap() {
        let root = root.unwrap().path();
        for command in ["test", "check"] {
            let ran = Sandbox::new()
                .command(BINARY)
                .args([command, "--strict", "--no-cache", "-C"])
                .arg(&root)
                .output()
                .unwrap();
            assert!(
                ran.status.success(),
                "{}{}",
                String::from_utf8_lossy(&ran.stdout),
                String::from_utf8_lossy(&ran.stderr)
            );
        }
    }
}

/// Each page has one scratch root. A block marked `file=PATH` is written to it, and each `$` line of a `console` block
/// is run and must print what follows, where `...` stands for any lines.
#[test]
fn the_docs_show_what_really_happens() {
    let pages = fs::read_dir(project_path("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut commands = 0;
    for page in pages.filter(|path| path.extension().unwrap() == "md").chain([project_path("README.md")]) {
        let (sandbox, text) = (Sandbox::new(), fs::read_to_string(&page).unwrap());
        let mut events = Parser::new(&text);
        while let Some(event) = events.next() {
            let (info, code) = match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => (info, events.next()),
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) if !dest_url.contains(':') => {
                    let target = page.with_file_name(dest_url.split('#').next().unwrap());
                    assert!(target.exists(), "{} links to {dest_url}", page.display());
                    continue;
                }
                _ => continue,
            };
            let Some(Event::Text(code)) = code else { continue };
            if let Some((_, path)) = info.split_once("file=") {
                sandbox.write(path, code.as_bytes());
            }
            for step in format!("\n{code}").split("\n$ ").skip(1).filter(|_| &*info == "console") {
                let (command, expected) = step.split_once('\n').unwrap_or((step, ""));
                let ran = sandbox.command("sh").args(["-c", &format!("exec 2>&1; {command}")]).output().unwrap();
                let printed: String =
                    String::from_utf8_lossy(&ran.stdout).lines().map(|line| format!("{}\n", line.trim_end())).collect();
                assert!(matches(expected, &printed), "{}: `{command}` printed\n{printed}", page.display());
                commands += 1;
            }
        }
    }
    assert!(commands > 0);
}

fn matches(expected: &str, printed: &str) -> bool {
    let parts: Vec<&str> = expected.trim().split("...").map(str::trim).collect();
    let rest =
        parts[1..].iter().fold(printed.trim().strip_prefix(parts[0]), |rest, part| Some(rest?.split_once(part)?.1));
    rest.is_some_and(|rest| rest.is_empty() || (parts.len() > 1 && parts[parts.len() - 1].is_empty()))
}

#[test]
fn the_docs_give_every_code_with_its_meaning() {
    let page = fs::read_to_string(project_path("docs/diagnostics.md")).unwrap();
    for code in rolebox::Code::ALL {
        assert!(page.contains(&format!("| `{}` | {} |", code.name(), code.meaning())), "{}", code.name());
    }
    assert_eq!(page.matches("\n| `").count(), rolebox::Code::ALL.len());
}

#[test]
fn each_commands_help_has_an_example_that_parses() {
    let (sandbox, mut commands) = (Sandbox::new(), vec!["rolebox".to_owned()]);
    let run = |line: &str| sandbox.command("sh").args(["-c", line]).output().unwrap();
    while let Some(command) = commands.pop() {
        let help = String::from_utf8(run(&format!("{command} --help")).stdout).unwrap();
        let listed = help.split("Commands:\n").skip(1).flat_map(|list| list.lines().take_while(|it| !it.is_empty()));
        let names = listed.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help");
        commands.extend(names.map(|name| format!("{command} {name}")));
        let examples = help.rsplit_once("Example").unwrap_or_else(|| panic!("{command} has no example")).1;
        for example in
            examples.split(['\n', '&']).filter_map(|it| it.rsplit_once("rolebox ")?.1.split(['#', '>']).next())
        {
            assert!(run(&format!("rolebox {example} --help")).status.success(), "{example}");
        }
    }
}
