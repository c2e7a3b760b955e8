//! What a step adds to the system prompt, and the step as JSON.

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::json;

use super::prompt::{Prompt, list};
use super::templates::{Templates, root_templates};
use crate::db::Reader;
use crate::diagnostic::{Diagnostic, File};
use crate::graph::{self, Graph, Phase, Step, Transit};
use crate::resolve::Id;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RenderedStep {
    pub text: Option<String>,
    pub phases: IndexMap<String, Phase>,
    pub injected: Vec<String>,
    pub prompt: String,
    #[serde(rename = "continue")]
    pub continues: Option<String>,
    pub notices: Vec<String>,
    pub changes: Vec<Transit>,
    pub waiting: IndexMap<String, String>,
}

/// An agent's graph, with the templates that its steps need so that it can run without the sources.
pub fn standalone_graph(r: &mut Reader, id: Id) -> Graph {
    let graph = r.take(graph::function_graph(r.db, id));
    let overrides = r.take(root_templates(r.db)).overrides.iter().filter(|(name, _)| name.starts_with("active_"));
    Graph { templates: overrides.map(|(name, file)| (name.clone(), file.text.clone())).collect(), ..graph.clone() }
}

impl Templates {
    pub fn of(graph: &Graph) -> Templates {
        Templates::new(
            graph
                .templates
                .iter()
                .map(|(name, text)| (name.clone(), File::new(format!("templates/{name}"), text.clone())))
                .collect(),
        )
    }

    /// Appends the `active_functions` block, the consumed artifacts and the event's `inject` texts.
    pub fn add_step(&self, prompt: &mut Prompt, step: &Step) -> Result<(), Diagnostic> {
        list(prompt, self, "active_functions", "functions", step.injected.iter().collect())?;
        for (name, content) in &step.artifacts {
            prompt.push(
                "active_artifact",
                self.render("active_artifact.xml.j2", json!({"name": name, "content": content}))?,
            );
        }
        step.injects.iter().for_each(|text| prompt.push("inject", text.as_str()));
        prompt.check_size()
    }

    pub fn step(&self, step: Step) -> Result<RenderedStep, Diagnostic> {
        let mut prompt = Prompt::default();
        self.add_step(&mut prompt, &step)?;
        let Step { text, phases, injected, continues, notices, changes, waiting, .. } = step;
        let injected = injected.into_iter().map(|function| function.name).collect();
        Ok(RenderedStep { text, phases, injected, prompt: prompt.text(), continues, notices, changes, waiting })
    }
}
