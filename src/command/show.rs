//! `show`: one prompt.

use crate::diagnostic::Result;
use crate::project::{Outcome, Project};
use crate::{render, resolve};

impl Project {
    /// The prompt of an agent, or of the default role.
    pub fn show(&self, id: Option<&str>) -> Result<Outcome<String>> {
        self.try_query(|r| {
            let id = self.agent_id(r, id)?;
            r.take(resolve::function_set(r.db, id));
            Ok(render::prompt(r, id).text())
        })
    }
}
