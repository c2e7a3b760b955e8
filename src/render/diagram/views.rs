//! What each focus shows.

use super::{Diagram, Shape};
use crate::graph::Graph;
use crate::model::function::Function;
use crate::resolve::{Member, Routing};

pub fn dependencies(graph: &Graph) -> Diagram {
    let mut diagram = Diagram { title: format!("{}: dependencies", graph.agent), ..Diagram::default() };
    let ids: Vec<_> = graph
        .functions
        .values()
        .map(|it| diagram.node(Shape::Function, &it.name, vec![format!("priority {}", it.priority)]))
        .collect();
    for (function, id) in graph.functions.values().zip(&ids) {
        for name in &function.requires {
            let required = diagram.node(Shape::Function, name, Vec::new());
            diagram.edge(&required, id, "required by", true);
        }
        for name in function.products().collect::<indexmap::IndexSet<_>>() {
            let artifact = diagram.node(Shape::Artifact, name, Vec::new());
            diagram.edge(id, &artifact, "produces", false);
        }
        for name in &function.consumes {
            let artifact = diagram.node(Shape::Artifact, name, Vec::new());
            diagram.edge(&artifact, id, "consumed by", false);
        }
    }
    diagram
}

pub fn state_machine(graph: &Graph) -> Diagram {
    let mut diagram = Diagram { title: format!("{}: state machine", graph.agent), ..Diagram::default() };
    let start = diagram.node(Shape::Terminal, "start", Vec::new());
    let ids: Vec<_> =
        graph.functions.values().map(|it| diagram.node(Shape::Function, &it.name, details(graph, it))).collect();
    let transitions = graph.functions.values().flat_map(|function| &function.transitions);
    let successors: rustc_hash::FxHashSet<&str> =
        transitions.flat_map(|it| &it.activate).map(|name| name.as_str()).collect();
    for ((name, function), id) in graph.functions.iter().zip(&ids) {
        if graph.automatic.contains(name) {
            diagram.edge(&start, id, "automatic", false);
        } else if !successors.contains(name.as_str()) {
            diagram.edge(&start, id, &format!("|{name}|"), false);
        }
        let mut endings: Vec<String> = function.continue_until.iter().map(|until| until.value.to_string()).collect();
        for transition in &function.transitions {
            let when = transition.when.as_ref().map_or("gate opens".to_owned(), ToString::to_string);
            let index = |target: &str| graph.functions.get_index_of(target);
            for target in transition.activate.iter().filter_map(|target| index(target)) {
                diagram.edge(id, &ids[target], &when, false);
            }
            for target in transition.deactivate.iter().filter_map(|target| index(target)) {
                if ids[target] == *id {
                    endings.push(when.clone())
                } else {
                    diagram.edge(id, &ids[target], &format!("turns off: {when}"), true)
                }
            }
        }
        for when in endings {
            let complete = diagram.node(Shape::Terminal, "complete", Vec::new());
            diagram.edge(id, &complete, &when, false);
        }
    }
    diagram
}

fn details(graph: &Graph, function: &Function) -> Vec<String> {
    let list = |title: &str, names: &[crate::syntax::fields::Name]| {
        (!names.is_empty())
            .then(|| format!("{title}: {}", names.iter().map(|name| name.as_str()).collect::<Vec<_>>().join(", ")))
    };
    let lines = [
        graph.locked.contains(&function.name.value).then(|| "locked".to_owned()),
        list("requires", &function.requires),
        function.gate.as_ref().map(|gate| format!("gate: {}", gate.value)),
        list("evidence", &function.requires_evidence),
        function.continue_until.as_ref().map(|_| format!("continues up to {} times", function.continue_max)),
    ];
    lines.into_iter().flatten().collect()
}

/// An agent and its descendants, each with its routing. A subagent that no route reaches hangs from its parent.
pub fn agents(members: &[(&Member, Option<&Routing>)]) -> Diagram {
    let top = members.first().map_or("", |(member, _)| &member.id);
    let mut diagram = Diagram { title: format!("{top}: agents"), ..Diagram::default() };
    for (member, routing) in members {
        let rounds =
            routing.and_then(|routing| routing.max_iterations).map(|rounds| format!("at most {rounds} rounds"));
        diagram.node(Shape::Agent, &member.id, [member.name().to_owned()].into_iter().chain(rounds).collect());
    }
    let id = |agent: &str| format!("agent:{agent}");
    for (member, routing) in members {
        let routes = routing.map_or(&[][..], |routing| &routing.routes);
        let routed: rustc_hash::FxHashSet<&String> = routes.iter().map(|route| &route.to).collect();
        for child in member.children.iter().filter(|child| !routed.contains(child)) {
            diagram.edge(&id(&member.id), &id(child), "", true);
        }
        for route in routes {
            let label = [route.label.as_deref(), route.exit.then_some("(exit)")]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join(" ");
            diagram.edge(&id(&route.from), &id(&route.to), &label, false);
        }
    }
    diagram
}
