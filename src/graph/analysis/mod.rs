//! Finds what can never work, and says why.
//!
//! Users, tools, signals and handlers are taken as free to do anything, and any agent of the role as a possible
//! producer of artifacts. So each "never" is true of the state machine.

mod loops;
mod reach;
mod sat;

use std::collections::VecDeque;

use petgraph::graphmap::{DiGraphMap, NodeTrait};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Graph;
use crate::diagnostic::{Code, Diagnostic, Spanned};
use crate::model::function::Function;
use crate::syntax::activation;
use crate::syntax::condition::{Atom, Condition};
use reach::{Node, Reach};

/// A chain of causes is cut after this many links.
const MAX_LINKS: usize = 8;

/// The findings for all the agents of one role.
pub fn analyse(role: &str, graphs: &[&Graph]) -> Vec<Diagnostic> {
    let reach = Reach::of(graphs);
    let mut findings: Vec<Diagnostic> =
        graphs.iter().flat_map(|graph| loops::transition_loops(graph, &reach)).collect();
    for node in reach.nodes().filter(|node| !node.function.is_built_in()) {
        let dead = dead_ends(&reach, node);
        let unproduced = unproduced(&reach, node.function, dead.iter().map(|(condition, _)| *condition).collect());
        // A function that several roles share may work in the others.
        let is_shared = !node.function.name.loc.path().split('/').any(|part| part == role);
        let suffix = if is_shared { format!(" (in the role `{role}`)") } else { String::new() };
        let in_role = dead.into_iter().map(|(_, finding)| finding).chain(unproduced);
        findings.extend(in_role.map(|finding| Diagnostic { message: finding.message + &suffix, ..finding }));
        findings.extend(slips(node));
    }
    findings
}

fn dead_ends<'g>(reach: &Reach<'g>, node: Node<'g>) -> Vec<(&'g Condition, Diagnostic)> {
    let function = node.function;
    let finding = |code, outcome: &str, condition: &'g Spanned<Condition>| {
        let (causes, loc) = reach.causes(node, condition);
        let help = match causes.len() {
            _ if loc.is_none() => "remove one of the parts that exclude each other",
            1 => "add the artifact to some function's `produces`, or change the condition",
            _ => "break one link of this chain",
        };
        let problem = Diagnostic::new(code, format!("`{}` {outcome}: {}", function.name.value, sentence(causes)));
        (&condition.value, problem.at(loc.unwrap_or(&condition.loc)).help(help))
    };
    let gate = function.gate.as_ref().filter(|gate| !reach.can_hold(function, gate));
    let until = function.continue_until.as_ref().filter(|_| reach.can_be_active(node) && !reach.can_complete(node));
    let shut = gate.map(|gate| finding(Code::GateNeverOpens, "can never pass its gate", gate));
    shut.into_iter().chain(until.map(|until| finding(Code::NeverCompletes, "can never complete", until))).collect()
}

/// Artifacts that are consumed or asked about and that nothing produces, outside the conditions already `reported`.
fn unproduced(reach: &Reach, function: &Function, reported: Vec<&Condition>) -> Vec<Diagnostic> {
    let conditions =
        function.conditions().filter(|condition| !reported.iter().any(|other| std::ptr::eq(*other, *condition)));
    let asked = conditions.flat_map(Condition::atoms).filter_map(|atom| Some((atom.artifact()?, &atom.loc)));
    let used = function.consumes.iter().map(|name| (name.as_str(), &name.loc)).chain(asked);
    let report = |(name, loc): (&str, _)| {
        let problem = Diagnostic::new(Code::UnproducedArtifact, format!("no function produces `{name}`")).at(loc);
        problem.help("add it to some function's `produces`").suggest(name, reach.artifact_names())
    };
    used.filter(|(name, _)| !reach.has_producer(name)).map(report).collect()
}

/// Mistakes that one function shows by itself.
fn slips(Node { graph, function, .. }: Node) -> Vec<Diagnostic> {
    let mut findings = Vec::new();
    for atom in function.conditions().flat_map(Condition::atoms) {
        if atom.value == Atom::EvidenceMet && function.requires_evidence.is_empty() {
            let problem =
                Diagnostic::new(Code::VacuousCondition, "`evidence_met` is always true here: no evidence is required");
            findings.push(problem.at(&atom.loc).help("list tags in `requires_evidence`, or use another condition"));
        }
    }
    for target in function.transitions.iter().flat_map(|transition| &transition.deactivate) {
        if graph.locked.contains(&target.value) && target.value != function.name.value {
            let problem = Diagnostic::new(
                Code::LockedTransition,
                format!("`{}` is locked, so this cannot turn it off", target.value),
            );
            findings.push(problem.at(&target.loc).help("remove it here, or unlock it"));
        }
    }
    // Handlers, and the runner of `loop`, read arguments that no text mentions.
    if !function.params.is_empty() && function.handlers.is_none() && function.name.value != "loop" {
        let mut used = FxHashSet::default();
        for text in function.observe.iter().filter_map(|observer| observer.inject.as_deref()).chain([&*function.body]) {
            activation::substitute(text, |name| {
                used.extend(function.params.get_index_of(name));
                None
            });
        }
        for (_, (name, default)) in function.params.iter().enumerate().filter(|(nth, _)| !used.contains(nth)) {
            let problem =
                Diagnostic::new(Code::UnusedParam, format!("the parameter `{name}` is never used")).at(&default.loc);
            findings
                .push(problem.help(format!("write `{{{name}}}` in the body where its value belongs, or remove it")));
        }
    }
    findings
}

/// "a, b, and c", cut short if it is long.
pub fn sentence(links: impl IntoIterator<Item = String>) -> String {
    let mut links: Vec<String> = links.into_iter().take(MAX_LINKS + 1).collect();
    let last = if links.len() > MAX_LINKS { links.pop().map(|_| "so on".to_owned()) } else { links.pop() };
    if links.is_empty() {
        last.unwrap_or_default()
    } else {
        format!("{}, and {}", links.join(", "), last.unwrap_or_default())
    }
}

/// The edges of a shortest cycle through the least node of a strongly connected group.
pub fn cycle_through<N: NodeTrait, E>(graph: &DiGraphMap<N, E>, group: &[N]) -> Option<Vec<(N, N)>> {
    let (start, members) = (*group.iter().min()?, group.iter().copied().collect::<FxHashSet<N>>());
    let (mut queue, mut came_from) = (VecDeque::from([start]), FxHashMap::default());
    while !came_from.contains_key(&start) {
        let node = queue.pop_front()?;
        for next in graph.neighbors(node).filter(|next| members.contains(next)) {
            came_from.entry(next).or_insert_with(|| {
                queue.push_back(next);
                node
            });
        }
    }
    let back = |to: N| Some((*came_from.get(&to)?, to));
    let mut edges: Vec<_> =
        std::iter::successors(back(start), |&(from, _)| back(from).filter(|_| from != start)).collect();
    edges.reverse();
    Some(edges)
}
