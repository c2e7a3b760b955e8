//! Markdown with front matter that every client's YAML parser reads the same way.

use gray_matter::engine::Engine;
use gray_matter::{Matter, Pod};
use serde_json::{Map, Value};

pub struct Document {
    header: Map<String, Value>,
    body: String,
}

impl Document {
    /// Null fields are left out.
    pub fn new(header: Value, body: String) -> Document {
        let Value::Object(mut header) = header else { return Document { header: Map::new(), body } };
        header.retain(|_, value| !value.is_null());
        Document { header, body }
    }

    pub fn text(&self) -> String {
        [&self.front_matter(), "\n", &self.body].concat()
    }

    fn front_matter(&self) -> String {
        let mut out = "---\n".to_owned();
        write_map(&mut out, &self.header, 0);
        out + "---\n"
    }

    /// Reads the header back as clients do, with gray-matter's rules and another YAML parser than ours. An agent whose
    /// header does not parse still loads, with every tool.
    pub fn misread(&self) -> Option<String> {
        struct Verbatim;
        impl Engine for Verbatim {
            fn parse(_: &str) -> gray_matter::Result<Pod> {
                Ok(Pod::Null)
            }
        }
        let split = Matter::<Verbatim>::new().parse::<Pod>(&self.front_matter()).map_err(|error| error.to_string());
        match split
            .and_then(|it| serde_yaml::from_str::<Map<String, Value>>(&it.matter).map_err(|error| error.to_string()))
        {
            Ok(read) => (read != self.header).then(|| "its values differ".to_owned()),
            Err(why) => Some(why),
        }
    }
}

/// Block style for maps, since the Agent Skills parser takes no other.
fn write_map(out: &mut String, map: &Map<String, Value>, indent: usize) {
    for (key, value) in map {
        out.extend([&" ".repeat(indent), &scalar(key), ":"]);
        match value {
            Value::Object(inner) if !inner.is_empty() => {
                out.push('\n');
                write_map(out, inner, indent + 2);
            }
            Value::String(text) => out.extend([" ", &scalar(text), "\n"]),
            other => out.extend([" ", &escape_for_yaml(&other.to_string()), "\n"]),
        }
    }
}

/// Plain only where no version of YAML could take it for anything but text.
fn scalar(text: &str) -> String {
    const WORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" _-/.,()".contains(&byte))
        && !text.ends_with(' ')
        && !text.contains("---")
        && !WORDS.iter().any(|word| word.eq_ignore_ascii_case(text));
    if is_plain { text.to_owned() } else { escape_for_yaml(&Value::from(text).to_string()) }
}

/// JSON is YAML, but for a few characters. And some readers end the header at any `---`.
fn escape_for_yaml(json: &str) -> String {
    let is_special =
        |c: char| matches!(c, '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}');
    let escaped = json.split_inclusive(is_special).map(|piece| match piece.char_indices().next_back() {
        Some((at, c)) if is_special(c) => format!("{}\\u{:04x}", &piece[..at], c as u32),
        _ => piece.to_owned(),
    });
    escaped.collect::<String>().replace("---", "-\\u002d\\u002d")
}
