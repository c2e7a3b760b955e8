//! The embedded prompt templates, and the root's replacements for them.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use minijinja::value::Serde;
use minijinja::{Environment, Value};
use serde::Serialize;

use super::jinja;
use crate::db::{Db, Reader, Traced};
use crate::diagnostic::{Diagnostic, File};
use crate::resolve::root;

macro_rules! embedded {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("../../templates/", $name)))),*] };
}

const EMBEDDED: &[(&str, &str)] = &embedded![
    "available_references.xml.j2"
    "available_skills.xml.j2"
    "available_subagents.xml.j2"
    "collaboration_graph.xml.j2"
    "collaboration_role.xml.j2"
    "routes.xml.j2"
    "active_functions.xml.j2"
    "active_artifact.xml.j2"
    "baseline.md.j2"
    "workspace_skill.md.j2"
    "workspace_note.md.j2"
];

/// The templates that a root can replace.
pub fn template_names() -> impl Iterator<Item = &'static str> {
    EMBEDDED.iter().map(|(name, _)| *name)
}

static DEFAULT: LazyLock<Arc<Environment<'static>>> = LazyLock::new(|| environment(BTreeMap::new()));

#[derive(Clone, Debug)]
pub struct Templates {
    /// The root's own templates, by name.
    pub overrides: BTreeMap<String, Arc<File>>,
    environment: Arc<Environment<'static>>,
}

impl PartialEq for Templates {
    fn eq(&self, other: &Templates) -> bool {
        self.overrides == other.overrides
    }
}

impl Templates {
    pub fn new(overrides: BTreeMap<String, Arc<File>>) -> Templates {
        let environment = if overrides.is_empty() { DEFAULT.clone() } else { environment(overrides.clone()) };
        Templates { overrides, environment }
    }

    /// Renders one block, without white space around it.
    pub fn render(&self, name: &str, context: impl Serialize) -> Result<String, Diagnostic> {
        let rendered = jinja::render(&self.environment, name, Value::from(Serde(context)));
        rendered.map(|text| text.trim().to_owned()).map_err(|error| self.diagnostic(&error))
    }

    fn diagnostic(&self, error: &minijinja::Error) -> Diagnostic {
        jinja::diagnostic(error, |name| self.overrides.get(name).cloned())
    }
}

/// Each template is compiled when it is first used.
fn environment(overrides: BTreeMap<String, Arc<File>>) -> Arc<Environment<'static>> {
    let mut environment = jinja::environment();
    environment.set_loader(move |name| {
        let embedded = || EMBEDDED.iter().find(|(known, _)| *known == name).map(|(_, text)| *text);
        Ok(overrides.get(name).map(|file| &*file.text).or_else(embedded).map(str::to_owned))
    });
    Arc::new(environment)
}

#[salsa::tracked]
pub fn root_templates(db: &dyn Db) -> Traced<Templates> {
    Reader::trace(db, |r| {
        let mut overrides = BTreeMap::new();
        if let Some(folder) = r.probe(&root(db), "templates").filter(|place| place.is_folder) {
            for (name, _) in EMBEDDED {
                let file = r.probe(&folder, name).and_then(|place| r.text(&place));
                overrides.extend(file.map(|file| (name.to_string(), file.clone())));
            }
        }
        let templates = Templates::new(overrides);
        let broken = templates.overrides.keys().filter_map(|name| templates.environment.get_template(name).err());
        r.diagnostics.extend(broken.map(|error| templates.diagnostic(&error)));
        templates
    })
}
