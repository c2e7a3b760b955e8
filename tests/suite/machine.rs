//! Properties of the state machine: it always comes to rest, and never does what the analysis called impossible.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::{Value, json};

use crate::parsers::soup;
use crate::sandbox::{Sandbox, document, role, seeded};

const NAMES: &[&str] = &["a", "b", "c", "d"];
const ARTIFACTS: &[&str] = &["x", "y", "plan"];

fn condition() -> impl Strategy<Value = Value> {
    const ATOMS: &[&str] = &[
        "artifact_exists(x)",
        "artifact_exists(y)",
        "artifact_exists(x)",
        "plan_incomplete(x)",
        "plan_todos_complete",
        "user_approval",
        "evidence_met",
        "tool_observed(t)",
        "signal_received(s)",
        "turn_count(1)",
        "turn_count(2)",
        "state_eq(k=1)",
        "state_eq(k=2)",
    ];
    select(ATOMS).prop_map(Value::from).prop_recursive(2, 6, 3, |inner| {
        prop_oneof![
            2 => vec(inner.clone(), 1..4).prop_map(|parts| json!({"all": parts})),
            1 => vec(inner.clone(), 1..3).prop_map(|parts| json!({"any": parts})),
            2 => inner.prop_map(|part| json!({"not": part})),
        ]
    })
}

/// A function requires only those before it, since a cycle is an error.
fn header(nth: usize) -> impl Strategy<Value = Value> {
    let transition =
        (prop_oneof![Just(json!("gate")), condition()], subsequence(NAMES, 0..3), subsequence(NAMES, 0..3)).prop_map(
            |(when, activate, deactivate)| json!({"when": when, "activate": activate, "deactivate": deactivate}),
        );
    let conditions = (option::of(condition()), option::of(condition()), vec(transition, 0..2));
    let lists =
        (subsequence(&NAMES[..nth], 0..=nth.min(1)), subsequence(ARTIFACTS, 0..2), subsequence(&["t"][..], 0..2));
    (conditions, lists, 0..3u8, prop::bool::weighted(0.2)).prop_map(|((gate, until, transitions), (requires, produces, evidence), priority, auto)| {
        json!({
            "description": "d", "gate": gate, "continue_until": until, "transitions": transitions, "requires": requires,
            "produces": produces, "requires_evidence": evidence, "priority": priority, "auto_activate": auto, "locked": auto,
        })
    })
}

fn event() -> impl Strategy<Value = Value> {
    prop_oneof![
        3 => subsequence(NAMES, 1..=4).prop_map(|names| json!({"user": format!("|{}|", names.join("|"))})),
        1 => select(NAMES).prop_map(|name| json!({"user": format!("|-{name}|")})),
        3 => select(&["yes", "no", "signal:s"][..]).prop_map(|text| json!({"user": text})),
        3 => select(&["- [ ] open", "done"][..]).prop_map(|it| json!({"assistant": format!("<x>{it}</x><y>{it}</y><plan>{it}</plan>")})),
        1 => Just(json!({"tool": {"name": "t"}})),
        1 => Just(json!("idle")),
        1 => (select(NAMES), 1..3u8).prop_map(|(name, value)| json!({"handler": {"function": name, "state": {"k": value}}})),
    ]
}

fn play(sandbox: &Sandbox, events: &[Value]) -> Vec<Value> {
    sandbox.write("script.json", json!(events).to_string());
    let played = sandbox.json(&["simulate", "baker", "script.json"]);
    let steps = played["steps"].as_array().unwrap().clone();
    assert_eq!(steps.len(), events.len(), "{played}");
    steps
}

#[test]
fn no_script_does_what_the_analysis_called_impossible() {
    let findings = std::cell::Cell::new(0);
    proptest!(seeded(120), |(headers in [header(0), header(1), header(2), header(3)], events in vec(event(), 60))| {
        let sandbox = Sandbox::new();
        sandbox.write("roles/baker/role.yaml", role("functions: a, b, c, d\ndisable_functions: plan, execute, loop"));
        NAMES.iter().zip(&headers).for_each(|(name, header)| sandbox.write(&format!("functions/{name}.md"), format!("---\n{header}\n---\nBody")));
        let steps = play(&sandbox, &events);
        for finding in sandbox.project().check().unwrap().diagnostics {
            let never = match finding.code.name() {
                "gate-never-opens" => "active",
                "never-completes" => "complete",
                _ => continue,
            };
            findings.set(findings.get() + 1);
            let name = &finding.message[1..2];
            let mut changes = steps.iter().flat_map(|step| step["changes"].as_array().unwrap());
            prop_assert!(!changes.any(|change| change["function"] == name && change["to"] == never), "{}", finding.message);
        }
    });
    assert!(findings.get() > 30, "too few findings for the property to mean much");
}

const PREFIX: &[&str] = &[
    "|", "|", "｜", "f", "plan", "-", ":", ",", " ", "=", "p", "\"", "“", "\n", "{p}", "signal:", "```", "<plan>",
    "</plan>", "茶",
];

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn a_message_loses_at_most_its_prefix(messages in vec(soup(PREFIX, 12), 200)) {
        let sandbox = Sandbox::new();
        sandbox.write("roles/baker/role.yaml", role("functions: f"));
        sandbox.write("functions/f.md", document("d\nparams: {p: 1}", "{p}"));
        let events: Vec<_> = messages.iter().flat_map(|text| [json!({"user": text}), json!({"assistant": text})]).collect();
        for (message, step) in messages.iter().zip(play(&sandbox, &events).iter().step_by(2)) {
            let removed = message.strip_suffix(step["text"].as_str().unwrap()).map(str::trim);
            prop_assert!(removed.is_some_and(|it| it.is_empty() || (it.starts_with(['|', '｜']) && it.ends_with(['|', '｜']))), "{step}");
        }
    }
}
