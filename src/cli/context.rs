use std::path::PathBuf;

use super::workspace::Audience;
use super::{Common, Reply};
use crate::Outcome;
use crate::diagnostic::Result;
use crate::source::text::read_named;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolebox context home --messages chat.json --budget 8000")]
pub struct Arguments {
    /// The workspace [default: the one in use, or the only one]
    id: Option<String>,
    /// A JSON list of {role, content} messages; - is standard input
    #[arg(long, value_name = "FILE")]
    messages: PathBuf,
    /// Drop the oldest history until the request has at most this many tokens
    #[arg(long, value_name = "TOKENS")]
    budget: Option<usize>,
    #[command(flatten)]
    audience: Audience,
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Reply> {
        let Outcome { value: messages, diagnostics } = common.open()?.context(
            self.id.as_deref(),
            self.audience.without(),
            &read_named(&self.messages)?,
            self.budget,
        )?;
        Ok(Reply::new(diagnostics).document(format!("{:#}\n", serde_json::Value::from(messages))))
    }
}
