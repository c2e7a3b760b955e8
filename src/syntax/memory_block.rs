//! The generated part of `MEMORY.md`: entries to bullets and back.
//!
//! What Markdown, an editor or this parser would change in an entry is written as a character reference (`&#60;`).

use std::ops::Range;

use rustc_hash::FxHashMap;

pub const START: &str = "<!-- nahida-memory-generated:start -->";
pub const END: &str = "<!-- nahida-memory-generated:end -->";

/// Each heading with its kinds. The first kind needs no note, and the last heading takes all other kinds.
const SECTIONS: [(&str, &[&str]); 5] = [
    ("Preferences", &["preference"]),
    ("Project Context", &["fact", "procedure", "warning"]),
    ("Decisions", &["decision"]),
    ("Tasks", &["task"]),
    ("Notes", &["note"]),
];
const NOTES: usize = SECTIONS.len() - 1;
const KIND_NOTE: &str = "<!-- kind of ";

/// An entry as a bullet gives it. One that a person added has no id.
#[derive(Clone, Debug, PartialEq)]
pub struct Bullet {
    pub id: Option<String>,
    pub kind: String,
    pub title: String,
    pub content: String,
}

/// The bytes between the markers. A marker in backticks is one that the text talks about.
pub fn locate(text: &str) -> Result<Option<Range<usize>>, (usize, &'static str)> {
    let places = |marker: &str| {
        memchr::memmem::find_iter(text.as_bytes(), marker).filter(|&at| !text[..at].ends_with('`')).collect::<Vec<_>>()
    };
    match (places(START).as_slice(), places(END).as_slice()) {
        ([], []) => Ok(None),
        (&[start], &[end]) if start < end => match text[start..end].find("\n<<<<<<< ") {
            Some(at) => Err((start + at + 1, "the generated part holds an unresolved merge conflict")),
            None => Ok(Some(start + START.len()..end)),
        },
        (&[start], []) => Err((start, "this start marker has no end marker")),
        (&[_, second, ..], _) | (_, &[_, second, ..]) => Err((second, "this marker stands twice")),
        (_, &[end]) => Err((end, "this end marker has no start marker before it")),
    }
}

fn section_of(kind: &str) -> usize {
    SECTIONS.iter().position(|(_, kinds)| kinds.iter().any(|known| known.eq_ignore_ascii_case(kind))).unwrap_or(NOTES)
}

/// What goes between the markers, for entries that are given newest first, each as its id, kind, title and content.
pub fn render<'a>(entries: impl Iterator<Item = [&'a str; 4]>) -> String {
    let mut sections = SECTIONS.map(|_| String::new());
    for [id, kind, title, content] in entries {
        let section = section_of(kind);
        sections[section] += &bullet(id, title, content);
        if kind != SECTIONS[section].1[0] {
            let word = |text| escape(text, |c, _| c.is_whitespace() || ":>".contains(c));
            sections[section] += &format!("{KIND_NOTE}{}: {} -->\n", word(id), word(kind));
        }
    }
    let filled = SECTIONS.iter().zip(sections).filter(|(_, bullets)| !bullets.is_empty());
    format!("\n{}", filled.map(|((title, _), bullets)| format!("## {title}\n\n{bullets}\n")).collect::<String>())
}

pub fn bullet(id: &str, title: &str, content: &str) -> String {
    let id = escape(id, |c, _| c.is_whitespace() || c == ']' || id.eq_ignore_ascii_case("x"));
    let title = escape(title, |c, rest| c == '\n' || (c == ':' && (rest.is_empty() || rest.starts_with(' '))));
    let content = escape(content, |_, _| false);
    let mut lines = content.split('\n');
    let first = lines.next().unwrap_or("");
    let separator = if title.is_empty() && split_title(first).is_none() { "" } else { ": " };
    let mut out = ["- [", &id, "] ", &title, separator, first].concat();
    out.truncate(out.trim_end().len());
    lines.for_each(|line| out.extend(["\n", if line.is_empty() { "" } else { "  " }, line]));
    out + "\n"
}

/// `also` is given each character and what follows it.
fn escape(text: &str, also: impl Fn(char, &str) -> bool) -> String {
    let mut out = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let rest = &text[at + c.len_utf8()..];
        let is_escaped = match c {
            '&' => rest.starts_with('#'),
            '<' => rest.starts_with("!--"),
            '\n' | '\t' | ' ' if at > 0 && !rest.is_empty() => c != '\n' && rest.starts_with('\n'),
            _ => c.is_control() || (c.is_whitespace() && (at == 0 || rest.is_empty() || rest.starts_with('\n'))),
        };
        if is_escaped || also(c, rest) { out += &format!("&#{};", c as u32) } else { out.push(c) }
    }
    out
}

fn unescape(text: &str) -> String {
    let mut pieces = text.split("&#");
    let mut out = pieces.next().unwrap_or("").to_owned();
    for piece in pieces {
        match piece.split_once(';').and_then(|(code, rest)| Some((char::from_u32(code.parse().ok()?)?, rest))) {
            Some((c, rest)) => out.extend([c.encode_utf8(&mut [0; 4]), rest]),
            None => out.extend(["&#", piece]),
        }
    }
    out
}

fn split_title(line: &str) -> Option<(&str, &str)> {
    line.split_once(": ").or_else(|| Some((line.strip_suffix(':')?, "")))
}

/// Reads the text between the markers, with LF line ends. Any text that is not a bullet becomes one, so none is lost.
pub fn parse(block: &str) -> Vec<Bullet> {
    let (mut bullets, mut kinds) = (Vec::<Bullet>::new(), FxHashMap::default());
    let (mut kind, mut blank_lines, mut is_open) = (SECTIONS[NOTES].1[0].to_owned(), 0, false);
    let mut lines = block.lines().map(str::trim_end);
    while let Some(line) = lines.next() {
        let continued = line.strip_prefix("  ").or_else(|| line.strip_prefix([' ', '\t'])).filter(|_| is_open);
        if line.is_empty() {
            blank_lines += 1;
            continue;
        } else if let Some((id, kind)) =
            line.trim_start().strip_prefix(KIND_NOTE).and_then(|note| note.strip_suffix("-->")?.split_once(':'))
        {
            kinds.insert(unescape(id), unescape(kind.trim()));
        } else if let (Some(text), Some(last)) = (continued, bullets.last_mut()) {
            last.content.extend(std::iter::repeat_n("\n", blank_lines + 1).chain([unescape(text).as_str()]));
        } else if let Some(title) = heading(line) {
            let known = SECTIONS.iter().find(|(known, _)| known.eq_ignore_ascii_case(title));
            // A heading of the user's own lives on as the kind of its bullets, or else as a bullet.
            let is_bare = lines.clone().find(|next| !next.is_empty()).is_none_or(|next| heading(next).is_some());
            bullets.extend((known.is_none() && is_bare && !title.is_empty()).then(|| parse_bullet(line, &kind)));
            (kind, is_open) = (known.map_or(title, |(_, kinds)| kinds[0]).to_owned(), false);
        } else {
            bullets.push(parse_bullet(line.trim_start(), &kind));
            is_open = true;
        }
        blank_lines = 0;
    }
    for bullet in &mut bullets {
        // Moving a bullet under another heading changes its kind, whatever the note says.
        let noted = bullet
            .id
            .as_ref()
            .and_then(|id| kinds.get(id))
            .filter(|noted| section_of(noted) == section_of(&bullet.kind));
        noted.into_iter().for_each(|noted| bullet.kind.clone_from(noted));
    }
    bullets
}

fn parse_bullet(line: &str, kind: &str) -> Bullet {
    let text = ["- ", "* ", "+ "].iter().find_map(|mark| line.strip_prefix(mark)).unwrap_or(line).trim_start();
    let is_id = |id: &str| !id.is_empty() && !id.eq_ignore_ascii_case("x") && !id.contains(char::is_whitespace);
    let identified = text
        .strip_prefix('[')
        .and_then(|rest| rest.split_once(']'))
        .filter(|(id, rest)| is_id(id) && (rest.is_empty() || rest.starts_with(' ')));
    let (title, content) = identified.map_or(("", text), |(_, rest)| split_title(rest).unwrap_or(("", rest)));
    Bullet {
        id: identified.map(|(id, _)| unescape(id)),
        kind: kind.to_owned(),
        title: unescape(title.trim()),
        content: unescape(content.trim()),
    }
}

/// The title of a Markdown heading.
pub fn heading(line: &str) -> Option<&str> {
    let title = line.trim_start_matches('#');
    (title.len() < line.len() && title.chars().next().is_none_or(char::is_whitespace)).then(|| title.trim())
}
