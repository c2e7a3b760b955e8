use super::build::drift;
use super::style::Style;
use super::{Common, Format, Reply, Staged};
use crate::diagnostic::{Diagnostic, Result, count, has_errors};
use crate::render::xml::{attribute, escape};
use crate::{Drift, Error, Outcome, Tested};

pub const FORMATS: &[Format] = &[Format::Junit];

#[derive(clap::Args, Default)]
#[command(after_help = "Formats: text, json, junit\n\nExamples:\n  rolebox test\n  rolebox test 'baker*' --update")]
pub struct Arguments {
    /// Only the agents, workspaces and scenarios whose ids match
    #[arg(value_name = "GLOB")]
    globs: Vec<String>,
    /// Accept the differences, and remove orphaned golden files
    #[arg(long, conflicts_with = "staged")]
    update: bool,
    #[command(flatten)]
    staged: Staged,
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Reply> {
        let tested = self.staged.open(common).and_then(|project| project.test(&self.globs, self.update));
        Ok(self.reply(
            common,
            tested.unwrap_or_else(|Error(diagnostics)| Outcome { value: Tested::default(), diagnostics }),
        ))
    }

    pub fn reply(&self, common: &Common, Outcome { value: tested, diagnostics }: Outcome<Tested>) -> Reply {
        let (passed, failed) = (tested.passed.len(), tested.failed.len());
        let status = match failed {
            _ if has_errors(&diagnostics) => "nothing compared".to_owned(),
            0 => format!("{} passed", count(passed, "golden file")),
            _ if self.update => format!("{} updated", count(failed, "golden file")),
            _ => format!("{passed} passed, {failed} failed; `rolebox test --update` accepts the changes"),
        };
        let listed = |it: &crate::Change| {
            format!("{} {}\n", if it.drift == Drift::Orphaned { "removed" } else { "wrote" }, it.path)
        };
        let text = |style| match common.format {
            Format::Junit => junit(&tested, &diagnostics, self.update),
            _ if self.update => tested.failed.iter().map(listed).collect(),
            _ => drift(style, &tested.failed),
        };
        let failures: Vec<_> =
            tested.failed.iter().map(|it| serde_json::json!({"path": it.path, "status": it.drift})).collect();
        let reply = Reply::default().with(common, "passed", &tested.passed).with(
            common,
            if self.update { "updated" } else { "failed" },
            failures,
        );
        let reply = reply.text(common, text).status(status).failed_if(failed > 0 && !self.update);
        Reply { diagnostics, ..reply }
    }
}

fn junit(tested: &Tested, diagnostics: &[Diagnostic], is_updated: bool) -> String {
    let case = |name: &str, inner: String| {
        format!("    <testcase classname=\"rolebox\" name=\"{}\">{inner}</testcase>\n", attribute(name))
    };
    let passed = tested.passed.iter().map(|path| case(path, String::new()));
    let failed = tested.failed.iter().map(|it| {
        let diff = it.texts.as_ref().map(|(old, new)| Style::PLAIN.diff(old, new)).unwrap_or_default();
        case(
            &it.path,
            if is_updated {
                String::new()
            } else {
                format!("<failure message=\"{}\">{}</failure>", it.drift.name(), escape(&diff))
            },
        )
    });
    let errors = diagnostics.iter().map(|it| {
        case(
            it.file.as_deref().unwrap_or("root"),
            format!("<error type=\"{}\" message=\"{}\"/>", it.code.name(), attribute(&it.message)),
        )
    });
    let cases: Vec<String> = passed.chain(failed).chain(errors).collect();
    let counts = format!(
        "tests=\"{}\" failures=\"{}\" errors=\"{}\"",
        cases.len(),
        if is_updated { 0 } else { tested.failed.len() },
        diagnostics.len()
    );
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {counts}>\n  <testsuite name=\"rolebox\" {counts}>\n{}  </testsuite>\n</testsuites>\n",
        cases.concat()
    )
}
