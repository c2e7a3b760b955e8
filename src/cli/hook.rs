use super::{Common, Reply, build, check, test};
use crate::diagnostic::{Result, fails};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolebox hook install")]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add rolebox to git's pre-commit hook
    #[command(after_help = "Example:\n  rolebox hook install")]
    Install,
    /// Run `check`, then `test` and `build --check` if their files are in git, all on what is staged
    #[command(after_help = "Example:\n  rolebox hook run --strict")]
    Run,
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Reply> {
        if let Action::Install = self.action {
            let hook = common.open()?.install_hook()?;
            return Ok(Reply::default().status(format!("installed in {}", hook.display())).with(common, "hook", hook));
        }
        let staged = crate::Project::open_staged(common.options()?)?;
        if staged.units(|| crate::model::workspace::Day::Newest).0.is_empty() {
            return Ok(Reply::default());
        }
        let (has_golden, has_outputs) = staged.holds_golden_and_outputs();
        let mut reply = check::reply(&staged)?;
        if has_golden && !fails(&reply.diagnostics, common.strict) {
            reply = reply.and(test::Arguments::default().reply(common, staged.test(&[], false)?));
        }
        if has_outputs && !fails(&reply.diagnostics, common.strict) {
            let checking = build::Arguments::checking();
            reply = reply.and(checking.reply(common, staged.build(&checking.options())?));
        }
        Ok(reply)
    }
}
