//! Names to definitions: discovery, lookup, merging and inheritance. Knows nothing of rendering.
//!
//! Each salsa query here returns a `Traced` value, so that its caller inherits what it read.

mod agents;
mod families;
mod functions;
mod lookup;
mod parse;
mod references;
mod root;
mod routing;
mod skills;
pub mod workspaces;

pub use agents::{Agent, Brief, Setting, agent, brief, named_file, near_file};
pub use families::{Family, Member, ROLE_FILES, family, id_fault, is_role_file, member, role_of, slug};
pub use functions::{Origin, body_lender, function_files, function_set};
pub use references::{Scope, files_below, title};
pub use root::{CONFIG_FILES, ROLES_FOLDERS, config, role_ids, roles_folder, root, visible};
pub use routing::{Routing, collaboration};
pub use skills::{ListedSkill, Skill, skill_files};

/// The id of an agent or workspace, as the key of a query.
#[salsa::interned]
pub struct Id<'db> {
    #[returns(deref)]
    pub text: String,
}

impl<'db> Id<'db> {
    pub fn of(db: &'db dyn crate::db::Db, id: &str) -> Id<'db> {
        Id::new(db, id.to_owned())
    }
}
