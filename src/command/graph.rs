//! `graph`: one diagram of an agent.

use crate::diagnostic::Result;
use crate::project::{Outcome, Project};
use crate::render::diagram::{self, Diagram};
use crate::resolve::{self, Id};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Focus {
    /// What each function requires, produces and consumes
    Dependencies,
    /// Gates, transitions and completion
    #[value(alias = "state_machine")]
    StateMachine,
    /// Subagents and the routes between them
    Agents,
}

impl Project {
    pub(crate) fn diagram(&self, id: Option<&str>, focus: Focus) -> Result<Outcome<Diagram>> {
        let draw = match focus {
            Focus::Dependencies => diagram::dependencies,
            Focus::StateMachine => diagram::state_machine,
            Focus::Agents => return self.team(id),
        };
        let Outcome { value: graph, diagnostics } = self.runnable_graph(id)?;
        Ok(Outcome { value: draw(&graph), diagnostics })
    }

    fn team(&self, id: Option<&str>) -> Result<Outcome<Diagram>> {
        self.try_query(|r| {
            let id = self.agent_id(r, id)?.text(r.db);
            let Some((family, _)) = resolve::member(r, id) else { return Ok(Diagram::default()) };
            let members = family.0.values().filter(|member| family.lineage(member).any(|above| above.id == id));
            let routed: Vec<_> = members
                .map(|member| (member, r.take(resolve::collaboration(r.db, Id::of(r.db, &member.id))).as_deref()))
                .collect();
            Ok(diagram::agents(&routed))
        })
    }
}
