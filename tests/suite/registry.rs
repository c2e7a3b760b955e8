//! Installs that overlap or are killed.

use std::process::{Child, Stdio};
use std::time::Instant;

use crate::sandbox::{BINARY, Sandbox, role};

/// A registry with two versions each of `a` and `b`.
fn shop() -> Sandbox {
    let sandbox = Sandbox::new();
    for version in [1, 2] {
        ["a", "b"]
            .iter()
            .for_each(|id| sandbox.write(&format!("roles/{id}/role.yaml"), role(&format!("version: {version}"))));
        sandbox.write("registry.yaml", format!("roles: {{a: {{version: {version}}}, b: {{version: {version}}}}}"));
        assert!(
            sandbox
                .command("sh")
                .args(["-c", "git init -q && git add -A && git commit -qm next"])
                .status()
                .unwrap()
                .success()
        );
    }
    sandbox.write(
        "../home/.config/rolebox/config.yaml",
        format!("registries: [{{name: shop, url: '{}'}}]", sandbox.root.display()),
    );
    sandbox
}

fn install(sandbox: &Sandbox, role: &str) -> Child {
    sandbox.command(BINARY).args(["install", role]).stderr(Stdio::null()).spawn().unwrap()
}

fn assert_lock_and_folders_agree(sandbox: &Sandbox, roles: usize) {
    let checked = sandbox.json(&["info", "--check"]);
    assert_eq!(checked["diagnostics"], serde_json::json!([]));
    assert_eq!(checked["roles"].as_array().unwrap().len(), roles);
    assert_eq!(sandbox.tree("../home/.local/share/rolebox/roles").len(), roles);
}

#[test]
fn overlapping_installs_all_land() {
    let sandbox = shop();
    let installs = ["a@1", "b@2", "a@2", "b@1"].map(|role| install(&sandbox, role));
    assert!(installs.into_iter().all(|mut install| install.wait().unwrap().success()));
    assert_lock_and_folders_agree(&sandbox, 2);
}

#[test]
fn an_install_killed_at_any_point_is_whole_or_not_at_all() {
    let sandbox = shop();
    assert!(install(&sandbox, "a@2").wait().unwrap().success());
    let started = Instant::now();
    assert!(install(&sandbox, "a@1").wait().unwrap().success());
    let usual = started.elapsed();
    for round in 0..40 {
        let current = sandbox.json(&["list", "--installed"])["roles"][0]["version"].clone();
        let mut killed = install(&sandbox, if current == "1" { "a@2" } else { "a@1" });
        std::thread::sleep(usual * round / 36);
        killed.kill().unwrap();
        killed.wait().unwrap();
        assert_lock_and_folders_agree(&sandbox, 1);
    }
}
