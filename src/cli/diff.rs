use std::collections::BTreeSet;

use super::style::Style;
use super::{Common, Format, Reply};
use crate::Outcome;
use crate::command::diff::{Changed, Diff, Edit};
use crate::diagnostic::{Result, count, has_errors};

pub const FORMATS: &[Format] = &[Format::Markdown];

#[derive(clap::Args)]
#[command(after_help = "Formats: text, json, markdown\n\nExample:\n  rolebox diff origin/main --format markdown")]
pub struct Arguments {
    /// The git revision to compare the working tree with
    #[arg(default_value = "HEAD", value_name = "REV")]
    revision: String,
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Reply> {
        let Outcome { value: diff, diagnostics } = common.open()?.diff(&self.revision)?;
        if has_errors(&diagnostics) {
            return Err(crate::Error(diagnostics));
        }
        let text = |style| if common.format == Format::Markdown { markdown(&diff) } else { text(style, &diff) };
        Ok(Reply::default()
            .with_fields(common, &diff)
            .text(common, text)
            .status(format!("{} changed", count(diff.changed.len(), "agent"))))
    }
}

/// The edits that share their causes, with the agents that they reach.
fn groups(diff: &Diff) -> impl Iterator<Item = (&[Edit], Vec<&Changed>)> {
    diff.edits.chunk_by(|a, b| a.causes == b.causes).map(|edits| {
        let reached: BTreeSet<usize> = edits.iter().flat_map(|edit| edit.reaches.iter().copied()).collect();
        (edits, reached.into_iter().map(|nth| &diff.changed[nth]).collect())
    })
}

fn tokens(agent: &Changed) -> String {
    let (before, after) = (agent.tokens_before as i64, agent.tokens_after as i64);
    let status = if agent.status == "changed" { String::new() } else { format!(", {}", agent.status) };
    format!("{before} → {after} tokens ({:+}){status}", after - before)
}

fn causes(edit: &Edit, show: impl Fn(&str) -> String) -> String {
    if edit.causes.is_empty() {
        "files added, removed or hidden".to_owned()
    } else {
        edit.causes.iter().map(|it| show(it)).collect::<Vec<_>>().join(", ")
    }
}

/// What an edit is to, and whose it is if it does not reach the whole group.
fn subject(edit: &Edit, group_size: usize) -> String {
    let label = edit.kind.label(&edit.name);
    if edit.agents.len() == group_size {
        label
    } else {
        format!("{label} of {}", super::style::clip(&edit.agents.join(", "), 120))
    }
}

fn text(style: Style, diff: &Diff) -> String {
    let widened = diff.changed.iter().flat_map(|agent| {
        agent.widened.iter().map(move |it| style.red(format!("! permission widened for {}: {it}", agent.id)) + "\n")
    });
    let mut blocks = vec![widened.collect::<String>()];
    for (edits, agents) in groups(diff) {
        let rows: Vec<_> = agents.iter().map(|agent| vec![agent.id.clone(), tokens(agent)]).collect();
        let diffs = edits.iter().map(|edit| {
            format!("{}\n{}", style.bold(subject(edit, agents.len())), style.diff(&edit.before, &edit.after))
        });
        blocks.push(format!(
            "{}\n{}{}",
            causes(&edits[0], |path| style.bold(path)),
            style.table(2, &rows),
            diffs.collect::<String>()
        ));
    }
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n")
}

fn markdown(diff: &Diff) -> String {
    if diff.changed.is_empty() {
        return "No agent changed.\n".to_owned();
    }
    let mut out = format!("## {} changed\n", count(diff.changed.len(), "agent"));
    let widened = diff
        .changed
        .iter()
        .flat_map(|agent| agent.widened.iter().map(move |it| format!("> - {}: {}\n", code(&agent.id), code(it))));
    out.extend(
        Some(widened.collect::<String>())
            .filter(|list| !list.is_empty())
            .map(|list| format!("\n> [!WARNING]\n> **Permissions widened**\n{list}")),
    );
    for (edits, agents) in groups(diff) {
        out += &format!("\n### {}\n\n", causes(&edits[0], code));
        out.extend(agents.iter().map(|agent| format!("- {}: {}\n", code(&agent.id), tokens(agent))));
        for edit in edits {
            let lines = Style::PLAIN.diff(&edit.before, &edit.after);
            let fence = fence(&lines, 3);
            out += &format!("\n{}\n\n{fence}diff\n{lines}{fence}\n", code(&subject(edit, agents.len())));
        }
    }
    out
}

/// More backticks than the text has in a row, so that it cannot end its own code span or block.
fn fence(text: &str, least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).fold(least, usize::max))
}

fn code(text: &str) -> String {
    let (fence, padding) = (fence(text, 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{padding}{}{padding}{fence}", text.replace(char::is_control, " "))
}
