//! `{env:NAME}`, replaced only for the names that the caller allows.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::yaml::{Node, Pair, Value};
use crate::diagnostic::{Code, Diagnostic, File, Loc};
use crate::source::SIZE_LIMIT;

const OPENING: &str = "{env:";

/// Allowed names, each with its value if it is set.
pub type Allowed = BTreeMap<String, Option<String>>;

pub fn mentions_env(text: &str) -> bool {
    memchr::memmem::find(text.as_bytes(), OPENING.as_bytes()).is_some()
}

/// Expands `text`, which is written at `loc`. Each name that stays as typed is reported once.
pub fn expand(text: &Arc<str>, loc: &Loc, allowed: &Allowed, diagnostics: &mut Vec<Diagnostic>) -> Arc<str> {
    if !mentions_env(text) {
        return text.clone();
    }
    let mut pieces = text.split(OPENING);
    let mut out = pieces.next().unwrap_or("").to_owned();
    let mut kept = BTreeMap::new();
    for piece in pieces {
        let named = piece.split_once('}').filter(|(name, _)| is_name(name));
        match named.map(|(name, rest)| (name, allowed.get(name), rest)) {
            Some((_, Some(Some(value)), rest)) if out.len() <= SIZE_LIMIT => out.extend([value, rest]),
            other => {
                kept.extend(other.map(|(name, value, _)| (name, value.is_some())));
                out.extend([OPENING, piece]);
            }
        }
    }
    for (name, is_allowed) in kept {
        let (why, help) = match is_allowed {
            true => ("is not set", format!("set {name} in the environment")),
            false => ("is not allowed", format!("allow it with `--env {name}` or `ROLEBOX_ENV={name}`")),
        };
        let typed = format!("{OPENING}{name}}}");
        let problem = Diagnostic::new(Code::EnvNotAllowed, format!("`{typed}` stays as typed, since {name} {why}"));
        diagnostics.push(problem.at(&loc.narrow(&typed)).help(help));
    }
    out.into()
}

/// Expands every text in a tree.
pub fn expand_tree(node: &Node, file: &Arc<File>, allowed: &Allowed, diagnostics: &mut Vec<Diagnostic>) -> Node {
    let loc = file.at(node.span.clone());
    let value = match &node.value {
        Value::Null => Value::Null,
        Value::Scalar { text, plain } => {
            Value::Scalar { text: expand(text, &loc, allowed, diagnostics), plain: *plain }
        }
        Value::List(items) => {
            Value::List(items.iter().map(|item| expand_tree(item, file, allowed, diagnostics)).collect())
        }
        Value::Map(pairs) => match &**pairs {
            // Without quotes, YAML reads `{env:NAME}` as a map with one key.
            [only] if only.node.value == Value::Null && only.key.strip_prefix("env:").is_some_and(is_name) => {
                Value::Scalar {
                    text: expand(&format!("{{{}}}", only.key).into(), &loc, allowed, diagnostics),
                    plain: false,
                }
            }
            pairs => {
                let expand =
                    |pair: &Pair| Pair { node: expand_tree(&pair.node, file, allowed, diagnostics), ..pair.clone() };
                Value::Map(pairs.iter().map(expand).collect())
            }
        },
    };
    Node { value, span: node.span.clone() }
}

/// Takes values back out of a diagnostic that is about a line with `{env:NAME}`.
pub fn redact(diagnostic: &mut Diagnostic, allowed: &Allowed) {
    for (name, value) in allowed {
        let typed = format!("{OPENING}{name}}}");
        let on_this_line = diagnostic.excerpt.as_ref().is_some_and(|excerpt| excerpt.text.contains(&typed));
        if on_this_line && value.is_some() && diagnostic.code != Code::EnvNotAllowed {
            // A message may hold the value clipped or in another case, so none of it is kept.
            diagnostic.message = format!(
                "with the value of `{typed}`: {}",
                diagnostic.code.meaning().trim_end_matches('.').to_lowercase()
            );
            diagnostic.help = None;
        }
    }
}

fn is_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
