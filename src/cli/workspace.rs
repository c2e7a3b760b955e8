use clap::{Subcommand, ValueEnum};

use super::{Common, Reply};
use crate::command::workspace::ListedWorkspace;
use crate::diagnostic::{Result, count};
use crate::model::workspace::Without;
use crate::{Outcome, Project};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolebox workspace init home")]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Write the default files that are missing or blank
    #[command(after_help = "Example:\n  rolebox workspace init home")]
    Init {
        /// The workspace
        id: String,
    },
    /// List the workspaces, and mark the one in use
    #[command(after_help = "Example:\n  rolebox workspace list")]
    List,
    /// Choose the workspace that commands use on this machine
    #[command(after_help = "Example:\n  rolebox workspace use home")]
    Use {
        /// The workspace
        id: String,
    },
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Reply> {
        Ok(match &self.action {
            Action::Init { id } => {
                let written = Project::open_or_start(common.options()?)?.init_workspace(id)?;
                Reply::default()
                    .lines(common, "written", &written)
                    .status(format!("{} written", count(written.len(), "file")))
            }
            Action::List => {
                let Outcome { value: workspaces, diagnostics } = common.open()?.workspaces()?;
                let rows: Vec<_> = workspaces.iter().map(row).collect();
                Reply::new(diagnostics)
                    .with(common, "workspaces", &workspaces)
                    .text(common, |style| style.table(0, &rows))
            }
            Action::Use { id } => {
                common.open()?.use_workspace(id)?;
                Reply::default().with(common, "workspace", id).status(format!("using `{id}`"))
            }
        })
    }
}

pub fn row(workspace: &ListedWorkspace) -> Vec<String> {
    vec![
        workspace.id.clone(),
        if workspace.default { "workspace, in use" } else { "workspace" }.to_owned(),
        workspace.path.clone(),
    ]
}

// `--without`, for the commands that print a workspace's prompt.
#[derive(clap::Args)]
pub struct Audience {
    /// Leave these out of a workspace's prompt, for a shared audience
    #[arg(long, value_delimiter = ',', value_name = "PARTS", ignore_case = true)]
    without: Vec<Private>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Private {
    User,
    Memory,
}

impl Audience {
    pub fn without(&self) -> Without {
        Without { user: self.without.contains(&Private::User), memory: self.without.contains(&Private::Memory) }
    }
}
