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

use crate::db::Reader;
use crate::diagnostic::{Code, Diagnostic, Loc};
use crate::model::access::{Action, DENY, Rule};
use crate::model::config::{Client, Config};
use crate::output::Artifact;
use crate::render::{self, Prompt};
use crate::resolve::{self, Agent, Id, Setting};
pub use command::{Command, commands};
use document::Document;

pub const MANIFEST: &str = "rolebox-manifest.json";

/// With `runtime`, the folder that holds each agent's graph.
pub const GRAPHS: &str = "rolebox-graphs";

/// What differs from client to client. Skills do not: opencode also reads Claude Code's, so the copies must be the
/// same.
pub trait Target {
    /// Its folder in a project.
    fn folder(&self) -> &'static str;

    /// What it cannot express goes into `losses`.
    fn agent(&self, agent: &Exported, losses: &mut Vec<Diagnostic>) -> Document;

    fn command(&self, command: &Command) -> Document;

    /// The files that run functions live, if the agents' own do not.
    fn glue(&self) -> Vec<Artifact> {
        Vec::new()
    }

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
    /// The root, if the client cannot take it to be the folder that it runs in.
    pub root: Option<&'a str>,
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

/// An agent's graph as a client's glue runs it.
pub fn live_graph<'db>(r: &mut Reader<'db>, id: Id<'db>, client: Client) -> Artifact {
    let mut graph = render::standalone_graph(r, id);
    let home = resolve::member(r, &graph.agent).map(|(_, member)| &member.home);
    for (function, module) in
        graph.functions.iter().filter_map(|(name, function)| Some((name, function.handlers.as_ref()?)))
    {
        graph.handler_modules.extend(
            home.and_then(|home| resolve::named_file(r, home, module)).map(|file| (function.clone(), file.real)),
        );
        r.diagnostics.extend(
            (client == Client::Claude)
                .then(|| loss(&module.loc, "Claude Code's hooks do not run `handlers`".to_owned())),
        );
    }
    Artifact::new(format!("{GRAPHS}/{}.json", graph.agent), graph.to_json())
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
    fn body(&self, also_without: &str, notes: impl IntoIterator<Item = String>) -> String {
        let mut prompt = self.prompt.clone();
        prompt.parts.retain(|part| !["available_skills", "available_subagents", also_without].contains(&&*part.name));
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

    /// The source's rules for the tools of our MCP server. Those that read and write files follow `read` and `edit`.
    fn own_tool_rules(&self) -> impl Iterator<Item = (&'static str, &Rule)> {
        let tools: [(_, &[_]); 6] = [
            ("signal", &[]),
            ("function_graph", &[]),
            ("memory_read", &[]),
            ("memory_write", &[]),
            ("workspace_read", &["read"]),
            ("workspace_write", &["edit", "write"]),
        ];
        let policy = &self.agent.policy;
        tools.into_iter().filter(|_| self.config.runtime).filter_map(|(tool, like)| {
            let restricted =
                like.iter().filter_map(|other| policy.get(*other)).find(|rule| **rule != Rule::Always(Action::Allow));
            Some((
                tool,
                policy.get(tool).or(restricted.map(|rule| if let Rule::Patterns(_) = rule { &DENY } else { rule }))?,
            ))
        })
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
