//! Transitions that restart each other with no new event.

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use rustc_hash::FxHashSet;

use super::reach::Reach;
use super::sat::{Known, satisfiable};
use super::{cycle_through, sentence};
use crate::diagnostic::{Code, Diagnostic};
use crate::graph::Graph;
use crate::model::function::{Function, Transition, Trigger};
use crate::syntax::condition::{Atom, Condition};

pub fn transition_loops(graph: &Graph, reach: &Reach) -> Vec<Diagnostic> {
    let all = graph
        .functions
        .values()
        .flat_map(|function| function.transitions.iter().map(move |transition| (&**function, transition)));
    let instant: Vec<_> = all.filter(|link| can_fire_at_start(&[*link], reach)).collect();
    // Activating a live function does nothing, so each function of a loop must also be ended at once.
    let mut ended = FxHashSet::default();
    for (function, transition) in &instant {
        ended.extend(
            transition
                .deactivate
                .iter()
                .map(|name| name.as_str())
                .filter(|name| *name == function.name.value || !graph.locked.contains(*name)),
        );
    }
    let mut restarts = DiGraphMap::<&str, (&Function, &Transition)>::new();
    for link @ (function, transition) in &instant {
        for target in transition.activate.iter().filter(|target| ended.contains(target.as_str())) {
            restarts.add_edge(function.name.as_str(), target.as_str(), *link);
        }
    }
    let report = |group: Vec<&str>| {
        let cycle = cycle_through(&restarts, &group)?;
        let links: Vec<_> = cycle.iter().map(|edge| restarts[*edge]).collect();
        let told = sentence(cycle.iter().map(|(from, to)| format!("`{from}` starts `{to}`")));
        let problem =
            Diagnostic::new(Code::TransitionLoop, format!("transitions restart each other with no new event: {told}"));
        let help = "a function starts once per event, so the loop is cut short; \
                    make one `when` wait for a signal, a tool or a turn";
        let written = links.iter().find(|(function, _)| !function.is_built_in())?;
        can_fire_at_start(&links, reach).then(|| problem.at(&written.1.loc).help(help))
    };
    kosaraju_scc(&restarts).into_iter().filter_map(report).collect()
}

/// Whether all these transitions can fire, each as soon as its function starts.
fn can_fire_at_start(links: &[(&Function, &Transition)], reach: &Reach) -> bool {
    let truths: Vec<_> = links.iter().map(|(function, _)| |atom: &Atom| at_start(function, atom, reach)).collect();
    let conditions = links.iter().map(|(function, transition)| transition.when.as_ref().or(function.gate.as_deref()));
    let known: Vec<(&Condition, Known)> =
        conditions.zip(&truths).filter_map(|(condition, truth)| Some((condition?, truth as Known))).collect();
    satisfiable(&known)
}

/// A fresh function has seen nothing. Only artifacts outlive a start.
fn at_start(function: &Function, atom: &Atom, reach: &Reach) -> Option<bool> {
    let is_cleared = |name: &str| function.cleared_at_start().any(|cleared| cleared == name);
    let is_given = |tag: &str| {
        function.observe.iter().any(|it| it.on == Trigger::Activate && it.set_evidence.iter().any(|set| set == tag))
    };
    reach.fixed(function, atom).or(match atom {
        Atom::ArtifactExists(name) | Atom::PlanIncomplete(name) => is_cleared(name).then_some(false),
        Atom::PlanTodosComplete => is_cleared("plan").then_some(true),
        Atom::EvidenceMet => Some(function.requires_evidence.iter().all(|tag| is_given(tag))),
        _ => Some(false),
    })
}
