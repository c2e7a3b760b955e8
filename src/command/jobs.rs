//! The root divided into the pieces that are compiled and cached one by one.

use crate::db::Reader;
use crate::diagnostic::Diagnostic;
use crate::output::Artifact;
use crate::project::{Job, Product, Project};
use crate::render;
use crate::resolve::{self, Id};
use crate::source::path;

/// A role with its subagents.
#[derive(Clone, Debug, Hash)]
pub struct Unit {
    /// Its folder.
    pub home: String,
}

impl Unit {
    pub fn id(&self) -> &str {
        path::name(&self.home)
    }

    /// The ids of its agents, with the family's diagnostics reported.
    pub fn agents<'db>(&self, r: &mut Reader<'db>) -> Vec<Id<'db>> {
        r.take(resolve::family(r.db, Id::of(r.db, self.id()))).0.keys().map(|id| Id::of(r.db, id)).collect()
    }
}

impl Project {
    /// The units, and the diagnostics about the root as a whole.
    pub(crate) fn units(&self) -> (Vec<Unit>, Vec<Diagnostic>) {
        let found = Reader::trace(&self.db, |r| {
            let folder = r.take(resolve::roles_folder(r.db)).as_ref().map_or("", |folder| &folder.shown);
            r.take(resolve::role_ids(r.db)).iter().map(|id| Unit { home: path::join(folder, id) }).collect()
        });
        (found.value, found.diagnostics)
    }
}

/// Compiles a unit into what `build` writes. Its summary is the number of prompts.
#[derive(Hash)]
pub struct Compile(pub Unit);

impl Job for Compile {
    type Summary = usize;

    fn key(&self) -> &str {
        &self.0.home
    }

    fn compile(&self, r: &mut Reader) -> Product<usize> {
        let mut artifacts = Vec::new();
        let agents = self.0.agents(r);
        for &id in &agents {
            artifacts.push(Artifact::new(
                format!("graphs/{}.json", id.text(r.db)),
                render::standalone_graph(r, id).to_json(),
            ));
            artifacts.push(Artifact::new(format!("prompts/{}.md", id.text(r.db)), render::prompt(r, id).text()));
        }
        Product { artifacts, summary: agents.len() }
    }
}
