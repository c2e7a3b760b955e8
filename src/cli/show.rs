use super::workspace::Audience;
use super::{Common, Reply};
use crate::diagnostic::Result;
use crate::{Outcome, Subject};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  rolebox show baker --activate '|plan|'\n  rolebox show --workspace home --without user,memory"
)]
pub struct Arguments {
    #[command(flatten)]
    which: Which,
}

// The arguments that choose a prompt.
#[derive(clap::Args)]
pub struct Which {
    /// The agent [default: the default role]
    id: Option<String>,
    /// Start functions first, as a message with this prefix would
    #[arg(long, value_name = "PREFIX")]
    activate: Option<String>,
    /// Take this workspace's prompt, under the agent's if one is named
    #[arg(long, value_name = "ID")]
    workspace: Option<String>,
    #[command(flatten)]
    audience: Audience,
}

impl Which {
    pub fn subject(&self) -> Subject<'_> {
        let (agent, workspace, activate) = (self.id.as_deref(), self.workspace.as_deref(), self.activate.as_deref());
        Subject { agent, workspace, activate, without: self.audience.without() }
    }
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Reply> {
        let Outcome { value: prompt, diagnostics } = common.open()?.show(&self.which.subject())?;
        Ok(Reply::new(diagnostics).with(common, "prompt", &prompt).text(common, |_| prompt))
    }
}
