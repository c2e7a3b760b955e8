//! The lints that only `check` runs, because they read more than a build needs.

mod hidden;
mod links;
mod misnamed;
mod unused;

use std::sync::Arc;

use crate::db::{Place, Reader};
use crate::diagnostic::{Code, Diagnostic, File};
use crate::graph::{self, analysis};
use crate::resolve::workspaces::{Omission, Workspace, workspace_folder};
use crate::resolve::{self, Id};
pub use unused::{Used, unused_in_global_layer};

/// Lints one role, and returns what it uses of the global layer.
pub fn role(r: &mut Reader, role: &str) -> Used {
    let family = r.consult(resolve::family(r.db, Id::of(r.db, role)));
    let graphs: Vec<_> = family.0.keys().map(|id| r.take(graph::function_graph(r.db, Id::of(r.db, id)))).collect();
    r.diagnostics.extend(analysis::analyse(role, &graphs));
    for member in family.0.values() {
        let texts = texts(r, &member.id);
        links::check(r, member, &texts);
        hidden::check(r, family, member, &texts);
    }
    misnamed::role(r, role, family);
    unused::check(r, family)
}

/// The files with text for one agent's model: its prompt file, skills and functions.
fn texts(r: &mut Reader, id: &str) -> Vec<Place> {
    let id = Id::of(r.db, id);
    let brief = resolve::brief(r.db, id);
    let functions = r.consult(resolve::function_set(r.db, id)).functions.values().filter_map(|it| it.file.as_ref());
    brief.prompt_file.iter().chain(brief.skills.iter().map(|it| &it.skill.file)).chain(functions).cloned().collect()
}

/// A file's text, if it has any. Whether it must is for the build to say.
fn quietly<'db>(r: &mut Reader<'db>, file: &Place) -> Option<&'db Arc<File>> {
    r.apart(|r| r.text(file)).0
}

/// Points out the files that look meant for the prompt and can never reach it.
pub fn workspace(r: &mut Reader, workspace: &Workspace) {
    let misplaced =
        workspace.left_out.iter().filter(|it| matches!(it.reason, Omission::NotDated | Omission::NotASkill));
    r.diagnostics.extend(misplaced.map(|it| {
        Diagnostic::new(Code::Notice, format!("not in the prompt: {}", it.reason.explanation())).in_file(&it.path)
    }));
}

/// What concerns the root as a whole. `ids` are those of all its prompts.
pub fn root(r: &mut Reader, ids: &[&str]) {
    misnamed::root(r);
    let config = r.consult(resolve::config(r.db));
    for budget in config.budgets.iter().filter(|budget| !ids.iter().any(|id| budget.ids.is_match(id))) {
        let glob = budget.ids.glob().glob();
        let problem =
            Diagnostic::new(Code::UnknownId, format!("the budget for `{glob}` matches no id")).at(&budget.tokens.loc);
        r.report(problem.suggest(glob, ids).into_warning());
    }
    let roles = r.consult(resolve::role_ids(r.db));
    if let Some(name) = config.default_role.as_ref().filter(|name| resolve::member(r, name).is_none()) {
        r.report(
            Diagnostic::new(Code::UnknownId, format!("there is no role `{}`", name.value))
                .at(&name.loc)
                .suggest(name, roles)
                .into_warning(),
        );
    }
    for (id, role) in &config.baselines {
        if workspace_folder(r, id).is_none() {
            r.report(
                Diagnostic::new(Code::UnknownId, format!("there is no workspace `{id}`"))
                    .at(&role.loc.narrow(id))
                    .into_warning(),
            );
        }
    }
    let is_passed_over = r.consult(resolve::roles_folder(r.db)).as_ref().is_some_and(|folder| folder.shown != "roles");
    let passed_over =
        is_passed_over.then(|| r.probe(&resolve::root(r.db), "roles")).flatten().filter(|it| it.is_folder);
    if let Some(folder) = passed_over
        .filter(|it| r.consult(resolve::roles_folder(r.db)).as_ref().is_some_and(|used| used.real != it.real))
    {
        let entries = resolve::visible(r, &folder);
        let has_role = |entry| {
            r.enter(&folder, entry).filter(|it| it.is_folder).and_then(|it| r.file_named(&it, &resolve::ROLE_FILES))
        };
        let problem =
            Diagnostic::new(Code::StrayRole, "this role is not built, since `rolebox/` takes the place of `roles/`");
        let strays: Vec<_> = entries.into_iter().filter_map(has_role).collect();
        r.diagnostics.extend(
            strays.into_iter().map(|file| problem.clone().in_file(file.real).help("keep all roles in one of the two")),
        );
    }
}
