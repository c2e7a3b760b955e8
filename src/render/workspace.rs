//! A workspace's system prompt.

use serde_json::json;

use super::prompt::{Prompt, prompt};
use super::templates::{Templates, root_templates};
use crate::db::Reader;
use crate::diagnostic::{Code, Diagnostic};
use crate::model::workspace::{TRUNCATION_MARK, Without};
use crate::resolve::workspaces::{Kind, Piece, Workspace, workspace_id};
use crate::resolve::{self, Id};
use crate::source::path;

/// `baseline` is a prompt to start with, in place of the one that the root's settings give.
pub fn workspace_prompt(r: &mut Reader, workspace: &Workspace, baseline: Option<Prompt>, without: Without) -> Prompt {
    let id = workspace_id(&workspace.folder.shown);
    let templates = r.take(root_templates(r.db));
    let baseline = baseline.or_else(|| configured_baseline(r, id));
    let assembled = (|| {
        let mut prompt = baseline.clone().unwrap_or_default();
        if baseline.is_none() {
            prompt.push("baseline", templates.render("baseline.md.j2", json!({"id": id}))?);
        }
        for piece in &workspace.pieces {
            match piece.kind {
                Kind::User if without.user => {}
                Kind::Memory | Kind::Note if without.memory => {}
                _ => prompt.push(piece.path.clone(), text(templates, piece)?),
            }
        }
        prompt.check_size().map(|()| prompt)
    })();
    assembled.unwrap_or_else(|mut problem| {
        problem.file.get_or_insert_with(|| workspace.folder.real.clone());
        r.report(problem);
        Prompt::default()
    })
}

fn configured_baseline(r: &mut Reader, workspace: &str) -> Option<Prompt> {
    let role = r.consult(resolve::config(r.db)).baselines.get(workspace)?;
    if r.take(resolve::family(r.db, Id::of(r.db, resolve::role_of(role)))).0.contains_key(&role.value) {
        return Some(prompt(r, Id::of(r.db, role)).clone());
    }
    let problem =
        Diagnostic::new(Code::UnknownId, format!("there is no role `{}` to be the baseline", role.value)).at(&role.loc);
    let known = r.consult(resolve::role_ids(r.db));
    r.report(problem.suggest(role, known));
    None
}

fn text(templates: &Templates, piece: &Piece) -> Result<String, Diagnostic> {
    let text = piece
        .cut
        .as_ref()
        .map_or(piece.text.to_string(), |cut| format!("{}\n{TRUNCATION_MARK}", &piece.text[..cut.at]));
    match &piece.kind {
        Kind::Skill { name, description } => {
            templates.render("workspace_skill.md.j2", json!({"name": name, "description": description, "body": text}))
        }
        Kind::Note => templates.render(
            "workspace_note.md.j2",
            json!({"name": path::markdown_stem(path::name(&piece.path)), "text": text}),
        ),
        _ => Ok(text),
    }
}
