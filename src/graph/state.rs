//! The state of one conversation, and what is true in it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::event::text_of;
use crate::model::function::Function;
use crate::syntax::condition::{Atom, Condition};
use crate::syntax::message::has_open_todo;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    #[default]
    Gated,
    Active,
    Complete,
}

impl Phase {
    /// `None` is a function that is off.
    pub fn name(phase: Option<Phase>) -> &'static str {
        phase.map_or("off", |phase| ["gated", "active", "complete"][phase as usize])
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    /// Whether any event has come, and so the automatic functions have started.
    pub begun: bool,
    /// A function that is not here is off.
    pub functions: BTreeMap<String, FunctionState>,
    pub artifacts: BTreeMap<String, String>,
    /// Continuations since the last user message.
    pub continuations: u64,
}

/// What a function has seen since it started.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct FunctionState {
    pub phase: Phase,
    pub gate_satisfied: bool,
    pub continuation_count: u64,
    /// Tags in lower case.
    pub evidence_observed: BTreeMap<String, bool>,
    pub schema_version: u64,
    pub turns: u64,
    pub was_active: bool,
    pub was_injected: bool,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub arguments: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub tools: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub signals: BTreeSet<String>,
    /// The transitions that have fired, by their place in the list.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub fired: BTreeSet<usize>,
    /// How many synced todos are open. `None` without any todos.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open_todos: Option<usize>,
    /// What its handlers stored.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub values: Map<String, Value>,
}

impl State {
    pub fn phase(&self, name: &str) -> Option<Phase> {
        self.functions.get(name).map(|state| state.phase)
    }

    pub fn live(&self, name: &str) -> Option<&FunctionState> {
        self.functions.get(name).filter(|state| state.phase != Phase::Complete)
    }

    pub fn live_mut(&mut self, name: &str) -> Option<&mut FunctionState> {
        self.functions.get_mut(name).filter(|state| state.phase != Phase::Complete)
    }

    /// The first function that this one requires and that is neither active nor complete.
    pub fn unmet_requirement<'f>(&self, function: &'f Function) -> Option<&'f str> {
        function
            .requires
            .iter()
            .map(|name| name.as_str())
            .find(|name| matches!(self.phase(name), None | Some(Phase::Gated)))
    }

    /// A gated function whose gate is its way out must be seen to get there.
    pub fn is_injected(&self, function: &Function) -> bool {
        match self.phase(&function.name) {
            Some(Phase::Active) => true,
            Some(Phase::Gated) => function.exits_by_gate() && self.unmet_requirement(function).is_none(),
            _ => false,
        }
    }

    pub fn missing_evidence<'f>(&self, function: &'f Function) -> impl Iterator<Item = &'f str> {
        let seen = self.functions.get(&function.name.value).map(|state| &state.evidence_observed);
        function
            .requires_evidence
            .iter()
            .map(|tag| tag.as_str())
            .filter(move |tag| seen.is_none_or(|seen| seen.get(&tag.to_lowercase()) != Some(&true)))
    }

    pub fn holds(&self, function: &Function, condition: &Condition, approved: bool) -> bool {
        let Some(own) = self.functions.get(&function.name.value) else { return false };
        let artifact = |name: &str| self.artifacts.get(name).map_or("", String::as_str);
        condition.holds(&|atom| match atom {
            Atom::UserApproval => approved,
            Atom::ArtifactExists(name) => !artifact(name).trim().is_empty(),
            Atom::EvidenceMet => self.missing_evidence(function).next().is_none(),
            Atom::ToolObserved(tool) => own.tools.contains(tool),
            Atom::Signal(name) => own.signals.contains(name),
            Atom::PlanTodosComplete => {
                own.open_todos.map_or_else(|| !has_open_todo(artifact("plan")), |open| open == 0)
            }
            Atom::PlanIncomplete(name) => has_open_todo(artifact(name)),
            Atom::TurnCount(turns) => own.turns >= *turns,
            Atom::StateEq(key, value) => own.values.get(key).is_some_and(|stored| text_of(stored) == *value),
            Atom::Custom(..) => own.values.get(&atom.to_string()) == Some(&Value::Bool(true)),
        })
    }

    /// Once a function has been active, approval stays true in its gate.
    pub fn gate_holds(&self, function: &Function, approved: bool) -> bool {
        let was_active = self.functions.get(&function.name.value).is_some_and(|state| state.was_active);
        function.gate.as_ref().is_none_or(|gate| self.holds(function, gate, approved || was_active))
    }

    /// The parts of a condition that keep it false now.
    pub fn unmet(&self, function: &Function, condition: &Condition, approved: bool) -> Condition {
        let Condition::All(parts) = condition else { return condition.clone() };
        let unmet = parts.iter().filter(|part| !self.holds(function, part, approved));
        Condition::All(unmet.map(|part| self.unmet(function, part, approved)).collect())
    }
}
