//! Clients expand commands and skills before the model sees them. This keeps text as text.

/// Invisible, and the only escape that every client honours.
const WORD_JOINER: char = '\u{2060}';

/// Breaks up `` !` `` and ` ```! ` (a shell command), `$1` and `$ARGUMENTS` (arguments), and `@path` (a file's contents).
pub fn inert(text: &str) -> String {
    let mut out = String::with_capacity(text.len() + 32);
    let (mut copied, mut in_code) = (0, false);
    let mut fences = memchr::memmem::find_iter(text.as_bytes(), "```").peekable();
    for at in memchr::memchr3_iter(b'!', b'$', b'@', text.as_bytes()) {
        while fences.next_if(|&fence| fence < at).is_some() {
            in_code = !in_code;
        }
        let (before, after) = (&text[..at], &text[at + 1..]);
        let (breaks_before, breaks_after) = match text.as_bytes()[at] {
            b'!' => (before.ends_with("```"), after.starts_with('`')),
            b'$' => (
                false,
                after.starts_with(|c: char| c.is_ascii_digit())
                    || after.starts_with("ARGUMENTS")
                    || after.starts_with("{CLAUDE_"),
            ),
            _ => (false, is_mention(before, after, in_code)),
        };
        for (breaks, place) in [(breaks_before, at), (breaks_after, at + 1)] {
            if breaks {
                out.push_str(&text[copied..place]);
                out.push(WORD_JOINER);
                copied = place;
            }
        }
    }
    out + &text[copied..]
}

/// In code, `@override` and `@scope/package` are left alone, since a model would copy the joiner with them.
fn is_mention(before: &str, after: &str, in_code: bool) -> bool {
    let word = &after[..after.floor_char_boundary(256)];
    let word = word.split([' ', '\n', '\t', '`', ',', '(']).next().unwrap_or("");
    let looks_like_a_path = word.contains('.') || word.starts_with(['/', '~']);
    !before.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '_' || c == '`')
        && !word.is_empty()
        && (looks_like_a_path || !in_code)
}
