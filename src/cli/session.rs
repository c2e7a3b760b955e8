use std::io::{self, BufRead, Read, Write};

use super::{Common, Reply};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::session::{LiveOptions, Session};

/// The longest line that is read as an event.
const LINE_LIMIT: u64 = 64 << 20;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  echo '{\"user\": \"|plan| a loaf\"}' | rolebox session baker --id chat-1")]
pub struct Arguments {
    /// The agent, or a compiled graphs/<id>.json [default: the default role]
    agent: Option<String>,
    /// Names the conversation. Its state is kept between calls
    #[arg(long, value_name = "CONVERSATION", allow_hyphen_values = true)]
    id: String,
    /// The conversation that started this one, and whose artifacts it shares
    #[arg(long, value_name = "CONVERSATION")]
    parent: Option<String>,
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Reply> {
        let project = common.open()?;
        let graph = project.runnable_graph(self.agent.as_deref())?.value;
        let session =
            Session { project, graph, id: &self.id, parent: self.parent.as_deref(), options: live_options()? };
        let (mut input, mut line) = (io::stdin().lock(), Vec::new());
        while (&mut input).take(LINE_LIMIT).read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
            if line.len() as u64 == LINE_LIMIT {
                let _ = input.skip_until(b'\n');
            }
            if !line.trim_ascii().is_empty()
                && io::stdout().write_all(format!("{}\n", session.answer(&line)?).as_bytes()).is_err()
            {
                break;
            }
            line.clear();
        }
        Ok(Reply::default().document(String::new()))
    }
}

pub fn live_options() -> Result<LiveOptions> {
    let variable =
        |name| std::env::var(name).ok().map(|value| value.trim().to_lowercase()).filter(|value| !value.is_empty());
    let days = variable("ROLEBOX_STATE_RETENTION_DAYS").map_or(Some(7.0), |days| days.parse::<f64>().ok());
    let retention = days.and_then(|days| std::time::Duration::try_from_secs_f64(days * 86_400.0).ok());
    Ok(LiveOptions {
        retention: retention.ok_or_else(|| {
            Diagnostic::new(Code::InvalidField, "ROLEBOX_STATE_RETENTION_DAYS must be a number of days")
        })?,
        metrics: variable("ROLEBOX_METRICS")
            .is_some_and(|value| !["0", "false", "no", "off"].contains(&value.as_str())),
    })
}
