//! `context`: a whole request, with as much history as the budget allows.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use crate::diagnostic::{Code, Diagnostic, File, Result, count};
use crate::model::workspace::Without;
use crate::project::{Outcome, Project};
use crate::render::tokens;

/// Tokens that frame each message.
const FRAMING: usize = 4;

impl Project {
    /// The workspace's prompt, then the messages of `file` less the oldest that do not fit.
    pub(crate) fn context(
        &self,
        workspace: Option<&str>,
        without: Without,
        file: &Arc<File>,
        budget: Option<usize>,
    ) -> Result<Outcome<Vec<Value>>> {
        let mut messages = parse(file)?;
        self.try_query(|r| {
            let system =
                json!({"role": "system", "content": self.workspace_prompt(r, workspace, None, without)?.text()});
            let dropped = budget.map_or(Ok(0), |budget| first_kept(&system, &messages, budget))?;
            if dropped > 0 {
                r.report(Diagnostic::new(
                    Code::Notice,
                    format!("the oldest {} did not fit", count(dropped, "message")),
                ));
            }
            messages.splice(..dropped, [system]);
            Ok(messages)
        })
    }
}

fn parse(file: &Arc<File>) -> Result<Vec<Value>, Diagnostic> {
    let invalid = |message: String| {
        Diagnostic::new(Code::InvalidField, message)
            .in_file(&file.path)
            .help(r#"give a JSON list like [{"role": "user", "content": "Hello"}]"#)
    };
    let mut messages = Vec::new();
    // One list, a request with `messages`, and one message a line all read the same way.
    for value in serde_json::Deserializer::from_str(&file.text).into_iter::<Value>() {
        let mut value = value.map_err(|error| invalid(format!("this is not JSON: {error}")))?;
        match value.get_mut("messages").map(Value::take).unwrap_or(value) {
            Value::Array(list) => messages.extend(list),
            one => messages.push(one),
        }
    }
    match messages.iter().position(|message| !message["role"].is_string()) {
        Some(at) => Err(invalid(format!("message {} has no `role`", at + 1))),
        None => Ok(messages),
    }
}

/// The index of the oldest message to keep.
fn first_kept(system: &Value, messages: &[Value], budget: usize) -> Result<usize, Diagnostic> {
    if messages.iter().chain([system]).map(|message| size(message, str::len)).sum::<usize>() <= budget {
        return Ok(0);
    }
    let turn =
        messages.iter().rposition(|message| message["role"] == "user" && !is_result(message)).unwrap_or(messages.len());
    let calls = call_of_each(messages);
    let (mut used, mut kept, mut earliest_call) = (size(system, tokens::count), None, messages.len());
    for start in (0..=messages.len()).rev() {
        used += messages.get(start).map_or(0, |message| size(message, tokens::count));
        earliest_call = earliest_call.min(calls.get(start).copied().unwrap_or(start));
        if start > turn || earliest_call < start {
            continue;
        }
        if used > budget {
            break;
        }
        kept = Some(start);
    }
    kept.ok_or_else(|| {
        let message = format!("the prompt and the current turn take {used} tokens, and the budget is {budget}");
        Diagnostic::new(Code::OverBudget, message)
            .help("raise `--budget`, or shorten the prompt with `--without memory`")
    })
}

/// Measures everything that a model is sent of a message.
fn size(message: &Value, measure: fn(&str) -> usize) -> usize {
    let fields = message.as_object().into_iter().flatten().filter(|(key, value)| *key != "role" && !value.is_null());
    FRAMING
        + fields.map(|(_, value)| value.as_str().map_or_else(|| measure(&value.to_string()), measure)).sum::<usize>()
}

fn blocks<'a>(message: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    message[key].as_array().into_iter().flatten()
}

/// Providers send a tool's result under a role of its own, or as a block of a user message.
fn is_result(message: &Value) -> bool {
    message["role"] == "tool"
        || message["role"] == "function"
        || blocks(message, "content").any(|block| block["type"] == "tool_result")
}

/// For each message, the earliest one that it cannot go without: a result's call, and otherwise itself.
fn call_of_each(messages: &[Value]) -> Vec<usize> {
    let (mut callers, mut calls) = (FxHashMap::default(), Vec::<usize>::new());
    for (at, message) in messages.iter().enumerate() {
        callers.extend(
            blocks(message, "tool_calls")
                .chain(blocks(message, "content"))
                .filter_map(|call| Some((call["id"].as_str()?, at))),
        );
        let ids = blocks(message, "content").map(|block| &block["tool_use_id"]).chain([&message["tool_call_id"]]);
        let by_id = ids.filter_map(|id| callers.get(id.as_str()?)).min();
        calls.push(by_id.or(calls.last().filter(|_| is_result(message))).copied().unwrap_or(at));
    }
    calls
}
