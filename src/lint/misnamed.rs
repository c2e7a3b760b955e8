//! `misnamed`: a file or folder that is passed over because its name or place is slightly off.

use super::quietly;
use crate::db::{Place, Reader};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::config::DEFAULT_GOLDEN;
use crate::render::template_names;
use crate::resolve::{self, Family, Id, ROLE_FILES};
use crate::source::{Entry, path};

const AGENTS_FOLDERS: [&str; 4] = ["subagents", "skills", "functions", "references"];

pub fn role(r: &mut Reader, id: &str, family: &Family) {
    let roles = r.consult(resolve::roles_folder(r.db)).as_ref();
    if let Some(folder) = r.apart(|r| r.probe(roles?, id)).0.filter(|it| it.is_folder) {
        lacks_role_file(r, &folder);
    }
    let briefs = family.0.keys().map(|id| resolve::brief(r.db, Id::of(r.db, id)));
    let used: Vec<&Place> =
        briefs.flat_map(|it| it.references.iter().map(|(it, _)| &it.file).chain(&it.prompt_file)).collect();
    for home in family.0.values().filter(|member| member.has_folder).map(|member| &member.home) {
        near_names(r, home, &AGENTS_FOLDERS, &used);
        let Some(subagents) = r.apart(|r| r.subfolder(home, "subagents")).0 else { continue };
        loose_roles(r, &subagents);
        let (folders, _) = r.apart(|r| {
            resolve::visible(r, &subagents)
                .into_iter()
                .filter_map(|entry| r.enter(&subagents, entry))
                .collect::<Vec<_>>()
        });
        folders.iter().filter(|it| it.is_folder).for_each(|folder| lacks_role_file(r, folder));
    }
}

pub fn root(r: &mut Reader) {
    if let Some(roles) = r.consult(resolve::roles_folder(r.db)) {
        loose_roles(r, roles);
    }
    let golden = r.consult(resolve::config(r.db)).golden.as_ref().map_or(DEFAULT_GOLDEN, |name| name);
    for (folder, known) in [("templates", template_names().collect()), (golden, vec!["scenarios"])] {
        if let Some(folder) = r.locate(&resolve::root(r.db), folder).ok().filter(|it| it.is_folder) {
            near_names(r, &folder, &known, &[]);
        }
    }
}

fn near_names(r: &mut Reader, folder: &Place, known: &[&str], used: &[&Place]) {
    let stem = |name: &str| name.split('.').next().unwrap_or(name).to_lowercase();
    let entries = resolve::visible(r, folder);
    for (name, entry) in entries.iter().filter(|(name, _)| !known.contains(&name.as_str())) {
        let is_near = |meant: &&&str| {
            let is_same_kind = if meant.contains('.') { name.ends_with(".j2") } else { *entry == Entry::Folder };
            is_same_kind && strsim::osa_distance(&stem(name), &stem(meant)) <= 1
        };
        let is_used = || used.iter().any(|file| path::below(&file.real, &path::join(&folder.real, name)).is_some());
        if let Some(meant) =
            known.iter().find(is_near).filter(|meant| entries.iter().all(|(other, _)| other != *meant) && !is_used())
        {
            report(r, folder, name, "nothing reads this", format!("did you mean `{meant}`?"));
        }
    }
}

fn lacks_role_file(r: &mut Reader, folder: &Place) {
    let entries = resolve::visible(r, folder);
    let names = || entries.iter().map(|(name, _)| name);
    if !names().any(|name| resolve::is_role_file(name))
        && let Some(name) =
            names().find(|name| name.to_lowercase().starts_with("role.") || looks_like_role(r, folder, name))
    {
        report(
            r,
            folder,
            name,
            "this folder has no `role.yaml`, so it is no agent",
            "rename this file to `role.yaml`".to_owned(),
        );
    }
}

/// YAML files that stand where only agents' folders are sought.
fn loose_roles(r: &mut Reader, folder: &Place) {
    for (name, _) in resolve::visible(r, folder).into_iter().filter(|(name, _)| !ROLE_FILES.contains(&name.as_str())) {
        if looks_like_role(r, folder, name) {
            report(
                r,
                folder,
                name,
                "an agent is a folder, so this file is not read",
                "move it to `NAME/role.yaml`".to_owned(),
            );
        }
    }
}

fn looks_like_role(r: &mut Reader, folder: &Place, name: &str) -> bool {
    let is_yaml = path::has_extension(name, &["yaml", "yml"]);
    let file = is_yaml.then(|| r.locate(folder, name).ok()).flatten().filter(|it| !it.is_folder);
    file.and_then(|file| quietly(r, &file))
        .is_some_and(|file| file.text.contains("prompt:") || file.text.contains("prompt_file:"))
}

fn report(r: &mut Reader, folder: &Place, name: &str, message: &str, help: String) {
    r.report(Diagnostic::new(Code::Misnamed, message).in_file(path::join(&folder.real, name)).help(help));
}
