//! `test`: compare everything with its golden file.

use std::collections::{BTreeMap, BTreeSet};

use globset::{Glob, GlobSet};

use super::snapshot::{FOLDERS, Snapshot};
use crate::db::{Place, Reader};
use crate::diagnostic::{Code, Diagnostic, Result, has_errors};
use crate::model::workspace::Day;
use crate::output::{Change, Mode, Ownership, Plan, private};
use crate::project::{Done, Outcome, Project};
use crate::resolve;
use crate::source::path;

/// What a run of the golden tests found. Paths are from the root.
#[derive(Debug, Default)]
pub struct Tested {
    /// The golden files that match.
    pub passed: Vec<String>,
    /// Those that are missing, differ or are orphaned. After an update, those that were.
    pub failed: Vec<Change>,
}

impl Project {
    /// Compares the agents, workspaces and scenarios whose ids match a glob, or all of them. Only `update` writes.
    pub fn test(&self, globs: &[String], update: bool) -> Result<Outcome<Tested>> {
        self.portable()?.compare_golden(globs, update)
    }

    fn compare_golden(&self, globs: &[String], update: bool) -> Result<Outcome<Tested>> {
        let filter = globs.iter().map(|glob| Glob::new(glob)).collect::<Result<Vec<_>, _>>().and_then(GlobSet::new);
        let filter = filter.map_err(|error| Diagnostic::new(Code::InvalidField, error.to_string()))?;
        let is_selected = |id: &str| globs.is_empty() || filter.is_match(id);
        let _lock = update.then(|| private::lock(&self.root, "build.lock")).transpose()?;
        let mode = if update { Mode::Force } else { Mode::Check };
        let folder = self.folder_opener(mode)(self.golden_folder()?, Ownership::Marked(&FOLDERS))?;
        let (units, mut diagnostics) = self.units(|| Day::Newest);
        let scenarios = Reader::trace(&self.db, |r| {
            let folder =
                r.probe(&resolve::root(r.db), &path::join(&folder.shown, "scenarios")).filter(|it| it.is_folder)?;
            let is_yaml = |name: &str| path::has_extension(name, &["yaml", "yml", "json"]);
            let job = |file: Place| {
                let name = path::below(&file.shown, &folder.shown).unwrap_or(file.name()).to_owned();
                Snapshot::Scenario(file, name)
            };
            Some(resolve::files_below(r, &folder, &is_yaml).into_iter().map(job).collect::<Vec<_>>())
        });
        diagnostics.extend(scenarios.diagnostics);
        let jobs: Vec<_> = units.into_iter().map(Snapshot::Unit).chain(scenarios.value.into_iter().flatten()).collect();
        let done = self.run(&format!("test {}", folder.shown), &jobs, Some(&folder));

        let files = || done.iter().flat_map(|done| &done.summary);
        let selected: BTreeSet<&str> =
            files().filter(|(_, ids)| ids.iter().any(|id| is_selected(id))).map(|(file, _)| file.as_str()).collect();
        let concerns = |done: &&Done<BTreeMap<String, _>>| {
            done.summary.is_empty() || done.summary.keys().any(|file| selected.contains(file.as_str()))
        };
        diagnostics.extend(done.iter().filter(concerns).flat_map(Done::diagnostics));
        let mut diagnostics = self.settle(diagnostics);
        diagnostics.retain(|diagnostic| diagnostic.is_error() || self.options.strict);
        if self.fails(&diagnostics) {
            return Ok(Outcome { value: Tested::default(), diagnostics });
        }
        let is_spared = |file: &str| {
            !is_selected(path::name(file).rsplit_once('.').map_or(file, |(id, _)| id))
                || file.starts_with("definitions/")
        };
        let writes =
            done.iter().flat_map(|done| &done.changes).filter(|change| selected.contains(change.path.as_str()));
        let wanted = done.iter().flat_map(|done| &done.trace.outputs);
        let plan = Plan::new(
            &folder,
            wanted,
            BTreeMap::new(),
            writes.cloned().collect(),
            (!globs.is_empty()).then_some(&is_spared),
        );
        diagnostics.extend_from_slice(&plan.problems);
        let (writes, removals) = plan.changes();
        if selected.is_empty() && removals.is_empty() {
            let unmatched = Diagnostic::new(Code::UnknownId, "no agent, workspace or scenario matches")
                .help("`rolebox list` shows the ids");
            return Err(if globs.is_empty() { self.nothing_to_build() } else { unmatched }.into());
        }
        if update && !has_errors(&diagnostics) {
            plan.commit()?;
        }
        let differing: BTreeSet<&str> = writes.iter().map(|change| change.path.as_str()).collect();
        let passed =
            selected.iter().map(|file| folder.show(file)).filter(|file| !differing.contains(file.as_str())).collect();
        Ok(Outcome { value: Tested { passed, failed: writes.into_iter().chain(removals).collect() }, diagnostics })
    }
}
