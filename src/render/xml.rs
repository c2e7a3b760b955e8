//! Text that stays text in XML.

use std::borrow::Cow;

fn is_forbidden(c: char) -> bool {
    matches!(c, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}')
}

/// Whether UTF-8 text may hold a forbidden character or a CR. `0xef` starts U+FFFE and U+FFFF.
fn is_suspect(byte: u8) -> bool {
    (byte < 0x20) & (byte != b'\n') | (byte == 0xef)
}

/// For the content of an element.
pub fn escape(text: &str) -> Cow<'_, str> {
    // No early exit, so that the loop is vectorised.
    if !text
        .bytes()
        .fold(false, |found, byte| found | is_suspect(byte) | (byte == b'<') | (byte == b'>') | (byte == b'&'))
    {
        return text.into();
    }
    let mut out = String::with_capacity(text.len() + 16);
    for c in text.chars().filter(|c| !is_forbidden(*c)) {
        match c {
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '&' => out.push_str("&amp;"),
            '\r' => out.push_str("&#13;"),
            c => out.push(c),
        }
    }
    out.into()
}

/// CDATA sections that parse back to `text`, on lines of their own.
pub fn cdata(text: &str) -> String {
    let mut text = Cow::from(text);
    if text.bytes().fold(false, |found, byte| found | is_suspect(byte)) {
        text = text.replace(is_forbidden, "").into();
    }
    // A line that starts like a closing tag would end the block for a reader that goes by lines.
    let inner = text.replace("]]>", "]]]]><![CDATA[>").replace('\r', "]]>&#13;<![CDATA[");
    let inner = format!("\n{inner}").replace("\n</active_", "\n]]><![CDATA[</active_");
    format!("<![CDATA[{inner}\n]]>")
}

/// For an attribute's value in double quotes.
pub fn attribute(text: &str) -> String {
    escape(text).replace('"', "&quot;").replace('\n', "&#10;")
}
