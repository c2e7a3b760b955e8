//! Clients keep all skills in one namespace. Different skills get different names, and identical ones share one.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::db::{Fingerprint, fingerprint};

const MAX_NAME: usize = 64;

/// One skill under one listed name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SkillUse {
    pub listed: String,
    /// Its file's real path.
    pub path: String,
    pub is_global: bool,
    pub fingerprint: Fingerprint,
    /// The name by which opencode loads it where it is, if it lies in opencode's own folder.
    pub native_name: Option<String>,
}

#[derive(Clone, Debug, Hash)]
pub struct Named {
    pub name: String,
    /// Whether this use is the one that writes the skill.
    pub writes: bool,
}

/// Names each role's skills. A name in `taken` belongs to a skill of the user's that is not exported.
pub fn assign(roles: &[(&str, &[SkillUse])], taken: &BTreeSet<String>) -> Vec<Vec<Named>> {
    let uses = || roles.iter().flat_map(|(role, skills)| skills.iter().map(move |skill| (*role, skill)));
    let mut versions: BTreeMap<String, BTreeMap<Fingerprint, (&str, &SkillUse)>> = BTreeMap::new();
    for (role, skill) in uses() {
        let first =
            versions.entry(valid_name(&skill.listed)).or_default().entry(skill.fingerprint).or_insert((role, skill));
        if skill.is_global && !first.1.is_global {
            *first = (role, skill);
        }
    }
    let mut used: BTreeSet<String> = versions.keys().chain(taken).cloned().collect();
    let mut names = BTreeMap::new();
    for (plain, versions) in &versions {
        let mut ordered: Vec<_> = versions.iter().collect();
        ordered.sort_by_key(|(_, (_, skill))| (!skill.is_global, &skill.path));
        for (nth, (content, (role, skill))) in ordered.into_iter().enumerate() {
            let keeps_plain = nth == 0
                && (versions.len() == 1 || skill.is_global)
                && (!taken.contains(plain) || skill.native_name.as_ref() == Some(plain));
            let by_path =
                || format!("{:06x}", u128::from_le_bytes(fingerprint(&(&skill.path, &skill.listed))) & 0xff_ffff);
            let name = if keeps_plain {
                plain.clone()
            } else {
                [valid_name(role), by_path()]
                    .iter()
                    .map(|suffix| with_suffix(plain, suffix))
                    .find(|name| used.insert(name.clone()))
                    .unwrap_or_else(by_path)
            };
            names.insert((plain.clone(), *content), name);
        }
    }
    let mut written = BTreeSet::new();
    let mut name_of = |skill: &SkillUse| {
        let name = names.get(&(valid_name(&skill.listed), skill.fingerprint)).cloned().unwrap_or_default();
        Named { writes: written.insert(name.clone()), name }
    };
    roles.iter().map(|(_, skills)| skills.iter().map(&mut name_of).collect()).collect()
}

/// Lower-case letters and digits, with single hyphens between.
fn valid_name(listed: &str) -> String {
    let lower = listed.to_lowercase();
    let name =
        lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    if name.is_empty() { "skill".to_owned() } else { clipped(&name, MAX_NAME) }
}

fn with_suffix(name: &str, suffix: &str) -> String {
    let suffix = clipped(suffix, MAX_NAME / 2);
    format!("{}-{suffix}", clipped(name, MAX_NAME - 1 - suffix.chars().count()))
}

fn clipped(name: &str, characters: usize) -> String {
    name.chars().take(characters).collect::<String>().trim_end_matches('-').to_owned()
}
