//! Colour, tables and diffs for a terminal.

use std::fmt::Display;
use std::io::IsTerminal;

use clap::builder::styling::{self, AnsiColor};
use similar::{ChangeTag, TextDiff};
use unicode_width::UnicodeWidthStr;

use crate::diagnostic::terminal::printable;

#[derive(Clone, Copy)]
pub struct Style {
    colour: bool,
}

impl Style {
    pub const PLAIN: Style = Style { colour: false };

    pub fn of(stream: &impl IsTerminal) -> Style {
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        Style { colour: !is_set("NO_COLOR") && (is_set("CLICOLOR_FORCE") || (stream.is_terminal() && !is_dumb)) }
    }

    pub fn is_on(self) -> bool {
        self.colour
    }

    fn paint(self, style: styling::Style, text: impl Display) -> String {
        let text = printable(&text.to_string());
        if self.colour && !text.is_empty() { format!("{style}{text}{style:#}") } else { text }
    }

    pub fn bold(self, text: impl Display) -> String {
        self.paint(styling::Style::new().bold(), text)
    }

    pub fn dim(self, text: impl Display) -> String {
        self.paint(styling::Style::new().dimmed(), text)
    }

    pub fn red(self, text: impl Display) -> String {
        self.paint(AnsiColor::Red.on_default(), text)
    }

    pub fn green(self, text: impl Display) -> String {
        self.paint(AnsiColor::Green.on_default(), text)
    }

    /// Aligned columns, each row on one line. The last column is dim.
    pub fn table(self, indent: usize, rows: &[Vec<String>]) -> String {
        const WIDEST_PADDED: usize = 48;
        let rows: Vec<Vec<String>> = rows.iter().map(|row| row.iter().map(|cell| one_line(cell)).collect()).collect();
        let width = |column: usize| {
            let widths = rows.iter().filter_map(|row| Some(row.get(column)?.width()));
            widths.filter(|width| *width <= WIDEST_PADDED).max().unwrap_or(0)
        };
        let widths: Vec<usize> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
        let mut out = String::new();
        for row in &rows {
            let mut line = " ".repeat(indent);
            for (column, (cell, width)) in row.iter().zip(&widths).enumerate() {
                line += &if column > 0 && column + 1 == widths.len() { self.dim(cell) } else { cell.clone() };
                line += &" ".repeat(width.saturating_sub(cell.width()) + 2);
            }
            out.extend([line.trim_end(), "\n"]);
        }
        out
    }

    /// Tables under titles. An empty one is left out.
    pub fn sections(self, indent: usize, sections: &[(&str, Vec<Vec<String>>)]) -> String {
        let filled = sections.iter().filter(|(_, rows)| !rows.is_empty());
        filled
            .map(|(title, rows)| {
                format!("{}{}\n{}", " ".repeat(indent), self.bold(title), self.table(indent + 2, rows))
            })
            .collect()
    }

    /// A unified diff. In colour, the words that changed within a line stand out.
    pub fn diff(self, old: &str, new: &str) -> String {
        let diff = TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(old, new);
        let mut out = String::new();
        for group in diff.grouped_ops(2) {
            out += &self.dim(similar::udiff::UnifiedHunkHeader::new(&group));
            out.push('\n');
            for change in group.iter().flat_map(|op| diff.iter_inline_changes(op)) {
                let (sign, style) = match change.tag() {
                    ChangeTag::Equal => (' ', styling::Style::new()),
                    ChangeTag::Delete => ('-', AnsiColor::Red.on_default()),
                    ChangeTag::Insert => ('+', AnsiColor::Green.on_default()),
                };
                out += &self.paint(style, sign);
                for (changed, words) in change.iter_strings_lossy() {
                    out += &self.paint(if changed { style.invert() } else { style }, words.trim_end_matches('\n'));
                }
                out.push('\n');
            }
        }
        out
    }
}

fn one_line(text: &str) -> String {
    printable(text).replace(['\n', '\t'], " ")
}

/// The start of a text, on one line.
pub fn clip(text: &str, characters: usize) -> String {
    let line = one_line(text.trim());
    match line.char_indices().nth(characters) {
        Some((at, _)) => format!("{}…", line[..at].trim_end()),
        None => line,
    }
}

/// A unit variant by the name that JSON gives it.
pub fn word(value: impl serde::Serialize) -> String {
    match serde_json::to_value(value).unwrap_or_default() {
        serde_json::Value::String(text) => text,
        other => other.to_string(),
    }
}
