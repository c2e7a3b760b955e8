//! Just enough of the shell's grammar to tell which commands a successful line proves to have succeeded.

/// The commands that must have succeeded if the line did, without leading `NAME=value` words.
///
/// `a && b` proves both. `a; b` and `a | b` prove only `b`. `a || b` and `a &` prove nothing.
pub fn proven_commands(line: &str) -> Vec<&str> {
    let (line, mut commands) = (line.trim().trim_end_matches(';'), Vec::new());
    let (mut start, mut quote, mut is_optional) = (0, None, false);
    let mut chars = line.char_indices().peekable();
    while let Some((at, c)) = chars.next() {
        let is_redirection = line[..at].ends_with(['>', '<']) || line[at..].starts_with("&>");
        match c {
            '\\' if quote != Some('\'') => drop(chars.next()),
            _ if quote == Some(c) => quote = None,
            _ if quote.is_some() => {}
            '"' | '\'' | '`' => quote = Some(c),
            '#' if at == 0 || line[..at].ends_with(char::is_whitespace) => {
                while chars.next_if(|(_, c)| *c != '\n').is_some() {}
            }
            '&' if is_redirection => {}
            '\n' if line[start..at].trim().is_empty() => {}
            '&' | '|' | ';' | '\n' => {
                let is_doubled = c != '\n' && chars.next_if(|(_, next)| *next == c).is_some();
                match (c, is_doubled) {
                    ('&', true) => commands.extend((!std::mem::take(&mut is_optional)).then(|| &line[start..at])),
                    ('|', false) => {}
                    _ => (commands, is_optional) = (Vec::new(), c == '|'),
                }
                start = at + 1 + usize::from(is_doubled);
            }
            _ => {}
        }
    }
    commands.extend((!is_optional).then(|| &line[start..]));
    commands.into_iter().map(without_assignments).filter(|command| !command.is_empty()).collect()
}

fn without_assignments(command: &str) -> &str {
    let mut command = command.trim().trim_start_matches('(').trim_end_matches(')').trim();
    while let Some((_, rest)) = command.split_once(' ').filter(|(word, _)| word.contains('=')) {
        command = rest.trim_start();
    }
    command
}

/// Whether `text` is what `pattern` says, with each `*` standing for anything.
pub fn matches(pattern: &str, text: &str) -> bool {
    let Some((head, tail)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = tail.rsplit_once('*').unwrap_or(("", tail));
    let between = text.strip_prefix(head).and_then(|rest| rest.strip_suffix(last));
    between.and_then(|rest| middle.split('*').try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

/// One word of a POSIX shell line that stands for exactly `text`.
pub fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
