//! `build --watch`: one process that builds again after each change, with its salsa database and traces alive.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use jiff::civil::Date;

use super::build::{BuildOptions, Built};
use crate::diagnostic::{Diagnostic, Result};
use crate::output::STAGING;
use crate::project::{Options, Outcome, Project, find_root};
use crate::source::Watched;

/// How often the day is looked at, and the files too if the system cannot watch them.
const TICK: Duration = Duration::from_secs(1);

const RETRY: Duration = Duration::from_millis(250);

/// An endless iterator of builds. The first comes at once, and each later one when outputs or diagnostics have changed.
pub struct Watch {
    root: PathBuf,
    options: Options,
    build: BuildOptions,
    tree: Arc<Watched>,
    /// `None` while `rolebox.yaml` has errors.
    project: Option<Project>,
    /// The day of the last build. `None` if another is due whether or not anything changes.
    built_on: Option<Date>,
    reported: Option<Vec<Diagnostic>>,
}

impl Watch {
    /// Fails only if the root cannot be opened. Any other error is a build's result, and watching goes on.
    pub fn new(options: Options, build: BuildOptions) -> Result<Watch> {
        let root = find_root(&options)?;
        let tree = Arc::new(Watched::new(&root));
        Ok(Watch { root, options, build, tree, project: None, built_on: None, reported: None })
    }

    fn wait(&mut self) {
        while self.built_on == Some(self.options.today()) {
            let mut touches = self.tree.changes(TICK);
            touches.retain(|touch| !touch.path().is_some_and(|path| path.contains(STAGING)));
            if !touches.is_empty() {
                self.project.take_if(|project| project.touch(&touches).is_err());
                return;
            }
        }
    }

    fn build(&mut self) -> Result<Outcome<Built>> {
        self.built_on = Some(self.options.today());
        let project = match self.project.take() {
            Some(project) => project,
            None => Project::on(self.tree.clone(), self.root.clone(), self.options.clone(), "", false)?.watched(),
        };
        self.project.insert(project).build(&self.build)
    }
}

impl Iterator for Watch {
    type Item = Result<Outcome<Built>>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            self.wait();
            let result = self.build();
            let (has_written, diagnostics) = match &result {
                Ok(Outcome { value, diagnostics }) => (value.written.len() + value.removed.len() > 0, diagnostics),
                Err(error) => (false, &error.0),
            };
            // One more build checks the new outputs and watches their folders, so that the next edit need not.
            self.built_on.take_if(|_| has_written);
            if has_written || self.reported.as_ref() != Some(diagnostics) {
                self.reported = Some(diagnostics.clone());
                return Some(result);
            } else if result.is_err() {
                // A write that keeps failing causes events of its own.
                std::thread::sleep(RETRY);
            }
        }
    }
}
