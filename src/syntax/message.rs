//! What the state machine reads in the text of messages: approval, signals and artifacts.

/// Whether the text is nothing but these phrases, in any case and with any punctuation.
pub fn is_only_phrases(text: &str, phrases: &[String]) -> bool {
    let words = words(text);
    let phrases: Vec<_> =
        phrases.iter().map(|phrase| self::words(phrase)).filter(|phrase| !phrase.is_empty()).collect();
    let mut ends_a_phrase = vec![false; words.len() + 1];
    for start in 0..words.len() {
        if start == 0 || ends_a_phrase[start] {
            for phrase in phrases.iter().filter(|phrase| words[start..].starts_with(phrase)) {
                ends_a_phrase[start + phrase.len()] = true;
            }
        }
    }
    ends_a_phrase[words.len()]
}

/// In lower case. Scripts that put no spaces between words, and emoji, count each character as one.
fn words(text: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    let mut in_word = false;
    for c in text.chars().flat_map(char::to_lowercase) {
        let joins = c.is_alphanumeric() && c < '\u{2e80}';
        match words.last_mut() {
            _ if c.is_whitespace() || is_punctuation(c) => {}
            Some(word) if joins && in_word => word.push(c),
            _ => words.push(c.into()),
        }
        in_word = joins;
    }
    words
}

fn is_punctuation(c: char) -> bool {
    c.is_ascii_punctuation()
        || (!c.is_alphanumeric()
            && matches!(c, '\u{a1}'..='\u{bf}' | '\u{2000}'..='\u{206f}' | '\u{3000}'..='\u{303f}' | '\u{ff00}'..='\u{ff65}'))
}

/// The name of each `signal:NAME` word.
pub fn signal_words(text: &str) -> impl Iterator<Item = &str> {
    let is_boundary = |c: char| c.is_whitespace() || (!c.is_ascii() && is_punctuation(c));
    text.split(is_boundary).filter_map(|word| signal(word.trim_matches(|c| is_punctuation(c) && c != '_')))
}

/// The name in each line that is only `signal:NAME`.
pub fn signal_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| signal(line.trim().trim_matches('`')))
}

fn signal(word: &str) -> Option<&str> {
    word.strip_prefix("signal:").filter(|name| !name.is_empty() && !name.contains(char::is_whitespace))
}

/// The last fenced block labelled `name`, or `<name>` element.
pub fn artifact<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let element = text.rfind(&format!("</{name}>")).and_then(|end| {
        let opening = format!("<{name}>");
        Some((end, &text[text[..end].rfind(&opening)? + opening.len()..end]))
    });
    last_fenced(text, name).into_iter().chain(element).max_by_key(|(end, _)| *end).map(|(_, content)| content.trim())
}

/// Where the block ends, and its content. Models nest code blocks without lengthening the outer fence, so a
/// labelled fence inside one opens a nested block.
fn last_fenced<'a>(text: &'a str, name: &str) -> Option<(usize, &'a str)> {
    let (mut found, mut end) = (None, 0);
    let mut open: Vec<(&str, bool, usize)> = Vec::new();
    for line in text.split_inclusive('\n') {
        let start = end;
        end += line.len();
        let Some((fence, label)) = fence(line) else { continue };
        match open.last() {
            Some((outer, ..)) if !fence.starts_with(outer) => {}
            Some(&(_, is_wanted, content)) if label.is_empty() => {
                open.pop();
                found = is_wanted.then(|| (start, &text[content..start])).or(found);
            }
            _ => open.push((fence, open.is_empty() && label.eq_ignore_ascii_case(name), end)),
        }
    }
    open.first().filter(|(_, is_wanted, _)| *is_wanted).map(|&(_, _, content)| (text.len(), &text[content..])).or(found)
}

fn fence(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let mark = line.chars().next().filter(|c| matches!(c, '`' | '~'))?;
    let (fence, rest) = line.split_at(line.len() - line.trim_start_matches(mark).len());
    (fence.len() >= 3 && !rest.contains('`')).then(|| (fence, rest.split_whitespace().next().unwrap_or("")))
}

pub fn has_open_todo(text: &str) -> bool {
    text.contains("- [ ]") || text.contains("* [ ]")
}
