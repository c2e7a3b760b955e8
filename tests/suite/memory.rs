//! Memory loses nothing: not to Markdown, a fresh clone, other writers, a kill, or another tool's database.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::time::Instant;

use proptest::prelude::*;

use crate::parsers::soup;
use crate::sandbox::{BINARY, Sandbox, seeded};

#[rustfmt::skip]
const TRICKY: &[&str] = &[
    "\n", "\n\n", "\r", "\r\n", " ", "  ", "\t", ":", ": ", "- ", "[", "] ", "# ", "## Tasks", "&#", "&#10;", ";", "`",
    "a", "茶", "\u{a0}", "<!-- nahida-memory-generated:end -->", "<!-- kind of ", " -->", "<<<<<<< ", "\0", "\u{2028}",
    "\u{85}",
];

fn home() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("workspaces/home/SOUL.md", "Calm.");
    sandbox
}

fn contents(sandbox: &Sandbox) -> BTreeSet<String> {
    sandbox.project().memory(None).unwrap().list().unwrap().into_iter().map(|entry| entry.content).collect()
}

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn any_entry_comes_back_from_the_file_alone(entries in prop::collection::vec([soup(TRICKY, 2), soup(TRICKY, 4), soup(TRICKY, 12)], 8)) {
        let sandbox = home();
        let project = sandbox.project();
        let memory = project.memory(None).unwrap();
        for [kind, title, content] in entries.iter().filter(|[_, _, content]| !content.trim().is_empty()) {
            let written = memory.write(&format!("k{kind}"), title, content).unwrap();
            prop_assert_eq!((&written.title, &written.content), (title, content));
        }
        let (stored, files) = (memory.list().unwrap(), sandbox.tree("workspaces"));
        std::fs::remove_dir_all(sandbox.root.join(".rolebox")).unwrap();
        prop_assert_eq!(memory.list().unwrap(), stored);
        prop_assert_eq!(sandbox.tree("workspaces"), files);
    }

    #[test]
    fn any_generated_part_settles_after_one_reading(block in soup(TRICKY, 40)) {
        let sandbox = home();
        sandbox.write("workspaces/home/MEMORY.md", format!("<!-- nahida-memory-generated:start -->\n{block}\n<!-- nahida-memory-generated:end -->"));
        let project = sandbox.project();
        let memory = project.memory(None).unwrap();
        if let Ok(first) = memory.list() {
            std::fs::remove_dir_all(sandbox.root.join(".rolebox")).unwrap();
            let again = memory.list().unwrap();
            let texts = |entries: Vec<rolebox::Entry>| entries.into_iter().map(|it| (it.id, it.title, it.content)).collect::<BTreeSet<_>>();
            prop_assert_eq!(texts(again), texts(first));
        }
    }
}

#[test]
fn every_acknowledged_entry_survives_rivals_and_kills() {
    let sandbox = home();
    let start =
        |text: &str| sandbox.command(BINARY).args(["memory", "write", text]).stdout(Stdio::null()).spawn().unwrap();
    let started = Instant::now();
    let rivals: Vec<_> = (0..12).map(|n| (format!("rival {n}"), start(&format!("rival {n}")))).collect();
    let mut acknowledged = BTreeSet::new();
    for (text, mut writer) in rivals {
        assert!(writer.wait().unwrap().success());
        acknowledged.insert(text);
    }
    let usual = started.elapsed() / 12;
    let mut killed = 0;
    for round in 0..80 {
        let text = format!("round {round}");
        let mut writer = start(&text);
        std::thread::sleep(usual * (round * 37 % 80) / 40);
        writer.kill().unwrap();
        if writer.wait().unwrap().success() {
            acknowledged.insert(text);
        } else {
            killed += 1;
        }
    }
    assert!(killed > 0 && contents(&sandbox).is_superset(&acknowledged));
    let file = sandbox.read("workspaces/home/MEMORY.md");
    assert!(acknowledged.iter().all(|text| file.contains(&format!("] {text}\n"))));
}

#[test]
fn the_originals_database_opens_whole_and_stays_searchable() {
    let sandbox = home();
    sandbox.write(".rolebox/.gitignore", "*");
    let original = rusqlite::Connection::open(sandbox.root.join(".rolebox/memory.db")).unwrap();
    let schema = "
        PRAGMA journal_mode = WAL;
        CREATE TABLE memories (id TEXT PRIMARY KEY, scope TEXT NOT NULL, role_id TEXT, category TEXT, title TEXT NOT NULL,
            content TEXT NOT NULL, tags TEXT, relevance TEXT DEFAULT 'medium', created_at TEXT NOT NULL, updated_at TEXT NOT NULL,
            accessed_at TEXT, access_count INTEGER DEFAULT 0, session_id TEXT, source_sessions TEXT);
        CREATE VIRTUAL TABLE memories_fts USING fts5(title, content, tags, content=memories);
        CREATE TRIGGER index_new AFTER INSERT ON memories BEGIN
            INSERT INTO memories_fts(rowid, title, content, tags) VALUES (new.rowid, new.title, new.content, new.tags); END;
        INSERT INTO memories (id, scope, role_id, title, content, tags, created_at, updated_at, access_count) VALUES
            ('a', 'workspace', 'shared', 'Oven', 'runs hot', '[\"kitchen\"]', '2026-01-01T00:00:00.000Z', '2026-01-01T00:00:00.000Z', 7),
            ('b', 'role', 'baker', 'Own', 'of a role', NULL, '2026-01-02T00:00:00.000Z', '2026-01-02T00:00:00.000Z', 0);";
    original.execute_batch(schema).unwrap();
    sandbox.json(&["memory", "write", "fresh rye"]);
    assert_eq!(contents(&sandbox), ["fresh rye", "runs hot"].map(String::from).into());
    assert_eq!(sandbox.json(&["memory", "search", "KITCH"])["entries"][0]["id"], "a");
    assert!(!sandbox.read("workspaces/home/MEMORY.md").contains("runs hot"));
    let exported = sandbox.json(&["memory", "export"]);
    assert_eq!((&exported["entries"][0]["access_count"], &exported["entries"][1]["id"]), (&7.into(), &"b".into()));
    let found: i64 = original
        .query_one("SELECT count(*) FROM memories_fts WHERE memories_fts MATCH 'rye OR hot'", [], |row| row.get(0))
        .unwrap();
    assert_eq!(found, 2);
}
