//! Reading typed values out of YAML as people type them.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use super::slips;
use super::yaml::{Node, Pair, Value};
use crate::diagnostic::{Code, Diagnostic, File, Loc, Spanned, quoted};

pub type Name = Spanned<String>;

/// A value, with the key that it or its list stands under.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub name: &'a str,
    pub key: &'a Range<usize>,
    pub node: &'a Node,
}

impl<'a> Field<'a> {
    pub fn of(pair: &'a Pair) -> Field<'a> {
        Field { name: &pair.key, key: &pair.key_span, node: &pair.node }
    }

    pub fn root(name: &'a str, node: &'a Node) -> Field<'a> {
        Field { name, key: &node.span, node }
    }

    pub fn is_map(self) -> bool {
        matches!(self.node.value, Value::Map(_))
    }

    pub fn is_null(self) -> bool {
        self.node.value == Value::Null
    }

    /// The items of a list. Anything else is a list of one.
    pub fn items(self) -> impl Iterator<Item = Field<'a>> {
        let nodes = if let Value::List(items) = &self.node.value { items } else { std::slice::from_ref(self.node) };
        nodes.iter().map(move |node| Field { node, ..self }).filter(|item| !item.is_null())
    }
}

/// Reads the fields of one file. A value of the wrong kind is reported, and reads as absent.
pub struct Decoder<'a> {
    pub file: &'a Arc<File>,
    pub diagnostics: &'a mut Vec<Diagnostic>,
}

impl Decoder<'_> {
    /// Parses a range of the file as a map. The values of keys other than `structured` may be loose text.
    pub fn document(&mut self, range: Range<usize>, structured: &[&str]) -> Option<Node> {
        let problem = match slips::parse_forgiving(self.file, range, structured, self.diagnostics) {
            Ok(node) if matches!(node.value, Value::Map(_) | Value::Null) => return Some(node),
            Ok(node) => Diagnostic::new(Code::InvalidYaml, "expected `key: value` lines")
                .at(&self.file.at(node.span))
                .help("a key ends with an ASCII colon and a space"),
            Err(problem) => problem,
        };
        self.report(problem);
        None
    }

    pub fn report(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic);
    }

    pub fn loc(&self, field: Field) -> Loc {
        self.file.at(field.node.span.clone())
    }

    pub fn key_loc(&self, field: Field) -> Loc {
        self.file.at(field.key.clone())
    }

    pub fn spanned<T>(&self, field: Field, value: T) -> Spanned<T> {
        Spanned { value, loc: self.loc(field) }
    }

    pub fn expected(&self, field: Field, wanted: &str) -> Diagnostic {
        let found = match &field.node.value {
            Value::Null => "nothing".to_owned(),
            Value::Scalar { text, .. } => format!("`{}`", &text[..text.floor_char_boundary(60)]),
            Value::List(_) => "a list".to_owned(),
            Value::Map(_) => "a map".to_owned(),
        };
        Diagnostic::new(Code::InvalidField, format!("`{}` must be {wanted}, not {found}", field.name))
            .at(&self.loc(field))
    }

    pub fn reject<T>(&mut self, field: Field, wanted: &str) -> Option<T> {
        self.report(self.expected(field, wanted));
        None
    }

    pub fn unknown(&mut self, field: Field, known: &[&str]) {
        self.report(
            self.unknown_key(field)
                .help("it has no effect; check its indentation, or remove it")
                .suggest(field.name, known),
        );
    }

    pub fn misplaced(&mut self, field: Field, help: &str) {
        self.report(self.unknown_key(field).help(help));
    }

    fn unknown_key(&self, field: Field) -> Diagnostic {
        Diagnostic::new(Code::UnknownField, format!("unknown key `{}`", field.name)).at(&self.key_loc(field))
    }

    /// The fields of a map, null ones included.
    pub fn all_fields<'n>(&mut self, field: Field<'n>) -> impl Iterator<Item = Field<'n>> + use<'n> {
        if !field.is_map() && !field.is_null() {
            self.report(self.expected(field, "a map of `key: value`"));
        }
        field.node.pairs().iter().map(Field::of)
    }

    /// The fields of a map. A null value is an absent key.
    pub fn fields<'n>(&mut self, field: Field<'n>) -> impl Iterator<Item = Field<'n>> + use<'n> {
        self.all_fields(field).filter(|field| !field.is_null())
    }

    /// Reports text that ` #` cut off the given keys of a map.
    pub fn check_comments(&mut self, map: &Node, keys: &[&str]) {
        for pair in map.pairs().iter().filter(|pair| keys.contains(&&*pair.key)) {
            self.diagnostics.extend(slips::cut_by_comment(self.file, &pair.key, &pair.key_span, &pair.node));
        }
    }

    pub fn shared_text(&mut self, field: Field) -> Option<Arc<str>> {
        if field.node.text().is_none() {
            self.report(
                self.expected(field, "text").help("put text that starts with `[` or `{` or holds `: ` in quotes"),
            );
        }
        field.node.text().cloned()
    }

    /// Text without the white space around it. Blank text is absent.
    pub fn text(&mut self, field: Field) -> Option<String> {
        self.shared_text(field).map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    pub fn name(&mut self, field: Field) -> Option<Name> {
        self.text(field).map(|text| self.spanned(field, text))
    }

    pub fn texts(&mut self, field: Field) -> Vec<String> {
        field.items().filter_map(|item| self.text(item)).collect()
    }

    /// A list of names, or one text with commas.
    pub fn names(&mut self, field: Field) -> Vec<Name> {
        let mut names = Vec::new();
        for item in field.items() {
            let Some(text) = item.node.text() else {
                self.report(self.expected(item, "a list of names"));
                continue;
            };
            let mut rest = item.node.span.clone();
            for name in text.split([',', '，', '、', '\n']).map(str::trim).filter(|name| !name.is_empty()) {
                let loc = self.file.at(rest.clone()).narrow(name);
                if let Some((_, span)) = loc.0.as_ref().filter(|(_, span)| *span != rest) {
                    rest.start = span.end;
                }
                names.push(Spanned { value: name.to_owned(), loc });
            }
        }
        names
    }

    pub fn boolean(&mut self, field: Field) -> Option<bool> {
        as_boolean(field.node).or_else(|| self.reject(field, "`true` or `false`"))
    }

    pub fn number(&mut self, field: Field, range: RangeInclusive<f64>) -> Option<f64> {
        let number =
            field.node.text().and_then(|text| text.trim().parse().ok()).filter(|number| range.contains(number));
        number.or_else(|| self.reject(field, &format!("a number from {} to {}", range.start(), range.end())))
    }

    pub fn integer(&mut self, field: Field) -> Option<i64> {
        let digits = field.node.text().map(|text| text.trim().trim_end_matches(".0").replace('_', ""));
        digits.and_then(|digits| digits.parse().ok()).or_else(|| self.reject(field, "a whole number"))
    }

    pub fn count(&mut self, field: Field) -> Option<u64> {
        u64::try_from(self.integer(field)?).ok().or_else(|| self.reject(field, "zero or more"))
    }

    /// One of `words`, in any letter case.
    pub fn word<T: Copy>(&mut self, field: Field, words: &[(&str, T)]) -> Option<T> {
        let text = field.node.text().map_or("", |text| text.trim());
        let found = words.iter().find(|(word, _)| word.eq_ignore_ascii_case(text));
        if found.is_none() {
            let names = || words.iter().map(|(word, _)| word);
            self.report(self.expected(field, &format!("one of {}", quoted(names()))).suggest(text, names()));
        }
        found.map(|(_, value)| *value)
    }
}

pub fn as_boolean(node: &Node) -> Option<bool> {
    match node.text()?.trim().to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        _ => None,
    }
}
