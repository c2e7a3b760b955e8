//! A function's front matter. The serialized form is part of `graphs/<id>.json`.

use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::document::missing_description;
use crate::diagnostic::{Code, Diagnostic, Loc, Spanned};
use crate::syntax::condition::{self, Condition};
use crate::syntax::fields::{Decoder, Field, Name, as_boolean};
use crate::syntax::{activation, front_matter};

/// Every key. The first two are free text.
pub const KEYS: [&str; 18] = [
    "name",
    "description",
    "params",
    "phase",
    "priority",
    "requires",
    "produces",
    "consumes",
    "gate",
    "continue_until",
    "continue_max",
    "requires_evidence",
    "observe",
    "transitions",
    "auto_activate",
    "locked",
    "state_schema_version",
    "handlers",
];

pub const OBSERVER_KEYS: [&str; 10] = [
    "on",
    "tool",
    "when",
    "when_output",
    "when_args",
    "set_evidence",
    "inject",
    "capture_artifact",
    "capture_payload_as",
    "sync_todos",
];

/// Stands where the folder of what is embedded would.
pub const BUILT_IN_PATH: &str = "built-in";

/// No function, and no set of them together, continues more often without a user's message.
pub const CONTINUATION_LIMIT: u64 = 25;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Function {
    pub name: Name,
    pub description: String,
    /// Each parameter's default.
    pub params: IndexMap<String, Spanned<String>>,
    pub phase: Option<String>,
    pub priority: i64,
    pub requires: Vec<Name>,
    pub produces: Vec<Name>,
    pub consumes: Vec<Name>,
    pub gate: Option<Spanned<Condition>>,
    pub continue_until: Option<Spanned<Condition>>,
    pub continue_max: u64,
    pub requires_evidence: Vec<Name>,
    pub observe: Vec<Observer>,
    pub transitions: Vec<Transition>,
    pub auto_activate: Vec<Name>,
    pub locked: bool,
    pub state_schema_version: u64,
    pub handlers: Option<Name>,
    pub body: Arc<str>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    #[default]
    ToolAfter,
    Message,
    Activate,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Observer {
    pub on: Trigger,
    /// In lower case. Empty is any tool.
    pub tools: Vec<String>,
    pub when: Option<Condition>,
    pub output_contains: Vec<String>,
    pub output_lacks: Vec<String>,
    pub args_match: Map<String, Value>,
    pub args_differ: Map<String, Value>,
    pub set_evidence: Vec<String>,
    pub inject: Option<String>,
    pub capture_artifact: Option<String>,
    pub capture_payload_as: Option<String>,
    pub sync_todos: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Transition {
    /// `None` is `when: gate`.
    pub when: Option<Condition>,
    pub activate: Vec<Name>,
    pub deactivate: Vec<Name>,
    #[serde(skip)]
    pub loc: Loc,
}

impl Function {
    /// Parses a file that is listed as `listed_name`.
    pub fn parse(decoder: &mut Decoder, listed_name: &str) -> Function {
        let (header, body) = front_matter::parse(decoder, &KEYS[2..]);
        let mut it = Function {
            name: Spanned { value: listed_name.to_owned(), loc: decoder.file.top() },
            priority: 50,
            continue_max: 5,
            state_schema_version: 1,
            body: decoder.file.text[body..].trim().into(),
            ..Function::default()
        };
        let Some(header) = header else { return it };
        decoder.check_comments(&header, &["name", "description"]);
        let mut starts_itself = None;
        for field in decoder.fields(Field::root("the header", &header)) {
            match field.name {
                "name" => it.name = decoder.name(field).unwrap_or(it.name),
                "description" => it.description = decoder.text(field).unwrap_or_default(),
                "params" => it.params = decoder.all_fields(field).map(|param| decode_param(decoder, param)).collect(),
                "phase" => it.phase = decoder.text(field),
                "priority" => it.priority = decoder.integer(field).unwrap_or(it.priority),
                "requires" => it.requires = decoder.names(field),
                "produces" => it.produces = decoder.names(field),
                "consumes" => it.consumes = decoder.names(field),
                "gate" => it.gate = decode_condition(decoder, field),
                "continue_until" => it.continue_until = decode_condition(decoder, field),
                "continue_max" => it.continue_max = decoder.count(field).unwrap_or(0).min(CONTINUATION_LIMIT),
                "requires_evidence" => it.requires_evidence = decoder.names(field),
                "observe" => it.observe = field.items().map(|item| decode_observer(decoder, item)).collect(),
                "transitions" => {
                    it.transitions = field.items().filter_map(|item| decode_transition(decoder, item)).collect()
                }
                "auto_activate" => match as_boolean(field.node) {
                    Some(starts) => starts_itself = starts.then(|| decoder.loc(field)),
                    None => it.auto_activate = decoder.names(field),
                },
                "locked" => it.locked = decoder.boolean(field).unwrap_or(false),
                "state_schema_version" => it.state_schema_version = decoder.count(field).unwrap_or(1),
                "handlers" => it.handlers = decoder.name(field),
                _ => decoder.unknown(field, &KEYS),
            }
        }
        it.auto_activate.extend(starts_itself.map(|loc| Spanned { value: it.name.value.clone(), loc }));
        if !activation::is_callable(&it.name) {
            let problem =
                Diagnostic::new(Code::InvalidId, format!("no `|prefix|` can name the function `{}`", it.name.value));
            decoder
                .report(problem.at(&it.name.loc).help("use letters, digits, `-` and `_` in its name").into_warning());
        }
        if it.description.is_empty() {
            missing_description(decoder, "function");
        }
        it
    }

    pub fn is_built_in(&self) -> bool {
        crate::source::path::parent(self.name.loc.path()) == BUILT_IN_PATH
    }

    /// Whether its gate is its way out, as with `plan`, rather than its way in.
    pub fn exits_by_gate(&self) -> bool {
        self.transitions.iter().any(|transition| transition.when.is_none())
    }

    /// Every artifact that it can store.
    pub fn products(&self) -> impl Iterator<Item = &str> {
        let captured = self.observe.iter().flat_map(|it| it.capture_artifact.iter().chain(&it.capture_payload_as));
        self.produces.iter().map(|name| &name.value).chain(captured).map(String::as_str)
    }

    /// The artifacts that it produces and does not consume.
    pub fn cleared_at_start(&self) -> impl Iterator<Item = &str> {
        self.produces
            .iter()
            .map(|name| name.as_str())
            .filter(|name| !self.consumes.iter().any(|other| other.value == *name))
    }

    /// Every condition in the header.
    pub fn conditions(&self) -> impl Iterator<Item = &Condition> {
        let own = self.gate.iter().chain(&self.continue_until).map(|condition| &condition.value);
        own.chain(self.observe.iter().flat_map(|o| &o.when)).chain(self.transitions.iter().flat_map(|t| &t.when))
    }
}

fn decode_param(decoder: &mut Decoder, param: Field) -> (String, Spanned<String>) {
    let default = if param.is_null() { None } else { decoder.shared_text(param) };
    (param.name.to_owned(), Spanned { value: default.as_deref().unwrap_or("").to_owned(), loc: decoder.key_loc(param) })
}

fn decode_condition(decoder: &mut Decoder, field: Field) -> Option<Spanned<Condition>> {
    condition::parse(decoder, field).map(|condition| decoder.spanned(field, condition))
}

fn decode_observer(decoder: &mut Decoder, item: Field) -> Observer {
    const TRIGGERS: [(&str, Trigger); 3] =
        [("tool_after", Trigger::ToolAfter), ("message", Trigger::Message), ("activate", Trigger::Activate)];
    let mut it = Observer::default();
    for field in decoder.fields(item) {
        match field.name {
            "on" => it.on = decoder.word(field, &TRIGGERS).unwrap_or_default(),
            "tool" => it.tools = decoder.names(field).iter().map(|tool| tool.to_lowercase()).collect(),
            "when" => it.when = condition::parse(decoder, field),
            "when_output" => {
                for field in decoder.fields(field) {
                    let texts = field
                        .items()
                        .filter_map(|item| decoder.shared_text(item))
                        .map(|text| text.to_string())
                        .collect();
                    match field.name {
                        "contains" => it.output_contains = texts,
                        "not_contains" => it.output_lacks = texts,
                        _ => decoder.unknown(field, &["contains", "not_contains"]),
                    }
                }
            }
            "when_args" => {
                for field in decoder.fields(field) {
                    let values =
                        decoder.all_fields(field).map(|arg| (arg.name.to_owned(), arg.node.to_json())).collect();
                    match field.name {
                        "match" => it.args_match = values,
                        "not_match" => it.args_differ = values,
                        _ => decoder.unknown(field, &["match", "not_match"]),
                    }
                }
            }
            "set_evidence" => it.set_evidence = decoder.names(field).into_iter().map(|tag| tag.value).collect(),
            "inject" => it.inject = decoder.text(field),
            "capture_artifact" => it.capture_artifact = decoder.text(field),
            "capture_payload_as" => it.capture_payload_as = decoder.text(field),
            "sync_todos" => it.sync_todos = decoder.boolean(field).unwrap_or(false),
            _ => decoder.unknown(field, &OBSERVER_KEYS),
        }
    }
    if item.is_map() && item.node.get("on").is_none() {
        let problem = Diagnostic::new(Code::InvalidField, "this observer has no `on`").at(&decoder.loc(item));
        decoder.report(problem.help("add `on: tool_after`, `on: message` or `on: activate`"));
    }
    it
}

fn decode_transition(decoder: &mut Decoder, item: Field) -> Option<Transition> {
    let mut it = Transition::default();
    let mut when = None;
    for field in decoder.fields(item) {
        match field.name {
            "when" => when = Some(field),
            "activate" => it.activate = decoder.names(field),
            "deactivate" => it.deactivate = decoder.names(field),
            _ => decoder.unknown(field, &["when", "activate", "deactivate"]),
        }
    }
    let Some(when) = when else {
        let problem = Diagnostic::new(Code::InvalidField, "this transition has no `when`").at(&decoder.loc(item));
        decoder.diagnostics.extend(item.is_map().then(|| problem.help("add a condition, or `when: gate`")));
        return None;
    };
    it.loc = decoder.loc(when);
    if !when.node.text().is_some_and(|text| text.trim().eq_ignore_ascii_case("gate")) {
        it.when = Some(condition::parse(decoder, when)?);
    }
    Some(it)
}
