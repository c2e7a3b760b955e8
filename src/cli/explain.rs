use super::style::{Style, word};
use super::{Common, Reply};
use crate::Outcome;
use crate::command::explain::Explained;
use crate::diagnostic::Result;
use crate::diagnostic::terminal::printable;

const BAR_WIDTH: usize = 30;

#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = "Example:\n  rolebox explain baker --summary")]
pub struct Arguments {
    #[command(flatten)]
    subject: super::show::Which,
    /// Leave out the prompt's text
    #[arg(long)]
    summary: bool,
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Reply> {
        let Outcome { value: explained, diagnostics } = common.open()?.explain(&self.subject.subject())?;
        let text = |style| {
            if self.summary {
                bars(style, &explained)
            } else {
                annotated(style, &explained) + "\n" + &bars(style, &explained)
            }
        };
        Ok(Reply::new(diagnostics).with_fields(common, &explained).text(common, text))
    }
}

fn annotated(style: Style, explained: &Explained) -> String {
    let part = |it: &crate::command::explain::Counted| {
        let heading = style.green(format!("── {} · {} tokens", it.section.source, it.tokens));
        format!("{heading}\n{}\n", printable(it.section.text.trim_end()))
    };
    explained.parts.iter().map(part).collect()
}

/// One bar for each source, the largest first.
fn bars(style: Style, explained: &Explained) -> String {
    let mut sources = indexmap::IndexMap::<_, usize>::new();
    explained
        .parts
        .iter()
        .for_each(|it| *sources.entry((it.section.kind, &it.section.source)).or_default() += it.tokens);
    sources.sort_by(|_, a, _, b| b.cmp(a));
    let total = sources.values().sum::<usize>().max(1);
    let row = |((kind, source), tokens): (&(_, &String), &usize)| {
        let bar = "█".repeat((tokens * BAR_WIDTH).div_ceil(total));
        vec![
            format!("{tokens:>6}"),
            format!("{:>3}%", (tokens * 100 + total / 2) / total),
            bar,
            word(kind),
            source.to_string(),
        ]
    };
    style.table(0, &sources.iter().map(row).collect::<Vec<_>>())
        + &style.bold(format!("{:>6}  tokens in all", explained.tokens))
        + "\n"
}
