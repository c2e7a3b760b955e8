//! Times the `rolebox` program on generated roots, at a usual size and at ten times that.
//!
//! `cargo bench` runs all of it, and `cargo bench -- WORD` the shapes whose names hold the word.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../suite/sandbox.rs"]
mod sandbox;
mod shapes;

use std::fs::{self, File};
use std::process::Stdio;
use std::time::{Duration, Instant};

use sandbox::{BINARY, Sandbox};
use shapes::{SHAPES, Shape};

const RUNS: usize = 7;
const WATCHED_EDITS: usize = 1000;
/// How long `build --watch` waits for more events.
const DEBOUNCE_MS: f64 = 10.0;

fn main() {
    let word = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    SHAPES.iter().filter(|shape| shape.name.contains(&word)).for_each(report);
    if "watch".contains(&word) {
        watch();
    }
}

fn report(shape: &Shape) {
    let roots = [1, 10].map(|factor| generated(shape.generate, shape.size * factor));
    println!("\n{:50}{:>9}{:>12}", shape.name, shape.size, shape.size * 10);
    for (before, arguments) in shape.commands {
        let [usual, large] = roots.each_ref().map(|sandbox| time(sandbox, before, arguments));
        let state = [("rm", ", cold"), ("echo", ", one edit")].iter().find(|(start, _)| before.starts_with(start));
        let label = format!("{arguments}{}", state.map_or("", |(_, state)| state));
        println!("  {label:48}{usual:6.1} ms{large:9.1} ms{:7.1}x", large / usual);
    }
}

fn generated(generate: fn(&Sandbox, usize), size: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("../event", "{\"user\": \"|plan| a loaf\"}\n");
    generate(&sandbox, size);
    sandbox
}

/// The median in milliseconds, after one run to warm up.
fn time(sandbox: &Sandbox, before: &str, arguments: &str) -> f64 {
    let run = |_| {
        sandbox.shell(before);
        // rolebox reads a file again if it is newer than a tick of the clock, and people do not type that fast.
        std::thread::sleep(Duration::from_millis(25));
        let mut command = sandbox.command(BINARY);
        command.args(arguments.split(' ')).stdin(File::open(sandbox.scratch.join("event")).unwrap());
        let started = Instant::now();
        let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap();
        // After an edit, the golden files differ.
        assert!(status.success() || (arguments == "test" && status.code() == Some(1)), "{arguments}: {status}");
        started.elapsed().as_secs_f64() * 1000.0
    };
    median((0..=RUNS).map(run).skip(1).collect())
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

fn watch() {
    let sandbox = generated(shapes::teams, 1000);
    let build = time(&sandbox, "echo >> roles/r0/PROMPT.md More.", "build");
    let mut watcher = sandbox.command(BINARY).args(["build", "--watch"]).stderr(Stdio::null()).spawn().unwrap();
    let status = format!("/proc/{}/status", watcher.id());
    let memory = || {
        let status = fs::read_to_string(&status).unwrap_or_default();
        status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap_or("unknown").trim().to_owned()
    };
    let edit = |nth: usize| {
        let (text, output) = (format!("Edit {nth}."), format!(".rolebox/build/prompts/r{}.md", nth % 20));
        std::thread::sleep(Duration::from_millis(60));
        sandbox.write(&format!("roles/r{}/PROMPT.md", nth % 20), &text);
        let started = Instant::now();
        while !sandbox.read(&output).starts_with(&text) {
            std::thread::sleep(Duration::from_micros(100));
        }
        started.elapsed().as_secs_f64() * 1000.0 - DEBOUNCE_MS
    };
    let mut times: Vec<f64> = (0..100).map(edit).collect();
    let early = memory();
    times.extend((100..WATCHED_EDITS).map(edit));
    let watched = median(times);
    println!(
        "\nwatch, 1000 teams\n  build, one edit {build:.1} ms; edit to output {watched:.1} ms; {:.2}x",
        watched / build
    );
    println!("  memory after 100 edits {early}, after {WATCHED_EDITS} {}", memory());
    watcher.kill().and_then(|()| watcher.wait()).unwrap();
}
