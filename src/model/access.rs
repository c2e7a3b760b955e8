//! `permission` and `tools`, and the one policy that they make together.

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use crate::diagnostic::{Code, Diagnostic, Loc};
use crate::syntax::fields::{Decoder, Field, as_boolean};
use crate::syntax::shell;

/// From most to least permissive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Allow,
    Ask,
    Deny,
}

const ACTIONS: [(&str, Action); 3] = [("allow", Action::Allow), ("ask", Action::Ask), ("deny", Action::Deny)];

/// The tools that clients have of their own.
#[rustfmt::skip]
const TOOLS: [&str; 24] = [
    "bash", "read", "edit", "write", "patch", "multiedit", "apply_patch", "notebookedit", "grep", "glob", "list", "ls",
    "lsp", "webfetch", "websearch", "codesearch", "todowrite", "todoread", "question", "skill", "task", "agent",
    "external_directory", "doom_loop",
];

/// Claude Code's names for some of them.
const ALIASES: [(&str, &str); 3] = [("agent", "task"), ("askuserquestion", "question"), ("ls", "list")];

impl Action {
    pub fn name(self) -> &'static str {
        ACTIONS[self as usize].0
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Rule {
    Always(Action),
    /// The last pattern that matches decides.
    Patterns(IndexMap<String, Action>),
}

pub const DENY: Rule = Rule::Always(Action::Deny);

/// Rules by tool name in lower case. `*` is every tool that has no rule of its own, and comes first.
pub type Policy = IndexMap<String, Rule>;

/// A `permission` or `tools` value.
#[derive(Clone, Debug, PartialEq)]
pub struct Access {
    pub written: serde_json::Value,
    pub policy: Policy,
}

impl Access {
    pub fn permission(decoder: &mut Decoder, field: Field) -> Access {
        let mut policy = Policy::new();
        if !field.is_map() {
            policy.extend(decoder.word(field, &ACTIONS).map(|action| ("*".to_owned(), Rule::Always(action))));
        }
        for entry in field.node.pairs().iter().map(Field::of).filter(|entry| !entry.is_null()) {
            if let Some((_, action)) = ACTIONS.iter().find(|(word, _)| word.eq_ignore_ascii_case(entry.name)) {
                for tool in decoder.names(entry) {
                    check_spelling(decoder, &tool, &tool.loc);
                    add_listed(&mut policy, &tool, *action);
                }
                continue;
            }
            check_spelling(decoder, entry.name, &decoder.key_loc(entry));
            if entry.is_map() {
                let patterns = decoder.fields(entry).filter_map(|rule| Some((rule.name, action(decoder, rule)?)));
                add(&mut policy, entry.name, general_first(patterns));
            } else if let Some(action) = action(decoder, entry) {
                add_listed(&mut policy, entry.name, action);
            }
        }
        Access { written: field.node.to_json(), policy }
    }

    /// Whether a key that no role has looks like a rule that slipped out of `permission` or `tools`.
    pub fn is_stray_rule(field: Field) -> bool {
        let is_action = |word: &str| ACTIONS.iter().any(|(action, _)| action.eq_ignore_ascii_case(word));
        is_action(field.name)
            || field.node.text().is_some_and(|text| is_action(text))
            || TOOLS.contains(&field.name.to_lowercase().as_str())
    }

    pub fn tools(decoder: &mut Decoder, field: Field) -> Access {
        let (mut written, mut policy) = (serde_json::Map::new(), Policy::new());
        for entry in decoder.fields(field) {
            if let Some(enabled) = decoder.boolean(entry) {
                written.insert(entry.name.to_owned(), enabled.into());
                check_spelling(decoder, entry.name, &decoder.key_loc(entry));
                add_listed(&mut policy, entry.name, if enabled { Action::Allow } else { Action::Deny });
            }
        }
        Access { written: written.into(), policy }
    }
}

fn action(decoder: &mut Decoder, field: Field) -> Option<Action> {
    match as_boolean(field.node) {
        Some(allowed) => Some(if allowed { Action::Allow } else { Action::Deny }),
        None => decoder.word(field, &ACTIONS),
    }
}

/// Any name may be an MCP server's or a plugin's tool, so only one that is a single slip from a client's is reported.
fn check_spelling(decoder: &mut Decoder, written: &str, loc: &Loc) {
    let tool = written.split('(').next().unwrap_or(written).trim().to_lowercase();
    // Among short names, one other letter is more likely another word: `lint` is no slip for `list`.
    let is_other_word = |known: &str| known.len() < 6 && strsim::hamming(known, &tool) == Ok(1);
    let near = TOOLS.iter().find(|known| strsim::osa_distance(known, &tool) == 1 && !is_other_word(known));
    if let Some(near) = near.filter(|_| !TOOLS.contains(&tool.as_str()) && !tool.contains('*')) {
        let problem = Diagnostic::new(Code::UnknownField, format!("`{tool}` is not one of a client's own tools"));
        decoder.report(problem.at(loc).help(format!("did you mean `{near}`?")));
    }
}

/// The last match decides, so `*` goes first, and a looser pattern goes before a stricter one that it would cancel.
fn general_first<'a>(patterns: impl Iterator<Item = (&'a str, Action)>) -> Rule {
    let mut ordered = IndexMap::<String, Action>::new();
    for (pattern, action) in patterns {
        let cancels = |(earlier, other): (&String, &Action)| {
            pattern == "*" || (action < *other && shell::matches(pattern, earlier))
        };
        let at = pattern.contains('*').then(|| ordered.iter().position(cancels)).flatten();
        ordered.insert_before(at.unwrap_or(ordered.len()), pattern.to_owned(), action);
    }
    match ordered.get("*") {
        Some(action) if ordered.len() == 1 => Rule::Always(*action),
        _ => Rule::Patterns(ordered),
    }
}

/// A tool, or `Tool(pattern)` as Claude Code writes it.
fn add_listed(policy: &mut Policy, item: &str, action: Action) {
    match item.strip_suffix(')').and_then(|item| item.split_once('(')) {
        Some((tool, pattern)) => {
            let pattern = pattern.strip_suffix(":*").map_or(pattern.to_owned(), |prefix| format!("{prefix}*"));
            add(policy, tool, general_first([(pattern.as_str(), action)].into_iter()));
        }
        None => add(policy, item, Rule::Always(action)),
    }
}

/// Where one value names a tool twice, the stricter word wins.
fn add(policy: &mut Policy, tool: &str, rule: Rule) {
    let tool = tool.trim().to_lowercase();
    let tool = ALIASES.iter().find(|(alias, _)| *alias == tool).map_or(tool, |(_, name)| name.to_string());
    let rule = match policy.get(&tool) {
        Some(earlier) => stricter(earlier, &rule),
        None => rule,
    };
    policy.insert(tool, rule);
}

/// A rule that grants nothing that either rule refuses.
pub fn stricter(a: &Rule, b: &Rule) -> Rule {
    if let (Rule::Always(a), Rule::Always(b)) = (a, b) {
        return Rule::Always(*a.max(b));
    }
    if a == b || *a == DENY || *b == DENY {
        return if *b == DENY { DENY } else { a.clone() };
    }
    let patterns = |rule: &Rule| match rule {
        Rule::Always(action) => vec![("*".to_owned(), *action)],
        Rule::Patterns(patterns) => patterns.clone().into_iter().collect(),
    };
    let mut all = [patterns(a), patterns(b)].concat();
    all.sort_by_key(|(_, action)| *action);
    let mut merged = IndexMap::new();
    for (pattern, action) in all {
        merged.shift_remove(&pattern);
        merged.insert(pattern, action);
    }
    Rule::Patterns(merged)
}

/// Joins `permission` and `tools`, each with the depth of the agent that set it.
///
/// Where they disagree the deeper agent's word stands, and between equals the denial.
pub fn combine(permission: Option<(&Access, usize)>, tools: Option<(&Access, usize)>) -> Policy {
    let empty = Policy::new();
    let (permitted, permission_depth) = permission.map_or((&empty, 0), |(access, depth)| (&access.policy, depth));
    let (switched, tools_depth) = tools.map_or((&empty, 0), |(access, depth)| (&access.policy, depth));
    let mut policy = Policy::new();
    for tool in permitted.keys().chain(switched.keys()) {
        let rule = match (rule_for(permitted, tool), rule_for(switched, tool)) {
            (Some(rule), Some(&DENY)) if permission_depth > tools_depth => rule,
            (_, Some(&DENY)) => &DENY,
            (Some(&DENY), Some(enabled)) if tools_depth > permission_depth => enabled,
            (Some(rule), Some(patterns @ Rule::Patterns(_))) if permission_depth <= tools_depth => {
                &stricter(rule, patterns)
            }
            (Some(rule), _) | (None, Some(rule)) => rule,
            (None, None) => continue,
        };
        policy.insert(tool.clone(), rule.clone());
    }
    policy.sort_by_key(|tool, _| (tool != "*", !tool.contains('*')));
    policy
}

/// The rule that names `tool`, else the longest wildcard that covers it.
pub fn rule_for<'a>(policy: &'a Policy, tool: &str) -> Option<&'a Rule> {
    let wildcards = policy.iter().filter(|(name, _)| shell::matches(name, tool));
    policy.get(tool).or_else(|| wildcards.max_by_key(|(name, _)| name.len()).map(|(_, rule)| rule))
}

/// What `after` grants that `before` did not, each as `tool: before → after`.
pub fn widened(before: &Policy, after: &Policy) -> Vec<String> {
    // A client's default may ask, and may not.
    let rank = |action: Option<Action>| action.map_or(1, |action| action as usize * 2);
    let mut found = Vec::new();
    for tool in before.keys().chain(after.keys()).collect::<IndexSet<_>>() {
        let rules = [before, after].map(|policy| rule_for(policy, tool));
        let written = rules.iter().flat_map(|rule| {
            if let Some(Rule::Patterns(patterns)) = rule {
                Vec::from_iter(patterns.keys().map(String::as_str))
            } else {
                vec![]
            }
        });
        for pattern in ["*"].into_iter().chain(written).collect::<IndexSet<_>>() {
            let [was, is] = [before, after].map(|policy| {
                [rule_for(policy, tool), policy.get("*")].into_iter().find_map(|rule| rule?.action_for(pattern))
            });
            if rank(is) < rank(was) {
                let [was, is] = [was, is].map(|action| action.map_or("default", Action::name));
                found.push(if pattern == "*" {
                    format!("{tool}: {was} → {is}")
                } else {
                    format!("{tool}({pattern}): {was} → {is}")
                });
            }
        }
    }
    found
}

impl Rule {
    pub fn action_for(&self, argument: &str) -> Option<Action> {
        match self {
            Rule::Always(action) => Some(*action),
            Rule::Patterns(patterns) => {
                patterns.iter().rev().find(|(pattern, _)| shell::matches(pattern, argument)).map(|(_, action)| *action)
            }
        }
    }
}
