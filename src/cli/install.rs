use super::registry::with_library;
use super::{Common, Reply};
use crate::Project;
use crate::diagnostic::Result;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  rolebox install baker\n  rolebox install team:baker@1.2.0 --vendor")]
pub struct Arguments {
    /// The role
    #[arg(value_name = "[REGISTRY:]ROLE[@VERSION]")]
    role: String,
    /// Copy it into the current project instead
    #[arg(long)]
    vendor: bool,
    /// Replace an installed folder that was edited
    #[arg(long, conflicts_with = "vendor")]
    force: bool,
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Reply> {
        with_library(common, |library| {
            if self.vendor {
                let folder = library.vendor(&self.role, &Project::open_or_start(common.options()?)?)?;
                return Ok(Reply::default().status(format!("copied to `{folder}`")).with(common, "path", folder));
            }
            let (role, is_new) = library.install(&self.role, self.force)?;
            let status = if is_new {
                format!("installed {role}; `rolebox sync opencode` makes it an agent")
            } else {
                format!("{role} is already installed")
            };
            Ok(Reply::default().status(status).with(common, "installed", role))
        })
    }
}
