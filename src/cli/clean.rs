use super::{Common, Reply};
use crate::diagnostic::{Result, count};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolebox clean")]
pub struct Arguments {
    /// Also remove outputs that were edited
    #[arg(long)]
    force: bool,
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Reply> {
        let removed = common.open()?.clean(self.force)?;
        Ok(Reply::default()
            .status(format!("{} removed", count(removed.len(), "file")))
            .with(common, "removed", removed))
    }
}
