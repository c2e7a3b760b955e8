//! What happens in a conversation.

use std::sync::Arc;

use serde_json::{Map, Value};

use crate::diagnostic::{Code, Diagnostic, File, nearest};
use crate::syntax::yaml::{self, Node};

const KINDS: [&str; 6] = ["user", "assistant", "tool", "signal", "idle", "handler"];

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    User(String),
    Assistant(String),
    Tool(ToolCall),
    Idle,
    /// What a function's `handlers` module did.
    Handler {
        function: String,
        state: Map<String, Value>,
        complete: bool,
    },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolCall {
    /// In lower case.
    pub name: String,
    pub args: Map<String, Value>,
    pub output: String,
    /// A shell command's exit status.
    pub exit: Option<i64>,
}

/// A scalar's text, or anything else as JSON.
pub fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

impl Event {
    pub fn from_json(value: &Value) -> Result<Event, String> {
        let (kind, body) = match value {
            Value::String(kind) if kind.eq_ignore_ascii_case("idle") => return Ok(Event::Idle),
            Value::Object(map) if map.len() == 1 => map.iter().next().ok_or("no event")?,
            _ => {
                return Err(
                    "an event is `idle`, or a map with one of `user`, `assistant`, `tool` and `signal`".to_owned()
                );
            }
        };
        let text = |value: &Value, key: &str| match value {
            Value::Array(_) | Value::Object(_) | Value::Null => Err(format!("`{key}` takes text")),
            scalar => Ok(text_of(scalar)),
        };
        let map = |key: &str| match &body[key] {
            Value::Null => Ok(Map::new()),
            value => value.as_object().cloned().ok_or_else(|| format!("`{key}` takes a map")),
        };
        Ok(match kind.to_ascii_lowercase().as_str() {
            "user" => Event::User(text(body, kind)?),
            "assistant" => Event::Assistant(text(body, kind)?),
            "idle" => Event::Idle,
            "signal" => {
                let mut args = body.as_object().cloned().unwrap_or_default();
                args.insert("type".to_owned(), text(body.get("type").unwrap_or(body), kind)?.into());
                Event::Tool(ToolCall { name: "signal".to_owned(), args, ..ToolCall::default() })
            }
            "tool"
                if let Some(key) =
                    body.as_object().and_then(|it| it.keys().find(|key| key.starts_with("exit") && *key != "exit")) =>
            {
                return Err(format!("a tool's event has no `{key}`; did you mean `exit`?"));
            }
            "tool" => Event::Tool(ToolCall {
                name: text(if body.is_object() { &body["name"] } else { body }, "name")?.to_lowercase(),
                args: map("args")?,
                output: text_of(&body["output"]),
                exit: body["exit"].as_i64(),
            }),
            "handler" => Event::Handler {
                function: text(&body["function"], "function")?,
                state: map("state")?,
                complete: body["complete"] == true,
            },
            _ => {
                return Err(format!(
                    "there is no event `{kind}`{}",
                    nearest(kind, KINDS).map_or(String::new(), |near| format!("; did you mean `{near}`?"))
                ));
            }
        })
    }

    /// Reads a YAML or JSON list of events.
    pub fn list(file: &Arc<File>, list: &Node) -> Result<Vec<Event>, Vec<Diagnostic>> {
        let invalid = |node: &Node, message: String| {
            Diagnostic::new(Code::InvalidField, message)
                .at(&file.at(node.span.clone()))
                .help("write `- user: \"|plan| a loaf\"`, `- idle` and so on")
        };
        let yaml::Value::List(nodes) = &list.value else {
            return Err(vec![invalid(list, "expected a list of events".to_owned())]);
        };
        let (mut events, mut problems) = (Vec::new(), Vec::new());
        for node in nodes.iter() {
            match Event::from_json(&node.to_json()) {
                Ok(event) => events.push(event),
                Err(message) => problems.push(invalid(node, message)),
            }
        }
        if problems.is_empty() { Ok(events) } else { Err(problems) }
    }

    /// The kind, and the gist of what it holds.
    pub fn describe(&self) -> (&'static str, String) {
        match self {
            Event::User(text) => ("user", text.clone()),
            Event::Assistant(text) => ("assistant", text.clone()),
            Event::Tool(call) if call.name == "signal" => {
                ("signal", call.args.get("type").map(text_of).unwrap_or_default())
            }
            Event::Tool(call) => ("tool", call.name.clone()),
            Event::Idle => ("idle", String::new()),
            Event::Handler { function, .. } => ("handler", function.clone()),
        }
    }
}
