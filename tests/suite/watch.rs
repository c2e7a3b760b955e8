//! `build --watch`.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::edits::{apply, edits, starting_root};
use crate::sandbox::{BINARY, PATIENCE, Sandbox, document, role, seeded, wait_for};

struct Watcher {
    process: Child,
    reports: Receiver<Value>,
}

impl Watcher {
    fn start(command: &mut Command) -> Watcher {
        let mut process = command.args(["--watch", "--json"]).stdout(Stdio::piped()).spawn().unwrap();
        let (lines, (sender, reports)) = (BufReader::new(process.stdout.take().unwrap()).lines(), mpsc::channel());
        std::thread::spawn(move || {
            lines.map_while(|line| serde_json::from_str(&line.ok()?).ok()).try_for_each(|it| sender.send(it))
        });
        Watcher { process, reports }
    }

    /// The first report from now on that holds `text`.
    fn report_with(&self, text: &str) -> Value {
        let mut reports = std::iter::from_fn(|| self.reports.recv_timeout(PATIENCE).ok());
        reports.find(|report| report.to_string().contains(text)).unwrap_or_else(|| panic!("no report holds {text}"))
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

#[test]
fn it_follows_the_ways_that_people_change_a_root() {
    let sandbox = Sandbox::new();
    sandbox.write("rolebox.yaml", "out: [");
    sandbox.write("roles/a/role.yaml", role("skills: x"));
    sandbox.write("roles/b/role.yaml", role(""));
    sandbox.write("skills/x.md", document("One", ""));
    sandbox.write("../shelf/note.md", document("Far", ""));
    let watcher = Watcher::start(sandbox.command(BINARY).args(["build", "--allow-path", "../shelf"]));
    watcher.report_with("invalid-yaml");
    let steps = [
        ("echo 'out: out' > rolebox.yaml", "out/prompts/a.md", "One"),
        ("sed s/One/Two/ skills/x.md > skills/.x.tmp; mv skills/.x.tmp skills/x.md", "out/prompts/a.md", "Two"),
        ("mkdir -p roles/b/references/deep; echo > roles/b/references/deep/oven.md", "out/prompts/b.md", "oven"),
        ("ln -s ../../../../shelf/note.md roles/b/references/note.md", "out/prompts/b.md", "Far"),
        ("sed -i.bak s/Far/Near/ ../shelf/note.md", "out/prompts/b.md", "Near"),
        ("mv skills gone", "missing-skill", ""),
        ("sed -i.bak s/Two/Three/ gone/x.md; mv gone skills", "out/prompts/a.md", "Three"),
        (
            "git init -qb old; git add roles skills; git commit -qm old; git switch -qc new; git rm -qr roles/b; git commit -qm new",
            "out/graphs/b.json",
            "",
        ),
        ("git switch -q old", "out/prompts/b.md", "Near"),
        ("rm out/prompts/a.md", "out/prompts/a.md", "Three"),
        ("echo mine > out/prompts/a.md", "output-conflict", ""),
        ("mv out old-out", "out/prompts/a.md", "Three"),
        ("echo 'targets: claude' >> rolebox.yaml", ".claude/skills/x/SKILL.md", "Three"),
        ("rm .claude/rolebox-manifest.json", ".claude/rolebox-manifest.json", "agents/a.md"),
        ("echo Knead. >> skills/x.md", ".claude/skills/x/SKILL.md", "Knead."),
    ];
    for (change, reported, text) in steps {
        sandbox.shell(change);
        watcher.report_with(reported);
        wait_for(change, || {
            (text.is_empty() || std::fs::read_to_string(sandbox.root.join(reported)).ok()?.contains(text)).then_some(())
        });
    }
    wait_for("the last build", || {
        (sandbox.json(&["build", "--check", "--allow-path", "../shelf"])["drift"] == json!([])).then_some(())
    });
}

#[test]
fn a_failing_build_does_not_set_off_the_next() {
    let sandbox = Sandbox::new();
    sandbox.write("roles/a/role.yaml", role(""));
    sandbox.write("roles/b/role.yaml", role("skills: absent"));
    let watcher = Watcher::start(sandbox.command(BINARY).args(["build", "--target", "claude"]));
    watcher.report_with("missing-skill");
    // Each build makes and removes its staging folder there.
    let changed = || sandbox.root.join(".claude").metadata().and_then(|it| it.modified()).ok();
    wait_for("quiet", || {
        let before = changed()?;
        std::thread::sleep(std::time::Duration::from_millis(400));
        (changed()? == before).then_some(())
    });
}

#[test]
fn a_new_day_takes_in_its_note() {
    let sandbox = Sandbox::new();
    // A zone in which midnight is three seconds away.
    let midnight = jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now() + jiff::SignedDuration::from_secs(3));
    sandbox.write("workspaces/home/SOUL.md", "Calm.");
    sandbox.write(&format!("workspaces/home/memory/{}.md", midnight.date()), "Fresh bread.");
    let zone = format!("NEAR{}", midnight.strftime("%H:%M:%S"));
    let _watcher = Watcher::start(sandbox.command(BINARY).arg("build").env("TZ", zone));
    let prompt = || std::fs::read_to_string(sandbox.root.join(".rolebox/build/workspaces/home.md")).ok();
    wait_for("midnight", || prompt().filter(|text| text.contains("Fresh bread.")));
}

proptest! {
    #![proptest_config(seeded(6))]

    #[test]
    fn after_any_edits_a_watched_build_equals_a_clean_one(steps in prop::collection::vec(edits(), 10..24)) {
        let sandbox = starting_root();
        let watcher = Watcher::start(sandbox.command(BINARY).args(["build", "--keep-going", "--out", "watched"]));
        let mut report = watcher.report_with("diagnostics");
        for edit in &steps {
            apply(&sandbox, edit);
            std::fs::remove_dir_all(sandbox.root.join("clean")).ok();
            let clean = sandbox.json(&["build", "--no-cache", "--keep-going", "--out", "clean"]);
            wait_for(&format!("{edit:?}"), || {
                report = watcher.reports.try_iter().last().unwrap_or(report.take());
                // After an error, the outputs of a broken role stay, and a clean build has none of them.
                let is_there = |(path, text): (&std::path::PathBuf, &String)| {
                    path.ends_with("manifest.json") || std::fs::read_to_string(sandbox.root.join("watched").join(path)).is_ok_and(|it| it == *text)
                };
                (report["diagnostics"] == clean["diagnostics"] && sandbox.tree("clean").iter().all(is_there)).then_some(())
            });
        }
    }
}
