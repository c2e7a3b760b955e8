//! `init`: scaffold a role.

use crate::diagnostic::{Code, Diagnostic, Result};
use crate::output::{durable, private};
use crate::project::Project;
use crate::resolve;
use crate::source::path;
use crate::syntax::activation::substitute;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Scaffold {
    /// One file
    Minimal,
    /// A prompt file, a skill, a function and a reference
    Standard,
    /// A role that hands work to a researcher
    Subagents,
    /// A writer and a reviewer in a loop
    Collaboration,
}

macro_rules! files {
    ($scaffold:literal: $($name:literal)*) => { &[$(($name, include_str!(concat!("../../templates/roles/", $scaffold, "/", $name)))),*] };
}

impl Scaffold {
    /// `role.yaml` comes last, so that an interrupted run leaves no half of a role.
    fn files(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Scaffold::Minimal => files!("minimal": "role.yaml"),
            Scaffold::Standard => {
                files!("standard": "PROMPT.md" "skills/checklist/SKILL.md" "functions/review.md" "references/style.md" "role.yaml")
            }
            Scaffold::Subagents => files!("subagents": "subagents/researcher/role.yaml" "role.yaml"),
            Scaffold::Collaboration => files!("collaboration": "role.yaml"),
        }
    }
}

impl Project {
    /// Writes a new role, and returns its files. `name` may have capitals and spaces; the id is its slug.
    pub(crate) fn init_role(&self, name: &str, description: Option<&str>, scaffold: Scaffold) -> Result<Vec<String>> {
        let id = resolve::slug(name);
        if let Some(why) = resolve::id_fault(&id).or(id.starts_with('.').then_some("starts with a dot, which hides it"))
        {
            return Err(Diagnostic::new(Code::InvalidId, format!("the id `{id}` {why}")).into());
        }
        let default = if self.world.location.is_user_folder() { "rolebox" } else { "roles" };
        let roles = self.query(|r| r.take(resolve::roles_folder(r.db)).as_ref().map(|it| it.shown.clone())).value;
        let folder = path::join(roles.as_deref().unwrap_or(default), &id);
        if self.root.join(&folder).read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(Diagnostic::new(Code::OutputConflict, "this folder already holds files")
                .in_file(folder)
                .help("choose another name")
                .into());
        }
        let title = resolve::title(name);
        let description =
            description.map_or(format!("Helps with the work of a {}", title.to_lowercase()), str::to_owned);
        // A JSON string is a YAML one.
        let (name, description) = (serde_json::json!(title).to_string(), serde_json::json!(description).to_string());
        let mut written = Vec::new();
        for (file, text) in scaffold.files() {
            let text = substitute(text, |key| {
                [("NAME", &name), ("DESCRIPTION", &description)]
                    .iter()
                    .find(|(known, _)| *known == key)
                    .map(|(_, it)| it.as_str())
            });
            let file = self.writable(&path::join(&folder, file))?;
            durable::write(&file, text.as_bytes())?;
            written.push(private::from_root(&self.root, &file));
        }
        Ok(written)
    }
}
