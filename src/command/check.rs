//! `check`: every diagnostic of a build, with the slower lints, and no artifact.

use super::jobs::{Compile, Unit};
use crate::db::Reader;
use crate::diagnostic::{Result, has_errors};
use crate::graph::{self, analysis};
use crate::model::workspace::Day;
use crate::project::{Done, Job, Outcome, Product, Project};

impl Project {
    /// Checks the whole root, and returns how many prompts it gives.
    pub fn check(&self) -> Result<Outcome<usize>> {
        let (units, mut diagnostics) = self.units(|| Day::Of(self.today()));
        let done = self.run("check", &units.into_iter().map(Check).collect::<Vec<_>>(), None);
        let prompts = done.iter().map(|done| done.trace.summary).sum();
        diagnostics.extend(done.iter().flat_map(Done::diagnostics));
        if prompts == 0 && !has_errors(&diagnostics) {
            return Err(self.nothing_to_build().into());
        }
        Ok(Outcome { value: prompts, diagnostics: self.settle(diagnostics) })
    }
}

#[derive(Hash)]
struct Check(Unit);

impl Job for Check {
    type Summary = usize;

    fn key(&self) -> &str {
        &self.0.home
    }

    fn compile(&self, r: &mut Reader) -> Product<usize> {
        let summary = Compile(self.0.clone()).compile(r).summary;
        let graphs: Vec<_> = self.0.agents(r).into_iter().map(|id| r.take(graph::function_graph(r.db, id))).collect();
        r.diagnostics.extend(analysis::analyse(self.0.id(), &graphs));
        Product { artifacts: Vec::new(), summary }
    }
}
