//! `role.yaml`, and the entries of its `subagents` list.

use std::sync::Arc;

use serde::Serialize;

use super::access::Access;
use super::collaboration::Collaboration;
use super::document::Declaration;
use crate::diagnostic::{Loc, Spanned};
use crate::syntax::env;
use crate::syntax::fields::{Decoder, Field, Name};

/// Every key. The first two are free text.
pub const KEYS: [&str; 33] = [
    "name",
    "description",
    "prompt",
    "prompt_file",
    "mode",
    "model",
    "variant",
    "color",
    "temperature",
    "top_p",
    "permission",
    "tools",
    "skills",
    "opencode_skills",
    "functions",
    "disable_functions",
    "auto_activate",
    "locked",
    "references",
    "inherit_references",
    "subagents",
    "collaboration",
    "version",
    "dispatch",
    "memory",
    "hooks",
    "notifications",
    "extensions",
    "graph",
    "copilot",
    "open",
    "exports",
    "open_roles",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Primary,
    Subagent,
    All,
}

const MODES: [(&str, Mode); 3] = [("primary", Mode::Primary), ("subagent", Mode::Subagent), ("all", Mode::All)];

#[derive(Clone, Debug, PartialEq)]
pub enum Prompt {
    Inline(Spanned<Arc<str>>),
    File(Name),
}

/// One definition of an agent. `None` is a key that it leaves to another definition or to the default.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Role {
    pub loc: Loc,
    /// The file could not be read, so absent keys mean nothing.
    pub broken: bool,
    pub name: Option<Name>,
    pub description: Option<String>,
    pub prompt: Option<Prompt>,
    pub mode: Option<Mode>,
    pub model: Option<Name>,
    pub variant: Option<Name>,
    pub color: Option<Name>,
    pub temperature: Option<Spanned<f64>>,
    pub top_p: Option<Spanned<f64>>,
    pub permission: Option<Spanned<Access>>,
    pub tools: Option<Spanned<Access>>,
    pub skills: Option<Vec<Name>>,
    pub opencode_skills: Option<Vec<Name>>,
    pub functions: Option<Vec<Name>>,
    pub disable_functions: Option<Vec<Name>>,
    pub auto_activate: Option<Vec<Name>>,
    pub locked: Option<bool>,
    pub references: Option<Vec<Declaration>>,
    pub inherit_references: Option<bool>,
    pub subagents: Option<Vec<Arc<Role>>>,
    pub collaboration: Option<Collaboration>,
    /// The names under `extensions.conditions`.
    pub conditions: Vec<String>,
    /// Keys that are accepted and shown, and mean nothing to the compiler.
    pub extra: serde_json::Map<String, serde_json::Value>,
}

impl Role {
    pub fn broken() -> Role {
        Role { broken: true, ..Role::default() }
    }

    pub fn parse(decoder: &mut Decoder, allowed: &env::Allowed) -> Role {
        let file = decoder.file;
        let Some(mut root) = decoder.document(0..file.text.len(), &KEYS[2..]) else { return Role::broken() };
        if env::mentions_env(&file.text) {
            root = env::expand_tree(&root, file, allowed, decoder.diagnostics);
        }
        Role::decode(decoder, Field::root("role.yaml", &root))
    }

    fn decode(decoder: &mut Decoder, map: Field) -> Role {
        let start = map.node.pairs().first().map_or(map.node.span.clone(), |pair| pair.key_span.clone());
        let mut role = Role { loc: decoder.file.at(start), ..Role::default() };
        decoder.check_comments(map.node, &["name", "description", "prompt", "color"]);
        let mut prompt_file = None;
        for field in decoder.fields(map) {
            match field.name {
                "name" => role.name = decoder.name(field),
                "description" => role.description = decoder.text(field),
                "prompt" => {
                    role.prompt = decoder.shared_text(field).map(|text| Prompt::Inline(decoder.spanned(field, text)))
                }
                "prompt_file" => prompt_file = decoder.name(field).map(Prompt::File),
                "mode" => role.mode = decoder.word(field, &MODES),
                "model" => role.model = decoder.name(field),
                "variant" => role.variant = decoder.name(field),
                "color" => role.color = decoder.name(field),
                "temperature" => role.temperature = decoder.number(field, 0.0..=2.0).map(|n| decoder.spanned(field, n)),
                "top_p" => role.top_p = decoder.number(field, 0.0..=1.0).map(|n| decoder.spanned(field, n)),
                "permission" => {
                    role.permission =
                        Some(Spanned { value: Access::permission(decoder, field), loc: decoder.key_loc(field) })
                }
                "tools" => {
                    role.tools = Some(Spanned { value: Access::tools(decoder, field), loc: decoder.key_loc(field) })
                }
                "skills" => role.skills = Some(decoder.names(field)),
                "opencode_skills" => role.opencode_skills = Some(decoder.names(field)),
                "functions" => role.functions = Some(decoder.names(field)),
                "disable_functions" => role.disable_functions = Some(decoder.names(field)),
                "auto_activate" => role.auto_activate = Some(decoder.names(field)),
                "locked" => role.locked = decoder.boolean(field),
                "references" => role.references = Some(Declaration::decode_all(decoder, field)),
                "inherit_references" => role.inherit_references = decoder.boolean(field),
                "subagents" => {
                    role.subagents = Some(field.items().filter_map(|item| Role::entry(decoder, item)).collect())
                }
                "collaboration" => role.collaboration = Some(Collaboration::decode(decoder, field)),
                "version" => role.extra.extend(decoder.text(field).map(|text| (field.name.to_owned(), text.into()))),
                name if KEYS.contains(&name) => role.extra.extend([(name.to_owned(), field.node.to_json())]),
                _ if Access::is_stray_rule(field) => {
                    decoder.misplaced(field, "indent it under `permission` or `tools`")
                }
                _ => decoder.unknown(field, &KEYS),
            }
        }
        role.prompt = prompt_file.or(role.prompt);
        role.conditions = role.extra.get("extensions").map(|it| condition_names(&it["conditions"])).unwrap_or_default();
        role
    }

    /// An entry of `subagents`. A bare name stands for the folder of that name.
    fn entry(decoder: &mut Decoder, item: Field) -> Option<Arc<Role>> {
        Some(Arc::new(match item.node.text() {
            Some(_) => Role { loc: decoder.loc(item), name: Some(decoder.name(item)?), ..Role::default() },
            None if item.is_map() => Role::decode(decoder, item),
            None => return decoder.reject(item, "a list of maps with `name`"),
        }))
    }
}

fn condition_names(conditions: &serde_json::Value) -> Vec<String> {
    use serde_json::Value;
    match conditions {
        Value::String(names) => names.split(',').map(|name| name.trim().to_owned()).collect(),
        Value::Array(items) => {
            items.iter().flat_map(|item| condition_names(item.get("name").unwrap_or(item))).collect()
        }
        Value::Object(by_name) => by_name.keys().cloned().collect(),
        _ => Vec::new(),
    }
}
