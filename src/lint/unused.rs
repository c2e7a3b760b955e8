//! `unused-skill`, `unused-function` and `stray-role`: files that no agent will ever see.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::db::{Place, Reader};
use crate::diagnostic::{Code, Diagnostic};
use crate::resolve::{self, Family, Id};
use crate::source::path;

/// The real paths of the skills and functions that agents use, hide or disable.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Used(pub BTreeSet<String>);

pub fn check(r: &mut Reader, family: &Family) -> Used {
    let mut used = Used::default();
    for member in family.0.values() {
        let brief = resolve::brief(r.db, Id::of(r.db, &member.id));
        let skills = brief.skills.iter().map(|listed| &listed.name);
        let listed =
            r.consult(resolve::function_set(r.db, Id::of(r.db, &member.id))).functions.values().map(|it| &it.listed);
        let functions = listed.chain(member.list(|role| &role.disable_functions).iter().map(|name| &name.value));
        r.apart(|r| {
            used.0.extend(skills.flat_map(|name| resolve::skill_files(r, member, name)).map(|file| file.real));
            used.0.extend(
                functions.flat_map(|name| resolve::function_files(r, member, name)).flatten().map(|file| file.real),
            );
        });
    }
    let homes = || family.0.values().filter(|member| member.has_folder).map(|member| &member.home);
    for home in homes() {
        unused_in(r, home, &|real| used.0.contains(real));
    }
    if let Some(role) = homes().next() {
        let defined: BTreeSet<&str> =
            family.0.values().flat_map(|member| &member.layers).map(|layer| layer.base.real.as_str()).collect();
        let (found, _) = r.apart(|r| {
            r.subfolder(role, "subagents").map(|folder| resolve::files_below(r, &folder, &resolve::is_role_file))
        });
        // A folder in the right place that is no member already has its own error.
        let is_in_place = |file: &Place| {
            path::name(path::parent(path::parent(&file.shown))) == "subagents"
                && homes()
                    .any(|home| file.shown.strip_prefix(&home.shown).is_some_and(|rest| rest.matches('/').count() == 3))
        };
        for file in
            found.into_iter().flatten().filter(|file| !defined.contains(path::parent(&file.real)) && !is_in_place(file))
        {
            let problem =
                Diagnostic::new(Code::StrayRole, "this role is not where a subagent is sought, and is not built")
                    .in_file(file.real);
            r.report(problem.help("a subagent's folder is directly in its parent's `subagents/`"));
        }
        used.0.retain(|real| path::below(real, &role.real).is_none());
    }
    used
}

/// In the user's folder, opencode itself uses the global skills.
pub fn unused_in_global_layer(r: &mut Reader, is_used: &dyn Fn(&str) -> bool) {
    if !r.db.world().location.is_user_folder() {
        unused_in(r, &resolve::root(r.db), is_used);
    }
}

fn unused_in(r: &mut Reader, home: &Place, is_used: &dyn Fn(&str) -> bool) {
    for (kind, code) in [("skill", Code::UnusedSkill), ("function", Code::UnusedFunction)] {
        let Some(folder) = r.apart(|r| r.subfolder(home, &format!("{kind}s"))).0 else { continue };
        for entry in resolve::visible(r, &folder) {
            let (file, _) = r.apart(|r| match r.enter(&folder, entry)? {
                place if place.is_folder => r.file_named(&place, &["SKILL.md"]).filter(|_| code == Code::UnusedSkill),
                file => path::markdown_stem(&entry.0).filter(|stem| !stem.eq_ignore_ascii_case("readme")).map(|_| file),
            });
            if let Some(file) = file.filter(|file| !is_used(&file.real)) {
                let name = path::markdown_stem(&entry.0).unwrap_or(&entry.0);
                let problem = Diagnostic::new(code, format!("no agent that can see the {kind} `{name}` lists it"))
                    .in_file(file.shown);
                r.report(problem.help(format!("add it to an agent's `{kind}s`, or remove it")));
            }
        }
    }
}
