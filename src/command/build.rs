//! `build`: compile everything, then change the outputs all at once or not at all.

use std::path::PathBuf;

use rustc_hash::FxHashSet;

use super::jobs::{Compile, Unit};
use crate::diagnostic::{Diagnostic, Result, has_errors};
use crate::model::workspace::Day;
use crate::output::private::{self, from_root, real_path};
use crate::output::{Change, Folder, Mode, Ownership, Plan};
use crate::project::{Done, MANIFEST, Outcome, Project};

/// What [`Project::build`] does besides compiling.
#[derive(Clone, Debug, Default)]
pub struct BuildOptions {
    /// The output folder, in place of the root's setting. It may lie outside the root.
    pub out: Option<PathBuf>,
    /// Writes nothing, and reports what differs.
    pub check: bool,
    /// Replaces files that someone else wrote or edited.
    pub force: bool,
    /// After an error, still updates the roles that have none.
    pub keep_going: bool,
}

/// What a build did. Paths are from the root.
#[derive(Debug, Default)]
pub struct Built {
    /// How many prompts the sources give.
    pub prompts: usize,
    /// The files that were written.
    pub written: Vec<String>,
    /// The files that were removed because their source is gone.
    pub removed: Vec<String>,
    /// With `check`, the files that a build would write or remove.
    pub drift: Vec<Change>,
    /// Each role or workspace that was compiled rather than replayed from the cache.
    pub rebuilt: Vec<Rebuilt>,
}

/// Why one role or workspace was compiled.
#[derive(Debug, serde::Serialize)]
pub struct Rebuilt {
    /// Its folder.
    pub source: String,
    /// The first thing found that its trace no longer matched.
    pub reason: String,
    /// Its outputs that differed as a result.
    pub outputs: Vec<String>,
}

impl Project {
    /// Compiles the root and writes its outputs. After an error they stay as they were.
    pub fn build(&self, options: &BuildOptions) -> Result<Outcome<Built>> {
        let (mut units, mut diagnostics) = self.units(|| Day::Of(self.today()));
        if units.is_empty() && !has_errors(&diagnostics) {
            return Err(self.nothing_to_build().into());
        }
        let mode = match options {
            BuildOptions { check: true, .. } => Mode::Check,
            BuildOptions { force: true, .. } => Mode::Force,
            _ => Mode::Write,
        };
        // A root that cannot be locked is read-only, and can still be built into `--out`.
        let _lock = (mode != Mode::Check).then(|| private::lock(&self.root, "build.lock").ok());
        let out = match &options.out {
            Some(out) => {
                from_root(&self.root, &real_path(&std::path::absolute(out).map_err(|e| Diagnostic::io("use", out, e))?))
            }
            None => self.out_folder()?,
        };
        let folder = Folder::open(self.tree.clone(), &self.root, out, Ownership::Manifest(MANIFEST), mode)?;
        // Committed outputs must pass on any later day.
        for unit in units.iter_mut().filter(|unit| unit.day.is_some() && options.check && self.options.date.is_none()) {
            let recorded = folder.manifest.days.get(&unit.prompt_path(unit.id())).and_then(|day| day.parse().ok());
            unit.day = recorded.map(Day::Of).or(unit.day);
        }
        let jobs: Vec<_> = units.into_iter().map(Compile).collect();
        let mut done = self.run(&format!("build {}", folder.shown), &jobs, Some(&folder));
        for (nth, problem) in self
            .over_budget(jobs.iter().zip(&done).map(|(job, done)| (&job.0, done.trace.summary.as_slice())).collect())
        {
            done[nth].problems.push(problem);
        }

        let mut built = Built { prompts: done.iter().map(|done| done.trace.summary.len()).sum(), ..Built::default() };
        let mut blocked = self.fails(&self.settle(diagnostics.clone()));
        diagnostics.extend(done.iter().flat_map(Done::diagnostics));
        if built.prompts == 0 && !has_errors(&diagnostics) {
            return Err(self.nothing_to_build().into());
        }
        let has_failed = |done: &Done<_>| {
            done.diagnostics().next().is_some() && self.fails(&self.settle(done.diagnostics().collect()))
        };
        let failed: FxHashSet<_> =
            jobs.iter().zip(&done).filter(|(_, done)| has_failed(done)).map(|(job, _)| job.0.owner()).collect();
        let is_spared = |output: &str| failed.contains(&Unit::owner_of(output));
        let sound = || jobs.iter().zip(&done).filter(|(job, _)| !failed.contains(&job.0.owner()));
        let day_of = |(job, done): (&Compile, &Done<_>)| match job.0.day? {
            Day::Of(day) => Some((done.trace.outputs.first()?.path.clone(), day.to_string())),
            Day::Newest => None,
        };
        let plan = Plan::new(
            &folder,
            sound().flat_map(|(_, done)| &done.trace.outputs),
            sound().filter_map(day_of).collect(),
            sound().flat_map(|(_, done)| done.changes.clone()).collect(),
            (!failed.is_empty()).then_some(&is_spared),
        );
        blocked |= !plan.problems.is_empty() || (!failed.is_empty() && !options.keep_going);
        diagnostics.extend_from_slice(&plan.problems);

        let (writes, removals) = plan.changes();
        if mode == Mode::Check {
            built.drift = writes.into_iter().chain(removals).collect();
        } else if !blocked {
            plan.commit()?;
            built.written = writes.into_iter().map(|change| change.path).collect();
            built.removed = removals.into_iter().map(|change| change.path).collect();
        }
        for (job, done) in jobs.iter().zip(done).filter(|(_, done)| !done.trace.summary.is_empty()) {
            let outputs = done.changes.iter().map(|change| folder.show(&change.path)).collect();
            built.rebuilt.extend(done.reason.map(|reason| Rebuilt { source: job.0.home.clone(), reason, outputs }));
        }
        Ok(Outcome { value: built, diagnostics: self.settle(diagnostics) })
    }
}
