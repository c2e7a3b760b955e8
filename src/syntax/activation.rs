//! The prefix of a user's message that turns functions on and off: `|plan|review:security| …`.

/// Chinese input methods give the full-width forms.
const BARS: [char; 2] = ['|', '｜'];
const COLONS: [char; 2] = [':', '：'];
const COMMAS: [char; 2] = [',', '，'];

#[derive(Debug, PartialEq, Eq)]
pub struct Call<'a> {
    pub name: &'a str,
    pub off: bool,
    pub arguments: Vec<Argument<'a>>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Argument<'a> {
    pub name: Option<&'a str>,
    pub value: &'a str,
}

/// The calls that a message starts with, and the text after them.
pub fn parse(message: &str) -> (Vec<Call<'_>>, &str) {
    let mut calls = Vec::new();
    let mut rest = message;
    let mut next = message.trim_start().strip_prefix(BARS).filter(|_| !is_table(message));
    while let Some((call, after)) = next.and_then(call) {
        calls.push(call);
        rest = after.trim_start();
        next = after.trim_start_matches([' ', '\t']).strip_prefix(BARS).or(Some(after));
    }
    (calls, rest)
}

/// Whether the second line is the rule under a Markdown table's header.
fn is_table(message: &str) -> bool {
    let rule = message.trim_start().lines().nth(1).unwrap_or("");
    rule.contains('-') && rule.contains('|') && rule.chars().all(|c| "|-: \t".contains(c))
}

/// One call with its closing bar.
fn call(text: &str) -> Option<(Call<'_>, &str)> {
    let (off, text) = text.strip_prefix('-').map_or((false, text), |rest| (true, rest));
    let (name, mut rest) = word(text)?;
    let mut arguments = Vec::new();
    let mut separators = COLONS;
    while let Some(after) = rest.strip_prefix(separators) {
        let (value, after) = value(after.trim_start_matches(' '), |c| COMMAS.contains(&c));
        arguments.push(Argument { name: None, value });
        (rest, separators) = (after.trim_start_matches(' '), COMMAS);
    }
    loop {
        rest = rest.trim_start_matches([' ', '\t']);
        if let Some(after) = rest.strip_prefix(BARS) {
            return Some((Call { name, off, arguments }, after));
        }
        let (key, after) = word(rest)?;
        let (value, after) = value(after.strip_prefix('=')?, char::is_whitespace);
        arguments.push(Argument { name: Some(key), value });
        rest = after;
    }
}

fn word(text: &str) -> Option<(&str, &str)> {
    let end = text.find(|c: char| !c.is_alphanumeric() && !"_-./".contains(c)).unwrap_or(text.len());
    text.starts_with(|c: char| c.is_alphanumeric() || c == '_').then(|| text.split_at(end))
}

/// Whether a prefix can name a function of this name.
pub fn is_callable(name: &str) -> bool {
    word(name).is_some_and(|(_, rest)| rest.is_empty())
}

/// Text in quotes, or else up to a bar, the end of the line, or where `ends` says.
fn value(text: &str, ends: impl Fn(char) -> bool) -> (&str, &str) {
    let in_quotes = |(open, close): (char, char)| {
        let inner = text.strip_prefix(open)?;
        let end = inner.find([close, '\n'])?;
        Some((&inner[..end], inner[end..].strip_prefix(close)?))
    };
    [('"', '"'), ('\'', '\''), ('“', '”')].into_iter().find_map(in_quotes).unwrap_or_else(|| {
        let (value, rest) =
            text.split_at(text.find(|c| BARS.contains(&c) || c == '\n' || ends(c)).unwrap_or(text.len()));
        (value.trim(), rest)
    })
}

/// Replaces each `{name}` that `value_of` knows, in one pass. `${name}` and `{{name}}` stay.
pub fn substitute<'a>(text: &str, mut value_of: impl FnMut(&str) -> Option<&'a str>) -> String {
    let mut out = String::with_capacity(text.len());
    let mut copied = 0;
    for (open, _) in text.match_indices('{') {
        let inner = &text[open + 1..];
        let Some(length) = inner.find(['{', '}']).filter(|&at| inner[at..].starts_with('}')) else { continue };
        let (before, after) = (&text[..open], open + length + 2);
        let is_literal = before.ends_with('$') || (before.ends_with('{') && text[after..].starts_with('}'));
        if let Some(value) = (!is_literal).then(|| value_of(&inner[..length])).flatten() {
            out.extend([&text[copied..open], value]);
            copied = after;
        }
    }
    out + &text[copied..]
}
