use super::registry::with_library;
use super::{Common, Reply};
use crate::diagnostic::{Result, count};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolebox update --no-cache && rolebox sync opencode")]
pub struct Arguments {
    /// The role [default: every installed role]
    role: Option<String>,
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Reply> {
        with_library(common, |library| {
            let updated = library.update(self.role.as_deref())?;
            let rows: Vec<_> = updated
                .iter()
                .map(|(old, new)| vec![new.role.clone(), format!("{} → {}", old.version, new.version)])
                .collect();
            let next = match updated.is_empty() {
                false => "; `rolebox sync` exports them",
                true if common.no_cache => "",
                true => "; listings are cached for 30 minutes, and `--no-cache` fetches them again",
            };
            let reply =
                Reply::default().with(common, "updated", updated.iter().map(|(_, new)| new).collect::<Vec<_>>());
            Ok(reply
                .text(common, |style| style.table(0, &rows))
                .status(format!("{} updated{next}", count(updated.len(), "role"))))
        })
    }
}
