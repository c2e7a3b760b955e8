use super::{Common, Format, Reply, Staged};
use crate::diagnostic::{Result, ci, count};
use crate::{Error, Outcome, Project};

pub const FORMATS: &[Format] = &[Format::Github, Format::Sarif];

#[derive(clap::Args)]
#[command(after_help = "Formats: text, json, github, sarif\n\nExample:\n  rolebox check --strict --format github")]
pub struct Arguments {
    #[command(flatten)]
    staged: Staged,
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Reply> {
        let reply =
            self.staged.open(common).and_then(reply).unwrap_or_else(|Error(diagnostics)| Reply::new(diagnostics));
        let root = || common.options().map(|options| options.root_in_repository()).unwrap_or_default();
        let document = match common.format {
            Format::Github => ci::github(&reply.diagnostics, &root()),
            Format::Sarif => format!("{:#}\n", ci::sarif(&reply.diagnostics, &root())),
            _ => return Ok(reply),
        };
        Ok(reply.document(document).quietly())
    }
}

pub fn reply(project: &Project) -> Result<Reply> {
    let Outcome { value: prompts, diagnostics } = project.check()?;
    Ok(Reply::new(diagnostics).status(format!("{} checked", count(prompts, "prompt"))))
}
