//! `diff`: what changed in the compiled agents since a git revision, grouped by cause.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use rayon::prelude::*;
use serde::Serialize;

use super::jobs::Unit;
use super::snapshot;
use crate::db::{Aspect, Fingerprint, Key, Reader, fingerprint, load};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::access::{self, Policy};
use crate::model::workspace::Day;
use crate::project::{Done, Job, Outcome, Product, Project};
use crate::render::settings::function_header;
use crate::render::{self, Section, SectionKind};
use crate::resolve::{self, Id};

#[derive(Debug, Serialize)]
pub struct Diff {
    pub changed: Vec<Changed>,
    /// Each edit once, however many agents it reaches.
    pub edits: Vec<Edit>,
}

#[derive(Debug, Serialize)]
pub struct Changed {
    pub id: String,
    pub status: &'static str,
    pub causes: BTreeSet<String>,
    pub tokens_before: usize,
    pub tokens_after: usize,
    /// Each permission that now grants more, as `tool: before → after`.
    pub widened: Vec<String>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Edit {
    pub causes: Vec<String>,
    pub kind: SectionKind,
    pub name: String,
    pub before: String,
    pub after: String,
    /// Indices into `changed`.
    #[serde(skip)]
    pub reaches: Vec<usize>,
    pub agents: Vec<String>,
}

/// One agent or workspace on one side.
#[derive(Default)]
struct View {
    prompt: String,
    /// By kind, name and which of that name it is.
    sections: IndexMap<(SectionKind, String, usize), Section>,
    policy: Option<Policy>,
    /// What a new subagent is measured against.
    parents_policy: Option<Policy>,
    /// The files that can change a section without being its source, in the order to suspect them.
    suspects: Vec<Vec<String>>,
}

impl View {
    fn of(r: &mut Reader, unit: &Unit, id: &str) -> View {
        let prompt = unit.prompt(r, id);
        let mut sections = render::sections(r, &prompt);
        let mut view = View { prompt: prompt.text(), ..View::default() };
        if let Some((family, member)) = prompt.agent.as_ref().and_then(|id| resolve::member(r, id)) {
            let agent = Id::of(r.db, &member.id);
            // A function's whole definition says more than what the prompt shows of it.
            sections.retain(|section| section.kind != SectionKind::Function);
            for (name, it) in &r.take(resolve::function_set(r.db, agent)).functions {
                let text = format!("{}\n{}\n", function_header(&it.function), it.function.body);
                sections.push(Section {
                    kind: SectionKind::Function,
                    name: name.clone(),
                    source: it.path().to_owned(),
                    text,
                });
            }
            if unit.day.is_none() {
                let text = snapshot::settings(r, agent);
                sections.push(Section {
                    kind: SectionKind::Settings,
                    name: String::new(),
                    source: member.loc().path().to_owned(),
                    text,
                });
                [view.policy, view.parents_policy] = [Some(&member.id), member.parent.as_ref()]
                    .map(|id| Some(r.take(resolve::agent(r.db, Id::of(r.db, id?))).as_ref()?.policy.clone()));
            }
            view.suspects.extend(
                family
                    .lineage(member)
                    .map(|it| it.layers.iter().map(|layer| layer.role.loc.path().to_owned()).collect()),
            );
        }
        let mut seen = BTreeMap::new();
        for mut section in sections {
            let nth = *seen.entry((section.kind, section.name.clone())).and_modify(|nth| *nth += 1).or_insert(0);
            section.text = format!("{}\n", section.text.trim_end());
            view.sections.insert((section.kind, section.name.clone(), nth), section);
        }
        view
    }
}

/// Digests each agent of a unit, so that the unchanged ones are passed over from the cache.
#[derive(Hash)]
struct Digest(Unit);

impl Job for Digest {
    type Summary = Vec<(String, Fingerprint)>;

    fn key(&self) -> &str {
        &self.0.home
    }

    fn compile(&self, r: &mut Reader) -> Product<Self::Summary> {
        let ids = self.0.ids(r);
        let digest = |id: String| {
            let view = View::of(r, &self.0, &id);
            (id, fingerprint(&view.sections.values().map(|section| &section.text).collect::<Vec<_>>()))
        };
        let summary = ids.into_iter().map(digest).collect();
        Product { artifacts: Vec::new(), summary }
    }
}

/// By whether it is a workspace, and its id.
type Side = BTreeMap<(bool, String), (Unit, Fingerprint)>;

impl Project {
    /// Errors in the old revision are not reported: mending them is a change like any other.
    pub(crate) fn diff(&self, revision: &str) -> Result<Outcome<Diff>> {
        let new = self.portable()?;
        let old = new.at_revision(revision)?;
        let ((before, _), (after, mut diagnostics)) = (old.side(), new.side());
        diagnostics.retain(Diagnostic::is_error);
        let keys: BTreeSet<_> = before
            .keys()
            .chain(after.keys())
            .filter(|key| before.get(*key).map(|it| it.1) != after.get(*key).map(|it| it.1))
            .collect();
        let keys: Vec<_> = keys.into_iter().filter(|_| diagnostics.is_empty()).collect();
        let views: Vec<_> = old.views(&before, &keys).into_iter().zip(new.views(&after, &keys)).collect();
        let prompts: Vec<&str> =
            views.iter().flat_map(|(before, after)| [before.prompt.as_str(), after.prompt.as_str()]).collect();
        let tokens = new.count_tokens(&prompts);

        let mut files = Files { old: &old, new: &new, known: BTreeMap::new() };
        let (mut changed, mut edits) = (Vec::new(), BTreeMap::<Edit, Vec<usize>>::new());
        for (nth, ((key, (was, is)), tokens)) in keys.iter().zip(&views).zip(tokens.chunks(2)).enumerate() {
            let status = if !before.contains_key(key) {
                "added"
            } else if !after.contains_key(key) {
                "removed"
            } else {
                "changed"
            };
            let own = files.edits(was, is, status != "changed");
            let causes = own.iter().flat_map(|edit| edit.causes.clone()).collect();
            let widened = was
                .policy
                .as_ref()
                .or(is.parents_policy.as_ref())
                .zip(is.policy.as_ref())
                .map(|(was, is)| access::widened(was, is))
                .unwrap_or_default();
            changed.push(Changed {
                id: key.1.clone(),
                status,
                causes,
                tokens_before: tokens[0],
                tokens_after: tokens[1],
                widened,
            });
            own.into_iter().for_each(|edit| edits.entry(edit).or_default().push(nth));
        }
        let reaching = |(edit, reaches): (Edit, Vec<usize>)| Edit {
            agents: reaches.iter().map(|&nth| changed[nth].id.clone()).collect(),
            reaches,
            ..edit
        };
        let edits = edits.into_iter().map(reaching).collect();
        Ok(Outcome { value: Diff { changed, edits }, diagnostics })
    }

    fn side(&self) -> (Side, Vec<Diagnostic>) {
        let (units, mut diagnostics) = self.units(|| Day::Newest);
        let jobs: Vec<_> = units.into_iter().map(Digest).collect();
        let done = self.run("diff", &jobs, None);
        diagnostics.extend(done.iter().flat_map(Done::diagnostics));
        let mut side = Side::new();
        for (Digest(unit), done) in jobs.iter().zip(done) {
            side.extend(
                done.summary.into_iter().map(|(id, digest)| ((unit.day.is_some(), id), (unit.clone(), digest))),
            );
        }
        (side, self.settle(diagnostics))
    }

    fn views(&self, side: &Side, keys: &[&(bool, String)]) -> Vec<View> {
        let view = |db: &mut crate::db::Database, key: &&(bool, String)| {
            let Some((unit, _)) = side.get(key) else { return View::default() };
            let mut traced = Reader::trace(db, |r| View::of(r, unit, &key.1));
            let texts = traced
                .reads
                .iter()
                .map(|input| input.key(db))
                .filter(|key| matches!(key.aspect, Aspect::Text | Aspect::TextHeader));
            traced.value.suspects.push(texts.map(|key| key.path.clone()).collect());
            traced.value
        };
        keys.par_iter().map_with(self.db.clone(), view).collect()
    }
}

/// Tells which source files differ between the two sides.
struct Files<'a> {
    old: &'a Project,
    new: &'a Project,
    known: BTreeMap<Key, bool>,
}

impl Files<'_> {
    fn differs(&mut self, path: &str, aspect: Aspect) -> bool {
        let digest = |project: &Project, key: &Key| load(&project.world, key).1.fingerprint;
        let key = Key { path: path.to_owned(), aspect };
        *self.known.entry(key.clone()).or_insert_with(|| {
            let entry = Key { aspect: Aspect::Entry, ..key.clone() };
            digest(self.old, &entry) != digest(self.new, &entry)
                || (self.new.has_file(path) && digest(self.old, &key) != digest(self.new, &key))
        })
    }

    /// For an agent that is on one side only, just its own text and settings are of interest.
    fn edits(&mut self, was: &View, is: &View, is_one_sided: bool) -> Vec<Edit> {
        let mut edits = Vec::new();
        for key @ (kind, name, _) in
            is.sections.keys().chain(was.sections.keys().filter(|key| !is.sections.contains_key(*key)))
        {
            let pair = [was, is].map(|view| view.sections.get(key));
            let [before, after] = pair.map(|section| section.map_or(String::new(), |section| section.text.clone()));
            let is_frame = *kind == SectionKind::Block && pair.contains(&None) && !name.starts_with("collaboration");
            let is_own = matches!(kind, SectionKind::Prompt | SectionKind::Settings | SectionKind::File);
            if before != after && !is_frame && (is_own || !is_one_sided) {
                let aspect = if pair.contains(&None) {
                    Aspect::Entry
                } else if matches!(kind, SectionKind::Skill | SectionKind::Reference) {
                    Aspect::Header
                } else {
                    Aspect::Text
                };
                let causes = self.causes(pair.iter().flatten().map(|section| &section.source), aspect, was, is);
                edits.push(Edit {
                    causes,
                    kind: *kind,
                    name: name.clone(),
                    before,
                    after,
                    reaches: vec![],
                    agents: vec![],
                });
            }
        }
        if edits.is_empty() {
            let outline = |view: &View| {
                view.sections.values().map(|section| format!("{}\n", section.kind.label(&section.name))).collect()
            };
            let causes = self.causes([].into_iter(), Aspect::Text, was, is);
            edits.push(Edit {
                causes,
                kind: SectionKind::Block,
                name: "order".to_owned(),
                before: outline(was),
                after: outline(is),
                reaches: vec![],
                agents: vec![],
            });
        }
        edits
    }

    /// A section's own source if that changed, and else the nearest other file that did.
    fn causes<'s>(
        &mut self,
        sources: impl Iterator<Item = &'s String>,
        aspect: Aspect,
        was: &View,
        is: &View,
    ) -> Vec<String> {
        let mut causes: BTreeSet<String> = sources.filter(|path| self.differs(path, aspect)).cloned().collect();
        for suspects in is.suspects.iter().chain(&was.suspects) {
            if causes.is_empty() {
                causes.extend(suspects.iter().filter(|path| self.differs(path, Aspect::Text)).cloned());
            }
        }
        causes.into_iter().collect()
    }
}
