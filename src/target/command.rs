//! Functions as slash commands.

use indexmap::IndexMap;

use super::inert::inert;
use crate::db::Reader;
use crate::model::config::Client;
use crate::model::function::Function;
use crate::output::Artifact;
use crate::resolve::{self, Id, Origin};
use crate::syntax::activation::substitute;

pub struct Command<'a> {
    pub function: &'a Function,
    /// The agent that it belongs to. A function that agents share runs under whichever is in use.
    pub agent: Option<&'a str>,
    /// Whether the glue that runs functions is exported too.
    pub is_live: bool,
}

impl Command<'_> {
    pub fn description(&self) -> &str {
        if self.function.description.is_empty() { &self.function.name } else { &self.function.description }
    }

    /// Clients have no defaults for arguments. So the text holds the defaults, and says how the request overrides them.
    pub fn body(&self) -> String {
        let params = &self.function.params;
        let mut text = substitute(&self.function.body, |name| params.get(name).map(|default| default.as_str()));
        if !params.is_empty() {
            let defaults: Vec<_> =
                params.iter().map(|(name, default)| format!("{name} = \"{}\"", default.value)).collect();
            text += &format!(
                "\n\nThe text above uses these defaults: {}. \
             If the request starts with other values, in that order or as name=value, use those instead.",
                defaults.join(", ")
            );
        }
        inert(&text) + "\n\nRequest: $ARGUMENTS\n"
    }
}

/// `fn-NAME` for a shared function, which keeps clear of the clients' own `/plan` and `/review`. `AGENT--NAME` for an
/// agent's own.
pub fn commands(r: &mut Reader, client: Client, agents: &[Id]) -> Vec<Artifact> {
    let (mut commands, is_live) = (IndexMap::new(), r.consult(resolve::config(r.db)).runtime);
    for id in agents {
        for (name, resolved) in &r.take(resolve::function_set(r.db, *id)).functions {
            let agent = (resolved.origin == Origin::RoleLocal).then(|| id.text(r.db));
            let stem = match agent {
                Some(agent) => format!("{agent}--{name}"),
                None if resolved.listed == *name => format!("fn-{name}"),
                None => format!("fn-{}-{name}", resolved.listed),
            };
            let stem = stem.replace(|c: char| !c.is_alphanumeric() && !"-_.".contains(c), "-");
            commands.entry(format!("commands/{stem}.md")).or_insert(Command {
                function: &resolved.function,
                agent,
                is_live,
            });
        }
    }
    commands
        .into_iter()
        .map(|(path, command)| Artifact::new(path, super::of(client).command(&command).text()))
        .collect()
}
