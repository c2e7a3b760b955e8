use super::{Common, Reply};
use crate::diagnostic::Result;
use crate::session::mcp::Server;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude mcp add rolebox -- rolebox mcp --workspace home")]
pub struct Arguments {
    /// Confine the tools to this workspace
    #[arg(long, value_name = "ID")]
    workspace: Option<String>,
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Reply> {
        Server { options: common.options()?, workspace: self.workspace.clone() }.run()?;
        Ok(Reply::default().document(String::new()))
    }
}
