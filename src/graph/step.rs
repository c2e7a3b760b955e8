//! The one pure function that `show`, `simulate`, scenarios and live clients share.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashSet;
use serde::Serialize;

use super::state::{FunctionState, Phase, State};
use super::{Event, Graph};
use crate::diagnostic::{nearest, quoted};
use crate::model::function::{CONTINUATION_LIMIT, Function, Trigger};
use crate::syntax::activation::{self, Call};
use crate::syntax::condition::Atom;
use crate::syntax::message;

/// What one event led to.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Step {
    /// A user's message without its prefix.
    pub text: Option<String>,
    pub phases: IndexMap<String, Phase>,
    pub injected: Vec<Injected>,
    /// The artifacts that injected functions consume, each with its content.
    pub artifacts: IndexMap<String, String>,
    /// This event's `inject` texts.
    pub injects: Vec<String>,
    /// The function that asks for another turn.
    pub continues: Option<String>,
    pub notices: Vec<String>,
    pub changes: Vec<Transit>,
    /// What each live function needs to move on.
    pub waiting: IndexMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Injected {
    pub name: String,
    pub description: String,
    pub instructions: String,
}

/// One change of phase. `None` is off.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Transit {
    pub function: String,
    pub from: Option<Phase>,
    pub to: Option<Phase>,
    pub reason: String,
}

/// One event being worked through.
pub(super) struct Turn<'g> {
    pub graph: &'g Graph,
    pub state: State,
    pub step: Step,
    pub started: FxHashSet<&'g str>,
    /// The functions for which this event is an approval.
    pub approved: FxHashSet<&'g str>,
    /// Texts to inject, if their function turns out to be injected.
    pub pending: Vec<(&'g Function, &'g str)>,
}

pub fn step(graph: &Graph, mut state: State, event: &Event) -> (State, Step) {
    let mut discarded = Vec::new();
    state.functions.retain(|name, own| {
        let is_current =
            graph.functions.get(name).is_some_and(|function| function.state_schema_version == own.schema_version);
        discarded.extend((!is_current).then(|| name.clone()));
        is_current
    });
    let is_user = matches!(event, Event::User(_));
    let is_first = !std::mem::replace(&mut state.begun, true);
    let mut turn = Turn {
        graph,
        state,
        step: Step::default(),
        started: <_>::default(),
        approved: <_>::default(),
        pending: Vec::new(),
    };
    if is_user {
        turn.count_turn();
        turn.state.continuations = 0;
        turn.state.functions.values_mut().for_each(|own| own.continuation_count = 0);
    }
    for name in &graph.automatic {
        if is_first || discarded.contains(name) || (is_user && graph.locked.contains(name)) {
            turn.start(name, "automatic");
        }
    }
    let dropped = discarded.iter().filter(|name| !graph.functions.contains_key(*name));
    turn.step.notices.extend(dropped.map(|name| format!("`{name}` is off, since `{}` does not have it", graph.agent)));
    if !is_user && !turn.started.is_empty() {
        turn.settle();
    }
    match event {
        Event::User(text) => turn.user(text),
        Event::Assistant(text) => turn.assistant(text),
        Event::Tool(call) => turn.tool(call),
        Event::Handler { function, state, complete } => turn.handler(function, state, *complete),
        Event::Idle => {}
    }
    turn.settle();
    if *event == Event::Idle {
        turn.ask_to_continue();
    }
    turn.finish()
}

impl<'g> Turn<'g> {
    pub fn live_functions(&self) -> Vec<&'g Function> {
        self.graph
            .functions
            .values()
            .map(|function| &**function)
            .filter(|function| self.state.live(&function.name).is_some())
            .collect()
    }

    pub fn is_approved(&self, function: &Function) -> bool {
        self.approved.contains(function.name.as_str()) && !self.started.contains(function.name.as_str())
    }

    pub fn record(&mut self, function: &str, from: Option<Phase>, to: Option<Phase>, reason: impl Into<String>) {
        self.step.changes.push(Transit { function: function.to_owned(), from, to, reason: reason.into() });
    }

    /// Gives an off or complete function fresh state, at most once in an event.
    pub fn start(&mut self, name: &str, reason: &str) {
        let Some((name, function)) = self.graph.functions.get_key_value(name) else { return };
        if self.state.live(name).is_some() || !self.started.insert(name) {
            return;
        }
        for artifact in function.cleared_at_start() {
            self.state.artifacts.remove(artifact);
        }
        let fresh = FunctionState { schema_version: function.state_schema_version, ..FunctionState::default() };
        let before = self.state.functions.insert(name.clone(), fresh).map(|own| own.phase);
        self.record(name, before, Some(Phase::Gated), reason);
        self.observe(function, Trigger::Activate, None);
    }

    pub fn turn_off(&mut self, name: &str, reason: &str) {
        if self.graph.locked.contains(name) {
            self.step.notices.push(format!("`{name}` is locked, and stays on."));
        } else if let Some(own) = self.state.functions.remove(name) {
            self.record(name, Some(own.phase), None, reason);
        }
    }

    pub fn set_phase(&mut self, name: &str, phase: Phase, reason: impl Into<String>) {
        if let Some(own) = self.state.live_mut(name) {
            own.was_active |= phase == Phase::Active;
            let before = std::mem::replace(&mut own.phase, phase);
            self.record(name, Some(before), Some(phase), reason);
        }
    }

    fn count_turn(&mut self) {
        self.state.functions.values_mut().for_each(|own| own.turns = own.turns.saturating_add(1));
    }

    fn user(&mut self, message: &str) {
        let graph = self.graph;
        let (calls, rest) = activation::parse(message);
        let called: Vec<_> = calls.iter().map(|call| (call, graph.called(call.name))).collect();
        let has_prefix = called.iter().any(|(_, function)| function.is_some());
        let text = if has_prefix { rest } else { message };
        for (call, function) in called.iter().filter(|_| has_prefix) {
            match function {
                Some(function) if call.off => self.turn_off(&function.name, "turned off by the user"),
                Some(function) => self.call(function, call),
                None => {
                    let near =
                        nearest(call.name, graph.functions.keys()).map(|near| format!(" Did you mean `{near}`?"));
                    self.step.notices.push(format!(
                        "There is no function `{}`.{}",
                        call.name,
                        near.unwrap_or_default()
                    ));
                }
            }
        }
        let named: FxHashSet<&str> = called
            .iter()
            .filter(|(call, _)| !call.off)
            .filter_map(|(_, function)| Some((*function)?.name.as_str()))
            .collect();
        let signals: FxHashSet<&str> = message::signal_words(text).collect();
        signals.iter().for_each(|signal| self.raise(signal));
        let approves_all = signals.contains("approve")
            || graph.approval.as_ref().is_none_or(|phrases| message::is_only_phrases(text, phrases));
        for function in self.live_functions() {
            let mut gate = function.gate.iter().flat_map(|gate| gate.atoms());
            let mut successors = function.transitions.iter().flat_map(|transition| &transition.activate);
            if approves_all
                || gate.any(|atom| matches!(&atom.value, Atom::Signal(name) if signals.contains(name.as_str())))
                || (!named.contains(function.name.as_str()) && successors.any(|name| named.contains(name.as_str())))
            {
                self.approved.insert(&function.name);
            }
            self.observe(function, Trigger::Message, None);
        }
        self.step.text = Some(text.to_owned());
    }

    fn call(&mut self, function: &Function, call: &Call) {
        let mut arguments = BTreeMap::new();
        for (position, argument) in call.arguments.iter().enumerate() {
            let spelled_out = argument.value.split_once('=').filter(|(key, _)| function.params.contains_key(*key));
            let (key, value) = match (argument.name, spelled_out) {
                (Some(key), _) => (
                    function.params.keys().find(|known| known.eq_ignore_ascii_case(key)).map(String::as_str),
                    argument.value,
                ),
                (None, Some((key, value))) => (Some(key), value),
                (None, None) if argument.value.is_empty() => continue,
                (None, None) => (function.params.get_index(position).map(|(key, _)| key.as_str()), argument.value),
            };
            match key {
                Some(key) => drop(arguments.insert(key.to_owned(), value.to_owned())),
                None => self.step.notices.push(format!(
                    "`{}` has no parameter for `{}`; it takes {}.",
                    function.name.value,
                    argument.name.unwrap_or(value),
                    if function.params.is_empty() { "none".to_owned() } else { quoted(function.params.keys()) },
                )),
            }
        }
        self.start(&function.name, "started by the user");
        if let Some(own) = self.state.live_mut(&function.name) {
            own.arguments = arguments;
        }
    }

    fn ask_to_continue(&mut self) {
        for function in self.live_functions() {
            let is_unfinished =
                function.continue_until.as_ref().is_some_and(|until| !self.state.holds(function, until, false));
            let is_due = is_unfinished && self.state.missing_evidence(function).next().is_none();
            let total = self.state.continuations;
            let Some(own) = self.state.live_mut(&function.name).filter(|own| is_due && own.phase == Phase::Active)
            else {
                continue;
            };
            if own.continuation_count < function.continue_max && total < CONTINUATION_LIMIT {
                own.continuation_count += 1;
                self.state.continuations += 1;
                self.step.continues = Some(function.name.value.clone());
                return self.count_turn();
            } else if function.continue_max > 0 {
                self.step.notices.push(format!(
                    "`{}` is not done and has no continuations left. Send a message to go on.",
                    function.name.value
                ));
            }
        }
    }

    /// A function's text with its arguments filled in.
    pub fn fill(&self, function: &Function, text: &str) -> String {
        let given = self.state.functions.get(&function.name.value).map(|own| &own.arguments);
        activation::substitute(text, |name| {
            let default = function.params.get(name)?;
            Some(given.and_then(|given| given.get(name)).unwrap_or(default))
        })
    }

    fn finish(mut self) -> (State, Step) {
        let graph = self.graph;
        for function in self.live_functions() {
            self.announce(function);
            self.note_waiting(function);
        }
        let injected: Vec<&Function> =
            self.live_functions().into_iter().filter(|function| self.state.is_injected(function)).collect();
        let pending = self.pending.iter().filter(|(function, _)| self.state.is_injected(function));
        let texts = pending.map(|(function, text)| self.fill(function, text));
        self.step.injects =
            self.step.injects.iter().cloned().chain(texts).collect::<IndexSet<_>>().into_iter().collect();
        for function in injected {
            let instructions = self.fill(function, &function.body);
            self.step.injected.push(Injected {
                name: function.name.value.clone(),
                description: function.description.clone(),
                instructions,
            });
            let consumed = function.consumes.iter().filter_map(|name| self.state.artifacts.get_key_value(&name.value));
            self.step.artifacts.extend(
                consumed
                    .filter(|(_, content)| !content.trim().is_empty())
                    .map(|(name, content)| (name.clone(), content.clone())),
            );
        }
        self.step.phases =
            graph.functions.keys().filter_map(|name| Some((name.clone(), self.state.phase(name)?))).collect();
        self.step.changes = without_passing_gates(std::mem::take(&mut self.step.changes));
        (self.state, self.step)
    }
}

/// Every function starts gated. One that is active within the same event is shown as starting active.
fn without_passing_gates(changes: Vec<Transit>) -> Vec<Transit> {
    let mut kept: Vec<Transit> = Vec::new();
    let mut starts = BTreeMap::new();
    for change in changes {
        match starts.remove(&change.function) {
            Some(start) if change.to == Some(Phase::Active) => {
                kept.get_mut::<usize>(start).into_iter().for_each(|it| it.to = change.to)
            }
            _ => {
                if change.to == Some(Phase::Gated) && change.from != Some(Phase::Active) {
                    starts.insert(change.function.clone(), kept.len());
                }
                kept.push(change);
            }
        }
    }
    kept
}

impl Graph {
    /// The function that a prefix means by `name`.
    pub fn called(&self, name: &str) -> Option<&Function> {
        let in_any_case = || self.functions.values().find(|function| function.name.eq_ignore_ascii_case(name));
        self.functions.get(name).or_else(in_any_case).map(|function| &**function)
    }
}
