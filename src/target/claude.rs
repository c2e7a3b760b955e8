//! Claude Code. An agent's header can only take whole tools away: it has no `ask`, and a pattern removes its whole
//! tool.

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::{ClientSetting, Command, Document, Exported, Needs, Target, colour, loss, lost_denial};
use crate::diagnostic::{Code, Diagnostic, quoted};
use crate::model::access::{Action, DENY, Rule, rule_for};
use crate::model::config::Client;
use crate::syntax::shell;

const BUILT_IN_AGENTS: [&str; 5] = ["general-purpose", "explore", "plan", "statusline-setup", "claude-code-guide"];

/// Each of our tools, with Claude Code's tools that do the same. Denying it denies them all.
const TOOLS: [(&str, &[&str]); 18] = [
    ("bash", &["Bash", "PowerShell", "Monitor"]),
    ("read", &["Read"]),
    ("edit", &["Edit", "NotebookEdit"]),
    ("multiedit", &["Edit"]),
    ("patch", &["Edit"]),
    ("notebookedit", &["NotebookEdit"]),
    ("write", &["Write"]),
    ("grep", &["Grep"]),
    ("glob", &["Glob"]),
    ("list", &["Glob"]),
    ("webfetch", &["WebFetch"]),
    ("websearch", &["WebSearch"]),
    ("todowrite", &["TodoWrite", "TaskCreate", "TaskUpdate"]),
    ("question", &["AskUserQuestion"]),
    ("lsp", &["LSP"]),
    ("skill", &["Skill"]),
    ("task", &["Agent", "Workflow"]),
    ("doom_loop", &[]),
];

/// It asks before these unless the user has said otherwise.
const ASKS_BY_DEFAULT: [&str; 7] =
    ["bash", "edit", "write", "webfetch", "websearch", "external_directory", "doom_loop"];

pub struct Claude;

impl Target for Claude {
    fn folder(&self) -> &'static str {
        ".claude"
    }

    fn agent(&self, it: &Exported, losses: &mut Vec<Diagnostic>) -> Document {
        if BUILT_IN_AGENTS.contains(&it.id().to_lowercase().as_str()) {
            losses.push(
                loss(&it.loc, format!("Claude Code has an agent of its own named `{}`", it.id()))
                    .help("rename the role's folder, unless you mean to replace it"),
            );
        }
        let agent = it.agent;
        let sampling = [("temperature", &agent.temperature), ("top_p", &agent.top_p)]
            .map(|(key, it)| (key, it.as_ref().map(|it| &it.loc)));
        for (key, loc) in sampling.into_iter().chain([("variant", agent.variant.as_ref().map(|it| &it.loc))]) {
            losses.extend(loc.map(|loc| loss(loc, format!("Claude Code's agents have no `{key}`"))));
        }
        let color = agent.color.as_ref().and_then(|color| {
            let found = colour::parse(&color.value).map(colour::nearest_name);
            losses.extend(
                found.is_none().then(|| loss(&color.loc, format!("Claude Code has no colour `{}`", color.value))),
            );
            found
        });
        let (tools, disallowed) = tools(it, losses);
        let header = json!({
            "name": it.id(),
            "description": it.description(),
            "model": it.model(Client::Claude, understands, losses),
            "color": color,
            "tools": tools,
            "disallowedTools": Some(disallowed).filter(|list| !list.is_empty()),
            "mcpServers": it.config.runtime.then(|| mcp_server(it)),
            "hooks": it.config.runtime.then(|| hooks(it)),
        });
        let own = |kind: &str, names: Vec<&str>| {
            (!names.is_empty()).then(|| format!("Use only these {kind}, which are yours: {}.", quoted(names)))
        };
        let skills = own("skills", it.skills.iter().map(|(_, exported)| *exported).collect());
        let subagents = own("agents", agent.brief.subagents.iter().map(|child| child.id.as_str()).collect());
        Document::new(header, it.body("", skills.into_iter().chain(subagents)))
    }

    fn command(&self, command: &Command) -> Document {
        let hint =
            command.function.params.keys().fold(String::new(), |hint, name| format!("{hint}[{name}] ")) + "[request]";
        Document::new(
            json!({"description": command.description(), "argument-hint": hint, "disable-model-invocation": true}),
            command.body(),
        )
    }

    fn settings(&self, needs: &Needs) -> Vec<ClientSetting> {
        let default = |files, id: &Option<String>, is_local| ClientSetting {
            files,
            key: "agent",
            value: id.as_ref().map(|id| json!(id)),
            names_agent: true,
            is_local,
        };
        vec![
            default(&["settings.json"], &needs.default_agent, false),
            default(&["settings.local.json"], &needs.local_default_agent, true),
        ]
    }

    fn losses(&self, needs: &Needs) -> Vec<Diagnostic> {
        let problem = Diagnostic::new(
            Code::TargetLoss,
            "Claude Code shows an agent that has skills or subagents all that there are",
        );
        Vec::from_iter(
            needs
                .has_private_lists
                .then(|| problem.help("each agent's prompt names its own, and an agent with none gets no such tool")),
        )
    }
}

/// Exit status 2 would block the user's message, so any failure becomes 1, which only shows it.
fn hooks(it: &Exported) -> Value {
    let root = it.root.map_or("\"$CLAUDE_PROJECT_DIR\"".to_owned(), shell::quote);
    let command = format!("\"${{ROLEBOX_BIN:-rolebox}}\" -C {root} bridge claude {} || exit 1", shell::quote(it.id()));
    let hook = json!([{"hooks": [{"type": "command", "command": command}]}]);
    json!({"UserPromptSubmit": hook, "PostToolUse": hook, "Stop": hook})
}

fn mcp_server(it: &Exported) -> Value {
    let arguments: Vec<&str> = it.root.into_iter().flat_map(|root| ["-C", root]).chain(["mcp"]).collect();
    json!([{"rolebox": {"type": "stdio", "command": "rolebox", "args": arguments}}])
}

fn understands(model: &str) -> Option<&str> {
    let model = model.strip_prefix("anthropic/").unwrap_or(model);
    (model.starts_with("claude-") || ["sonnet", "opus", "haiku", "inherit"].contains(&model)).then_some(model)
}

/// The `tools` list, if everything else is denied, and `disallowedTools`.
fn tools(it: &Exported, losses: &mut Vec<Diagnostic>) -> (Option<Value>, String) {
    let policy = &it.agent.policy;
    let is_allowlist = policy.get("*") == Some(&DENY);
    let (mut allowed, mut denied) = (IndexSet::new(), IndexSet::new());
    for (tool, rule) in policy {
        let actions: Vec<Action> = match rule {
            Rule::Always(action) => vec![*action],
            Rule::Patterns(patterns) => patterns
                .values()
                .copied()
                .chain((is_allowlist && !patterns.contains_key("*")).then_some(Action::Deny))
                .collect(),
        };
        let names = names(it, tool);
        if *rule == DENY && (names.is_some() || is_allowlist) {
            denied.extend(names.into_iter().flatten());
        } else if actions.contains(&Action::Deny) {
            let problem =
                lost_denial(&it.access_loc(), format!("Claude Code's agents cannot express this denial of `{tool}`"));
            losses.push(problem.help(
                "they can only lose a whole tool: deny all of it, or move the rule to \
                 `permissions.deny` in `.claude/settings.json`",
            ));
        } else {
            if actions.contains(&Action::Ask) && !ASKS_BY_DEFAULT.contains(&tool.as_str()) {
                losses.push(loss(
                    &it.access_loc(),
                    format!("Claude Code's agents cannot be made to ask before `{tool}`"),
                ));
            }
            allowed.extend(names.into_iter().flatten());
        }
    }
    // In the source, as in opencode, `edit` covers writing unless `write` has a rule of its own.
    if let (Some(edit), None) = (policy.get("edit"), policy.get("write")) {
        if *edit == DENY { &mut denied } else { &mut allowed }.insert("Write".to_owned());
    }
    for (tool, rule) in it.own_tool_rules() {
        if *rule == DENY { &mut denied } else { &mut allowed }.insert(format!("mcp__rolebox__{tool}"));
    }
    let subagents = &it.agent.brief.subagents;
    for (tool, has_none) in [("skill", it.skills.is_empty()), ("task", subagents.is_empty())] {
        denied.extend(
            names(it, tool)
                .filter(|_| has_none && !matches!(rule_for(policy, tool), Some(Rule::Patterns(_))))
                .into_iter()
                .flatten(),
        );
    }
    allowed.retain(|name| !denied.contains(name) && name != "Workflow");
    if allowed.shift_remove("Agent") {
        allowed.insert(format!(
            "Agent({})",
            subagents.iter().map(|child| child.id.as_str()).collect::<Vec<_>>().join(", ")
        ));
    }
    let joined = |names: IndexSet<String>| Vec::from_iter(names).join(", ");
    (is_allowlist.then(|| if allowed.is_empty() { json!([]) } else { json!(joined(allowed)) }), joined(denied))
}

/// Claude Code's names for a tool. `None` if it has no way to name it.
fn names(it: &Exported, tool: &str) -> Option<Vec<String>> {
    if let Some((_, names)) = TOOLS.iter().find(|(known, _)| *known == tool) {
        return Some(names.iter().map(|name| name.to_string()).collect());
    }
    let is_whole_server = tool.ends_with("_*") && tool.matches('*').count() == 1;
    if tool == "external_directory" || tool.contains([',', '(', ' ']) || (tool.contains('*') && !is_whole_server) {
        return None;
    }
    // `server_tool` is opencode's name for an MCP tool, and either part may hold `_`.
    let as_mcp = |name: &String| {
        name.match_indices('_')
            .filter(|_| !name.starts_with("mcp__"))
            .map(|(at, _)| format!("mcp__{}__{}", &name[..at], &name[at + 1..]))
            .collect::<Vec<_>>()
    };
    Some(it.spellings(tool).iter().flat_map(|name| [name.clone()].into_iter().chain(as_mcp(name))).collect())
}
