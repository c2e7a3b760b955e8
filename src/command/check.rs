//! `check`: every diagnostic of a build, with the slower lints, and no artifact.

use rustc_hash::FxHashSet;

use super::budget::Measure;
use super::jobs::Unit;
use crate::db::Reader;
use crate::diagnostic::{Result, has_errors};
use crate::lint::{self, Used};
use crate::model::workspace::Day;
use crate::project::{Done, Job, Outcome, Product, Project};

impl Project {
    /// Checks the whole root, and returns how many prompts it gives.
    pub fn check(&self) -> Result<Outcome<usize>> {
        let (units, mut diagnostics) = self.units(|| Day::Of(self.options.today()));
        let runner = self.runner(!self.config.targets.is_empty());
        diagnostics.extend(self.export_diagnostics(&runner, &units));
        let jobs: Vec<_> = units.into_iter().map(Check).collect();
        let done = runner.run("check", &jobs, None);
        runner.save_during(|| ());
        let prompts = done.iter().map(|done| done.summary.0.len()).sum();
        diagnostics.extend(done.iter().flat_map(Done::diagnostics));
        if prompts == 0 && !has_errors(&diagnostics) {
            return Err(self.nothing_to_build().into());
        }
        // After an error, what agents use is not fully known.
        let is_known = !has_errors(&diagnostics);
        let used: FxHashSet<&str> = done.iter().flat_map(|done| &done.summary.1.0).map(String::as_str).collect();
        let whole = Reader::trace(&self.db, |r| {
            lint::root(r, &done.iter().flat_map(|done| &done.summary.0).map(|it| it.id.as_str()).collect::<Vec<_>>());
            lint::unused_in_global_layer(r, &|real| !is_known || used.contains(real));
        });
        diagnostics.extend(whole.diagnostics);
        let measured = jobs.iter().zip(&done).map(|(job, done)| (&job.0, done.summary.0.as_slice()));
        diagnostics.extend(self.over_budget(measured.collect()).into_iter().map(|(_, problem)| problem));
        Ok(Outcome { value: prompts, diagnostics: self.settle(diagnostics) })
    }
}

#[derive(Hash)]
struct Check(Unit);

impl Job for Check {
    type Summary = (Vec<Measure>, Used);

    fn key(&self) -> &str {
        &self.0.home
    }

    fn compile(&self, r: &mut Reader) -> Product<Self::Summary> {
        let measures = self.0.prompts(r).into_iter().map(|(id, prompt)| Measure::of(r, id, &prompt.text())).collect();
        self.0.workspace(r).into_iter().for_each(|workspace| lint::workspace(r, workspace));
        let used = if self.0.day.is_none() { lint::role(r, self.0.id()) } else { Used::default() };
        Product { artifacts: Vec::new(), summary: (measures, used) }
    }
}
