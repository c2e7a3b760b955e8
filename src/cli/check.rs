use super::{Common, Reply};
use crate::Outcome;
use crate::diagnostic::{Result, count};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolebox check --strict")]
pub struct Arguments {}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Reply> {
        let Outcome { value: prompts, diagnostics } = common.open()?.check()?;
        Ok(Reply::new(diagnostics).status(format!("{} checked", count(prompts, "prompt"))))
    }
}
