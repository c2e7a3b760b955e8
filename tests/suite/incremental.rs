//! Which salsa queries run again after an edit.

use rolebox::{BuildOptions, Project};

use crate::sandbox::{Sandbox, document, role};

/// Fifty roles list the skill `knead`, and five do not.
fn built_bakery() -> (Sandbox, Project, Vec<String>) {
    let sandbox = Sandbox::new();
    sandbox.write("skills/knead/SKILL.md", document("Kneading", "Fold."));
    for n in 0..55 {
        sandbox.write(&format!("roles/r{n}/role.yaml"), role(if n < 50 { "skills: [knead]" } else { "" }));
    }
    let mut project = sandbox.project();
    let (queries, _) = rebuild(&mut project);
    (sandbox, project, queries)
}

/// The queries that ran, and how many prompts were written.
fn rebuild(project: &mut Project) -> (Vec<String>, usize) {
    project.refresh().unwrap();
    let built = project.build(&BuildOptions::default()).unwrap();
    assert_eq!(built.diagnostics, []);
    (project.queries_run(), built.value.written.iter().filter(|path| path.contains("/prompts/")).count())
}

fn runs(queries: &[String], name: &str) -> usize {
    queries.iter().filter(|query| *query == name).count()
}

#[test]
fn a_shared_skill_is_parsed_once() {
    let (_, _, queries) = built_bakery();
    assert_eq!((runs(&queries, "parse_skill"), runs(&queries, "render_prompt")), (1, 55));
}

#[test]
fn editing_a_skills_body_runs_nothing() {
    let (sandbox, mut project, _) = built_bakery();
    sandbox.write("skills/knead/SKILL.md", document("Kneading", "Stretch and fold."));
    assert_eq!(rebuild(&mut project), (vec![], 0));
}

#[test]
fn editing_a_description_renders_only_the_agents_that_list_it() {
    let (sandbox, mut project, _) = built_bakery();
    sandbox.write("skills/knead/SKILL.md", document("Folding", "Fold."));
    let (queries, written) = rebuild(&mut project);
    assert_eq!(["parse_skill", "parse_role", "render_prompt"].map(|name| runs(&queries, name)), [1, 0, 50]);
    assert_eq!(written, 50);
}

#[test]
fn a_comment_in_a_role_renders_nothing() {
    let (sandbox, mut project, _) = built_bakery();
    sandbox.write("roles/r0/role.yaml", format!("# moved down\n{}", role("skills: [knead]")));
    let (queries, _) = rebuild(&mut project);
    assert_eq!((runs(&queries, "parse_role"), runs(&queries, "render_prompt")), (1, 0));
}

#[test]
fn a_file_that_appears_renders_only_the_agent_that_sought_it() {
    let (sandbox, mut project, _) = built_bakery();
    sandbox.write("roles/r7/skills/knead.md", document("My own way", ""));
    let (queries, written) = rebuild(&mut project);
    assert_eq!((runs(&queries, "render_prompt"), written), (1, 1));
}
