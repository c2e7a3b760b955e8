//! Claude Code's hooks. They can only add to the context, so each reply says what changed since the last.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::conversation::Conversation;
use super::rounds::LOOP;
use super::store::{LiveOptions, Store, short_hash};
use super::{OWN_MESSAGE, continuation, tool_name};
use crate::diagnostic::{Diagnostic, quoted};
use crate::graph::{self, Event, State, Step, ToolCall};
use crate::model::config::Client;
use crate::project::Project;

/// Claude Code cuts a hook's context at 10,000 UTF-16 units.
const CONTEXT_LIMIT: usize = 9_500;

impl Project {
    pub(crate) fn answer_claude(&self, agent: &str, input: &Value, options: LiveOptions) -> Result<Value, Diagnostic> {
        let text = |key: &str| input[key].as_str().unwrap_or("");
        // An agent's hooks also fire for what its subagents do, and those have hooks of their own.
        let graph = [agent, ""]
            .contains(&text("agent_type"))
            .then(|| self.exported_graph(Client::Claude, agent))
            .transpose()?
            .flatten();
        let Some(graph) = graph else { return Ok(json!({})) };
        let store = Store::open(&self.root, options)?;
        let child = input["agent_id"].as_str().map(|id| format!("{}/{id}", text("session_id")));
        let mut conversation = Conversation::load(
            &store,
            &graph,
            child.as_deref().unwrap_or(text("session_id")),
            child.as_ref().map(|_| text("session_id")),
        )?;
        if !conversation.state.begun {
            // The automatic functions are already in the agent's prompt.
            conversation.record.client.sent = hashes(&graph::step(&graph, State::default(), &Event::Idle).1);
        }
        let hook = text("hook_event_name");
        let step = match hook {
            "UserPromptSubmit"
                if !text("prompt").starts_with(OWN_MESSAGE) && !text("prompt").starts_with("<task-notification>") =>
            {
                user(&mut conversation, text("prompt"))?
            }
            "PostToolUse" => {
                let call = tool_call(&mut conversation, input);
                conversation.step(&Event::Tool(call))?
            }
            "Stop" | "SubagentStop" => {
                conversation.step(&Event::Assistant(text("last_assistant_message").to_owned()))?;
                conversation.step(&Event::Idle)?
            }
            _ => return Ok(json!({})),
        };
        let shown = &mut conversation.record.client.notices_shown;
        let notices: Vec<String> = step.notices.iter().filter(|notice| !shown.contains(notice)).cloned().collect();
        shown.extend(notices.clone());
        let mut reply = match (hook.ends_with("Stop"), step.continues.clone()) {
            (true, None) => json!({}),
            (true, Some(function)) => {
                let reason = continuation(&function, step.waiting.get(&function));
                json!({"decision": "block", "reason": format!("{reason}\n\n{}", news(&mut conversation, step)?).trim_end()})
            }
            (false, _) => match news(&mut conversation, step)? {
                context if context.is_empty() => json!({}),
                context => json!({"hookSpecificOutput": {"hookEventName": hook, "additionalContext": context}}),
            },
        };
        if !notices.is_empty() {
            reply["systemMessage"] = notices.join("\n").into();
        }
        conversation.save().map(|()| reply)
    }
}

fn user(conversation: &mut Conversation, prompt: &str) -> Result<Step, Diagnostic> {
    conversation.record.client.notices_shown.clear();
    let mut step = conversation.step(&Event::User(prompt.to_owned()))?;
    if conversation.state.functions.remove(LOOP).is_some() {
        step.injected.retain(|function| function.name != LOOP);
        step.notices.push(
            "`|loop|` does not run in Claude Code, whose hooks cannot start conversations. The task is done once."
                .to_owned(),
        );
    }
    step.injects.extend((step.text.as_deref() != Some(prompt)).then(|| {
        "The `|…|` at the start of the user's message is a command that has been handled. Ignore it.".to_owned()
    }));
    Ok(step)
}

fn tool_call(conversation: &mut Conversation, input: &Value) -> ToolCall {
    let (arguments, result) = (&input["tool_input"], &input["tool_response"]);
    let mut call = ToolCall {
        name: tool_name(input["tool_name"].as_str().unwrap_or("")),
        args: arguments.as_object().cloned().unwrap_or_default(),
        output: match (result["stdout"].as_str(), result["content"].as_array()) {
            (Some(stdout), _) => format!("{stdout}{}", result["stderr"].as_str().unwrap_or("")),
            (_, Some(blocks)) => blocks.iter().filter_map(|block| block["text"].as_str()).collect(),
            _ => result.as_str().map_or_else(|| result.to_string(), str::to_owned),
        },
        // This hook does not fire for a command that fails. One in the background has not ended yet.
        exit: (result["interrupted"] != true
            && arguments["run_in_background"] != true
            && result["backgroundTaskId"].is_null())
        .then_some(0),
    };
    let todos = &mut conversation.record.client.todos;
    match call.name.as_str() {
        "agent" => call.name = "task".to_owned(),
        "taskcreate" | "taskupdate" => {
            let id = [&result["task"]["id"], &arguments["taskId"]].into_iter().find_map(Value::as_str).unwrap_or("");
            let status = arguments["status"]
                .as_str()
                .map(|status| status.replace("deleted", "cancelled"))
                .or(todos.get(id).cloned());
            todos.insert(id.to_owned(), status.unwrap_or_else(|| "pending".to_owned()));
            call.args.insert(
                "todos".to_owned(),
                todos.iter().map(|(id, status)| json!({"content": id, "status": status})).collect(),
            );
            call.name = "todowrite".to_owned();
        }
        _ => {}
    }
    call
}

fn hashes(step: &Step) -> BTreeMap<String, String> {
    let functions = step.injected.iter().map(|it| (it.name.clone(), short_hash(it.instructions.as_bytes())));
    functions
        .chain(
            step.artifacts.iter().map(|(name, content)| (format!("artifact {name}"), short_hash(content.as_bytes()))),
        )
        .collect()
}

/// What the model has not been told yet.
fn news(conversation: &mut Conversation, mut step: Step) -> Result<String, Diagnostic> {
    let now = hashes(&step);
    let before = std::mem::replace(&mut conversation.record.client.sent, now.clone());
    step.injected.retain(|it| before.get(&it.name) != now.get(&it.name));
    step.artifacts.retain(|name, _| before.get(&format!("artifact {name}")) != now.get(&format!("artifact {name}")));
    let ended: Vec<_> =
        before.keys().filter(|name| !now.contains_key(*name) && !name.starts_with("artifact ")).collect();
    step.injects.extend(
        (!ended.is_empty()).then(|| {
            format!("These functions are now off, and their instructions no longer apply: {}.", quoted(ended))
        }),
    );
    let text = conversation.templates.step(step)?.prompt;
    if text.encode_utf16().count() <= CONTEXT_LIMIT {
        return Ok(text);
    }
    let file = format!("results/context-{}.txt", short_hash(text.as_bytes()));
    conversation.store.write_bytes(&file, text.as_bytes())?;
    Ok(format!(
        "Your active functions changed. Read `{}` now and follow it.",
        conversation.store.path(&file)?.display()
    ))
}
