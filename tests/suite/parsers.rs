//! Properties of the parsers and of escaping.

use proptest::prelude::*;
use proptest::sample::select;
use rolebox::{BuildOptions, Subject};

use crate::sandbox::{Sandbox, document, role, seeded};

/// Text made of the pieces that parsers care about.
pub fn soup(pieces: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    let piece = prop_oneof![8 => select(pieces).prop_map(str::to_owned), 1 => any::<char>().prop_map(String::from)];
    prop::collection::vec(piece, 0..most).prop_map(|pieces| pieces.concat())
}

#[rustfmt::skip]
const YAML: &[&str] = &[
    "---\n", "\n", "\r\n", "\n  ", "\n- ", "\t", " ", ": ", " #", "[", "]", "{", "}", ",", "\"", "'", "|", ">", "&a ",
    "*a", "<<", "!", "\u{feff}", "\u{a0}", "：", "```", "é", "茶", "name", "description: ", "gate: ", "all", "not",
    "turn_count(", "state_eq(", ")", "=", "params", "observe", "transitions", "when", "subagents", "collaboration",
    "flow", "->", "permission", "references", "{env:A}", "x",
];

#[rustfmt::skip]
const CONDITION: &[&str] = &[
    "user_approval", "signal_received(", "signal_received(x)", "turn_count(", "state_eq(", "artifact_exists(", "plan_incomplete", "(", ")", ")",
    "=", "x", "1", "-", " ", "'", "\"", "{not: ", "{any: [", "]}", "}", ", ", "（", "茶",
];

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_header_gives_a_prompt_or_an_error_with_a_place(header in soup(YAML, 24), file in 0..4usize) {
        let sandbox = Sandbox::new();
        let files = ["roles/baker/role.yaml", "skills/s.md", "functions/f.md", "references/r.md"];
        sandbox.write(files[0], role("skills: s\nfunctions: f"));
        files[1..].iter().for_each(|path| sandbox.write(path, document("Fine", "Body")));
        sandbox.write(files[file], if file == 0 { header } else { format!("---\n{header}\n---\nBody") });
        let diagnostics = sandbox.project().show(&Subject::agent("baker")).map_or_else(|error| error.0, |shown| shown.diagnostics);
        for diagnostic in diagnostics {
            prop_assert!(diagnostic.excerpt.is_some(), "{diagnostic:?}");
            prop_assert!(file != 3 || !diagnostic.is_error(), "a reference can only warn: {diagnostic:?}");
        }
    }

    #[test]
    fn any_condition_is_refused_at_its_place_or_survives_its_graph(text in soup(CONDITION, 8)) {
        let sandbox = Sandbox::new();
        sandbox.write("roles/baker/role.yaml", role("functions: f"));
        sandbox.write("functions/f.md", document(&format!("d\ngate: {text}"), "Body"));
        let checked = sandbox.project().check().unwrap().diagnostics;
        prop_assert!(checked.iter().all(|it| it.excerpt.is_some()), "{checked:?}");
        if !checked.iter().any(|it| it.is_error()) {
            sandbox.project().build(&BuildOptions::default()).unwrap();
            sandbox.write("script", "[{user: '|f| go'}, {signal: x}, {user: ok}]");
            let [direct, stored] = ["baker", ".rolebox/build/graphs/baker.json"].map(|it| sandbox.json(&["simulate", it, "script"])["steps"].take());
            prop_assert!(direct[2].is_object() && direct == stored, "{direct} {stored}");
        }
    }

    #[test]
    fn a_description_parses_back_from_the_prompt(text in soup(&["<", ">", "&", "]]>", "&amp;", "\n", "\r", "\u{1}", "</skill>", "a", " "], 12)) {
        let sandbox = Sandbox::new();
        sandbox.write("roles/baker/role.yaml", role("skills: s"));
        let escaped: String = text.chars().map(|c| format!("\\U{:08x}", c as u32)).collect();
        sandbox.write("skills/s.md", document(&format!("\"a{escaped}z\""), ""));
        let prompt = sandbox.project().show(&Subject::agent("baker")).unwrap().value;
        let block = roxmltree::Document::parse(prompt.strip_prefix("You bake.\n\n").unwrap()).unwrap();
        let found = block.descendants().find(|node| node.has_tag_name("description")).unwrap().text().unwrap();
        let allowed = |c: &char| matches!(c, '\t' | '\n' | '\r' | ' '..='\u{fffd}' | '\u{10000}'..);
        prop_assert_eq!(found, format!("a{}z", text.chars().filter(allowed).collect::<String>()));
    }
}
