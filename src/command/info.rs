//! `info` and `list`: what agents resolved to, where each thing came from, and what it hides.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Map, Value};

use super::jobs::Unit;
use crate::db::Reader;
use crate::diagnostic::{Loc, Result, has_errors};
use crate::model::function::BUILT_IN_PATH;
use crate::model::workspace::Day;
use crate::project::{Outcome, Project};
use crate::render::settings::Settings;
use crate::resolve::{self, Family, Id, Member, Origin, Routing, Scope, Setting};

#[derive(Debug, Serialize)]
pub struct Listed {
    pub id: String,
    pub name: String,
    pub description: String,
    pub parent: Option<String>,
    /// The files that define it, the one that wins first.
    pub defined_in: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct AgentInfo {
    #[serde(flatten)]
    pub listed: Listed,
    #[serde(flatten)]
    pub settings: Settings,
    /// `file:line` of each setting, and the ancestor that it is inherited from.
    pub origins: BTreeMap<&'static str, SettingOrigin>,
    pub prompt_file: String,
    pub subagents: Vec<String>,
    pub skills: Vec<SkillInfo>,
    pub references: Vec<ReferenceInfo>,
    pub functions: Vec<FunctionInfo>,
    pub collaboration: Option<Routing>,
    /// The keys that are accepted and mean nothing to the compiler.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

#[derive(Debug, Serialize)]
pub struct SettingOrigin {
    pub at: String,
    pub inherited_from: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct SkillInfo {
    pub name: String,
    pub description: String,
    pub scope: &'static str,
    pub path: String,
    pub hides: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct ReferenceInfo {
    pub name: String,
    pub path: String,
    pub description: String,
    pub scope: Scope,
}

#[derive(Debug, Serialize)]
pub struct FunctionInfo {
    pub name: String,
    pub source: Origin,
    pub description: String,
    pub path: Option<String>,
    pub automatic: bool,
    pub locked: bool,
    pub hides: Vec<String>,
}

impl Project {
    /// Every agent, each parent before its children.
    pub(crate) fn list(&self) -> Result<Outcome<Vec<Listed>>> {
        self.for_each_unit(|r, unit| {
            let family = r.take(resolve::family(r.db, Id::of(r.db, unit.id())));
            family.0.values().map(listed).collect()
        })
    }

    /// One agent, or all of them.
    pub(crate) fn info(&self, id: Option<&str>) -> Result<Outcome<Vec<AgentInfo>>> {
        if id.is_none() {
            return self.for_each_unit(|r, unit| unit.agents(r).into_iter().filter_map(|id| describe(r, id)).collect());
        }
        let Outcome { value, diagnostics } = self.query(|r| self.agent_id(r, id).map(|id| describe(r, id)));
        match value {
            Ok(agent) => Ok(Outcome { value: agent.into_iter().collect(), diagnostics }),
            Err(problem) => Err(crate::Error(diagnostics.into_iter().chain([problem]).collect())),
        }
    }

    fn for_each_unit<T: Send>(&self, query: impl Fn(&mut Reader, &Unit) -> Vec<T> + Sync) -> Result<Outcome<Vec<T>>> {
        let (units, mut diagnostics) = self.units(|| Day::Newest);
        let traced: Vec<_> = units
            .par_iter()
            .filter(|unit| unit.day.is_none())
            .map_with(self.db.clone(), |db, unit| Reader::trace(db, |r| query(r, unit)))
            .collect();
        let mut value = Vec::new();
        for traced in traced {
            value.extend(traced.value);
            diagnostics.extend(traced.diagnostics);
        }
        if value.is_empty() && units.iter().all(|unit| unit.day.is_none()) && !has_errors(&diagnostics) {
            return Err(self.nothing_to_build().into());
        }
        Ok(Outcome { value, diagnostics: self.settle(diagnostics) })
    }
}

fn listed(member: &Member) -> Listed {
    Listed {
        id: member.id.clone(),
        name: member.name().to_owned(),
        description: member.description().to_owned(),
        parent: member.parent.clone(),
        defined_in: member.layers.iter().map(|layer| layer.role.loc.path().to_owned()).collect(),
    }
}

fn origins(agent: &resolve::Agent, family: &Family, member: &Member) -> BTreeMap<&'static str, SettingOrigin> {
    fn place<T>(setting: &Option<Setting<T>>) -> Option<(&Loc, usize)> {
        setting.as_ref().map(|setting| (&setting.loc, setting.depth))
    }
    let places = [
        ("model", place(&agent.model)),
        ("variant", place(&agent.variant)),
        ("color", place(&agent.color)),
        ("temperature", place(&agent.temperature)),
        ("top_p", place(&agent.top_p)),
        ("permission", place(&agent.permission)),
        ("tools", place(&agent.tools)),
    ];
    let origin = |(loc, depth): (&Loc, usize)| SettingOrigin {
        at: loc.to_string(),
        inherited_from: family.lineage(member).skip(1).find(|giver| giver.depth == depth).map(|giver| giver.id.clone()),
    };
    places.into_iter().filter_map(|(key, place)| Some((key, origin(place?)))).collect()
}

fn describe<'db>(r: &mut Reader<'db>, id: Id<'db>) -> Option<AgentInfo> {
    let (family, member) = resolve::member(r, id.text(r.db))?;
    let agent = r.take(resolve::agent(r.db, id)).as_ref()?;
    let (brief, set) = (&agent.brief, r.take(resolve::function_set(r.db, id)));
    // What is hidden is not compiled, so its faults are not reported.
    let (skills, _) = r.apart(|r| {
        let skill = |it: &resolve::ListedSkill| SkillInfo {
            name: it.name.clone(),
            description: it.skill.description.clone(),
            scope: it.scope(),
            path: it.skill.file.shown.clone(),
            hides: resolve::skill_files(r, member, &it.name).into_iter().skip(1).map(|file| file.shown).collect(),
        };
        brief.skills.iter().map(skill).collect()
    });
    let (functions, _) = r.apart(|r| {
        let functions = set.functions.iter().map(|(name, it)| FunctionInfo {
            name: name.clone(),
            source: it.origin,
            description: it.function.description.clone(),
            path: it.file.as_ref().map(|file| file.shown.clone()),
            automatic: set.automatic.contains(name),
            locked: set.locked.contains(name),
            hides: resolve::function_files(r, member, &it.listed)
                .into_iter()
                .skip(1)
                .map(|file| file.map_or(BUILT_IN_PATH.to_owned(), |it| it.shown))
                .collect(),
        });
        functions.collect()
    });
    let references = brief.references.iter().map(|(it, scope)| ReferenceInfo {
        name: it.name.clone(),
        path: it.file.shown.clone(),
        description: it.description.clone(),
        scope: *scope,
    });
    Some(AgentInfo {
        listed: listed(member),
        settings: Settings::of(agent),
        origins: origins(agent, family, member),
        prompt_file: brief.prompt_path.clone(),
        subagents: member.children.clone(),
        skills,
        references: references.collect(),
        functions,
        collaboration: brief.routing.as_deref().cloned(),
        extra: member.layers.iter().rev().flat_map(|layer| layer.role.extra.clone()).collect(),
    })
}
