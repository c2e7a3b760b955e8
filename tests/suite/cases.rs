//! Runs the cases in `tests/cases/`. Each has a scratch root that starts with a plain role, `baker`.
//!
//! ```text
//! === title           starts a case
//! --- path            writes the lines that follow to a file
//! +++ path            appends them
//! $ command           runs in `sh`, and must exit with 0
//! ? 1                 or with this status
//! > text              its output holds this, after the text before
//! ! text              its output does not hold this
//! ~ code file:3:5     with `--json`: a diagnostic, by the start of its place. All must be listed, and `~` alone is none
//! @ /pointer value    with `--json`: the value at a JSON pointer
//! ```

use rayon::prelude::*;
use serde_json::Value;

use crate::sandbox::{Sandbox, role};

macro_rules! case_files {
    ($($name:ident)*) => {
        $(#[test]
        fn $name() {
            run_file(include_str!(concat!("../cases/", stringify!($name), ".txt")));
        })*

        #[test]
        fn every_case_file_is_run() {
            let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases")).unwrap();
            assert_eq!(files.count(), [$(stringify!($name)),*].len());
        }
    };
}

case_files!(roles references input outputs functions analysis workspaces memory golden review lints export live registry);

fn run_file(text: &str) {
    let text = format!("\n{text}");
    let cases: Vec<&str> = text.split("\n=== ").skip(1).collect();
    let failures: Vec<String> = cases.par_iter().filter_map(|case| run_case(case).err()).collect();
    assert!(!cases.is_empty() && failures.is_empty(), "{}", failures.join("\n\n"));
}

fn run_case(case: &str) -> Result<(), String> {
    let sandbox = Sandbox::new();
    sandbox.write("roles/baker/role.yaml", role(""));
    let mut lines = case.trim_end().lines().peekable();
    let title = lines.next().unwrap();
    while let Some(step) = lines.next() {
        let is_step = |line: &&str| ["--- ", "+++ ", "$ "].iter().any(|mark| line.starts_with(mark));
        let body: Vec<&str> = std::iter::from_fn(|| lines.next_if(|line| !is_step(line))).collect();
        let text: String = body.iter().map(|line| format!("{line}\n")).collect();
        match step.split_once(' ').unwrap() {
            ("---", path) => sandbox.write(path, text),
            ("+++", path) => sandbox.write(path, sandbox.read(path) + &text),
            (_, command) => {
                check(&sandbox, command, &body).map_err(|why| format!("=== {title}\n$ {command}\n{why}"))?
            }
        }
    }
    Ok(())
}

fn check(sandbox: &Sandbox, command: &str, expectations: &[&str]) -> Result<(), String> {
    let ran = sandbox.command("sh").args(["-c", &format!("exec 2>&1; {command}")]).output().unwrap();
    let output = String::from_utf8_lossy(&ran.stdout).replace(sandbox.scratch.to_str().unwrap(), "$SCRATCH");
    let json: Value = serde_json::from_str(&output).unwrap_or_default();
    let fail = |why: &str| Err(format!("failed: {why}\n{}", &output[..output.floor_char_boundary(2500)]));
    let (mut status, mut rest, mut diagnostics) = (0, output.as_str(), None::<Vec<&str>>);
    for line in expectations.iter().filter(|line| !line.is_empty()) {
        match line.split_once(' ').unwrap_or((line, "")) {
            ("?", wanted) => status = wanted.parse().unwrap(),
            (">", text) => match rest.split_once(text) {
                Some((_, after)) => rest = after,
                None => return fail(line),
            },
            ("!", text) if output.contains(text) => return fail(line),
            ("!", _) => {}
            ("~", wanted) => diagnostics.get_or_insert_default().extend(Some(wanted).filter(|it| !it.is_empty())),
            ("@", rest) => {
                let (pointer, wanted) = rest.split_once(' ').unwrap();
                if json.pointer(pointer) != Some(&serde_json::from_str(wanted).unwrap()) {
                    return fail(&format!("{line}, found {:?}", json.pointer(pointer).map(Value::to_string)));
                }
            }
            _ => panic!("not an expectation: {line}"),
        }
    }
    if let Some(wanted) = diagnostics {
        let brief = |d: &Value| format!("{} {}:{}:{}", d["code"], d["file"], d["line"], d["column"]).replace('"', "");
        let Some(found) = json["diagnostics"].as_array() else { return fail("no JSON") };
        let found: Vec<String> = found.iter().map(brief).collect();
        if found.len() != wanted.len() || found.iter().zip(&wanted).any(|(found, wanted)| !found.starts_with(wanted)) {
            return fail(&format!("diagnostics are {found:#?}"));
        }
    }
    if ran.status.code() == Some(status) { Ok(()) } else { fail(&format!("{}", ran.status)) }
}
