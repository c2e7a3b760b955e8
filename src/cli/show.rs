use super::{Common, Reply};
use crate::Outcome;
use crate::diagnostic::Result;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolebox show baker--taster")]
pub struct Arguments {
    /// The agent [default: the default role]
    id: Option<String>,
    /// Start functions first, as a message with this prefix would
    #[arg(long, value_name = "PREFIX")]
    activate: Option<String>,
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Reply> {
        let (project, id) = (common.open()?, self.id.as_deref());
        let Outcome { value: prompt, diagnostics } = match &self.activate {
            Some(prefix) => project.show_activated(id, prefix)?,
            None => project.show(id)?,
        };
        Ok(Reply::new(diagnostics).with(common, "prompt", &prompt).text(common, |_| prompt))
    }
}
