use super::{Common, Reply};
use crate::Outcome;
use crate::diagnostic::Result;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolebox show baker--taster")]
pub struct Arguments {
    /// The agent [default: the default role]
    id: Option<String>,
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Reply> {
        let Outcome { value: prompt, diagnostics } = common.open()?.show(self.id.as_deref())?;
        Ok(Reply::new(diagnostics).with(common, "prompt", &prompt).text(common, |_| prompt))
    }
}
