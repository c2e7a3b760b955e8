//! `schema`: JSON Schemas for editors. They accept what rolebox accepts, as far as a schema can say it.

use serde_json::{Map, Value, json};

use crate::diagnostic::Code;
use crate::model::{config, function, role};
use crate::syntax::condition;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum SchemaKind {
    /// role.yaml
    Role,
    /// A function's front matter
    Function,
    /// rolebox.yaml
    #[value(alias = "rolebox")]
    Config,
}

/// A key's description and schema.
type Describe = fn(&str) -> (&str, Value);

pub fn schema(kind: SchemaKind) -> Value {
    let (title, keys, describe): (_, &[&str], Describe) = match kind {
        SchemaKind::Role => ("role.yaml", &role::KEYS, role_key),
        SchemaKind::Function => ("A rolebox function's front matter", &function::KEYS, function_key),
        SchemaKind::Config => ("rolebox.yaml", &config::KEYS, config_key),
    };
    let property = |key: &&str| {
        let (description, value) = describe(key);
        (key.to_string(), json!({"description": description, "anyOf": [value, {"type": "null"}]}))
    };
    let one_key = |key: &str, value: Value| json!({"type": "object", "properties": {key: value}, "required": [key], "additionalProperties": false});
    let conditions = one_or_many(reference("condition"));
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": title,
        "type": ["object", "null"],
        "properties": keys.iter().map(property).collect::<Map<_, _>>(),
        "additionalProperties": false,
        "definitions": {"condition": {"anyOf": [
            {"type": "string", "examples": condition::BUILT_IN},
            one_key("all", conditions.clone()), one_key("any", conditions), one_key("not", reference("condition")),
        ]}},
    })
}

fn reference(name: &str) -> Value {
    json!({"$ref": format!("#/definitions/{name}")})
}

fn text() -> Value {
    json!({"type": ["string", "number", "boolean", "null"]})
}

fn one_or_many(item: Value) -> Value {
    json!({"anyOf": [item, {"type": "array", "items": item}]})
}

fn names() -> Value {
    one_or_many(text())
}

fn map_of(value: Value) -> Value {
    json!({"type": "object", "additionalProperties": {"anyOf": [value, {"type": "null"}]}})
}

fn fields(properties: Value) -> Value {
    json!({"type": "object", "properties": properties, "additionalProperties": false})
}

/// The words for completion, and a pattern that takes them in any letter case.
fn words(words: &[&str]) -> Value {
    let any_case = |word: &&str| word.chars().map(|c| format!("[{c}{}]", c.to_ascii_uppercase())).collect::<String>();
    json!({"anyOf": [{"enum": words}, {"type": "string", "pattern": format!("^({})$", words.iter().map(any_case).collect::<Vec<_>>().join("|"))}]})
}

fn boolean() -> Value {
    json!({"anyOf": [{"type": "boolean"}, words(&["yes", "no", "on", "off", "true", "false"])]})
}

/// A number may be in quotes, or come from the environment.
fn number(schema: Value) -> Value {
    json!({"anyOf": [schema, {"type": "string", "pattern": "^(-?[0-9._]+|\\{env:\\w+\\})$"}]})
}

fn count() -> Value {
    number(json!({"type": "integer", "minimum": 0}))
}

fn role_key(key: &str) -> (&str, Value) {
    let action = || json!({"anyOf": [words(&["allow", "ask", "deny"]), boolean()]});
    match key {
        "name" | "description" => ("Display text", text()),
        "prompt" => ("The system prompt", text()),
        "prompt_file" => ("A file with the prompt. One that ends in .j2 is a template", text()),
        "mode" => ("Whether users, other agents or both may call it", words(&["primary", "subagent", "all"])),
        "model" | "variant" | "color" => ("Passed to clients, and down to subagents", text()),
        "temperature" => ("From 0 to 2", number(json!({"type": "number", "minimum": 0, "maximum": 2}))),
        "top_p" => ("From 0 to 1", number(json!({"type": "number", "minimum": 0, "maximum": 1}))),
        "permission" => (
            "One action; allow, ask and deny lists; or tool to action or patterns",
            json!({"anyOf": [action(), {
                "type": "object",
                "properties": {"allow": names(), "ask": names(), "deny": names()},
                "additionalProperties": {"anyOf": [action(), map_of(action()), {"type": "null"}]},
            }]}),
        ),
        "tools" => ("Tool to boolean", map_of(boolean())),
        "skills" | "opencode_skills" => ("Skill names", names()),
        "functions" => ("Functions besides plan, execute and loop", names()),
        "disable_functions" => ("Functions to take away", names()),
        "auto_activate" => ("Functions that start with the conversation", names()),
        "locked" => ("Whether those cannot be turned off", boolean()),
        "inherit_references" => ("Whether a subagent sees its parent's references", boolean()),
        "references" => {
            ("Name to path", map_of(json!({"anyOf": [text(), fields(json!({"path": text(), "description": text()}))]})))
        }
        "subagents" => (
            "Agents that this one can hand work to",
            one_or_many(json!({"anyOf": [{"$ref": "#"}, {"type": "string"}]})),
        ),
        "collaboration" => (
            "Routes among the direct subagents and `parent`",
            fields(json!({
                "topology": words(&["pipeline", "review-loop", "star"]),
                "agents": names(),
                "flow": one_or_many(json!({"type": ["string", "object"]})),
                "max_iterations": count(),
                "termination": fields(json!({"any_of": {}, "all_of": {}})),
            })),
        ),
        _ => ("Accepted, and shown by `rolebox info`", json!({})),
    }
}

fn function_key(key: &str) -> (&str, Value) {
    match key {
        "name" | "description" | "phase" => ("Display text", text()),
        "handlers" => ("A JavaScript module, from the agent's folder", text()),
        "params" => ("Name to default, in order", map_of(text())),
        "priority" => ("The order of injection, lowest first", number(json!({"type": "integer"}))),
        "requires" => ("Functions that must be active or complete", names()),
        "produces" | "consumes" => ("Artifact names", names()),
        "requires_evidence" => ("Tags that must be seen before it continues or completes", names()),
        "auto_activate" => ("true, or functions that start with the conversation", names()),
        "gate" => ("What must hold for it to be active", reference("condition")),
        "continue_until" => ("What completes it", reference("condition")),
        "continue_max" => ("Automatic continuations, 25 at most", count()),
        "locked" => ("Whether what starts automatically cannot be turned off", boolean()),
        "transitions" => (
            "Functions to turn on and off",
            one_or_many(fields(json!({"when": reference("condition"), "activate": names(), "deactivate": names()}))),
        ),
        "observe" => (
            "What to do on events",
            one_or_many(fields(json!({
                "on": words(&["tool_after", "message", "activate"]),
                "tool": names(), "when": reference("condition"),
                "when_output": fields(json!({"contains": names(), "not_contains": names()})),
                "when_args": fields(json!({"match": {"type": "object"}, "not_match": {"type": "object"}})),
                "set_evidence": names(), "inject": text(), "capture_artifact": text(), "capture_payload_as": text(), "sync_todos": boolean(),
            }))),
        ),
        _ => ("Stored state of another version is discarded", count()),
    }
}

fn config_key(key: &str) -> (&str, Value) {
    let level = json!({"anyOf": [words(&["off", "note", "warning", "warn", "error"]), {"const": false}]});
    match key {
        "out" | "golden" => ("A folder in the root", text()),
        "global" => ("Add the user's skills, functions and references", boolean()),
        "inherit_references" => ("Whether subagents see their parents' references", boolean()),
        "runtime" => ("Export the glue that runs functions live", boolean()),
        "vars" => ("Values for .j2 prompts", json!({"type": "object"})),
        "targets" => ("Clients to export to: opencode, claude", names()),
        "models" => (
            "Per client, source model to client model",
            fields(json!({"opencode": map_of(text()), "claude": map_of(text())})),
        ),
        "budgets" => ("Id glob to tokens. The last match wins", map_of(count())),
        "rules" => {
            ("Diagnostic code to severity", fields(Code::ALL.iter().map(|code| (code.name(), level.clone())).collect()))
        }
        "workspaces" => ("Settings by workspace", map_of(fields(json!({"baseline": text()})))),
        "approval" => ("The phrases that approve, or `any`", names()),
        "evidence" => ("Tag to the shell commands whose success shows it", map_of(names())),
        _ => ("The role for commands that name none", text()),
    }
}
