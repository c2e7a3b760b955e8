use std::collections::HashSet;

use super::style::{Style, clip, word};
use super::{Common, Reply};
use crate::Outcome;
use crate::command::info::AgentInfo;
use crate::command::workspace::{FileInfo, WorkspaceInfo};
use crate::diagnostic::{Result, quoted};
use crate::session::Record;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  rolebox info baker\n  rolebox info --json")]
pub struct Arguments {
    /// The agent [default: every agent]
    id: Option<String>,
    /// Describe a workspace: each file's size, what is cut and what is left out
    #[arg(long, value_name = "ID", conflicts_with = "id")]
    workspace: Option<Option<String>>,
    /// Compare an installed role's files with the lock file
    #[arg(long, conflicts_with = "workspace")]
    check: bool,
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Reply> {
        if self.check {
            return super::registry::with_library(common, |library| {
                let roles = library.verify(self.id.as_deref())?;
                let rows: Vec<_> = roles
                    .iter()
                    .map(|it| vec![it.installed.to_string(), word(it.status), it.path.display().to_string()])
                    .collect();
                Ok(Reply::default().with(common, "roles", &roles).text(common, |style| style.table(0, &rows)))
            });
        }
        if let Some(id) = &self.workspace {
            let Outcome { value: workspace, diagnostics } = common.open()?.workspace_info(id.as_deref())?;
            return Ok(Reply::new(diagnostics)
                .with(common, "workspace", &workspace)
                .text(common, |style| describe_workspace(style, &workspace)));
        }
        let project = common.open()?;
        let Outcome { value: agents, diagnostics } = project.info(self.id.as_deref())?;
        let ids: HashSet<&str> = agents.iter().map(|agent| agent.listed.id.as_str()).collect();
        let mut live = project.conversations(super::session::live_options()?);
        live.retain(|record| !record.fns.is_empty() && ids.contains(record.agent.as_str()));
        let text = |style| agents.iter().map(|agent| describe(style, agent, &live)).collect::<Vec<_>>().join("\n");
        Ok(Reply::new(diagnostics).with(common, "agents", &agents).with(common, "sessions", &live).text(common, text))
    }
}

fn describe(style: Style, agent: &AgentInfo, live: &[Record]) -> String {
    let listed = &agent.listed;
    let heading =
        format!("{}  {}\n  {}\n", style.bold(&listed.id), clip(&listed.name, 80), clip(&listed.description, 400));
    let hiding = |path: &str, hides: &[String]| match hides {
        [] => path.to_owned(),
        _ => format!("{path}, hides {}", hides.join(", ")),
    };
    let skills = agent.skills.iter().map(|it| vec![it.name.clone(), it.scope.to_owned(), hiding(&it.path, &it.hides)]);
    let references = agent.references.iter().map(|it| vec![it.name.clone(), word(it.scope), it.path.clone()]);
    let functions = agent.functions.iter().map(|it| {
        let marks =
            [(it.automatic, ", automatic"), (it.locked, ", locked")].map(|(is, mark)| if is { mark } else { "" });
        vec![it.name.clone(), word(it.source) + &marks.concat(), hiding(it.path.as_deref().unwrap_or(""), &it.hides)]
    });
    let routes = agent.collaboration.iter().flat_map(|routing| &routing.routes);
    let parts = [
        ("defined in", vec![vec![listed.defined_in.join(" over ")]]),
        ("settings", settings(agent)),
        (
            "access",
            agent.settings.access.iter().map(|(tool, rule)| vec![tool.clone(), word(rule), String::new()]).collect(),
        ),
        ("subagents", agent.subagents.iter().map(|id| vec![id.clone()]).collect()),
        (
            "routes",
            routes.map(|it| vec![format!("{} -> {}", it.from, it.to), it.label.clone().unwrap_or_default()]).collect(),
        ),
        ("skills", skills.collect()),
        ("references", references.collect()),
        ("functions", functions.collect()),
        (
            "conversations",
            live.iter().filter(|it| it.agent == listed.id).flat_map(super::monitor::function_rows).collect(),
        ),
    ];
    heading + &style.sections(2, &parts)
}

fn settings(agent: &AgentInfo) -> Vec<Vec<String>> {
    let serde_json::Value::Object(settings) = serde_json::json!(agent.settings) else { return Vec::new() };
    let row = |(key, value): (&String, &serde_json::Value)| {
        let origin = agent.origins.get(key.as_str()).map(|origin| match &origin.inherited_from {
            Some(ancestor) => format!("inherited from {ancestor}, {}", origin.at),
            None => origin.at.clone(),
        });
        vec![key.clone(), word(value), origin.unwrap_or_default()]
    };
    let shown = settings.iter().chain(&agent.extra).filter(|(key, value)| !value.is_null() && *key != "access");
    [vec!["prompt".to_owned(), agent.prompt_file.clone()]]
        .into_iter()
        .filter(|row| !row[1].is_empty())
        .chain(shown.map(row))
        .collect()
}

fn describe_workspace(style: Style, workspace: &WorkspaceInfo) -> String {
    let file = |it: &FileInfo| {
        let cut = it.cut.as_ref().map(|cut| match cut.headings.as_slice() {
            [] => format!("the last {} are cut", cut.characters),
            headings => format!("the last {} are cut, under {}", cut.characters, clip(&quoted(headings), 200)),
        });
        vec![it.path.clone(), format!("{} characters", it.characters), cut.unwrap_or_default()]
    };
    let mut left_out = Vec::new();
    for run in workspace.left_out.chunk_by(|a, b| a.reason == b.reason) {
        let reason = run[0].reason.explanation().to_owned();
        match run {
            [first, _, _, _, .., last] => {
                left_out.push(vec![format!("{} files, {} to {}", run.len(), first.path, last.path), reason])
            }
            few => left_out.extend(few.iter().map(|it| vec![it.path.clone(), reason.clone()])),
        }
    }
    let (day, baseline) = (workspace.day.as_deref().unwrap_or(""), workspace.baseline.as_deref().unwrap_or("built-in"));
    let heading = format!("{}  on {day}, baseline {baseline}\n", style.bold(&workspace.id));
    heading + &style.sections(2, &[("files", workspace.files.iter().map(file).collect()), ("left out", left_out)])
}
