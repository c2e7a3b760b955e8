//! Generated roots of different shapes, each with the commands that are timed on it.

use crate::sandbox::{Sandbox, document, role};

pub struct Shape {
    pub name: &'static str,
    /// The usual size. It is also timed at ten times this.
    pub size: usize,
    pub generate: fn(&Sandbox, usize),
    /// A shell line that runs before each timing, and rolebox's arguments.
    pub commands: &'static [(&'static str, &'static str)],
}

const COLD: &str = "rm -rf .rolebox .opencode .claude";
const EDIT: &str = "echo >> roles/r0/PROMPT.md More.; git add roles/r0";

pub const SHAPES: [Shape; 9] = [
    Shape {
        name: "teams of four agents",
        size: 20,
        generate: teams,
        commands: &[
            (COLD, "build --target opencode,claude"),
            ("", "build --target opencode,claude --check"),
            (COLD, "build"),
            ("", "build"),
            (EDIT, "build"),
            (EDIT, "check"),
            (EDIT, "check --staged"),
            (EDIT, "test"),
            (EDIT, "diff"),
            ("", "show r0"),
            ("", "info r0"),
            ("", "info"),
            ("", "list"),
            ("", "explain r0"),
            ("", "affected roles/r0/PROMPT.md"),
            ("", "graph r0 --format svg"),
        ],
    },
    Shape {
        name: "references of one agent",
        size: 500,
        generate: references,
        commands: &[
            (COLD, "build"),
            ("", "build"),
            (COLD, "check"),
            ("", "show r0"),
            ("", "info r0"),
            (COLD, "explain r0"),
        ],
    },
    Shape {
        name: "agents that share 200 skills",
        size: 500,
        generate: shared_skills,
        commands: &[
            (COLD, "build --target opencode"),
            ("", "build --target opencode"),
            (COLD, "build"),
            ("", "build"),
            (COLD, "check"),
            (COLD, "test"),
            ("", "info"),
            ("", "show r0"),
        ],
    },
    Shape {
        name: "workspaces",
        size: 100,
        generate: workspaces,
        commands: &[
            (COLD, "build"),
            ("", "build"),
            ("", "list"),
            ("", "show --workspace w0"),
            ("", "memory write --workspace w0 Rye"),
        ],
    },
    Shape {
        name: "warnings",
        size: 500,
        generate: warnings,
        commands: &[(COLD, "build"), ("", "build"), ("", "check --format sarif")],
    },
    Shape {
        name: "chained functions",
        size: 300,
        generate: chain,
        commands: &[(COLD, "check"), ("", "graph r0"), ("", "graph r0 --format svg")],
    },
    Shape {
        name: "memories",
        size: 1000,
        generate: memories,
        commands: &[("", "memory write Rye"), ("", "memory search loaf 77"), (COLD, "build")],
    },
    Shape { name: "daily notes", size: 365, generate: notes, commands: &[(COLD, "build"), ("", "build")] },
    Shape {
        name: "stored conversations",
        size: 100,
        generate: conversations,
        commands: &[("", "--version"), ("", "session r0 --id c0"), ("", "monitor")],
    },
];

fn prose(seed: usize, sentences: usize) -> String {
    (0..sentences)
        .map(|n| format!("Fold loaf {seed} for the {n}th time, and let it rest under a damp cloth.\n"))
        .collect()
}

pub fn teams(sandbox: &Sandbox, count: usize) {
    for n in 0..count {
        let team = ["", "/subagents/mixer", "/subagents/shaper", "/subagents/taster"];
        for (home, name) in team.map(|place| (format!("roles/r{n}{place}"), place.rsplit('/').next().unwrap())) {
            let about =
                format!("name: {name}{n}\ndescription: Bakes\nprompt_file: PROMPT.md\nskills: s0, s1\nfunctions: f");
            sandbox.write(&format!("{home}/role.yaml"), about);
            sandbox.write(&format!("{home}/PROMPT.md"), prose(n, 60));
            for file in [
                "functions/f.md",
                "skills/s0/SKILL.md",
                "skills/s1/SKILL.md",
                "skills/s0/references/a.md",
                "references/b.md",
            ] {
                sandbox.write(&format!("{home}/{file}"), document(&format!("About {home}/{file}"), &prose(n, 40)));
            }
        }
    }
    sandbox.json(&["test", "--update"]);
    sandbox.shell("git init -q; git config gc.auto 0; git add -A; git commit -qm all");
}

fn references(sandbox: &Sandbox, count: usize) {
    sandbox.write("roles/r0/role.yaml", role(""));
    for n in 0..count {
        sandbox
            .write(&format!("roles/r0/references/d{}/n{n}.md", n % 20), document(&format!("Note {n}"), &prose(n, 20)));
    }
}

fn shared_skills(sandbox: &Sandbox, count: usize) {
    for n in 0..200 {
        sandbox.write(&format!("skills/s{n}/SKILL.md"), document(&format!("Skill {n}"), &prose(n, 20)));
    }
    for n in 0..count {
        let skills: Vec<String> = (0..20).map(|nth| format!("s{}", (n + nth * 7) % 200)).collect();
        sandbox.write(&format!("roles/r{n}/role.yaml"), role(&format!("skills: {}", skills.join(", "))));
    }
}

fn workspaces(sandbox: &Sandbox, count: usize) {
    for n in 0..count {
        for file in ["AGENTS.md", "SOUL.md", "USER.md", "MEMORY.md", "skills/s/SKILL.md"] {
            sandbox.write(&format!("workspaces/w{n}/{file}"), prose(n, 20));
        }
    }
}

fn warnings(sandbox: &Sandbox, count: usize) {
    let unknown_keys: String = (0..count / 10).map(|n| format!("key{n}: 1\n")).collect();
    (0..10).for_each(|n| sandbox.write(&format!("roles/r{n}/role.yaml"), role(&unknown_keys)));
}

fn chain(sandbox: &Sandbox, count: usize) {
    let names: Vec<String> = (1..=count).map(|n| format!("f{n}")).collect();
    sandbox.write("roles/r0/role.yaml", role(&format!("functions: {}", names.join(", "))));
    for n in 1..=count {
        let waits = if n > 1 { format!("gate: artifact_exists(a{0})\nrequires: f{0}", n - 1) } else { String::new() };
        sandbox.write(
            &format!("roles/r0/functions/f{n}.md"),
            document(&format!("Step\nproduces: a{n}\n{waits}"), "Go on."),
        );
    }
}

fn memories(sandbox: &Sandbox, count: usize) {
    let bullets: String = (0..count).map(|n| format!("- {}", prose(n, 1))).collect();
    let marked = format!("<!-- nahida-memory-generated:start -->\n{bullets}<!-- nahida-memory-generated:end -->\n");
    sandbox.write("workspaces/w0/MEMORY.md", marked);
}

fn notes(sandbox: &Sandbox, count: usize) {
    sandbox.write("workspaces/w0/SOUL.md", "Calm.");
    for day in jiff::ZonedDateTime::now().date().series(jiff::Span::new().days(-1)).take(count) {
        sandbox.write(&format!("workspaces/w0/memory/{day}.md"), prose(0, 20));
    }
}

fn conversations(sandbox: &Sandbox, count: usize) {
    sandbox.write("roles/r0/role.yaml", role(""));
    sandbox.shell(&format!("for n in $(seq {count}); do rolebox session r0 --id c$n < ../event > /dev/null; done"));
}
