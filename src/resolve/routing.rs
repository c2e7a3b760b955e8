//! A collaboration graph, checked and with full agent ids.

use std::sync::Arc;

use petgraph::algo::toposort;
use petgraph::graphmap::DiGraphMap;
use petgraph::visit::{Dfs, Walker};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Id;
use super::families::{Family, Member, member, slug};
use crate::db::{Db, Reader, Traced};
use crate::diagnostic::{Code, Diagnostic, quoted};
use crate::model::collaboration::{Collaboration, Stop};
use crate::syntax::fields::Name;

const PARENT: &str = "parent";
const TOPOLOGIES: [&str; 3] = ["pipeline", "review-loop", "star"];
const DEFAULT_ITERATIONS: u64 = 3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Routing {
    /// The id of the agent that routes.
    pub parent: String,
    pub topology: Option<String>,
    pub routes: Vec<Route>,
    pub max_iterations: Option<u64>,
    /// Each is a map with `kind`, and that kind's values.
    pub stop_on_any: Vec<Value>,
    pub stop_on_all: Vec<Value>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Route {
    pub from: String,
    pub to: String,
    pub label: Option<String>,
    pub exit: bool,
}

#[salsa::tracked]
pub fn collaboration(db: &dyn Db, id: Id<'_>) -> Traced<Option<Arc<Routing>>> {
    Reader::trace(db, |r| {
        let (family, parent) = member(r, id.text(db))?;
        let written = parent.key(|role| role.collaboration.as_ref())?;
        Some(Arc::new(Team { family, parent, diagnostics: &mut r.diagnostics }.resolve(written)))
    })
}

struct Team<'a> {
    family: &'a Family,
    parent: &'a Member,
    diagnostics: &'a mut Vec<Diagnostic>,
}

impl Team<'_> {
    fn resolve(&mut self, written: &Collaboration) -> Routing {
        let topology = written.topology.as_ref().and_then(|name| self.topology(name));
        let agents: Vec<String> = written.agents.iter().filter_map(|name| self.id(name)).collect();
        let mut flow = Vec::new();
        for edge in &written.flow {
            if let (Some(from), Some(to)) = (self.id(&edge.from), self.id(&edge.to)) {
                flow.push(Route { from, to, label: edge.label.clone(), exit: edge.exit });
            }
        }
        // An edge of the flow says more than the topology's edge between the same two agents.
        let described: FxHashSet<_> = flow.iter().map(|route| (route.from.clone(), route.to.clone())).collect();
        let shape = topology.map(|topology| shape(topology, &self.parent.id, &agents)).unwrap_or_default();
        let plain = shape.into_iter().filter(|pair| !described.contains(pair));
        let mut routes: Vec<_> =
            plain.map(|(from, to)| Route { from, to, label: None, exit: false }).chain(flow).collect();
        let mut seen = FxHashSet::default();
        routes.retain(|route| seen.insert(route.clone()));
        if self.diagnostics.is_empty() {
            self.check_ends(written, &routes);
        }
        let among_subagents = routes.iter().filter(|route| route.from != self.parent.id && route.to != self.parent.id);
        let has_cycle = toposort(&graph(among_subagents), None).is_err();
        Routing {
            parent: self.parent.id.clone(),
            topology: topology.map(str::to_owned),
            max_iterations: written.max_iterations.or(has_cycle.then_some(DEFAULT_ITERATIONS)),
            stop_on_any: written.any_of.iter().map(|stop| self.stop(stop)).collect(),
            stop_on_all: written.all_of.iter().map(|stop| self.stop(stop)).collect(),
            routes,
        }
    }

    fn topology(&mut self, name: &Name) -> Option<&'static str> {
        let found = TOPOLOGIES.into_iter().find(|known| *known == slug(&name.replace('_', " ")));
        if found.is_none() {
            let problem = invalid(format!("there is no topology `{}`", name.value)).at(&name.loc);
            self.diagnostics
                .push(problem.help(format!("the topologies are {}", quoted(TOPOLOGIES))).suggest(name, TOPOLOGIES));
        }
        found
    }

    fn id(&mut self, name: &Name) -> Option<String> {
        let slug = slug(name);
        let id = if slug == PARENT { self.parent.id.clone() } else { format!("{}--{slug}", self.parent.id) };
        if !slug.contains("--") && self.family.0.contains_key(&id) {
            return Some(id);
        }
        let known = || self.family.children(self.parent).map(|child| child.slug.as_str()).chain([PARENT]);
        let problem =
            invalid(format!("`{}` is not a direct subagent of `{}`", name.value, self.parent.id)).at(&name.loc);
        self.diagnostics.push(problem.help(format!("use one of {}", quoted(known().take(20)))).suggest(&slug, known()));
        None
    }

    fn check_ends(&mut self, written: &Collaboration, routes: &[Route]) {
        let parent = self.parent.id.as_str();
        let problem = if routes.iter().any(|route| route.from == parent) {
            let graph = graph(routes.iter());
            let reached: FxHashSet<&str> = Dfs::new(&graph, parent).iter(&graph).collect();
            if routes.iter().any(|route| reached.contains(route.from.as_str()) && (route.exit || route.to == parent)) {
                return;
            }
            invalid("work that `parent` hands out has no way back")
                .help("add an edge to `parent`, or mark one `exit: true`")
        } else {
            invalid("no edge leaves `parent`, so no work starts")
                .help("add `parent -> SUBAGENT` to `flow`, or a `topology` with `agents`")
        };
        self.diagnostics.push(problem.at(&written.loc));
    }

    fn stop(&mut self, stop: &Stop) -> Value {
        let mut id = |name: &Option<Name>| name.as_ref().and_then(|name| self.id(name));
        match stop {
            Stop::MaxIterations(rounds) => json!({"kind": "max_iterations", "rounds": rounds}),
            Stop::TimeoutMs(milliseconds) => json!({"kind": "timeout_ms", "milliseconds": milliseconds}),
            Stop::Converged(judge) => json!({"kind": "converged", "agent": id(judge)}),
            Stop::ResultMatches { agent, tests } => {
                json!({"kind": "result_matches", "agent": id(agent), "tests": tests})
            }
            Stop::Stuck(repeats) => json!({"kind": "stuck", "repeats": repeats}),
        }
    }
}

fn shape(topology: &str, parent: &str, agents: &[String]) -> Vec<(String, String)> {
    let pair = |from: &str, to: &str| (from.to_owned(), to.to_owned());
    let (Some(first), Some(last)) = (agents.first(), agents.last()) else { return Vec::new() };
    if topology == "star" {
        return agents.iter().flat_map(|agent| [pair(parent, agent), pair(agent, parent)]).collect();
    }
    let mut pairs = vec![pair(parent, first)];
    pairs.extend(agents.windows(2).map(|two| pair(&two[0], &two[1])));
    pairs.extend((topology == "review-loop").then(|| pair(last, first)));
    pairs.push(pair(last, parent));
    pairs
}

fn graph<'a>(routes: impl Iterator<Item = &'a Route>) -> DiGraphMap<&'a str, ()> {
    routes.map(|route| (route.from.as_str(), route.to.as_str())).collect()
}

fn invalid(message: impl Into<String>) -> Diagnostic {
    Diagnostic::new(Code::InvalidCollaboration, message)
}
