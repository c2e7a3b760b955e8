//! A skill as the Agent Skills specification wants it, with all its files.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::document::Document;
use super::inert::inert;
use super::loss;
use crate::db::{Aspect, Db, Fact, Fingerprint, Place, Reader, Traced, fingerprint};
use crate::diagnostic::{Code, Diagnostic, File};
use crate::output::Artifact;
use crate::resolve::{self, Skill};
use crate::source::path;
use crate::source::text::decode;
use crate::syntax::fields::Decoder;
use crate::syntax::front_matter;

const MAX_DESCRIPTION: usize = 1024;
const MAX_COMPATIBILITY: usize = 500;
/// Keys that act in Claude Code. The first would also grant tools that an agent's source makes it ask for.
const ACTING_KEYS: [&str; 7] =
    ["allowed-tools", "disable-model-invocation", "user-invocable", "hooks", "context", "agent", "model"];

/// Everything of an exported skill but its name.
#[derive(Debug, Default, PartialEq)]
pub struct Package {
    header: Map<String, Value>,
    body: String,
    /// The other files, by their path in the folder, and whether each is executable.
    files: Vec<(String, Arc<Vec<u8>>, bool)>,
    /// Equal for skills that would be exported the same.
    pub fingerprint: Fingerprint,
    /// The `name` in its source's header.
    pub own_name: Option<String>,
}

#[salsa::interned]
struct SkillPlace<'db> {
    file: Place,
    folder: Option<Place>,
}

impl<'db> SkillPlace<'db> {
    /// However an agent reached the skill, it is one skill.
    fn of(db: &'db dyn Db, skill: &Skill) -> SkillPlace<'db> {
        let real = |place: &Place| Place { shown: place.real.clone(), ..place.clone() };
        SkillPlace::new(db, real(&skill.file), skill.folder.as_ref().map(real))
    }
}

pub fn package<'db>(r: &mut Reader<'db>, skill: &Skill) -> &'db Package {
    r.take(pack_skill(r.db, SkillPlace::of(r.db, skill)))
}

/// A skill's files under the name that it is exported by.
pub fn artifacts<'db>(r: &mut Reader<'db>, skill: &Skill, name: &str) -> &'db [Artifact] {
    package(r, skill);
    named_skill(r.db, SkillPlace::of(r.db, skill), name.to_owned())
}

/// A query, because every client gets the same files.
#[salsa::tracked]
fn named_skill(db: &dyn Db, skill: SkillPlace<'_>, name: String) -> Vec<Artifact> {
    let package = &pack_skill(db, skill).value;
    let mut header = Map::from_iter([("name".to_owned(), json!(name)), ("description".to_owned(), json!(name))]);
    header.extend(package.header.clone());
    let main =
        Artifact::new(format!("skills/{name}/SKILL.md"), Document::new(header.into(), package.body.clone()).text());
    let others = package.files.iter().map(|(file, bytes, executable)| {
        Artifact::copy_of(format!("skills/{name}/{file}"), bytes.clone(), *executable)
    });
    [main].into_iter().chain(others).collect()
}

#[salsa::tracked]
fn pack_skill(db: &dyn Db, skill: SkillPlace<'_>) -> Traced<Package> {
    Reader::trace(db, |r| {
        let (main, folder) = (skill.file(db), skill.folder(db).as_ref());
        let Some(file) = r.text(main) else { return Package::default() };
        let mut package = Package::default();
        let body = package.read_header(r, file);
        package.body =
            inert(relink(r, file.text[body..].trim(), main, folder, "").as_deref().unwrap_or(file.text[body..].trim()))
                + "\n";
        let mut fingerprints = Vec::new();
        for (folder, place) in folder
            .into_iter()
            .flat_map(|folder| resolve::files_below(r, folder, &|_| true).into_iter().map(move |it| (folder, it)))
            .collect::<Vec<_>>()
        {
            let Some(name) =
                path::below(&place.shown, &folder.shown).filter(|name| !name.eq_ignore_ascii_case("SKILL.md"))
            else {
                continue;
            };
            let input = r.input(&place.real, Aspect::Bytes);
            let Fact::Bytes { bytes, executable } = r.fact(input) else { continue };
            let may_link = path::markdown_stem(name).is_some() && memchr::memmem::find(bytes, b"../").is_some();
            let relinked = may_link
                .then(|| decode(bytes))
                .filter(|(_, is_text)| *is_text)
                .and_then(|(text, _)| relink(r, &text, &place, Some(folder), name));
            let is_skill = path::name(name).eq_ignore_ascii_case("SKILL.md");
            let relinked = if is_skill {
                Some(inert(&relinked.unwrap_or_else(|| decode(bytes).0.into_owned())))
            } else {
                relinked
            };
            if is_skill {
                let problem =
                    Diagnostic::new(Code::TargetLoss, "a client may load this file of a skill as a skill of its own");
                r.report(problem.in_file(&place.real).help("rename it, or hide it in `.roleboxignore`"));
            }
            fingerprints.push((name.to_owned(), relinked.as_ref().map_or(input.proof(db).fingerprint, fingerprint)));
            package.files.push((
                name.to_owned(),
                relinked.map_or(bytes.clone(), |text| Arc::new(text.into())),
                *executable,
            ));
        }
        package.fingerprint = fingerprint(&(&package.body, json!(package.header).to_string(), fingerprints));
        package
    })
}

impl Package {
    /// Keeps the specification's keys, and moves the others under `metadata`. Returns where the body starts.
    fn read_header(&mut self, r: &mut Reader, file: &Arc<File>) -> usize {
        let (header, body) = front_matter::parse(&mut Decoder { file, diagnostics: &mut Vec::new() }, &["references"]);
        let mut metadata = Map::new();
        let as_text = |node: &crate::syntax::yaml::Node| {
            node.text().map_or_else(|| node.to_json().to_string(), |text| text.trim().to_owned())
        };
        for pair in header.iter().flat_map(|header| header.pairs()).filter(|pair| !pair.node.to_json().is_null()) {
            let (key, text, loc) = (&*pair.key, as_text(&pair.node), file.at(pair.key_span.clone()));
            let limit = match key {
                "description" => MAX_DESCRIPTION,
                "compatibility" => MAX_COMPATIBILITY,
                _ => usize::MAX,
            };
            match key {
                "name" => self.own_name = Some(text),
                _ if text.is_empty() || key == "references" => {}
                "description" | "compatibility" | "license" if text.chars().count() > limit => {
                    r.report(
                        loss(
                            &loc,
                            format!("an exported skill's `{key}` has {limit} characters at most, so this one is cut"),
                        )
                        .help("shorten it"),
                    );
                    self.header
                        .insert(key.to_owned(), text.chars().take(limit - 1).chain(['…']).collect::<String>().into());
                }
                "description" | "compatibility" | "license" => drop(self.header.insert(key.to_owned(), text.into())),
                "metadata" if !pair.node.pairs().is_empty() => {
                    metadata.extend(pair.node.pairs().iter().map(|it| (it.key.to_string(), as_text(&it.node).into())))
                }
                _ => {
                    r.diagnostics.extend(
                        ACTING_KEYS
                            .contains(&key)
                            .then(|| loss(&loc, format!("`{key}` has no effect in an exported skill"))),
                    );
                    metadata.insert(key.to_owned(), text.into());
                }
            }
        }
        self.header.extend((!metadata.is_empty()).then(|| ("metadata".to_owned(), metadata.into())));
        body
    }
}

/// Points each relative path that leaves the skill's folder at the source's file, from where `name` is exported.
/// `None` if there is no such path.
fn relink(r: &mut Reader, text: &str, file: &Place, folder: Option<&Place>, name: &str) -> Option<String> {
    let base = path::parent(&file.real).to_owned();
    let base = Place { shown: base.clone(), real: base, is_folder: true, fence: file.fence.clone() };
    let ends_path = |c: char| c.is_whitespace() || "()<>[]`\"'#,;*|".contains(c);
    // A skill that is one file takes nothing with it, so each of its links leaves it.
    let links = memchr::memmem::find_iter(text.as_bytes(), "](").map(|at| at + 2).filter(|_| folder.is_none());
    let upward = memchr::memmem::find_iter(text.as_bytes(), "../")
        .map(|at| at - text[..at].strip_suffix("./").filter(|it| !it.ends_with('.')).map_or(0, |_| 2));
    let starts: std::collections::BTreeSet<usize> =
        links.chain(upward.filter(|&at| at == 0 || text[..at].ends_with(ends_path))).collect();
    let (mut out, mut copied) = (String::new(), 0);
    for start in starts {
        let written = text[start..].split(ends_path).next().unwrap_or("");
        let written = written.strip_suffix(['.', ':']).filter(|it| !it.ends_with(['.', '/'])).unwrap_or(written);
        let decoded = percent_encoding::percent_decode_str(written).decode_utf8_lossy();
        let Some(target) = written
            .contains(char::is_alphanumeric)
            .then(|| r.locate(&base, &decoded).ok())
            .flatten()
            .filter(|_| !path::is_absolute(written))
        else {
            continue;
        };
        if folder.is_none_or(|folder| path::below(&target.real, &folder.real).is_none()) {
            // Three levels up from `CLIENT/skills/NAME/` is the root.
            let from = if r.db.world().absolute_paths {
                r.location().root.clone()
            } else {
                "../".repeat(3 + name.matches('/').count())
            };
            let moved = if path::is_absolute(&target.real) { target.real } else { path::join(&from, &target.real) };
            out.extend([&text[copied..start], &moved.replace(' ', "%20")]);
            copied = start + written.len();
        }
    }
    (copied > 0).then(|| out + &text[copied..])
}
