//! `build`: compile everything, then change the outputs all at once or not at all.

use std::path::PathBuf;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::client_settings::SettingsEdit;
use super::export::Survey;
use super::jobs::{Compile, Unit};
use crate::diagnostic::{Diagnostic, Result, has_errors};
use crate::model::config::Client;
use crate::model::workspace::Day;
use crate::output::private::{self, PRIVATE, from_root, real_path};
use crate::output::{Change, Folder, Mode, Ownership, Plan, Record};
use crate::project::{Done, MANIFEST, Outcome, Project};
use crate::source::path;
use crate::target::{self, Needs};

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
    /// Clients to export to, besides the root's `targets`. If neither names one, the exports that exist are kept
    /// current.
    pub targets: Vec<Client>,
    /// Takes a root with no role as a reason to remove its outputs, rather than as an error.
    pub allow_empty: bool,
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

/// What one job gave for one output folder.
struct Work<'a> {
    unit: &'a Unit,
    outputs: &'a [Record],
    changes: &'a [Change],
    diagnostics: Vec<Diagnostic>,
    reason: Option<&'a String>,
}

impl<'a> Work<'a> {
    fn of<S>(units: impl IntoIterator<Item = &'a Unit>, done: &'a [Done<S>]) -> Vec<Work<'a>> {
        let work = |(unit, done): (_, &'a Done<S>)| Work {
            unit,
            outputs: &done.trace.outputs,
            changes: &done.changes,
            diagnostics: done.diagnostics().collect(),
            reason: done.reason.as_ref(),
        };
        units.into_iter().zip(done).map(work).collect()
    }
}

impl Project {
    /// Compiles the root and writes its outputs. After an error they stay as they were.
    pub fn build(&self, options: &BuildOptions) -> Result<Outcome<Built>> {
        let (mut units, mut diagnostics) = self.units(|| Day::Of(self.options.today()));
        let clients = self.clients(&options.targets, options.out.is_none());
        // With no sources left, there may still be outputs to remove.
        let has_outputs =
            || self.output_folders().iter().any(|(folder, manifest)| self.has_file(&path::join(folder, manifest)));
        if units.is_empty() && !has_errors(&diagnostics) && !(options.allow_empty && has_outputs()) {
            return Err(self.nothing_to_build().into());
        }
        let mode = match options {
            BuildOptions { check: true, .. } => Mode::Check,
            BuildOptions { force: true, .. } => Mode::Force,
            _ => Mode::Write,
        };
        // A root that cannot be locked is read-only, and can still be built into `--out`.
        let _lock = (mode != Mode::Check).then(|| private::lock(&self.root, "build.lock").ok());
        let open = self.folder_opener(mode);
        let out = match &options.out {
            Some(out) => {
                from_root(&self.root, &real_path(&std::path::absolute(out).map_err(|e| Diagnostic::io("use", out, e))?))
            }
            None => self.out_folder()?,
        };
        // Git never has `.rolebox/`, so in a fresh clone only the exports are there to check.
        let out = Some(open(out, Ownership::Manifest(MANIFEST))?).filter(|out| {
            !options.check || clients.is_empty() || out.has_manifest() || path::below(&out.shown, PRIVATE).is_none()
        });
        // Committed outputs must pass on any later day.
        for unit in units.iter_mut().filter(|unit| unit.day.is_some() && options.check && self.options.date.is_none()) {
            let recorded =
                out.as_ref().and_then(|out| out.manifest.days.get(&unit.prompt_path(unit.id()))?.parse().ok());
            unit.day = recorded.map(Day::Of).or(unit.day);
        }

        let runner = self.runner(!clients.is_empty());
        let roles = Survey::of(&units, &clients);
        let places = clients.iter().map(|client| self.client_folder(*client)).collect::<Result<Vec<_>, _>>()?;
        let (surveys, folders): (_, Result<Vec<_>, _>) = rayon::join(
            || runner.run("survey", &roles, None),
            || places.into_iter().map(|place| open(place, Ownership::Manifest(target::MANIFEST))).collect(),
        );
        let surveyed: Vec<_> = roles.iter().zip(&surveys).map(|(job, done)| (&job.0, &done.summary)).collect();
        let exports: Vec<_> = clients.iter().zip(folders?).zip(self.export_jobs(&clients, &surveyed)).collect();
        let jobs: Vec<_> = units.iter().cloned().map(Compile).collect();
        let scope = format!("build {}", out.as_ref().map_or("nowhere", |out| &out.shown));
        let (mut compiled, exported): (_, Vec<_>) = rayon::join(
            || runner.run(&scope, &jobs, out.as_ref()),
            || {
                exports
                    .par_iter()
                    .map(|((client, folder), jobs)| runner.run(client.name(), jobs, Some(folder)))
                    .collect()
            },
        );

        let measured = units.iter().zip(&compiled).map(|(unit, done)| (unit, done.summary.as_slice()));
        for (nth, problem) in self.over_budget(measured.collect()) {
            compiled[nth].problems.push(problem);
        }
        let mut all = vec![
            (out.as_ref(), Work::of(&units, &compiled)),
            (None, Work::of(roles.iter().map(|job| &job.0), &surveys)),
        ];
        let needs = if clients.is_empty() { Needs::default() } else { self.export_needs(&surveyed, &mut diagnostics) };
        let is_agent = |id: &str| surveyed.iter().any(|(_, it)| it.ids().any(|known| known == id));
        let mut edits = Vec::new();
        for (((client, folder), jobs), done) in exports.iter().zip(&exported) {
            let target = target::of(**client);
            edits.extend(self.settings_edits(folder, target.settings(&needs), &is_agent, &mut diagnostics));
            diagnostics.extend(target.losses(&needs));
            all.push((Some(folder), Work::of(jobs.iter().map(|job| &job.unit), done)));
        }
        let prompts = compiled.iter().map(|done| done.summary.len()).sum();
        runner.save_during(|| self.finish(options, prompts, &all, &edits, diagnostics))
    }

    /// Plans every folder, and then changes all of them or none.
    fn finish<'a>(
        &self,
        options: &BuildOptions,
        prompts: usize,
        all: &'a [(Option<&'a Folder>, Vec<Work>)],
        edits: &[SettingsEdit],
        mut diagnostics: Vec<Diagnostic>,
    ) -> Result<Outcome<Built>> {
        let works = || all.iter().flat_map(|(_, works)| works);
        let mut is_blocked = self.fails(&self.settle(diagnostics.clone()));
        let fails = |it: &Diagnostic| self.config.severity(it).is_some_and(|it| it.fails(self.options.strict));
        let failed: FxHashSet<_> =
            works().filter(|work| work.diagnostics.iter().any(fails)).map(|work| work.unit.owner()).collect();
        if failed.is_empty() && !is_blocked && !options.allow_empty && prompts == 0 {
            return Err(self.nothing_to_build().into());
        }
        // Skills and commands are shared, so none is removed while any role is broken.
        let is_spared = |output: &str| {
            failed.contains(&Unit::owner_of(output))
                || ["skills/", "commands/", "plugins/"].iter().any(|shared| output.starts_with(shared))
        };
        let plan = |(folder, works): &'a (Option<&'a Folder>, Vec<Work>)| {
            let sound = || works.iter().filter(|work| !failed.contains(&work.unit.owner()));
            let day_of = |work: &Work| match work.unit.day? {
                Day::Of(day) => Some((work.outputs.first()?.path.clone(), day.to_string())),
                Day::Newest => None,
            };
            let writes = sound().flat_map(|work| work.changes).cloned().collect();
            let spared = (!failed.is_empty()).then_some(&is_spared as &dyn Fn(&str) -> bool);
            Some(Plan::new(
                (*folder)?,
                sound().flat_map(|work| work.outputs),
                sound().filter_map(day_of).collect(),
                writes,
                spared,
            ))
        };
        let plans: Vec<Plan> = all.iter().filter_map(plan).collect();
        is_blocked |= plans.iter().any(|plan| !plan.problems.is_empty()) || (!failed.is_empty() && !options.keep_going);
        diagnostics.extend(
            works().flat_map(|work| &work.diagnostics).chain(plans.iter().flat_map(|plan| &plan.problems)).cloned(),
        );

        let mut built = Built { prompts, ..Built::default() };
        let edits = edits.iter().filter(|_| failed.is_empty());
        let (mut writes, mut removals) = (Vec::new(), Vec::new());
        for (written, removed) in plans.iter().map(Plan::changes) {
            writes.extend(written);
            removals.extend(removed);
        }
        writes.extend(edits.clone().map(SettingsEdit::change));
        if options.check {
            built.drift = writes.into_iter().chain(removals).collect();
        } else if !is_blocked {
            plans.iter().try_for_each(Plan::commit)?;
            edits.into_iter().try_for_each(|edit| self.save_settings(edit))?;
            built.written = writes.into_iter().map(|change| change.path).collect();
            built.removed = removals.into_iter().map(|change| change.path).collect();
        }
        for (folder, work) in all.iter().flat_map(|(folder, works)| {
            folder.iter().flat_map(move |folder| works.iter().map(move |work| (folder, work)))
        }) {
            let outputs = work.changes.iter().map(|change| folder.show(&change.path)).collect();
            let reason = work.reason.filter(|_| !work.outputs.is_empty() || !work.diagnostics.is_empty()).cloned();
            built.rebuilt.extend(reason.map(|reason| Rebuilt { source: work.unit.home.clone(), reason, outputs }));
        }
        Ok(Outcome { value: built, diagnostics: self.settle(diagnostics) })
    }
}
