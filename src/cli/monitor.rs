use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use super::session::live_options;
use super::style::{Style, clip, word};
use super::{Common, Format, Reply};
use crate::Outcome;
use crate::diagnostic::Result;
use crate::diagnostic::terminal::printable;
use crate::session::Record;
use crate::session::monitor::{Overview, TaskDetail};

const REFRESH: Duration = Duration::from_millis(500);
const CLEAR_SCREEN: &str = "\x1b[2J\x1b[H";

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  rolebox monitor --watch\n  rolebox monitor --task-id round_1f3a9c04")]
pub struct Arguments {
    /// Show one task with its progress, checkpoints and whole result
    #[arg(long, value_name = "ID")]
    task_id: Option<String>,
    /// Show it again whenever it changes. JSON is then one document a line
    #[arg(long)]
    watch: bool,
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Reply> {
        if !self.watch {
            return self.look(common);
        }
        let mut shown = None;
        loop {
            let reply = self.look(common)?;
            let text = match common.format {
                Format::Json => format!("{}\n", serde_json::Value::from(reply.json)),
                _ => format!("{}{}", if io::stdout().is_terminal() { CLEAR_SCREEN } else { "\n" }, reply.text),
            };
            if shown.as_ref() != Some(&text) && io::stdout().write_all(text.as_bytes()).is_err() {
                return Ok(Reply::default());
            }
            shown = Some(text);
            std::thread::sleep(REFRESH);
        }
    }

    fn look(&self, common: &Common) -> Result<Reply> {
        let project = crate::Project::open(common.options()?)?;
        if let Some(id) = &self.task_id {
            let detail = project.task_detail(id, live_options()?)?;
            return Ok(Reply::default().with_fields(common, &detail).text(common, |style| task(style, &detail)));
        }
        let Outcome { value: overview, diagnostics } = project.monitor(live_options()?)?;
        Ok(Reply::new(diagnostics).with_fields(common, &overview).text(common, |style| panels(style, &overview)))
    }
}

/// Each function of a conversation, with what it waits for.
pub fn function_rows(record: &Record) -> Vec<Vec<String>> {
    let waits = |what: &Option<String>| what.as_ref().map(|what| format!("waits for {what}")).unwrap_or_default();
    let rows =
        record.fns.iter().map(|it| [it.name.clone(), word(it.state.phase), waits(&it.waiting)]).collect::<Vec<_>>();
    let mut first = [record.session_id.clone(), record.agent.clone()];
    let rows = if rows.is_empty() { vec![Default::default()] } else { rows };
    rows.into_iter().map(|row| std::mem::take(&mut first).into_iter().chain(row).collect()).collect()
}

fn panels(style: Style, overview: &Overview) -> String {
    let tasks = overview.tasks.iter().map(|it| {
        let rounds = it.rounds.map(|(all, done, _)| format!(" {done}/{all}")).unwrap_or_default();
        vec![it.id.clone(), it.agent.clone(), word(it.status) + &rounds, clip(&it.description, 60)]
    });
    let graph = overview.graph.iter().map(|it| {
        let limit = it.state.max_iterations.map(|limit| format!(" of {limit}")).unwrap_or_default();
        vec![
            it.session_id.clone(),
            format!("iteration {}{limit}", it.state.iteration_count),
            format!("next: {}", it.state.frontier.join(", ")),
        ]
    });
    let panels = [
        ("functions", overview.sessions.iter().flat_map(function_rows).collect()),
        ("tasks", tasks.collect()),
        ("graph", graph.collect()),
        ("metrics", overview.metrics.iter().map(|(name, count)| vec![name.clone(), count.to_string()]).collect()),
    ];
    Some(style.sections(0, &panels)).filter(|text| !text.is_empty()).unwrap_or_else(|| "no conversations\n".to_owned())
}

fn task(style: Style, TaskDetail { task, progress, checkpoints, result }: &TaskDetail) -> String {
    let rows = [
        ("agent", task.agent.clone()),
        ("status", format!("{}, {}%", word(task.status), progress["percentage"].as_u64().unwrap_or(0))),
        ("task", task.description.clone()),
        ("updated", task.updated_at.clone()),
        ("checkpoints", checkpoints.len().to_string()),
    ];
    let result = result.as_ref().map(|text| format!("\n{}\n", printable(text.trim_end()))).unwrap_or_default();
    style.sections(0, &[(&task.id, rows.map(|(key, value)| vec![key.to_owned(), value, String::new()]).into())])
        + &result
}
