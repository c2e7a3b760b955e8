//! A scratch root with a scratch home.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use proptest::test_runner::{Config, RngSeed};
use rolebox::{Options, Project};

pub const BINARY: &str = env!("CARGO_BIN_EXE_rolebox");

pub const PATIENCE: Duration = Duration::from_secs(60);

pub struct Sandbox {
    pub root: PathBuf,
    pub scratch: PathBuf,
    _guard: tempfile::TempDir,
}

impl Sandbox {
    pub fn new() -> Sandbox {
        let guard = tempfile::tempdir().unwrap();
        let scratch = guard.path().canonicalize().unwrap();
        let sandbox = Sandbox { root: scratch.join("root"), scratch, _guard: guard };
        for folder in ["root", "home"] {
            fs::create_dir(sandbox.scratch.join(folder)).unwrap();
        }
        sandbox
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    /// A program with an empty environment but for the scratch home, and `rolebox` first on its path.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let path = format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear().env("PATH", path).env("HOME", self.scratch.join("home"));
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("TZ", "UTC").stdin(Stdio::null());
        for who in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{who}_NAME"), "test").env(format!("GIT_{who}_EMAIL"), "test@example.invalid");
        }
        command
    }

    /// Runs a shell line, which must succeed.
    pub fn shell(&self, line: &str) {
        assert!(self.command("sh").args(["-ec", line]).status().unwrap().success(), "{line}");
    }

    /// Runs rolebox with `--json`, whatever its exit status.
    pub fn json(&self, arguments: &[&str]) -> serde_json::Value {
        let output = self.command(BINARY).arg("--json").args(arguments).output().unwrap();
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)))
    }

    pub fn project(&self) -> Project {
        Project::open(Options {
            root: Some(self.root.clone()),
            no_cache: true,
            log_queries: true,
            ..Options::default()
        })
        .unwrap()
    }

    /// Every file below a folder of the root.
    pub fn tree(&self, folder: &str) -> BTreeMap<PathBuf, String> {
        let top = self.root.join(folder);
        let files = ignore::WalkBuilder::new(&top)
            .standard_filters(false)
            .build()
            .flatten()
            .filter(|entry| entry.path().is_file());
        let read = |path: &Path| String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned();
        files.map(|entry| (entry.path().strip_prefix(&top).unwrap().to_owned(), read(entry.path()))).collect()
    }
}

pub fn role(extra: &str) -> String {
    format!("name: Baker\ndescription: Bakes\nprompt: You bake.\n{extra}")
}

pub fn document(description: &str, body: &str) -> String {
    format!("---\ndescription: {description}\n---\n{body}\n")
}

/// The same cases on every run. `PROPTEST_CASES` asks for more.
pub fn seeded(cases: u32) -> Config {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |wanted| wanted.parse().unwrap());
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 300, ..Config::default() }
}

/// Looks again and again until `look` finds something.
pub fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        match look() {
            Some(found) => return found,
            None => assert!(started.elapsed() < PATIENCE, "timed out waiting for {what}"),
        }
        std::thread::sleep(Duration::from_millis(15));
    }
}
