//! What functions take from tool calls, the assistant's text and their handlers.

use serde_json::{Map, Value};

use super::event::{ToolCall, text_of};
use super::state::Phase;
use super::step::Turn;
use crate::model::function::{Function, Observer, Trigger};
use crate::syntax::{message, shell};

/// Shell commands whose success is evidence, unless the root gives its own for the tag. Arguments may follow.
const DEFAULT_EVIDENCE: [(&str, &[&str]); 2] = [
    (
        "test",
        &[
            "cargo test",
            "cargo nextest run",
            "go test",
            "pytest",
            "python -m pytest",
            "python3 -m pytest",
            "python -m unittest",
            "python3 -m unittest",
            "tox",
            "npm test",
            "npm run test",
            "pnpm test",
            "pnpm run test",
            "yarn test",
            "bun test",
            "deno test",
            "node --test",
            "jest",
            "vitest",
            "make test",
            "make check",
            "ctest",
            "mvn test",
            "mvn verify",
            "gradle test",
            "./gradlew test",
            "dotnet test",
            "swift test",
            "dart test",
            "flutter test",
            "mix test",
            "rspec",
            "rake test",
            "phpunit",
        ],
    ),
    (
        "lsp_diagnostics",
        &[
            "cargo check",
            "cargo clippy",
            "cargo build",
            "go vet",
            "go build",
            "mypy",
            "python -m mypy",
            "python3 -m mypy",
            "pyright",
            "ty check",
            "ruff check",
            "tsc",
            "vue-tsc",
            "npm run typecheck",
            "pnpm typecheck",
            "pnpm run typecheck",
            "yarn typecheck",
            "deno check",
            "node --check",
            "mvn compile",
            "gradle build",
            "./gradlew build",
            "dotnet build",
            "swift build",
            "dart analyze",
            "flutter analyze",
            "mix compile",
            "phpstan",
        ],
    ),
];

/// These run the command that follows them.
const RUNNERS: [&str; 6] = ["npx ", "bunx ", "pnpm exec ", "uv run ", "poetry run ", "bundle exec "];

impl<'g> Turn<'g> {
    pub fn raise(&mut self, signal: &str) {
        for function in self.live_functions() {
            if let Some(own) = self.state.live_mut(&function.name) {
                own.signals.insert(signal.to_owned());
            }
        }
    }

    pub fn assistant(&mut self, text: &str) {
        for function in self.live_functions() {
            let named = function.observe.iter().filter_map(|observer| observer.capture_artifact.as_deref());
            for name in function.produces.iter().map(|name| name.as_str()).chain(named) {
                if let Some(content) = self.state.is_injected(function).then(|| message::artifact(text, name)).flatten()
                {
                    self.state.artifacts.insert(name.to_owned(), content.to_owned());
                }
            }
            // Not every client has a todo tool. Without one, a model can tick the steps off in the plan's block.
            let syncs = self.state.is_injected(function) && function.observe.iter().any(|observer| observer.sync_todos);
            if let Some((own, plan)) =
                self.state.live_mut(&function.name).filter(|_| syncs).zip(message::artifact(text, "plan"))
            {
                own.open_todos = plan
                    .to_lowercase()
                    .contains("[x]")
                    .then(|| plan.lines().filter(|line| message::has_open_todo(line)).count())
                    .or(own.open_todos);
            }
        }
        message::signal_lines(text).for_each(|signal| self.raise(signal));
    }

    pub fn tool(&mut self, call: &ToolCall) {
        if let Some(signal) = call.args.get("type").filter(|_| call.name == "signal") {
            self.raise(&text_of(signal));
        }
        let command = call.args.get("command").and_then(Value::as_str).filter(|_| call.exit == Some(0));
        let proven = command.map(shell::proven_commands).unwrap_or_default();
        for function in self.live_functions() {
            let judged_by_output = |tag: &str| {
                let mut judges =
                    function.observe.iter().filter(|it| !it.output_contains.is_empty() || !it.output_lacks.is_empty());
                judges.any(|observer| observer.set_evidence.iter().any(|set| set.to_lowercase() == tag))
            };
            let tags = function.requires_evidence.iter().map(|tag| tag.to_lowercase());
            let seen = tags.filter(|tag| {
                ((*tag == call.name && call.exit.unwrap_or(0) == 0) || self.proves(&proven, tag))
                    && !judged_by_output(tag)
            });
            let seen: Vec<_> = seen.map(|tag| (tag, true)).collect();
            if let Some(own) = self.state.live_mut(&function.name) {
                own.tools.insert(call.name.clone());
                own.evidence_observed.extend(seen);
            }
            self.observe(function, Trigger::ToolAfter, Some(call));
        }
    }

    fn proves(&self, commands: &[&str], tag: &str) -> bool {
        commands.iter().any(|command| match self.graph.evidence.iter().find(|(own, _)| own.to_lowercase() == tag) {
            Some((_, patterns)) => patterns.iter().any(|pattern| shell::matches(pattern, command)),
            None => {
                let command = RUNNERS.iter().find_map(|runner| command.strip_prefix(runner)).unwrap_or(command);
                let runs_nothing =
                    command.split(' ').any(|word| ["--help", "--version", "--no-run", "--list"].contains(&word));
                let mut defaults =
                    DEFAULT_EVIDENCE.iter().filter(|(known, _)| *known == tag).flat_map(|(_, commands)| *commands);
                !runs_nothing
                    && defaults.any(|known| {
                        command.strip_prefix(known).is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', ':']))
                    })
            }
        })
    }

    pub fn handler(&mut self, name: &str, values: &Map<String, Value>, complete: bool) {
        if let Some(own) = self.state.live_mut(name) {
            own.values.extend(values.clone());
            own.values.retain(|_, value| !value.is_null());
            if complete && own.phase == Phase::Active {
                self.set_phase(name, Phase::Complete, "its handler said so");
            }
        }
    }

    pub fn observe(&mut self, function: &'g Function, trigger: Trigger, call: Option<&ToolCall>) {
        let is_injected = self.state.is_injected(function);
        for observer in function.observe.iter().filter(|observer| observer.on == trigger) {
            if !self.accepts(function, observer, call) {
                continue;
            }
            let argument = |key| call.and_then(|call| call.args.get(key));
            if let Some(own) = self.state.live_mut(&function.name) {
                own.evidence_observed.extend(observer.set_evidence.iter().map(|tag| (tag.to_lowercase(), true)));
                if let Some(todos) = argument("todos").and_then(Value::as_array).filter(|_| observer.sync_todos) {
                    let is_open =
                        |todo: &&Value| !matches!(todo["status"].as_str(), Some("completed" | "cancelled" | "done"));
                    own.open_todos = (!todos.is_empty()).then(|| todos.iter().filter(is_open).count());
                }
            }
            if is_injected {
                let content = argument("content").filter(|_| !observer.tools.is_empty()).map(text_of);
                self.state.artifacts.extend(observer.capture_artifact.clone().zip(content));
                self.state
                    .artifacts
                    .extend(observer.capture_payload_as.clone().zip(argument("payload").map(Value::to_string)));
            }
            match (observer.inject.as_deref(), trigger) {
                (None, _) | (_, Trigger::Activate) => {}
                // The call may be the one that completes the function. What it has to say about the call still stands.
                (Some(text), Trigger::ToolAfter) if is_injected => self.step.injects.push(self.fill(function, text)),
                (Some(text), _) => self.pending.push((function, text)),
            }
        }
    }

    /// An `activate` observer's text waits until its function is first injected, or a gate would swallow it.
    pub fn announce(&mut self, function: &'g Function) {
        let is_injected = self.state.is_injected(function);
        if self
            .state
            .live_mut(&function.name)
            .is_some_and(|own| is_injected && !std::mem::replace(&mut own.was_injected, true))
        {
            for observer in function.observe.iter().filter(|observer| observer.on == Trigger::Activate) {
                self.pending.extend(
                    observer
                        .inject
                        .as_deref()
                        .filter(|_| self.accepts(function, observer, None))
                        .map(|text| (function, text)),
                );
            }
        }
    }

    fn accepts(&self, function: &Function, observer: &Observer, call: Option<&ToolCall>) -> bool {
        let accepts_call = |call: &ToolCall| {
            let equals = |(key, wanted): (&String, &Value)| {
                call.args.get(key).is_some_and(|given| text_of(given) == text_of(wanted))
            };
            (observer.tools.is_empty() || observer.tools.contains(&call.name))
                && observer.output_contains.iter().all(|text| call.output.contains(text))
                && !observer.output_lacks.iter().any(|text| call.output.contains(text))
                && observer.args_match.iter().all(equals)
                && !observer.args_differ.iter().any(equals)
        };
        call.is_none_or(accepts_call)
            && observer.when.as_ref().is_none_or(|when| self.state.holds(function, when, self.is_approved(function)))
    }
}
