//! `rolebox.yaml`.

use std::collections::BTreeMap;

use globset::{Glob, GlobMatcher};
use indexmap::IndexMap;

use crate::diagnostic::{Code, Diagnostic, Severity, Spanned};
use crate::syntax::fields::{Decoder, Field, Name, as_boolean};

pub const KEYS: [&str; 14] = [
    "out",
    "golden",
    "global",
    "inherit_references",
    "vars",
    "targets",
    "models",
    "budgets",
    "rules",
    "workspaces",
    "default_role",
    "runtime",
    "approval",
    "evidence",
];

pub const DEFAULT_GOLDEN: &str = "golden";

/// A program that agents can be exported to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, clap::ValueEnum)]
pub enum Client {
    /// opencode
    Opencode,
    /// Claude Code
    Claude,
}

impl Client {
    pub(crate) const ALL: [(&str, Client); 2] = [("opencode", Client::Opencode), ("claude", Client::Claude)];

    /// The name that `--target` takes.
    pub fn name(self) -> &'static str {
        Client::ALL[self as usize].0
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Config {
    pub out: Option<Name>,
    pub golden: Option<Name>,
    pub global: bool,
    pub inherit_references: bool,
    pub vars: serde_json::Map<String, serde_json::Value>,
    pub targets: Vec<Client>,
    pub models: BTreeMap<Client, IndexMap<String, String>>,
    pub budgets: Vec<Budget>,
    /// `None` turns a code off.
    pub rules: BTreeMap<Code, Option<Severity>>,
    /// The role whose prompt each workspace starts with.
    pub baselines: BTreeMap<String, Name>,
    pub default_role: Option<Name>,
    pub runtime: bool,
    pub approval: Option<Vec<String>>,
    pub evidence: IndexMap<String, Vec<String>>,
}

#[derive(Clone, Debug)]
pub struct Budget {
    pub ids: GlobMatcher,
    pub tokens: Spanned<u64>,
}

impl PartialEq for Budget {
    fn eq(&self, other: &Budget) -> bool {
        self.ids.glob() == other.ids.glob() && self.tokens == other.tokens
    }
}

impl Config {
    pub fn parse(decoder: &mut Decoder) -> Config {
        let mut it = Config::default();
        let Some(root) = decoder.document(0..decoder.file.text.len(), &KEYS) else { return it };
        for field in decoder.fields(Field::root("rolebox.yaml", &root)) {
            match field.name {
                "out" => it.out = decoder.name(field),
                "golden" => it.golden = decoder.name(field),
                "global" => it.global = decoder.boolean(field).unwrap_or(false),
                "inherit_references" => it.inherit_references = decoder.boolean(field).unwrap_or(false),
                "vars" => {
                    it.vars = decoder.all_fields(field).map(|var| (var.name.to_owned(), var.node.to_json())).collect()
                }
                "targets" => {
                    it.targets = decoder.names(field).iter().filter_map(|name| client(decoder, name)).collect()
                }
                "models" => it.models = decoder.fields(field).filter_map(|field| models(decoder, field)).collect(),
                "budgets" => it.budgets = decoder.fields(field).filter_map(|field| budget(decoder, field)).collect(),
                "rules" => it.rules = decoder.fields(field).filter_map(|field| rule(decoder, field)).collect(),
                "workspaces" => {
                    it.baselines = decoder.fields(field).filter_map(|field| baseline(decoder, field)).collect()
                }
                "default_role" => it.default_role = decoder.name(field),
                "runtime" => it.runtime = decoder.boolean(field).unwrap_or(false),
                "approval" => it.approval = Some(decoder.names(field).into_iter().map(|phrase| phrase.value).collect()),
                "evidence" => {
                    it.evidence = decoder.fields(field).map(|tag| (tag.name.to_owned(), decoder.texts(tag))).collect()
                }
                _ => decoder.unknown(field, &KEYS),
            }
        }
        it
    }

    /// The tokens that the last matching glob allows.
    pub fn budget(&self, id: &str) -> Option<&Spanned<u64>> {
        self.budgets.iter().rev().find(|budget| budget.ids.is_match(id)).map(|budget| &budget.tokens)
    }

    /// The severity that `rules` gives a diagnostic. What stops a build cannot be waved through.
    pub fn severity(&self, diagnostic: &Diagnostic) -> Option<Severity> {
        let rule = self.rules.get(&diagnostic.code).filter(|_| !diagnostic.is_error());
        rule.copied().unwrap_or(Some(diagnostic.severity))
    }

    /// Gives each diagnostic the severity that `rules` asks for, and sorts them, each once.
    pub fn apply_rules(&self, diagnostics: &mut Vec<Diagnostic>) {
        diagnostics.retain_mut(|it| self.severity(it).map(|severity| it.severity = severity).is_some());
        diagnostics.sort();
        diagnostics.dedup();
    }
}

fn client(decoder: &mut Decoder, name: &Name) -> Option<Client> {
    let found = Client::ALL.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
    if found.is_none() {
        let problem = Diagnostic::new(Code::InvalidField, format!("`{}` is not a client", name.value)).at(&name.loc);
        decoder.report(problem.help("the clients are `opencode` and `claude`"));
    }
    found.map(|(_, client)| *client)
}

fn models(decoder: &mut Decoder, field: Field) -> Option<(Client, IndexMap<String, String>)> {
    let client = client(decoder, &Spanned { value: field.name.to_owned(), loc: decoder.key_loc(field) })?;
    Some((
        client,
        decoder.fields(field).filter_map(|model| Some((model.name.to_owned(), decoder.text(model)?))).collect(),
    ))
}

fn budget(decoder: &mut Decoder, field: Field) -> Option<Budget> {
    let tokens = decoder.count(field)?;
    match Glob::new(field.name) {
        Ok(glob) => Some(Budget { ids: glob.compile_matcher(), tokens: decoder.spanned(field, tokens) }),
        Err(error) => {
            decoder.report(Diagnostic::new(Code::InvalidField, error.to_string()).at(&decoder.key_loc(field)));
            None
        }
    }
}

fn rule(decoder: &mut Decoder, field: Field) -> Option<(Code, Option<Severity>)> {
    const LEVELS: [(&str, Option<Severity>); 5] = [
        ("off", None),
        ("note", Some(Severity::Note)),
        ("warning", Some(Severity::Warning)),
        ("warn", Some(Severity::Warning)),
        ("error", Some(Severity::Error)),
    ];
    let Some(code) = Code::ALL.iter().find(|code| code.name() == field.name.to_lowercase().replace('_', "-")) else {
        decoder.unknown(field, &Code::ALL.iter().map(|code| code.name()).collect::<Vec<_>>());
        return None;
    };
    let level = if as_boolean(field.node) == Some(false) { None } else { decoder.word(field, &LEVELS)? };
    if code.severity() == Severity::Error && level != Some(Severity::Error) {
        let message = format!("`{}` stays an error: a rule can only change a warning", code.name());
        decoder.report(Diagnostic::new(Code::UnknownField, message).at(&decoder.key_loc(field)));
    }
    Some((*code, level))
}

fn baseline(decoder: &mut Decoder, workspace: Field) -> Option<(String, Name)> {
    let mut role = None;
    for field in decoder.fields(workspace) {
        match field.name {
            "baseline" => role = decoder.name(field),
            _ => decoder.unknown(field, &["baseline"]),
        }
    }
    Some((workspace.name.to_owned(), role?))
}
