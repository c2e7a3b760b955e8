use super::registry::with_library;
use super::style::clip;
use super::{Common, Reply};
use crate::diagnostic::{Result, count};
use crate::registry::Offer;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolebox search rust review")]
pub struct Arguments {
    /// Words that a role's id, description or tags must hold
    query: Vec<String>,
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Reply> {
        with_library(common, |library| {
            let roles = library.search(&self.query.join(" "))?;
            let row =
                |it: &Offer| vec![format!("{}:{}", it.registry, it.id), it.version.clone(), clip(&it.description, 80)];
            let reply =
                Reply::default().with(common, "roles", &roles).status(format!("{} found", count(roles.len(), "role")));
            Ok(reply.text(common, |style| style.table(0, &roles.iter().map(row).collect::<Vec<_>>())))
        })
    }
}
