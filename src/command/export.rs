//! The jobs of an export. Skills are named across the whole root, so each role is first surveyed and then exported.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::jobs::Unit;
use crate::db::Reader;
use crate::diagnostic::{Code, Diagnostic};
use crate::model::config::Client;
use crate::model::role::Mode;
use crate::output::private;
use crate::project::{Done, Job, Product, Project, Runner};
use crate::render;
use crate::resolve::{self, ListedSkill};
use crate::source::path;
use crate::target::naming::{self, Named, SkillUse};
use crate::target::{self, Exported, Needs, skill};

#[derive(Hash)]
pub struct Survey(pub Unit);

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Surveyed {
    skills: Vec<SkillUse>,
    agents: Vec<SurveyedAgent>,
}

#[derive(Debug, Serialize, Deserialize)]
struct SurveyedAgent {
    id: String,
    can_be_default: bool,
    skills: usize,
    subagents: usize,
}

impl Survey {
    /// A job for each role, if there is a client to export to.
    pub fn of(units: &[Unit], clients: &[Client]) -> Vec<Survey> {
        units.iter().filter(|unit| unit.day.is_none() && !clients.is_empty()).cloned().map(Survey).collect()
    }
}

impl Surveyed {
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.agents.iter().map(|agent| agent.id.as_str())
    }
}

impl Job for Survey {
    type Summary = Surveyed;

    fn key(&self) -> &str {
        &self.0.home
    }

    fn compile(&self, r: &mut Reader) -> Product<Surveyed> {
        let (mut skills, mut agents) = (BTreeSet::new(), Vec::new());
        for id in self.0.agents(r) {
            let Some(agent) = r.consult(resolve::agent(r.db, id)) else { continue };
            skills.extend(agent.brief.skills.iter().map(|listed| skill_use(r, listed)));
            let (skills, subagents) = (agent.brief.skills.len(), agent.brief.subagents.len());
            agents.push(SurveyedAgent {
                id: agent.brief.id.clone(),
                can_be_default: agent.mode != Mode::Subagent,
                skills,
                subagents,
            });
        }
        Product { artifacts: Vec::new(), summary: Surveyed { skills: skills.into_iter().collect(), agents } }
    }
}

fn skill_use(r: &mut Reader, listed: &ListedSkill) -> SkillUse {
    let package = skill::package(r, &listed.skill);
    let is_native = r.db.world().location.is_user_folder() && !listed.is_own && listed.skill.file.name() == "SKILL.md";
    SkillUse {
        listed: listed.name.clone(),
        path: listed.skill.file.real.clone(),
        is_global: !listed.is_own,
        fingerprint: package.fingerprint,
        native_name: package.own_name.clone().filter(|_| is_native),
    }
}

#[derive(Hash)]
pub struct Export {
    pub unit: Unit,
    client: Client,
    /// By listed name and real path.
    skills: BTreeMap<(String, String), Named>,
}

impl Job for Export {
    type Summary = ();

    fn key(&self) -> &str {
        &self.unit.home
    }

    fn compile(&self, r: &mut Reader) -> Product<()> {
        let (ids, config) = (self.unit.agents(r), r.consult(resolve::config(r.db)));
        let (mut artifacts, mut written) = (target::commands(r, self.client, &ids), BTreeSet::new());
        artifacts.extend(target::of(self.client).glue().into_iter().filter(|_| config.runtime && !ids.is_empty()));
        for id in ids {
            let Some(((_, member), agent)) =
                resolve::member(r, id.text(r.db)).zip(r.take(resolve::agent(r.db, id)).as_ref())
            else {
                continue;
            };
            let mut skills = Vec::new();
            for listed in &agent.brief.skills {
                let Some(named) = self.skills.get(&(listed.name.clone(), listed.skill.file.real.clone())) else {
                    continue;
                };
                if named.writes && written.insert(&named.name) {
                    artifacts.extend_from_slice(skill::artifacts(r, &listed.skill, &named.name));
                }
                skills.push((listed.name.as_str(), named.name.as_str()));
            }
            artifacts.extend(config.runtime.then(|| target::live_graph(r, id, self.client)));
            let root = r.db.world().location.is_user_folder().then(|| r.location().root.as_str());
            let exported = Exported { root, agent, loc: member.loc(), prompt: render::prompt(r, id), skills, config };
            artifacts.push(exported.artifact(self.client, &mut r.diagnostics));
        }
        Product { artifacts, summary: () }
    }
}

impl Project {
    /// The root's `targets` and the `named` clients. Without any, `or_existing` takes those whose exports are there.
    pub(crate) fn clients(&self, named: &[Client], or_existing: bool) -> Vec<Client> {
        let named = [named, &self.config.targets].concat();
        let exists = |client| {
            self.client_folder(client).is_ok_and(|folder| self.has_file(&path::join(&folder, target::MANIFEST)))
        };
        let is_wanted =
            |client: &Client| if named.is_empty() { or_existing && exists(*client) } else { named.contains(client) };
        Client::ALL.into_iter().map(|(_, client)| client).filter(is_wanted).collect()
    }

    /// What exporting to the root's `targets` would report.
    pub(crate) fn export_diagnostics(&self, runner: &Runner, units: &[Unit]) -> Vec<Diagnostic> {
        let clients = self.clients(&[], false);
        let roles = Survey::of(units, &clients);
        let surveys = runner.run("survey", &roles, None);
        let surveyed: Vec<_> = roles.iter().zip(&surveys).map(|(job, done)| (&job.0, &done.summary)).collect();
        let mut diagnostics: Vec<_> = surveys.iter().flat_map(Done::diagnostics).collect();
        for (client, jobs) in clients.iter().zip(self.export_jobs(&clients, &surveyed)) {
            diagnostics.extend(
                runner.run(&format!("check {}", client.name()), &jobs, None).iter().flat_map(Done::diagnostics),
            );
        }
        diagnostics
    }

    /// Each client's jobs.
    pub(crate) fn export_jobs(&self, clients: &[Client], surveyed: &[(&Unit, &Surveyed)]) -> Vec<Vec<Export>> {
        if clients.is_empty() {
            return Vec::new();
        }
        let is_user_folder = self.world.location.is_user_folder();
        let taken = Reader::trace(&self.db, |r| {
            let skills =
                is_user_folder.then(|| r.probe(&resolve::root(r.db), "skills")).flatten().filter(|it| it.is_folder)?;
            let is_skill = |entry: &&(String, _)| {
                r.enter(&skills, entry)
                    .filter(|it| it.is_folder)
                    .and_then(|it| r.file_named(&it, &["SKILL.md"]))
                    .is_some()
            };
            let entries = self.world.source.list(&skills.real).ok()?.0;
            Some(entries.iter().filter(is_skill).map(|(name, _)| name.clone()).collect())
        });
        let roles: Vec<_> = surveyed.iter().map(|(unit, it)| (unit.id(), it.skills.as_slice())).collect();
        let names = naming::assign(&roles, &taken.value.unwrap_or_default());
        let in_place: BTreeMap<_, _> = roles
            .iter()
            .flat_map(|(_, skills)| *skills)
            .filter_map(|it| Some(((&it.listed, it.fingerprint), it.native_name.as_ref()?)))
            .collect();
        let job = |client: Client, (unit, it): &(&Unit, &Surveyed), names: &[Named]| {
            let named = |(skill, named): (&SkillUse, &Named)| {
                let native = in_place.get(&(&skill.listed, skill.fingerprint)).filter(|_| client == Client::Opencode);
                (
                    (skill.listed.clone(), skill.path.clone()),
                    native.map_or_else(|| named.clone(), |name| Named { name: name.to_string(), writes: false }),
                )
            };
            Export { unit: (*unit).clone(), client, skills: it.skills.iter().zip(names).map(named).collect() }
        };
        let jobs =
            |&client: &Client| surveyed.iter().zip(&names).map(|(role, names)| job(client, role, names)).collect();
        clients.iter().map(jobs).collect()
    }

    pub(crate) fn export_needs(&self, surveyed: &[(&Unit, &Surveyed)], diagnostics: &mut Vec<Diagnostic>) -> Needs {
        let agents = || surveyed.iter().flat_map(|(_, it)| &it.agents);
        let skills = surveyed
            .iter()
            .flat_map(|(_, it)| &it.skills)
            .map(|it| (&it.listed, it.fingerprint))
            .collect::<BTreeSet<_>>()
            .len();
        let mut usable = |id: String, place: &dyn Fn(Diagnostic) -> Diagnostic| {
            let is_usable = agents().any(|agent| agent.id == id && agent.can_be_default);
            let problem = || {
                Diagnostic::new(
                    Code::TargetLoss,
                    format!("`{id}` is not a primary agent, so it cannot be the client's default"),
                )
            };
            diagnostics.extend((!is_usable).then(|| place(problem().suggest(&id, agents().map(|agent| &agent.id)))));
            is_usable.then_some(id)
        };
        let default_agent = self
            .config
            .default_role
            .as_ref()
            .and_then(|name| usable(name.value.clone(), &|problem| problem.at(&name.loc)));
        let local = self.local_setting("defaultRole");
        let local_default_agent = local
            .clone()
            .ok()
            .flatten()
            .and_then(|id| usable(id, &|problem| problem.in_file(path::join(private::PRIVATE, "config.json"))));
        diagnostics.extend(local.err().map(Diagnostic::into_warning));
        let count = agents().count();
        Needs {
            depth: agents().map(|agent| agent.id.matches("--").count()).max().unwrap_or(0),
            default_agent,
            local_default_agent,
            has_private_lists: agents()
                .any(|it| (1..skills).contains(&it.skills) || (it.subagents > 0 && it.subagents + 1 < count)),
        }
    }
}
