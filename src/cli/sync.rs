use super::registry::with_library;
use super::{Common, Reply, build};
use crate::Client;
use crate::diagnostic::Result;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolebox sync opencode")]
pub struct Arguments {
    /// The client
    #[arg(default_value = "opencode", ignore_case = true)]
    client: Client,
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Reply> {
        with_library(common, |library| Ok(build::Arguments::default().reply(common, library.sync(self.client)?)))
    }
}
