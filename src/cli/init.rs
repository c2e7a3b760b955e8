use std::io::{self, IsTerminal};

use clap::ValueEnum;

use super::{Common, Reply};
use crate::Project;
use crate::command::init::Scaffold;
use crate::diagnostic::Result;

const DEFAULT_NAME: &str = "assistant";

#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolebox init baker --template subagents -y")]
pub struct Arguments {
    /// The role's name [default: assistant]
    name: Option<String>,
    /// What to start from [default: standard]
    #[arg(long, short, ignore_case = true)]
    template: Option<Scaffold>,
    /// What the role is for
    #[arg(long)]
    description: Option<String>,
    /// Ask nothing
    #[arg(long, short)]
    yes: bool,
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Reply> {
        let name = self
            .name
            .clone()
            .or_else(|| self.ask(&format!("Name [{DEFAULT_NAME}]")))
            .unwrap_or(DEFAULT_NAME.to_owned());
        let description = self.description.clone().or_else(|| self.ask("What is it for"));
        let mut answers =
            std::iter::from_fn(|| self.ask("Template: minimal, standard, subagents or collaboration [standard]"));
        let scaffold = self
            .template
            .or_else(|| answers.find_map(|answer| Scaffold::from_str(&answer, true).ok()))
            .unwrap_or(Scaffold::Standard);
        let written = Project::open_or_start(common.options()?)?.init_role(&name, description.as_deref(), scaffold)?;
        Ok(Reply::default().lines(common, "written", &written).status("edit these, then run `rolebox build`"))
    }

    fn ask(&self, question: &str) -> Option<String> {
        (!self.yes && io::stdin().is_terminal()).then(|| eprint!("{question}: "))?;
        Some(io::stdin().lines().next()?.ok()?.trim().to_owned()).filter(|answer| !answer.is_empty())
    }
}
