use clap::CommandFactory;

use super::{Cli, Common, Reply};
use crate::diagnostic::Result;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolebox completions bash > ~/.local/share/bash-completion/completions/rolebox")]
pub struct Arguments {
    /// The shell
    shell: clap_complete::Shell,
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Reply> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "rolebox", &mut script);
        let script = String::from_utf8_lossy(&script).into_owned();
        Ok(Reply::default().with(common, "script", &script).text(common, |_| script))
    }
}
