use std::path::PathBuf;

use super::{Common, Reply};
use crate::diagnostic::Result;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  git diff --name-only main | xargs rolebox affected")]
pub struct Arguments {
    /// Files or folders, which may have been deleted
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Reply> {
        Ok(Reply::default().lines(common, "affected", &common.open()?.affected(&self.files)))
    }
}
