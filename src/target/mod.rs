//! Resolved agents to the files that a client loads. One file per client. Knows nothing of the disk.

mod claude;
mod colour;
mod command;
mod document;
mod inert;
pub mod naming;
mod opencode;
pub mod skill;

use serde_json::Value;

use crate::diagnostic::{Code, Diagnostic, Loc};
use crate::model::config::{Client, Config};
use crate::output::Artifact;
use crate::render::Prompt;
use crate::resolve::{Agent, Setting};
pub use command::{Command, commands};
use document::Document;

pub const MANIFEST: &str = "rolebox-manifest.json";

/// What differs from client to client. Skills do not: opencode also reads Claude Code's, so the copies must be the same.
pub trait Target {
    /// Its folder in a project.
    fn folder(&self) -> &'static str;

    /// What it cannot express goes into `losses`.
    fn agent(&self, agent: &Exported, losses: &mut Vec<Diagnostic>) -> Document;

    fn command(&self, command: &Command) -> Document;

    /// The keys of the client's own settings that this export needs.
    fn settings(&self, needs: &Needs) -> Vec<ClientSetting>;

    /// What it cannot express about the root as a whole.
    fn losses(&self, _needs: &Needs) -> Vec<Diagnostic> {
        Vec::new()
    }
}

pub fn of(client: Client) -> &'static dyn Target {
    match client {
        Client::Opencode => &opencode::Opencode,
        Client::Claude => &claude::Claude,
    }
}

/// One agent on its way to a client.
pub struct Exported<'a> {
    pub agent: &'a Agent,
    pub loc: Loc,
    pub prompt: &'a Prompt,
    /// Each skill's listed name, and the name that it is exported under.
    pub skills: Vec<(&'a str, &'a str)>,
    pub config: &'a Config,
}

/// Facts about all the exported agents.
#[derive(Default)]
pub struct Needs {
    /// The depth of the deepest subagent.
    pub depth: usize,
    pub default_agent: Option<String>,
    /// The default agent on this machine alone.
    pub local_default_agent: Option<String>,
    /// Whether some agent with skills or subagents does not have all that there are.
    pub has_private_lists: bool,
}

/// One key of a client's settings file, which is the user's.
pub struct ClientSetting {
    /// The first that exists is used, and else the last.
    pub files: &'static [&'static str],
    pub key: &'static str,
    /// `None` if the export needs no value.
    pub value: Option<Value>,
    /// Whether the value is an agent's id. Such a value is ours to change while it names an exported agent.
    pub names_agent: bool,
    /// Whether it differs from machine to machine, so that `--check` leaves it alone.
    pub is_local: bool,
}

impl Exported<'_> {
    fn id(&self) -> &str {
        &self.agent.brief.id
    }

    fn description(&self) -> &str {
        let brief = &self.agent.brief;
        if brief.description.is_empty() { &brief.name } else { &brief.description }
    }

    /// The prompt without the lists that clients add themselves. It is never empty: that would bring in their own.
    fn body(&self, notes: impl IntoIterator<Item = String>) -> String {
        let mut prompt = self.prompt.clone();
        prompt.parts.retain(|part| !["available_skills", "available_subagents"].contains(&&*part.name));
        let renamed = self.skills.iter().filter(|(listed, exported)| listed != exported);
        let renamed = renamed.map(|(listed, exported)| format!("Your skill `{listed}` is installed as `{exported}`."));
        prompt.push("notes", notes.into_iter().chain(renamed).collect::<Vec<_>>().join("\n"));
        if prompt.parts.is_empty() {
            format!("You are {}. {}\n", self.agent.brief.name, self.agent.brief.description)
        } else {
            prompt.text()
        }
    }

    /// The model by `models`, or else by what the client `understands`. One that it would fail on is left out.
    fn model(
        &self,
        client: Client,
        understands: fn(&str) -> Option<&str>,
        losses: &mut Vec<Diagnostic>,
    ) -> Option<String> {
        let Setting { value: model, loc, .. } = self.agent.model.as_ref()?;
        let mapped = self.config.models.get(&client).and_then(|models| models.get(model)).map(String::as_str);
        let found = mapped
            .or_else(|| understands(model).filter(|_| !model.starts_with("provider/") && !model.contains("{env:")));
        if found.is_none() {
            let problem =
                loss(loc, format!("{} does not know the model `{model}`, and will use its default", client.name()));
            losses.push(
                problem.help(format!("map it in `rolebox.yaml`: `models: {{{}: {{{model}: MODEL}}}}`", client.name())),
            );
        }
        found.map(str::to_owned)
    }

    /// Where the agent's access to a tool is set.
    fn access_loc(&self) -> Loc {
        self.agent
            .permission
            .as_ref()
            .or(self.agent.tools.as_ref())
            .map_or(self.loc.clone(), |setting| setting.loc.clone())
    }

    /// A tool's name as the role spells it, where that matters: MCP servers choose their own letter case.
    fn spellings(&self, tool: &str) -> Vec<String> {
        fn names(value: &Value) -> Vec<&str> {
            match value {
                Value::String(names) => names.split(',').map(str::trim).collect(),
                Value::Array(items) => items.iter().flat_map(names).collect(),
                Value::Object(fields) => {
                    fields.iter().flat_map(|(key, value)| [key.as_str()].into_iter().chain(names(value))).collect()
                }
                _ => Vec::new(),
            }
        }
        let written =
            self.agent.permission.iter().chain(&self.agent.tools).flat_map(|access| names(&access.value.written));
        let others = written.filter(|name| tool.contains('_') && name.to_lowercase() == tool).map(str::to_owned);
        [tool.to_owned()].into_iter().chain(others).collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    pub fn artifact(&self, client: Client, losses: &mut Vec<Diagnostic>) -> Artifact {
        let document = of(client).agent(self, losses);
        losses.extend(document.misread().map(|why| {
            lost_denial(&self.loc, format!("{} would misread the header of `{}`: {why}", client.name(), self.id()))
        }));
        Artifact::new(format!("agents/{}.md", self.id()), document.text())
    }
}

fn loss(loc: &Loc, message: String) -> Diagnostic {
    Diagnostic::new(Code::TargetLoss, message).at(loc)
}

/// An export never grants what its source denies, so this is an error.
fn lost_denial(loc: &Loc, message: String) -> Diagnostic {
    Diagnostic { severity: crate::diagnostic::Severity::Error, ..loss(loc, message) }
}
