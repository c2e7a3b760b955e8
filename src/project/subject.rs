//! Which agent a command is about, and the settings of this machine that choose one.

use super::Project;
use crate::db::Reader;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::output::private;
use crate::resolve::{self, Id};

impl Project {
    /// The agent that a command means, with its family's diagnostics reported. Without an id, the default role.
    pub(crate) fn agent_id<'db>(&self, r: &mut Reader<'db>, id: Option<&str>) -> Result<Id<'db>, Diagnostic> {
        let id = match id {
            Some(id) => id.to_owned(),
            None => self.default_role(r)?,
        };
        let family = r.take(resolve::family(r.db, Id::of(r.db, resolve::role_of(&id))));
        if family.0.contains_key(&id) {
            return Ok(Id::of(r.db, &id));
        }
        let (all, _) = r.apart(all_agent_ids);
        let problem = Diagnostic::new(Code::UnknownId, format!("there is no agent `{id}`"));
        Err(match all.iter().find(|known| known.ends_with(&format!("--{id}"))) {
            _ if all.is_empty() => self.nothing_to_build(),
            Some(known) => problem.help(format!("did you mean `{known}`?")),
            None => problem.help("`rolebox list` shows every id").suggest(&id, all),
        })
    }

    fn default_role(&self, r: &mut Reader) -> Result<String, Diagnostic> {
        if let Some(id) =
            self.local_setting("defaultRole")?.or(self.config.default_role.as_ref().map(|name| name.value.clone()))
        {
            return Ok(id);
        }
        let roles: Vec<String> = r.apart(all_agent_ids).0.into_iter().filter(|id| resolve::role_of(id) == id).collect();
        match <[String; 1]>::try_from(roles) {
            Ok([only]) => Ok(only),
            Err(roles) if roles.is_empty() => Err(self.nothing_to_build()),
            Err(_) => Err(Diagnostic::new(Code::UnknownId, "this root has several roles, and none is the default")
                .help("name one from `rolebox list`, or set `default_role` in `rolebox.yaml`")),
        }
    }

    /// `.rolebox/config.json`, the settings of this machine alone.
    pub(crate) fn local_settings(&self) -> Result<serde_json::Map<String, serde_json::Value>, Diagnostic> {
        let file = private::confine(&self.root, ".rolebox/config.json")?;
        let Ok(bytes) = std::fs::read(self.root.join(&file)) else { return Ok(serde_json::Map::new()) };
        serde_json::from_str(&crate::source::text::decode(&bytes).0).map_err(|error| {
            Diagnostic::new(Code::InvalidField, format!("this is not a JSON object: {error}"))
                .in_file(file)
                .help("mend or delete it")
        })
    }

    pub(crate) fn local_setting(&self, key: &str) -> Result<Option<String>, Diagnostic> {
        Ok(self.local_settings()?.get(key).and_then(|value| value.as_str()).map(str::to_owned))
    }
}

/// Every agent of the root, each parent before its children.
pub fn all_agent_ids(r: &mut Reader) -> Vec<String> {
    let roles = r.take(resolve::role_ids(r.db));
    roles.iter().flat_map(|role| r.take(resolve::family(r.db, Id::of(r.db, role))).0.keys().cloned()).collect()
}
