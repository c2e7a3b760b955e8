use super::style::clip;
use super::{Common, Reply};
use crate::Outcome;
use crate::command::info::Listed;
use crate::diagnostic::Result;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolebox list")]
pub struct Arguments {
    /// List the roles installed from registries instead
    #[arg(long)]
    installed: bool,
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Reply> {
        if self.installed {
            return super::registry::with_library(common, |library| {
                let roles = library.installed()?;
                let rows: Vec<_> = roles
                    .iter()
                    .map(|it| vec![it.role.clone(), it.version.clone(), it.registry.clone(), it.installed_at.clone()])
                    .collect();
                Ok(Reply::default()
                    .with(common, "roles", &roles)
                    .text(common, |style| style.table(0, &rows))
                    .status(if rows.is_empty() { "no role is installed" } else { "" }))
            });
        }
        let project = common.open()?;
        let Outcome { value: agents, diagnostics } = project.list()?;
        let workspaces = project.workspaces()?.value;
        let rows: Vec<_> = tree(&agents).into_iter().chain(workspaces.iter().map(super::workspace::row)).collect();
        Ok(Reply::new(diagnostics)
            .with(common, "agents", &agents)
            .with(common, "workspaces", &workspaces)
            .text(common, |style| style.table(0, &rows)))
    }
}

fn tree(agents: &[Listed]) -> Vec<Vec<String>> {
    let last_child: std::collections::HashMap<_, _> =
        agents.iter().filter_map(|it| Some((it.parent.as_deref()?, &*it.id))).collect();
    let is_last = |id: &str| id.rsplit_once("--").is_some_and(|(parent, _)| last_child.get(parent) == Some(&id));
    let row = |agent: &Listed| {
        let trunk = agent
            .parent
            .as_deref()
            .filter(|parent| parent.contains("--"))
            .map_or("", |parent| if is_last(parent) { "   " } else { "│  " });
        let branch = agent.parent.as_ref().map_or("", |_| if is_last(&agent.id) { "└─ " } else { "├─ " });
        vec![format!("{trunk}{branch}{}", agent.id), clip(&agent.description, 45), agent.defined_in.join(" over ")]
    };
    agents.iter().map(row).collect()
}
