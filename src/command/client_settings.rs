//! Setting a few keys in a client's settings file, leaving the user's own keys and comments as they are.

use std::collections::BTreeMap;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde_json::Value;

use crate::diagnostic::{Code, Diagnostic};
use crate::output::{Change, Drift, Folder, Mode, UserFile, private};
use crate::project::Project;
use crate::source::path;
use crate::source::text::decode;
use crate::target::ClientSetting;

/// A settings file that has to change.
pub struct SettingsEdit {
    /// From the root.
    path: String,
    old: String,
    new: String,
}

impl SettingsEdit {
    pub fn change(&self) -> Change {
        let drift = if self.old.is_empty() { Drift::Missing } else { Drift::Outdated };
        Change { path: self.path.clone(), drift, texts: Some((self.old.clone(), self.new.clone())) }
    }
}

impl Project {
    /// `is_agent` tells whether an id is being exported.
    pub(crate) fn settings_edits(
        &self,
        folder: &Folder,
        settings: Vec<ClientSetting>,
        is_agent: &dyn Fn(&str) -> bool,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Vec<SettingsEdit> {
        let mut edits = BTreeMap::new();
        for setting in settings.iter().filter(|setting| !setting.is_local || folder.mode != Mode::Check) {
            let files = setting.files.iter().map(|name| folder.show(name));
            let file = files.clone().find(|file| self.root.join(file).exists()).or(files.last()).unwrap_or_default();
            // A key in the project's own file is the user's word on the matter, and one in the client's folder would
            // override it.
            let outer = setting.files.iter().filter(|name| name.starts_with("opencode.") && !folder.shown.is_empty());
            let outer = outer
                .filter_map(|name| {
                    Some((
                        name.to_string(),
                        parse(&self.settings_text(name).ok()?).ok()?.to_serde_value()?.get(setting.key)?.clone(),
                    ))
                })
                .next();
            let result = self.settings_text(&file).and_then(|old| {
                let edit = edits.entry(file.clone()).or_insert_with(|| SettingsEdit {
                    path: file.clone(),
                    new: old.clone(),
                    old,
                });
                let was_exported = |id: &str| folder.manifest.outputs.contains_key(&format!("agents/{id}.md"));
                match outer {
                    Some((name, theirs)) => Ok(kept(setting, &theirs).map(|problem| problem.in_file(name))),
                    None => apply(&mut edit.new, setting, is_agent, &was_exported),
                }
            });
            let problem = result.unwrap_or_else(|problem| setting.value.is_some().then_some(problem));
            diagnostics
                .extend(problem.map(|problem| if problem.file.is_some() { problem } else { problem.in_file(&file) }));
        }
        edits.into_values().filter(|edit| edit.old != edit.new).collect()
    }

    fn settings_text(&self, file: &str) -> Result<String, Diagnostic> {
        let real = self.settings_place(file)?;
        let read = || {
            self.tree
                .read(&real, crate::source::SIZE_LIMIT)
                .map_err(|error| Diagnostic::io("read", file.as_ref(), error))
        };
        Ok(if self.has_file(&real) { decode(&read()?.bytes).0.into_owned() } else { String::new() })
    }

    fn settings_place(&self, file: &str) -> Result<String, Diagnostic> {
        let real = if path::is_absolute(file) { private::real_path(file.as_ref()) } else { self.writable(file)? };
        Ok(private::from_root(&self.root, &real))
    }

    pub(crate) fn save_settings(&self, edit: &SettingsEdit) -> Result<(), Diagnostic> {
        let file = UserFile::read(self.root.join(self.settings_place(&edit.path)?), &edit.path)?;
        file.save(&file.with_line_ends(&edit.new))
    }
}

fn parse(text: &str) -> Result<CstRootNode, Diagnostic> {
    let refuse = |why: String| {
        Diagnostic::new(Code::OutputConflict, format!("the export needs a setting in this file, which {why}"))
            .help("mend the file")
    };
    let root = CstRootNode::parse(text, &ParseOptions::default())
        .map_err(|error| refuse(format!("does not parse: {error}")))?;
    if root.value().is_some() && root.object_value().is_none() {
        Err(refuse("is not an object".to_owned()))
    } else {
        Ok(root)
    }
}

/// Sets, changes or removes one key, unless its value is the user's. Returns a warning if that stands in the way.
fn apply(
    text: &mut String,
    setting: &ClientSetting,
    is_agent: &dyn Fn(&str) -> bool,
    was_exported: &dyn Fn(&str) -> bool,
) -> Result<Option<Diagnostic>, Diagnostic> {
    let root = parse(text)?;
    let property = root.object_value().and_then(|object| object.get(setting.key));
    let current = property.as_ref().and_then(|property| property.value()?.to_serde_value());
    let named =
        current.as_ref().and_then(Value::as_str).filter(|id| setting.names_agent && (is_agent(id) || was_exported(id)));
    let input = |value: &Value| {
        value
            .as_str()
            .map_or_else(|| CstInputValue::Number(value.to_string()), |text| CstInputValue::String(text.to_owned()))
    };
    match (property, &setting.value, named) {
        (None, Some(value), _) => drop(root.object_value_or_set().append(setting.key, input(value))),
        (Some(property), Some(value), Some(_)) => property.set_value(input(value)),
        // A client refuses to start with a default agent that is gone.
        (Some(property), None, Some(id)) if !is_agent(id) => property.remove(),
        _ => return Ok(current.and_then(|theirs| kept(setting, &theirs))),
    }
    if current != setting.value {
        *text = root.to_string();
    }
    Ok(None)
}

fn kept(setting: &ClientSetting, theirs: &Value) -> Option<Diagnostic> {
    let wanted = setting.value.as_ref().filter(|wanted| {
        *wanted != theirs && wanted.as_u64().zip(theirs.as_u64()).is_none_or(|(needed, set)| set < needed)
    })?;
    let problem = Diagnostic::new(
        Code::TargetLoss,
        format!("`{}` is {theirs} here, which stays, but the export needs {wanted}", setting.key),
    );
    Some(problem.help("change or remove the key"))
}
