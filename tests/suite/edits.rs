//! Random edits, additions, deletions, renames and symlinks in a small root.

use std::fs;

use proptest::prelude::*;
use proptest::sample::select;

use crate::sandbox::{Sandbox, document, role};

const FILES: &[&str] = &[
    "rolebox.yaml",
    ".roleboxignore",
    "roles/a/role.yaml",
    "roles/b/role.yml",
    "roles/a/PROMPT.md",
    "roles/a/subagents/kid/role.yaml",
    "roles/a/subagents/kid/skills/x/SKILL.md",
    "roles/a/skills/x/SKILL.md",
    "roles/a/skills/x/references/r.md",
    "roles/a/skills/x.md",
    "roles/a/references/r.md",
    "roles/a/references/deep/r.MD",
    "roles/a/functions/plan.md",
    "roles/b/functions/f.md",
    "skills/x/skill.md",
    "skills/x.md",
    "functions/f.md",
    "references/r.md",
    "templates/available_skills.xml.j2",
    "workspaces/w/SOUL.md",
];

const FOLDERS: &[&str] = &[
    "roles/a",
    "roles/b",
    "roles/c",
    "roles/a/skills/x",
    "roles/a/references",
    "skills/x",
    "references",
    "roles/a/subagents/kid",
];

#[derive(Clone, Debug)]
pub enum Edit {
    Write(&'static str, usize),
    Remove(&'static str),
    Rename(&'static str, &'static str),
    Link(&'static str, &'static str),
}

pub fn edits() -> impl Strategy<Value = Edit> {
    let pair = || prop_oneof![(select(FILES), select(FILES)), (select(FOLDERS), select(FOLDERS))];
    prop_oneof![
        6 => (select(FILES), 0..60usize).prop_map(|(path, variant)| Edit::Write(path, variant)),
        1 => prop_oneof![select(FILES), select(FOLDERS)].prop_map(Edit::Remove),
        2 => pair().prop_map(|(from, to)| Edit::Rename(from, to)),
        1 => pair().prop_map(|(link, target)| Edit::Link(link, target)),
    ]
}

fn contents(path: &str, variant: usize) -> String {
    let choices: Vec<String> = match path.rsplit('.').next().unwrap() {
        _ if path == "rolebox.yaml" => ["", "inherit_references: true", "budgets: {a: 5}"].map(String::from).into(),
        "roleboxignore" => ["", "deep/", "b"].map(String::from).into(),
        "j2" => ["{{ skills | length }} skills", "{{ typo }}"].map(String::from).into(),
        "yaml" | "yml" => {
            let extras = [
                "skills: x",
                "skills: x\nfunctions: f\nauto_activate: f",
                "prompt_file: PROMPT.md",
                "references: {k: ../../references/r.md}",
            ];
            extras
                .into_iter()
                .chain(["model: m\nskill: x", "subagents: [{name: Baker, skills: x}]"])
                .map(role)
                .collect()
        }
        _ => vec![
            document("One", "A"),
            document("Two", "A"),
            document("One", "B"),
            document("A: b", ""),
            "Plain".into(),
            document("[", ""),
        ],
    };
    choices[variant % choices.len()].clone()
}

/// An edit that the tree does not allow changes nothing, which is as good a step as any.
pub fn apply(sandbox: &Sandbox, edit: &Edit) {
    let at = |path: &str| sandbox.root.join(path);
    let remove = |path| fs::remove_file(at(path)).or_else(|_| fs::remove_dir_all(at(path)));
    let make_room = |path| {
        let _ = remove(path);
        fs::create_dir_all(at(path).parent().unwrap())
    };
    let _ = match *edit {
        Edit::Write(path, variant) => {
            fs::create_dir_all(at(path).parent().unwrap()).and_then(|()| fs::write(at(path), contents(path, variant)))
        }
        Edit::Remove(path) => remove(path),
        Edit::Rename(from, to) => make_room(to).and_then(|()| fs::rename(at(from), at(to))),
        Edit::Link(link, target) => {
            let target = "../".repeat(link.matches('/').count()) + target;
            make_room(link).and_then(|()| std::os::unix::fs::symlink(target, at(link)))
        }
    };
}

pub fn starting_root() -> Sandbox {
    let sandbox = Sandbox::new();
    FILES.iter().for_each(|path| sandbox.write(path, contents(path, 0)));
    sandbox
}
