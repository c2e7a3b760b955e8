//! opencode. One mistyped value makes it reject its whole configuration, and the last matching permission rule wins.

use indexmap::IndexMap;
use serde_json::json;

use super::inert::inert;
use super::{ClientSetting, Command, Document, Exported, Needs, Target, colour, loss};
use crate::diagnostic::Diagnostic;
use crate::model::access::{Action, DENY, Policy, Rule, rule_for, stricter};
use crate::model::config::Client;
use crate::output::Artifact;

const BUILT_IN_AGENTS: [&str; 7] = ["build", "plan", "general", "explore", "title", "summary", "compaction"];
const THEME_COLOURS: [&str; 7] = ["primary", "secondary", "accent", "success", "warning", "error", "info"];
/// Its `edit` permission covers all of these.
const WRITING_TOOLS: [&str; 5] = ["edit", "write", "patch", "multiedit", "apply_patch"];
/// Its schema takes only an action for these.
const WITHOUT_PATTERNS: [&str; 6] = ["todowrite", "question", "webfetch", "websearch", "codesearch", "doom_loop"];
const READ_ALL_BUT_ENV: [(&str, Action); 4] =
    [("*", Action::Allow), ("*.env", Action::Ask), ("*.env.*", Action::Ask), ("*.env.example", Action::Allow)];
const SETTINGS: &[&str] = &["opencode.jsonc", "opencode.json"];

pub struct Opencode;

impl Target for Opencode {
    fn folder(&self) -> &'static str {
        ".opencode"
    }

    fn agent(&self, it: &Exported, losses: &mut Vec<Diagnostic>) -> Document {
        if BUILT_IN_AGENTS.contains(&it.id()) {
            losses.push(
                loss(&it.loc, format!("`{}` takes the place of opencode's own agent of that name", it.id()))
                    .help("rename the role's folder, unless you mean that"),
            );
        }
        let color = it.agent.color.as_ref().and_then(|color| {
            let theme =
                THEME_COLOURS.iter().find(|word| word.eq_ignore_ascii_case(&color.value)).map(|word| word.to_string());
            let found = theme.or_else(|| colour::parse(&color.value).map(colour::hex));
            losses.extend(found.is_none().then(|| {
                loss(&color.loc, format!("opencode has no colour `{}`", color.value)).help("write it as \"#rrggbb\"")
            }));
            found
        });
        let header = json!({
            "description": it.description(),
            "mode": it.agent.mode,
            "model": it.model(Client::Opencode, |model| model.contains('/').then_some(model), losses),
            "variant": it.agent.variant.as_ref().map(|it| &it.value),
            "color": color,
            "temperature": it.agent.temperature.as_ref().map(|it| it.value),
            "top_p": it.agent.top_p.as_ref().map(|it| it.value),
            "permission": permission(it, losses),
        });
        // The plugin injects the automatic functions, for as long as they are on.
        Document::new(header, it.body(if it.config.runtime { "active_functions" } else { "" }, []))
    }

    fn command(&self, command: &Command) -> Document {
        let body =
            if command.is_live { format!("/|{}| $ARGUMENTS\n", inert(&command.function.name)) } else { command.body() };
        let subtask = (command.is_live && command.agent.is_some()).then_some(false);
        Document::new(json!({"description": command.description(), "agent": command.agent, "subtask": subtask}), body)
    }

    fn glue(&self) -> Vec<Artifact> {
        vec![Artifact::new("plugins/rolebox.js".to_owned(), include_str!("../../templates/opencode/rolebox.js"))]
    }

    fn settings(&self, needs: &Needs) -> Vec<ClientSetting> {
        let default = needs.local_default_agent.as_ref().or(needs.default_agent.as_ref());
        vec![
            ClientSetting {
                files: SETTINGS,
                key: "subagent_depth",
                value: (needs.depth > 1).then(|| needs.depth.into()),
                names_agent: false,
                is_local: false,
            },
            ClientSetting {
                files: SETTINGS,
                key: "default_agent",
                value: default.map(|id| json!(id)),
                names_agent: true,
                is_local: needs.local_default_agent.is_some(),
            },
        ]
    }
}

fn permission(it: &Exported, losses: &mut Vec<Diagnostic>) -> Policy {
    let source = &it.agent.policy;
    let mut policy = Policy::new();
    for (tool, rule) in source.iter().filter(|(tool, _)| !WRITING_TOOLS.contains(&tool.as_str())) {
        let rule = match rule {
            Rule::Patterns(patterns) if WITHOUT_PATTERNS.contains(&tool.as_str()) => {
                let strictest = patterns.values().copied().max().unwrap_or(Action::Ask).max(Action::Ask);
                let message =
                    format!("opencode takes no patterns for `{tool}`, so every use of it is `{}`", strictest.name());
                losses.push(loss(&it.access_loc(), message));
                let covering = source.get("*").filter(|rule| **rule == DENY);
                covering.cloned().unwrap_or(Rule::Always(strictest))
            }
            rule => rule.clone(),
        };
        policy.extend(it.spellings(tool).into_iter().map(|name| (name, rule.clone())));
    }
    let writing: Vec<&Rule> = WRITING_TOOLS.iter().filter_map(|tool| source.get(*tool)).collect();
    let implied = rule_for(source, "edit").filter(|rule| !writing.is_empty() && **rule == DENY);
    if let Some(rule) = writing.iter().copied().chain(implied).cloned().reduce(|a, b| stricter(&a, &b)) {
        if writing.iter().any(|other| **other != rule) {
            losses.push(loss(
                &it.access_loc(),
                "opencode has one permission for `edit` and `write`, so the stricter holds for both".to_owned(),
            ));
        }
        policy.insert("edit".to_owned(), rule);
    }
    // A plain `allow` would also lift opencode's question before reading `.env`.
    let read = rule_for(source, "read");
    if [read, source.get("*")].into_iter().find_map(|rule| rule?.action_for("*")) == Some(Action::Allow) {
        let mut patterns = IndexMap::from(READ_ALL_BUT_ENV.map(|(pattern, action)| (pattern.to_owned(), action)));
        if let Some(Rule::Patterns(written)) = read {
            for (pattern, action) in written.iter().filter(|(pattern, _)| *pattern != "*") {
                patterns.insert_before(patterns.len(), pattern.clone(), *action);
            }
        }
        policy.insert("read".to_owned(), Rule::Patterns(patterns));
    }
    policy.extend(it.own_tool_rules().map(|(tool, rule)| (format!("rolebox_{tool}"), rule.clone())));
    let subagents = it.agent.brief.subagents.iter().map(|child| (child.id.as_str(), child.id.as_str()));
    for (tool, own) in [("skill", it.skills.clone()), ("task", subagents.collect())] {
        policy.shift_remove(tool);
        policy.insert(tool.to_owned(), only(source, tool, &own));
    }
    policy
}

/// A rule that hides all but an agent's own skills or subagents, each given by its name in the source and in the
/// export. Others that the source names outright stay.
fn only(source: &Policy, tool: &str, own: &[(&str, &str)]) -> Rule {
    let rule = rule_for(source, tool);
    let mut patterns = IndexMap::from([("*".to_owned(), Action::Deny)]);
    if let Some(Rule::Patterns(written)) = rule {
        let after_last_catch_all = written.iter().rev().take_while(|(pattern, _)| *pattern != "*").collect::<Vec<_>>();
        patterns.extend(after_last_catch_all.into_iter().rev().map(|(pattern, action)| (pattern.clone(), *action)));
    }
    for (listed, exported) in own {
        let slug = listed.rsplit("--").next().unwrap_or(listed);
        let named =
            |name: &str| if let Some(Rule::Patterns(written)) = rule { written.get(name).copied() } else { None };
        let action =
            named(slug).or_else(|| [rule, source.get("*")].into_iter().find_map(|rule| rule?.action_for(listed)));
        patterns.shift_remove(*exported);
        patterns.insert(exported.to_string(), action.unwrap_or(Action::Allow));
    }
    if patterns.values().all(|action| *action == Action::Deny) { DENY } else { Rule::Patterns(patterns) }
}
