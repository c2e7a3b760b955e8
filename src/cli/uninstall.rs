use super::registry::with_library;
use super::{Common, Reply};
use crate::diagnostic::Result;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolebox uninstall baker && rolebox sync opencode")]
pub struct Arguments {
    /// The role
    role: String,
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Reply> {
        let status = format!("uninstalled `{}`; `rolebox sync opencode` removes its agents", self.role);
        with_library(common, |library| {
            Ok(Reply::default().with(common, "removed", library.uninstall(&self.role)?).status(status))
        })
    }
}
