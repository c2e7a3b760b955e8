//! The root divided into the pieces that are compiled and cached one by one.

use super::budget::Measure;
use crate::db::Reader;
use crate::diagnostic::Diagnostic;
use crate::model::workspace::{Day, Without};
use crate::output::Artifact;
use crate::project::{Job, Product, Project};
use crate::render::{self, Prompt};
use crate::resolve::workspaces::{Workspace, workspace, workspace_folders, workspace_id};
use crate::resolve::{self, Id};
use crate::source::path;

/// A role with its subagents, or a workspace on a day.
#[derive(Clone, Debug, Hash)]
pub struct Unit {
    /// Its folder.
    pub home: String,
    /// `None` for a role.
    pub day: Option<Day>,
}

impl Unit {
    pub fn id(&self) -> &str {
        workspace_id(&self.home)
    }

    /// The ids of a role's agents, with the family's diagnostics reported.
    pub fn agents<'db>(&self, r: &mut Reader<'db>) -> Vec<Id<'db>> {
        let family = self.day.is_none().then(|| r.take(resolve::family(r.db, Id::of(r.db, self.id()))));
        family.into_iter().flat_map(|family| family.0.keys()).map(|id| Id::of(r.db, id)).collect()
    }

    pub fn workspace<'db>(&self, r: &mut Reader<'db>) -> Option<&'db Workspace> {
        r.take(workspace(r.db, Id::of(r.db, self.id()), self.day?)).as_ref()
    }

    /// The id of each of its prompts.
    pub fn ids(&self, r: &mut Reader) -> Vec<String> {
        let agents = self.agents(r).into_iter().map(|id| id.text(r.db).to_owned()).collect();
        self.workspace(r).map_or(agents, |_| vec![self.id().to_owned()])
    }

    pub fn prompt(&self, r: &mut Reader, id: &str) -> Prompt {
        match self.workspace(r) {
            Some(workspace) => render::workspace_prompt(r, workspace, None, Without::default()),
            None => render::prompt(r, Id::of(r.db, id)).clone(),
        }
    }

    pub fn prompts(&self, r: &mut Reader) -> Vec<(String, Prompt)> {
        self.ids(r).into_iter().map(|id| (id.clone(), self.prompt(r, &id))).collect()
    }

    /// Where the prompt of one of its ids goes, in an output folder.
    pub fn prompt_path(&self, id: &str) -> String {
        format!("{}/{id}.md", if self.day.is_some() { "workspaces" } else { "prompts" })
    }

    /// Names it by what its outputs are named after, without its layout in the root.
    pub fn owner(&self) -> (bool, &str) {
        (self.day.is_some(), self.id())
    }

    /// The `owner` of the unit that an output with an id in its name belongs to.
    pub fn owner_of(output: &str) -> (bool, &str) {
        let id = path::name(output).rsplit_once('.').map_or(output, |(id, _)| id);
        if output.starts_with("workspaces/") { (true, id) } else { (false, resolve::role_of(id)) }
    }
}

impl Project {
    /// The units, with workspaces on `day`, and the diagnostics about the root as a whole.
    pub(crate) fn units(&self, day: impl Fn() -> Day) -> (Vec<Unit>, Vec<Diagnostic>) {
        let found = Reader::trace(&self.db, |r| {
            let folder = r.take(resolve::roles_folder(r.db)).as_ref().map_or("", |folder| &folder.shown);
            let roles =
                r.take(resolve::role_ids(r.db)).iter().map(|id| Unit { home: path::join(folder, id), day: None });
            let workspaces = workspace_folders(r);
            let day = (!workspaces.is_empty()).then(day);
            roles.chain(workspaces.into_iter().map(|home| Unit { home, day })).collect()
        });
        (found.value, found.diagnostics)
    }
}

/// Compiles a unit into what `build` writes.
#[derive(Hash)]
pub struct Compile(pub Unit);

impl Job for Compile {
    type Summary = Vec<Measure>;

    fn key(&self) -> &str {
        &self.0.home
    }

    fn compile(&self, r: &mut Reader) -> Product<Vec<Measure>> {
        let (mut artifacts, mut summary) = (Vec::new(), Vec::new());
        for (id, prompt) in self.0.prompts(r) {
            let (path, text) = (self.0.prompt_path(&id), prompt.text());
            summary.push(Measure::of(r, id, &text));
            artifacts.push(Artifact::new(path, text));
        }
        for id in self.0.agents(r) {
            artifacts.push(Artifact::new(
                format!("graphs/{}.json", id.text(r.db)),
                render::standalone_graph(r, id).to_json(),
            ));
        }
        Product { artifacts, summary }
    }
}
