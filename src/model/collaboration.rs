//! A role's `collaboration`, as written.

use serde::Serialize;

use crate::diagnostic::{Code, Diagnostic, Loc, Spanned};
use crate::syntax::fields::{Decoder, Field, Name};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Collaboration {
    pub loc: Loc,
    pub topology: Option<Name>,
    pub agents: Vec<Name>,
    pub flow: Vec<Edge>,
    pub max_iterations: Option<u64>,
    pub any_of: Vec<Stop>,
    pub all_of: Vec<Stop>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Edge {
    pub from: Name,
    pub to: Name,
    pub label: Option<String>,
    pub exit: bool,
}

/// A reason to end the work.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    MaxIterations(u64),
    TimeoutMs(u64),
    /// The agent that judges it, if one is named.
    Converged(Option<Name>),
    ResultMatches {
        agent: Option<Name>,
        tests: Vec<(String, String)>,
    },
    /// How many times the same result may come.
    Stuck(Option<u64>),
}

impl Collaboration {
    pub fn decode(decoder: &mut Decoder, field: Field) -> Collaboration {
        let mut it = Collaboration { loc: decoder.key_loc(field), ..Collaboration::default() };
        for field in decoder.fields(field) {
            match field.name {
                "topology" => it.topology = decoder.name(field),
                "agents" => it.agents = decoder.names(field),
                "flow" => it.flow = field.items().flat_map(|item| edges(decoder, item)).collect(),
                "max_iterations" => it.max_iterations = decoder.count(field),
                "termination" => {
                    for field in decoder.fields(field) {
                        match field.name {
                            "any_of" => it.any_of = stops(decoder, field),
                            "all_of" => it.all_of = stops(decoder, field),
                            _ => decoder.unknown(field, &["any_of", "all_of"]),
                        }
                    }
                }
                _ => decoder.unknown(field, &["topology", "agents", "flow", "max_iterations", "termination"]),
            }
        }
        it
    }
}

fn edges(decoder: &mut Decoder, item: Field) -> Vec<Edge> {
    let found = match (item.node.text(), item.node.pairs()) {
        (Some(text), _) => {
            let (route, label) =
                text.split_once(':').map_or((&**text, None), |(route, label)| (route, Some(label.trim())));
            arrows(route, label.filter(|label| !label.is_empty()).map(str::to_owned), &decoder.loc(item))
        }
        // Without quotes, YAML reads `a -> b: label` as a map.
        (_, [only]) if only.key.contains("->") => {
            let field = Field::of(only);
            let label = if field.is_null() { None } else { decoder.text(field) };
            arrows(field.name, label, &decoder.key_loc(field))
        }
        _ => {
            let (mut from, mut to, mut label, mut exit) = (None, None, None, false);
            for field in decoder.fields(item) {
                match field.name {
                    "from" => from = decoder.name(field),
                    "to" => to = decoder.name(field),
                    "label" => label = decoder.text(field),
                    "exit" => exit = decoder.boolean(field).unwrap_or(false),
                    _ => decoder.unknown(field, &["from", "to", "label", "exit"]),
                }
            }
            from.zip(to).map(|(from, to)| Edge { from, to, label, exit }).into_iter().collect()
        }
    };
    if found.is_empty() {
        let problem = Diagnostic::new(Code::InvalidCollaboration, "this is not an edge").at(&decoder.loc(item));
        decoder.report(problem.help("write `a -> b`, `a -> b: label` or `{from: a, to: b}`"));
    }
    found
}

fn arrows(route: &str, label: Option<String>, loc: &Loc) -> Vec<Edge> {
    let route = route.replace('→', "->");
    let names: Vec<Name> = route
        .split("->")
        .map(str::trim)
        .map(|name| Spanned { value: name.to_owned(), loc: loc.narrow(name) })
        .collect();
    names
        .windows(2)
        .map(|pair| Edge { from: pair[0].clone(), to: pair[1].clone(), label: label.clone(), exit: false })
        .collect()
}

fn stops(decoder: &mut Decoder, list: Field) -> Vec<Stop> {
    const KINDS: [&str; 5] = ["max_iterations", "timeout_ms", "converged", "result_matches", "stuck"];
    let mut stops = Vec::new();
    for item in list.items() {
        match item.node.text().map(|text| &**text) {
            Some("converged") => stops.push(Stop::Converged(None)),
            Some("stuck") => stops.push(Stop::Stuck(None)),
            _ => {
                for field in decoder.fields(item) {
                    let inner = |key| field.node.get(key).map(|node| Field { node, ..field });
                    let is_switch = crate::syntax::fields::as_boolean(field.node);
                    stops.extend(match field.name {
                        "converged" | "stuck" if is_switch == Some(false) => None,
                        "converged" if is_switch.is_some() => Some(Stop::Converged(None)),
                        "stuck" if is_switch.is_some() => Some(Stop::Stuck(None)),
                        "max_iterations" => decoder.count(field).map(Stop::MaxIterations),
                        "timeout_ms" => decoder.count(field).map(Stop::TimeoutMs),
                        "converged" => Some(Stop::Converged(decoder.name(inner("agent").unwrap_or(field)))),
                        "stuck" => Some(Stop::Stuck(decoder.count(inner("repeats").unwrap_or(field)))),
                        "result_matches" => Some(result_matches(decoder, field)),
                        _ => {
                            decoder.unknown(field, &KINDS);
                            None
                        }
                    });
                }
            }
        }
    }
    stops
}

fn result_matches(decoder: &mut Decoder, field: Field) -> Stop {
    if let Some(text) = field.node.text() {
        return Stop::ResultMatches { agent: None, tests: vec![("contains".to_owned(), text.to_string())] };
    }
    let (mut agent, mut tests) = (None, Vec::new());
    for field in decoder.fields(field) {
        match field.name {
            "agent" => agent = decoder.name(field),
            test => tests.extend(decoder.text(field).map(|wanted| (test.to_owned(), wanted))),
        }
    }
    Stop::ResultMatches { agent, tests }
}
