//! Diagnostics for machines in CI: GitHub's annotations, and SARIF 2.1.0.
//!
//! Both take paths from the top of the repository, so each is given the root's path from there.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Diagnostic, Severity};

const IN_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

fn path(diagnostic: &Diagnostic, root: &str) -> Option<String> {
    let file = diagnostic.file.as_ref()?;
    Some(if root.is_empty() || file.starts_with('/') { file.clone() } else { format!("{root}/{file}") })
}

fn text(diagnostic: &Diagnostic) -> String {
    diagnostic.help.as_ref().map_or(diagnostic.message.clone(), |help| format!("{}\nhelp: {help}", diagnostic.message))
}

pub fn github(diagnostics: &[Diagnostic], root: &str) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let line = |it: &Diagnostic| {
        let level = if it.severity == Severity::Note { "notice" } else { it.severity.name() };
        let file = path(it, root).map(|path| format!("file={},", data(&path).replace(':', "%3A").replace(',', "%2C")));
        let place =
            it.excerpt.as_ref().map(|at| format!("line={},col={},endColumn={},", at.line, at.column, at.end_column()));
        format!(
            "::{level} {}{}title={}::{}\n",
            file.unwrap_or_default(),
            place.unwrap_or_default(),
            it.code.name(),
            data(&text(it))
        )
    };
    diagnostics.iter().map(line).collect()
}

pub fn sarif(diagnostics: &[Diagnostic], root: &str) -> Value {
    let rule = |code: super::Code| {
        json!({
            "id": code,
            "shortDescription": {"text": code.meaning()},
            "defaultConfiguration": {"level": code.severity()},
        })
    };
    let result = |it: &Diagnostic| {
        let location = path(it, root).map(|path| {
            let region = match &it.excerpt {
                Some(at) => json!({"startLine": at.line, "startColumn": at.column, "endColumn": at.end_column()}),
                None => json!({"startLine": 1}),
            };
            let uri = utf8_percent_encode(&path, IN_URI).to_string();
            json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}})
        });
        let locations = Vec::from_iter(location);
        json!({"ruleId": it.code, "level": it.severity, "message": {"text": text(it)}, "locations": locations})
    };
    let rules: Vec<_> = diagnostics.iter().map(|it| it.code).collect::<BTreeSet<_>>().into_iter().map(rule).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "rolebox", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "columnKind": "unicodeCodePoints",
            "results": diagnostics.iter().map(result).collect::<Vec<_>>(),
        }],
    })
}
