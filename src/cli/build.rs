use std::path::PathBuf;

use super::style::Style;
use super::{Common, Reply, Staged};
use crate::diagnostic::{Result, count, fails};
use crate::{BuildOptions, Built, Change, Client, Outcome, Watch};

pub const LISTS: &[&str] = &["written", "removed", "drift"];

#[derive(clap::Args, Default)]
#[command(mut_arg("staged", |staged| staged.requires("check")))]
#[command(
    after_help = "Examples:\n  rolebox build --target opencode\n  rolebox build --check    # in CI: fail if the committed outputs are out of date"
)]
pub struct Arguments {
    /// Write outputs here instead of the root's `out`
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Also export to this client, besides the root's `targets`
    #[arg(long, value_name = "CLIENT", value_delimiter = ',', ignore_case = true)]
    target: Vec<Client>,
    /// Write nothing; show what differs, and fail if anything does
    #[arg(long, conflicts_with = "force")]
    check: bool,
    /// Replace files that rolebox did not write, or that were edited
    #[arg(long)]
    force: bool,
    /// After an error, still update the roles that have none
    #[arg(long)]
    keep_going: bool,
    /// Say why each output was rebuilt
    #[arg(long)]
    explain: bool,
    /// Build again after each change. JSON is then one document a line
    #[arg(long, conflicts_with = "check")]
    watch: bool,
    #[command(flatten)]
    staged: Staged,
}

impl Arguments {
    pub fn checking() -> Arguments {
        Arguments { check: true, ..Arguments::default() }
    }

    pub fn options(&self) -> BuildOptions {
        BuildOptions {
            out: self.out.clone(),
            check: self.check,
            force: self.force,
            keep_going: self.keep_going,
            targets: self.target.clone(),
            allow_empty: false,
        }
    }

    pub fn run(&self, common: &Common) -> Result<Reply> {
        if self.watch {
            for result in Watch::new(common.options()?, self.options())? {
                let reply = result.map_or_else(|error| Reply::failure(error, LISTS), |built| self.reply(common, built));
                if !reply.print_one_of_many(common) {
                    break;
                }
            }
            return Ok(Reply::default().document(String::new()));
        }
        Ok(self.reply(common, self.staged.open(common)?.build(&self.options())?))
    }

    pub fn reply(&self, common: &Common, Outcome { value: built, diagnostics }: Outcome<Built>) -> Reply {
        let prompts = count(built.prompts, "prompt");
        let status = match (built.written.len(), built.removed.len(), built.drift.len()) {
            (_, _, stale @ 1..) => format!("{} out of date; run `rolebox build`", count(stale, "file")),
            (0, 0, _) if fails(&diagnostics, common.strict) => "nothing written".to_owned(),
            (0, 0, _) => format!("{prompts}, all up to date"),
            (written, 0, _) => format!("{prompts}, {} written", count(written, "file")),
            (written, removed, _) => format!("{prompts}, {} written, {removed} removed", count(written, "file")),
        };
        let reply = Reply::new(diagnostics)
            .with(common, "written", &built.written)
            .with(common, "removed", &built.removed)
            .with(common, "drift", built.drift.iter().map(|change| &change.path).collect::<Vec<_>>())
            .text(common, |style| self.text(style, &built))
            .status(status)
            .failed_if(!built.drift.is_empty());
        if self.explain { reply.with(common, "rebuilt", &built.rebuilt) } else { reply }
    }

    fn text(&self, style: Style, built: &Built) -> String {
        let mut out = String::new();
        for rebuilt in built.rebuilt.iter().filter(|_| self.explain) {
            out += &format!("{}: {}\n", style.bold(&rebuilt.source), rebuilt.reason);
            out.extend(rebuilt.outputs.iter().map(|output| format!("  {output}\n")));
            out += if rebuilt.outputs.is_empty() { "  no output changed\n" } else { "" };
        }
        out.extend(built.removed.iter().map(|path| format!("removed {path}\n")));
        out + &drift(style, &built.drift)
    }
}

pub fn drift(style: Style, changes: &[Change]) -> String {
    let describe = |change: &Change| {
        let diff = change.texts.as_ref().map(|(old, new)| style.diff(old, new)).unwrap_or_default();
        format!("{} {}\n{diff}", style.red(change.drift.name()), style.bold(&change.path))
    };
    changes.iter().map(describe).collect()
}
