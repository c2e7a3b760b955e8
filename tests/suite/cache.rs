//! A cached build equals a clean one.

use std::time::Duration;

use proptest::prelude::*;
use rolebox::{BuildOptions, Options, Project};

use crate::edits::{apply, edits, starting_root};
use crate::sandbox::{Sandbox, seeded};

fn build(sandbox: &Sandbox, out: &str, no_cache: bool) -> Vec<rolebox::Diagnostic> {
    let options = BuildOptions { out: Some(sandbox.root.join(out)), keep_going: true, ..BuildOptions::default() };
    let project = Project::open(Options { root: Some(sandbox.root.clone()), no_cache, ..Options::default() });
    project.and_then(|project| project.build(&options)).map_or_else(|error| error.0, |built| built.diagnostics)
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn after_any_edits_a_cached_build_equals_a_clean_one(steps in prop::collection::vec((edits(), prop::bool::weighted(0.3)), 10..24)) {
        let sandbox = starting_root();
        for (edit, settles) in &steps {
            apply(&sandbox, edit);
            // Stamps are trusted only once they are older than a clock tick. Both ways must be tried.
            std::thread::sleep(Duration::from_millis(if *settles { 25 } else { 0 }));
            prop_assert_eq!(build(&sandbox, "cached", false), build(&sandbox, "clean", true));
            prop_assert_eq!(sandbox.tree("cached"), sandbox.tree("clean"));
        }
    }
}
