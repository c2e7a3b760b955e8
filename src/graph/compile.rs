//! A resolved function set to its graph.

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;

use super::analysis::{cycle_through, sentence};
use super::{FORMAT_VERSION, Graph};
use crate::db::{Db, Reader, Traced};
use crate::diagnostic::{Code, Diagnostic};
use crate::resolve::{self, Id};
use crate::syntax::fields::Name;

const APPROVAL: [&str; 19] = [
    "yes",
    "y",
    "ok",
    "okay",
    "approve",
    "approved",
    "go",
    "go ahead",
    "proceed",
    "lgtm",
    "looks good",
    "do it",
    "好",
    "好的",
    "可以",
    "同意",
    "批准",
    "确认",
    "继续",
];

/// Has no templates: those are for `render` to add.
#[salsa::tracked]
pub fn function_graph(db: &dyn Db, id: Id<'_>) -> Traced<Graph> {
    Reader::trace(db, |r| {
        let set = r.take(resolve::function_set(db, id));
        let config = r.consult(resolve::config(db));
        let mut graph = Graph {
            version: FORMAT_VERSION,
            agent: id.text(db).to_owned(),
            functions: set.functions.iter().map(|(name, resolved)| (name.clone(), resolved.function.clone())).collect(),
            automatic: set.automatic.clone(),
            locked: set.locked.clone(),
            approval: match config.approval.as_deref() {
                Some([only]) if only.eq_ignore_ascii_case("any") => None,
                Some(phrases) => Some(phrases.to_vec()),
                None => Some(APPROVAL.map(String::from).into()),
            },
            evidence: config.evidence.clone(),
            collaboration: r.take(resolve::collaboration(db, id)).clone(),
            ..Graph::default()
        };
        graph.functions.sort_by_key(|_, function| function.priority);
        r.diagnostics.extend(requires_cycles(&graph));
        graph
    })
}

fn requires_cycles(graph: &Graph) -> Vec<Diagnostic> {
    let edges = graph
        .functions
        .iter()
        .flat_map(|(name, function)| function.requires.iter().map(move |other| (name.as_str(), other.as_str(), other)));
    let requires: DiGraphMap<&str, &Name> = edges.collect();
    let report = |group: Vec<&str>| {
        let cycle = cycle_through(&requires, &group)?;
        let links = cycle.iter().map(|(from, to)| format!("`{from}` requires `{to}`"));
        let problem =
            Diagnostic::new(Code::RequiresCycle, format!("functions wait for each other: {}", sentence(links)));
        Some(problem.at(&requires[cycle[0]].loc).help("remove one `requires`; none of them can become active"))
    };
    kosaraju_scc(&requires).into_iter().filter_map(report).collect()
}
