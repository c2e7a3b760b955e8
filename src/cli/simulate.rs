use std::path::PathBuf;

use super::style::{Style, clip};
use super::{Common, Reply};
use crate::Outcome;
use crate::command::simulate::Played;
use crate::diagnostic::Result;
use crate::graph::Phase;
use crate::source::text::read_named;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  echo '[{user: \"|plan| a loaf\"}, idle]' | rolebox simulate baker -")]
pub struct Arguments {
    /// The agent, or a compiled graphs/<id>.json
    id: String,
    /// A YAML or JSON list of events; - is standard input
    script: PathBuf,
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Reply> {
        let Outcome { value: played, diagnostics } = common.open()?.simulate(&self.id, &read_named(&self.script)?)?;
        let steps: Vec<_> = played.iter().map(|(_, step)| step).collect();
        Ok(Reply::new(diagnostics).with(common, "steps", steps).text(common, |style| table(style, &played)))
    }
}

fn table(style: Style, played: &Played) -> String {
    let mut rows = vec![["#", "event", "function", "phase", "reason"].map(String::from).to_vec()];
    for (number, (event, step)) in (1..).zip(played) {
        let waits = |name: &str| step.waiting.get(name).filter(|_| step.phases.get(name) == Some(&Phase::Gated));
        let changes = step.changes.iter().map(|change| {
            let phases = format!("{} → {}", Phase::name(change.from), Phase::name(change.to));
            let waiting = waits(&change.function).filter(|_| change.from != Some(Phase::Active));
            [
                change.function.clone(),
                phases,
                waiting.map_or(change.reason.clone(), |what| format!("{}; waits for {what}", change.reason)),
            ]
        });
        let continues = step.continues.iter().map(|name| {
            [
                name.clone(),
                "continues".to_owned(),
                step.waiting.get(name).map(|what| format!("until {what}")).unwrap_or_default(),
            ]
        });
        let notices = step.notices.iter().map(|notice| [String::new(), "notice".to_owned(), notice.clone()]);
        let mut lines: Vec<[String; 3]> = changes.chain(continues).chain(notices).collect();
        if lines.is_empty() {
            lines.push([String::new(), "no change".to_owned(), String::new()]);
        }
        let (kind, gist) = event.describe();
        let mut first = [number.to_string(), format!("{kind} {}", clip(&gist, 28))];
        rows.extend(lines.into_iter().map(|line| std::mem::take(&mut first).into_iter().chain(line).collect()));
    }
    style.table(0, &rows)
}
