//! After an event: gates, transitions and completion, repeated until nothing changes.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Graph;
use super::state::Phase;
use super::step::Turn;
use crate::diagnostic::quoted;
use crate::model::function::{Function, Transition};

/// For each function, the `when: gate` transitions that activate it, by owner and place in the list.
type Openers<'g> = FxHashMap<&'g str, Vec<(&'g Function, usize)>>;

impl<'g> Turn<'g> {
    /// Ends because a function starts at most once in an event and each transition fires once per start.
    /// Between those, phases that wait on each other get one pass per function to come to rest.
    pub fn settle(&mut self) {
        let openers = openers(self.graph);
        let mut quiet_passes = 0;
        while quiet_passes <= self.graph.functions.len() {
            let (changes, mut fired) = (self.step.changes.len(), false);
            for function in self.graph.functions.values() {
                if self.state.live(&function.name).is_some() {
                    self.place(function, &openers);
                    fired |= self.fire(function);
                    fired |= self.complete(function);
                }
            }
            if !fired && self.step.changes.len() == changes {
                break;
            }
            quiet_passes = if fired { 0 } else { quiet_passes + 1 };
        }
        self.step.waiting.clear();
        for function in self.live_functions() {
            self.step.waiting.extend(self.obstacle(function, &openers).map(|why| (function.name.value.clone(), why)));
        }
    }

    fn place(&mut self, function: &Function, openers: &Openers) {
        let gate_holds = self.state.gate_holds(function, self.is_approved(function));
        let obstacle = self.obstacle(function, openers);
        let Some(own) = self.state.live_mut(&function.name) else { return };
        own.gate_satisfied = gate_holds;
        match (own.phase, obstacle, &function.gate) {
            (Phase::Active, Some(why), _) => self.set_phase(&function.name, Phase::Gated, format!("waits for {why}")),
            (Phase::Gated, None, Some(gate)) => {
                self.set_phase(&function.name, Phase::Active, format!("gate holds: {}", gate.value))
            }
            (Phase::Gated, None, None) => self.set_phase(&function.name, Phase::Active, "nothing holds it back"),
            _ => {}
        }
    }

    /// What keeps a live function from being active.
    fn obstacle(&self, function: &Function, openers: &Openers) -> Option<String> {
        if let Some(required) = self.state.unmet_requirement(function) {
            return Some(format!("`{required}`, which is {}", Phase::name(self.state.phase(required))));
        }
        let approved = self.is_approved(function);
        if let Some(gate) = function.gate.as_ref().filter(|_| !self.state.gate_holds(function, approved)) {
            let was_active = self.state.live(&function.name).is_some_and(|own| own.was_active);
            return Some(self.state.unmet(function, gate, approved || was_active).to_string());
        }
        let is_due = |(opener, transition): &&(&Function, usize)| {
            self.state
                .live(&opener.name)
                .is_some_and(|own| own.phase == Phase::Gated && !own.fired.contains(transition))
                && !self.graph.depends_on(opener, &function.name)
        };
        let (opener, _) = openers.get(function.name.as_str())?.iter().find(is_due)?;
        Some(format!("the gate of `{}`", opener.name.value))
    }

    fn fire(&mut self, function: &Function) -> bool {
        let name = function.name.as_str();
        let Some(own) = self.state.live(name).filter(|_| self.state.unmet_requirement(function).is_none()) else {
            return false;
        };
        let approved = self.is_approved(function);
        let holds = |transition: &Transition| match &transition.when {
            Some(when) => self.state.holds(function, when, approved),
            None => own.gate_satisfied,
        };
        let due: Vec<_> =
            function.transitions.iter().enumerate().filter(|(nth, it)| !own.fired.contains(nth) && holds(it)).collect();
        if let Some(own) = self.state.live_mut(name) {
            own.fired.extend(due.iter().map(|(nth, _)| nth));
        }
        for (_, transition) in &due {
            let reason = format!(
                "transition of `{name}` on {}",
                transition.when.as_ref().map_or("its gate".to_owned(), ToString::to_string)
            );
            for target in &transition.deactivate {
                if target.value == name {
                    self.set_phase(name, Phase::Complete, &reason)
                } else {
                    self.turn_off(target, &reason)
                }
            }
            transition.activate.iter().for_each(|target| self.start(target, &reason));
        }
        !due.is_empty()
    }

    fn complete(&mut self, function: &Function) -> bool {
        let Some(until) = &function.continue_until else { return false };
        let is_done = self.state.phase(&function.name) == Some(Phase::Active)
            && !self.started.contains(function.name.as_str())
            && self.state.missing_evidence(function).next().is_none()
            && self.state.holds(function, until, self.is_approved(function));
        if is_done {
            self.set_phase(&function.name, Phase::Complete, format!("done: {}", until.value));
        }
        is_done
    }

    /// Says what an active function still needs, and what to reply if a gate waits only for approval.
    pub fn note_waiting(&mut self, function: &Function) {
        let name = &function.name.value;
        if self.state.phase(name) == Some(Phase::Active) {
            let missing: Vec<_> = self.state.missing_evidence(function).collect();
            let needs = function.continue_until.as_ref().map(|until| match self.state.holds(function, until, false) {
                _ if !missing.is_empty() => format!("the evidence {}", quoted(missing)),
                true => "the next event".to_owned(),
                false => self.state.unmet(function, until, false).to_string(),
            });
            self.step.waiting.extend(needs.map(|needs| (name.clone(), needs)));
        } else if self.state.unmet_requirement(function).is_none()
            && !self.state.gate_holds(function, false)
            && self.state.gate_holds(function, true)
        {
            let reply = match self.graph.approval.as_deref() {
                None => "Any reply approves.".to_owned(),
                Some(phrases) => {
                    format!("Reply \"{}\" to go on.", phrases.first().map_or("signal:approve", String::as_str))
                }
            };
            self.step.notices.push(format!("`{name}` waits for your approval. {reply}"));
        }
    }
}

fn openers(graph: &Graph) -> Openers<'_> {
    let mut openers = Openers::default();
    for function in graph.functions.values() {
        for (nth, transition) in function.transitions.iter().enumerate().filter(|(_, it)| it.when.is_none()) {
            for target in transition.activate.iter().filter(|target| target.value != function.name.value) {
                openers.entry(target).or_default().push((function, nth));
            }
        }
    }
    openers
}

impl Graph {
    /// Whether `function` requires `other`, directly or through others.
    fn depends_on(&self, function: &Function, other: &str) -> bool {
        let (mut stack, mut seen) = (vec![function], FxHashSet::default());
        while let Some(function) = stack.pop() {
            let unseen = function.requires.iter().filter(|name| seen.insert(name.as_str()));
            stack.extend(unseen.filter_map(|name| self.functions.get(&name.value)).map(|function| &**function));
        }
        seen.contains(other)
    }
}
