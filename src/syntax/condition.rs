//! Conditions: `name`, `name(arg)`, and `all`, `any` and `not` of them.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::fields::{Decoder, Field};
use super::yaml::Value;
use crate::diagnostic::{Code, Diagnostic, Spanned};

pub const BUILT_IN: [&str; 10] = [
    "user_approval",
    "artifact_exists",
    "evidence_met",
    "tool_observed",
    "signal_received",
    "signal_observed",
    "plan_todos_complete",
    "plan_incomplete",
    "turn_count",
    "state_eq",
];

/// Serializes in the form that it is written in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Condition {
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Not(Box<Condition>),
    #[serde(untagged)]
    Atom(Spanned<Atom>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Atom {
    UserApproval,
    ArtifactExists(String),
    EvidenceMet,
    /// In lower case.
    ToolObserved(String),
    Signal(String),
    PlanTodosComplete,
    PlanIncomplete(String),
    TurnCount(u64),
    StateEq(String, String),
    /// Valid only if the role lists it in `extensions.conditions`.
    Custom(String, Option<String>),
}

impl Atom {
    /// The artifact without which it is false.
    pub fn artifact(&self) -> Option<&str> {
        match self {
            Atom::ArtifactExists(name) | Atom::PlanIncomplete(name) => Some(name),
            _ => None,
        }
    }
}

impl Condition {
    pub fn holds(&self, truth: &impl Fn(&Atom) -> bool) -> bool {
        match self {
            Condition::All(parts) => parts.iter().all(|part| part.holds(truth)),
            Condition::Any(parts) => parts.iter().any(|part| part.holds(truth)),
            Condition::Not(inner) => !inner.holds(truth),
            Condition::Atom(atom) => truth(atom),
        }
    }

    pub fn atoms(&self) -> Vec<&Spanned<Atom>> {
        match self {
            Condition::All(parts) | Condition::Any(parts) => parts.iter().flat_map(Condition::atoms).collect(),
            Condition::Not(inner) => inner.atoms(),
            Condition::Atom(atom) => vec![atom],
        }
    }
}

pub fn parse(decoder: &mut Decoder, field: Field) -> Option<Condition> {
    let (message, loc) = match &field.node.value {
        Value::Scalar { text, .. } => match Atom::try_from(text.to_string()) {
            Ok(atom) => return Some(Condition::Atom(decoder.spanned(field, atom))),
            Err(message) => (message, decoder.loc(field)),
        },
        Value::Map(pairs) if pairs.len() == 1 => {
            let inner = Field::of(&pairs[0]);
            let mut parts = || {
                inner.items().map(|item| parse(decoder, item)).collect::<Vec<_>>().into_iter().collect::<Option<_>>()
            };
            match inner.name.to_ascii_lowercase().as_str() {
                "all" if !inner.is_null() => return parts().map(Condition::All),
                "any" if !inner.is_null() => return parts().map(Condition::Any),
                "not" => return parse(decoder, inner).map(|inner| Condition::Not(Box::new(inner))),
                _ => (
                    format!("`{}` is not `all`, `any` or `not` with conditions under it", inner.name),
                    decoder.key_loc(inner),
                ),
            }
        }
        Value::Map(_) => ("a condition has exactly one of `all`, `any` and `not`".to_owned(), decoder.loc(field)),
        Value::List(_) => ("a list does not say whether all or any must hold".to_owned(), decoder.loc(field)),
        Value::Null => ("a condition is missing here".to_owned(), decoder.key_loc(field)),
    };
    let help =
        "write `name`, `name(arg)`, `{all: [a, b]}`, `{any: [a, b]}` or `{not: a}`, with no quotes around the braces";
    decoder.report(Diagnostic::new(Code::InvalidCondition, message).at(&loc).help(help));
    None
}

impl TryFrom<String> for Atom {
    type Error = String;

    fn try_from(text: String) -> Result<Atom, String> {
        let text = text.trim();
        let malformed = || format!("`{}` is not a condition", &text[..text.floor_char_boundary(80)]);
        let (name, argument) = match text.split_once('(') {
            Some((name, rest)) => (name.trim_end(), rest.strip_suffix(')').ok_or_else(malformed)?),
            None => (text, ""),
        };
        if name.is_empty()
            || !name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
            || argument.contains(['(', ')'])
        {
            return Err(malformed());
        }
        let argument = Some(unquote(argument)).filter(|argument| !argument.is_empty());
        let needed =
            |example: &str| argument.ok_or_else(|| format!("`{name}` needs an argument, as in `{name}({example})`"));
        let bare = |atom| if argument.is_none() { Ok(atom) } else { Err(format!("`{name}` takes no argument")) };
        match name.to_ascii_lowercase().as_str() {
            "user_approval" => bare(Atom::UserApproval),
            "evidence_met" => bare(Atom::EvidenceMet),
            "plan_todos_complete" => bare(Atom::PlanTodosComplete),
            "artifact_exists" => Ok(Atom::ArtifactExists(needed("plan")?.to_owned())),
            "tool_observed" => Ok(Atom::ToolObserved(needed("bash")?.to_lowercase())),
            "signal_received" | "signal_observed" => Ok(Atom::Signal(needed("done")?.to_owned())),
            "plan_incomplete" => Ok(Atom::PlanIncomplete(argument.unwrap_or("plan").to_owned())),
            "turn_count" => {
                needed("3")?.parse().map(Atom::TurnCount).map_err(|_| "`turn_count` takes a whole number".into())
            }
            "state_eq" => match needed("key=value")?.split_once('=') {
                Some((key, value)) => Ok(Atom::StateEq(unquote(key).to_owned(), unquote(value).to_owned())),
                None => Err("`state_eq` takes `key=value`".to_owned()),
            },
            _ => Ok(Atom::Custom(name.to_owned(), argument.map(str::to_owned))),
        }
    }
}

fn unquote(mut text: &str) -> &str {
    loop {
        text = text.trim();
        match ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote)) {
            Some(inner) => text = inner,
            None => return text,
        }
    }
}

impl From<Atom> for String {
    fn from(atom: Atom) -> String {
        atom.to_string()
    }
}

impl fmt::Display for Atom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Atom::UserApproval => f.write_str("user_approval"),
            Atom::ArtifactExists(name) => write!(f, "artifact_exists({name})"),
            Atom::EvidenceMet => f.write_str("evidence_met"),
            Atom::ToolObserved(tool) => write!(f, "tool_observed({tool})"),
            Atom::Signal(name) => write!(f, "signal_received({name})"),
            Atom::PlanTodosComplete => f.write_str("plan_todos_complete"),
            Atom::PlanIncomplete(name) => write!(f, "plan_incomplete({name})"),
            Atom::TurnCount(turns) => write!(f, "turn_count({turns})"),
            Atom::StateEq(key, value) => write!(f, "state_eq({key}={value})"),
            Atom::Custom(name, None) => f.write_str(name),
            Atom::Custom(name, Some(argument)) => write!(f, "{name}({argument})"),
        }
    }
}

/// As a sentence: `a and (b or not c)`.
impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nested = |part: &Condition| match part {
            Condition::All(parts) | Condition::Any(parts) if parts.len() > 1 => format!("({part})"),
            _ => part.to_string(),
        };
        let joined = |parts: &[Condition], word| parts.iter().map(nested).collect::<Vec<_>>().join(word);
        match self {
            Condition::All(parts) if parts.is_empty() => f.write_str("always"),
            Condition::Any(parts) if parts.is_empty() => f.write_str("never"),
            Condition::All(parts) => f.write_str(&joined(parts, " and ")),
            Condition::Any(parts) => f.write_str(&joined(parts, " or ")),
            Condition::Not(inner) => write!(f, "not {}", nested(inner)),
            Condition::Atom(atom) => atom.fmt(f),
        }
    }
}
