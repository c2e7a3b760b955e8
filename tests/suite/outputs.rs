//! Builds that overlap or are killed.

use std::process::Stdio;
use std::time::Instant;

use crate::sandbox::{BINARY, Sandbox, document, role};

fn many_roles() -> Sandbox {
    let sandbox = Sandbox::new();
    (0..40).for_each(|n| sandbox.write(&format!("roles/r{n:02}/role.yaml"), role("")));
    sandbox
}

#[test]
fn overlapping_builds_all_succeed() {
    let sandbox = many_roles();
    let builds: Vec<_> =
        (0..6).map(|_| sandbox.command(BINARY).arg("build").stderr(Stdio::null()).spawn().unwrap()).collect();
    assert!(builds.into_iter().all(|mut build| build.wait().unwrap().success()));
    assert_eq!(sandbox.json(&["build", "--check"])["drift"], serde_json::json!([]));
}

#[test]
fn a_build_killed_at_any_point_leaves_nothing_in_the_way() {
    let sandbox = many_roles();
    let started = Instant::now();
    sandbox.json(&["build"]);
    let usual = started.elapsed();
    for round in 0..30 {
        sandbox.write("references/house.md", document(&format!("Round {round}"), ""));
        let mut build = sandbox.command(BINARY).arg("build").stderr(Stdio::null()).spawn().unwrap();
        if round % 2 == 0 {
            std::thread::sleep(usual * round / 30);
        } else {
            let has_begun_to_move =
                || sandbox.read(".rolebox/build/prompts/r00.md").contains(&format!("Round {round}<"));
            while !has_begun_to_move() && build.try_wait().unwrap().is_none() {}
        }
        build.kill().unwrap();
        build.wait().unwrap();
    }
    sandbox.write("references/house.md", document("Last", ""));
    assert_eq!(sandbox.json(&["build"])["diagnostics"], serde_json::json!([]));
    sandbox.json(&["build", "--no-cache", "--out", "clean"]);
    assert_eq!(sandbox.tree(".rolebox/build"), sandbox.tree("clean"));
}
