//! Diagrams of an agent's functions and team, as data and in each format. Every label stays text.

mod layout;
mod notation;
mod svg;
mod views;

use indexmap::IndexMap;
use serde::Serialize;

pub use views::{agents, dependencies, state_machine};

#[derive(Debug, Default, Serialize)]
pub struct Diagram {
    pub title: String,
    #[serde(serialize_with = "indexed_values")]
    pub nodes: IndexMap<String, Node>,
    pub edges: Vec<Edge>,
}

#[derive(Debug, Serialize)]
pub struct Node {
    pub id: String,
    pub kind: Shape,
    pub label: String,
    pub details: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Shape {
    Function,
    Artifact,
    Agent,
    /// Where a state machine starts or ends.
    Terminal,
}

#[derive(Debug, Serialize)]
pub struct Edge {
    pub from: String,
    pub to: String,
    pub label: String,
    /// Drawn for what is structure or turns something off, rather than a flow.
    pub dashed: bool,
}

impl Diagram {
    /// Adds the node if it is new, and returns its id.
    fn node(&mut self, kind: Shape, label: &str, details: Vec<String>) -> String {
        let id = format!("{}:{label}", ["function", "artifact", "agent", "state"][kind as usize]);
        let details = details.iter().map(|detail| single_line(detail)).collect();
        self.nodes.entry(id.clone()).or_insert_with(|| Node {
            id: id.clone(),
            kind,
            label: single_line(label),
            details,
        });
        id
    }

    fn edge(&mut self, from: &str, to: &str, label: &str, dashed: bool) {
        self.edges.push(Edge { from: from.to_owned(), to: to.to_owned(), label: single_line(label), dashed });
    }

    /// Each edge with the indices of its ends.
    fn links(&self) -> impl Iterator<Item = (usize, usize, &Edge)> {
        self.edges
            .iter()
            .filter_map(|edge| Some((self.nodes.get_index_of(&edge.from)?, self.nodes.get_index_of(&edge.to)?, edge)))
    }
}

fn single_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

fn indexed_values<S: serde::Serializer>(nodes: &IndexMap<String, Node>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(nodes.values())
}
