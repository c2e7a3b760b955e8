//! What can ever happen in one role: the least fixed point of "can be injected" and "can be produced".

use std::collections::{BTreeMap, VecDeque};

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::sat::satisfiable;
use crate::diagnostic::{Loc, quoted};
use crate::graph::Graph;
use crate::model::function::Function;
use crate::syntax::condition::{Atom, Condition};

/// One function of one agent.
#[derive(Clone, Copy)]
pub struct Node<'g> {
    pub graph: &'g Graph,
    pub function: &'g Function,
    /// The index of its agent's first function.
    first: usize,
    index: usize,
}

#[derive(Default)]
pub struct Reach<'g> {
    nodes: Vec<Node<'g>>,
    producers: BTreeMap<&'g str, Vec<usize>>,
    producible: FxHashSet<&'g str>,
    /// Some function has handlers, which may do anything.
    is_open: bool,
    /// Whether each function can be active or complete, as `requires` asks.
    can_be_met: Vec<bool>,
}

impl<'g> Reach<'g> {
    pub fn of(graphs: &[&'g Graph]) -> Reach<'g> {
        let mut reach = Reach::default();
        for graph in graphs {
            let first = reach.nodes.len();
            reach.nodes.extend(graph.functions.values().zip(first..).map(|(function, index)| Node {
                graph,
                function,
                first,
                index,
            }));
        }
        reach.is_open = reach.nodes.iter().any(|node| node.function.handlers.is_some());
        reach.can_be_met = vec![false; reach.nodes.len()];
        let mut askers: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
        let mut dependants = vec![Vec::new(); reach.nodes.len()];
        for node in reach.nodes.clone() {
            node.function.products().for_each(|name| reach.producers.entry(name).or_default().push(node.index));
            let atoms = node.function.conditions().flat_map(Condition::atoms);
            let asked =
                atoms.filter_map(|atom| atom.artifact().or((atom.value == Atom::PlanTodosComplete).then_some("plan")));
            asked.for_each(|name| askers.entry(name).or_default().push(node.index));
            reach.required(node).for_each(|other| dependants[other.index].push(node.index));
        }
        // A function is looked at again only when something that it waits for becomes possible.
        let mut queue: VecDeque<usize> = (0..reach.nodes.len()).collect();
        let mut is_queued = vec![true; reach.nodes.len()];
        while let Some(index) = queue.pop_front() {
            is_queued[index] = false;
            let (node, mut woken) = (reach.nodes[index], Vec::<usize>::new());
            if reach.can_be_met[index]
                && reach.can_be_injected(node)
                && node.function.products().all(|name| reach.producible.contains(name))
            {
                continue;
            }
            if reach.can_be_injected(node) {
                woken.extend(
                    node.function
                        .products()
                        .filter(|name| reach.producible.insert(name))
                        .filter_map(|name| askers.get(name))
                        .flatten(),
                );
            }
            if !reach.can_be_met[index] && (reach.can_be_active(node) || reach.can_end_itself(node)) {
                reach.can_be_met[index] = true;
                woken.extend(&dependants[index]);
            }
            queue.extend(woken.into_iter().filter(|&other| !std::mem::replace(&mut is_queued[other], true)));
        }
        reach
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node<'g>> {
        self.nodes.iter().copied()
    }

    pub fn artifact_names(&self) -> impl Iterator<Item = &'g str> {
        self.producers.keys().copied()
    }

    pub fn has_producer(&self, artifact: &str) -> bool {
        self.is_open || self.producers.contains_key(artifact)
    }

    fn can_exist(&self, artifact: &str) -> bool {
        self.is_open || self.producible.contains(artifact)
    }

    fn required(&self, node: Node<'g>) -> impl Iterator<Item = Node<'g>> {
        node.function
            .requires
            .iter()
            .filter_map(move |name| Some(self.nodes[node.first + node.graph.functions.get_index_of(&name.value)?]))
    }

    fn unmet_requirement(&self, node: Node<'g>) -> Option<Node<'g>> {
        self.required(node).find(|other| !self.can_be_met[other.index])
    }

    /// The truth of an atom, if no run of the role can change it.
    pub fn fixed(&self, function: &Function, atom: &Atom) -> Option<bool> {
        match atom {
            Atom::ArtifactExists(name) | Atom::PlanIncomplete(name) if !self.can_exist(name) => Some(false),
            Atom::PlanTodosComplete if !self.can_exist("plan") && !function.observe.iter().any(|it| it.sync_todos) => {
                Some(true)
            }
            Atom::EvidenceMet if function.requires_evidence.is_empty() => Some(true),
            Atom::TurnCount(0) => Some(true),
            _ => None,
        }
    }

    pub fn can_hold(&self, function: &Function, condition: &Condition) -> bool {
        satisfiable(&[(condition, &|atom| self.fixed(function, atom))])
    }

    fn gate_can_hold(&self, function: &Function) -> bool {
        function.gate.as_ref().is_none_or(|gate| self.can_hold(function, gate))
    }

    pub fn can_be_active(&self, node: Node<'g>) -> bool {
        self.unmet_requirement(node).is_none() && self.gate_can_hold(node.function)
    }

    fn can_be_injected(&self, node: Node<'g>) -> bool {
        self.unmet_requirement(node).is_none() && (node.function.exits_by_gate() || self.gate_can_hold(node.function))
    }

    /// A transition fires even while its function is gated.
    fn can_end_itself(&self, node: Node<'g>) -> bool {
        let function = node.function;
        let mut endings =
            function.transitions.iter().filter(|it| it.deactivate.iter().any(|name| name.value == function.name.value));
        self.unmet_requirement(node).is_none()
            && endings.any(|it| {
                it.when.as_ref().map_or_else(|| self.gate_can_hold(function), |when| self.can_hold(function, when))
            })
    }

    pub fn can_complete(&self, node: Node<'g>) -> bool {
        let function = node.function;
        let with_evidence =
            |atom: &Atom| if *atom == Atom::EvidenceMet { Some(true) } else { self.fixed(function, atom) };
        function.handlers.is_some()
            || function.continue_until.as_ref().is_some_and(|until| satisfiable(&[(until, &with_evidence)]))
            || self.can_end_itself(node)
    }

    /// The artifact for want of which a condition cannot hold. `None` if it fails even with every artifact.
    fn lacking(&self, function: &Function, condition: &'g Condition) -> Option<(&'g str, &'g Loc)> {
        let with_artifacts = |atom: &Atom| self.fixed(function, atom).filter(|_| atom.artifact().is_none());
        let mut asked = condition.atoms().into_iter().filter_map(|atom| Some((atom.artifact()?, &atom.loc)));
        asked.find(|(name, _)| !self.can_exist(name)).filter(|_| satisfiable(&[(condition, &with_artifacts)]))
    }

    /// Why a condition of this function cannot hold, link by link, and where it names the artifact that it lacks.
    pub fn causes(&self, start: Node<'g>, condition: &'g Condition) -> (Vec<String>, Option<&'g Loc>) {
        let (mut links, mut seen) = (Vec::new(), FxHashSet::default());
        let (mut node, mut waits) = (start, Some(condition));
        while seen.insert(node.index) && links.len() <= super::MAX_LINKS {
            let name = &node.function.name.value;
            let Some(condition) = waits
                .take()
                .or_else(|| node.function.gate.as_deref().filter(|_| self.unmet_requirement(node).is_none()))
            else {
                let Some(required) = self.unmet_requirement(node) else { break };
                links.push(format!("`{name}` requires `{}`", required.function.name.value));
                node = required;
                continue;
            };
            let Some((artifact, _)) = self.lacking(node.function, condition) else {
                let text = condition.to_string();
                links.push(format!(
                    "`{name}` waits for `{}`, which cannot be true",
                    &text[..text.floor_char_boundary(200)]
                ));
                break;
            };
            let Some(producers) = self.producers.get(artifact) else {
                links.push(format!("`{name}` waits for `{artifact}`, which no function produces"));
                break;
            };
            let names: IndexSet<&str> = producers
                .iter()
                .take(super::MAX_LINKS)
                .map(|&index| self.nodes[index].function.name.as_str())
                .collect();
            let verb = if names.len() == 1 { "produces" } else { "produce" };
            links.push(format!("`{name}` waits for `{artifact}`, which only {} {verb}", quoted(names)));
            node = self.nodes[producers[0]];
            links.extend(
                (node.index == start.index)
                    .then(|| format!("`{}` produces nothing while it is gated", node.function.name.value)),
            );
        }
        (links, self.lacking(start.function, condition).map(|(_, loc)| loc))
    }
}
