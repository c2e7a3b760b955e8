//! YAML 1.2 to a tree that keeps positions, key order and each scalar as typed.

use std::ops::Range;
use std::sync::Arc;

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::{MAX_DEPTH, pasted};
use crate::diagnostic::{Code, Diagnostic, File};
use crate::source::SIZE_LIMIT;

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub value: Value,
    pub span: Range<usize>,
}

/// Cheap to clone, so that an alias costs nothing until it is walked.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    /// `plain` is false for quoted and block text, which is never a number or boolean.
    Scalar {
        text: Arc<str>,
        plain: bool,
    },
    List(Arc<[Node]>),
    Map(Arc<[Pair]>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pair {
    pub key: Arc<str>,
    pub key_span: Range<usize>,
    pub node: Node,
}

impl Node {
    pub fn text(&self) -> Option<&Arc<str>> {
        match &self.value {
            Value::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    pub fn pairs(&self) -> &[Pair] {
        match &self.value {
            Value::Map(pairs) => pairs,
            _ => &[],
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.pairs().iter().find(|pair| &*pair.key == key).map(|pair| &pair.node)
    }

    /// A number that would not print as it was typed, like `1.10`, stays text.
    pub fn to_json(&self) -> serde_json::Value {
        match &self.value {
            Value::Null => serde_json::Value::Null,
            Value::Scalar { text, plain } => match &**text {
                "true" | "True" | "TRUE" if *plain => true.into(),
                "false" | "False" | "FALSE" if *plain => false.into(),
                text => match text.parse::<serde_json::Number>() {
                    Ok(number) if *plain && number.to_string() == text => number.into(),
                    _ => text.into(),
                },
            },
            Value::List(items) => items.iter().map(Node::to_json).collect(),
            Value::Map(pairs) => pairs.iter().map(|pair| (&*pair.key, pair.node.to_json())).collect(),
        }
    }
}

/// Writes a value as YAML.
pub fn to_string(value: &impl Serialize) -> String {
    // Only maps with keys that are not text can fail, and no caller has one.
    serde_yaml::to_string(value).unwrap_or_default()
}

/// Every comment, each on a line of its own.
pub fn comments(yaml: &str) -> String {
    let events =
        Parser::new_from_str_with_options(yaml, granit_parser::options! { emit_comments: true }).map_while(Result::ok);
    events
        .filter_map(
            |(event, _)| if let Event::Comment { value, .. } = event { Some(format!("#{value}\n")) } else { None },
        )
        .collect()
}

/// Parses a whole file.
pub fn parse_file(file: &Arc<File>) -> Result<Node, Diagnostic> {
    parse(file, &file.text, 0)
}

/// Parses `yaml`, which stands at byte `offset` of `file`.
pub fn parse(file: &Arc<File>, yaml: &str, offset: usize) -> Result<Node, Diagnostic> {
    let mut builder = Builder { file, open: Vec::new(), anchors: FxHashMap::default(), size: 0, root: None };
    let options = granit_parser::options! { emit_comments: false };
    for next in Parser::new_from_str_with_options(yaml, options) {
        let (event, span) = next.map_err(|error| scan_error(file, offset, &error))?;
        let span = span.byte_range().map_or(offset..offset, |range| offset + range.start..offset + range.end);
        builder.accept(event, span)?;
    }
    Ok(builder.root.unwrap_or(Node { value: Value::Null, span: offset..offset }))
}

fn scan_error(file: &Arc<File>, offset: usize, error: &ScanError) -> Diagnostic {
    let at = offset + error.marker().byte_offset().unwrap_or(0);
    if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) {
        return too_deep().at(&file.at(at..at + 1));
    }
    if let Some(problem) = pasted::cause(file, at) {
        return problem;
    }
    let message = error.info();
    let help = match message.contains("tab") {
        true => "indent with spaces",
        false => "check the indentation, and quote text that holds `: ` or starts with a symbol",
    };
    Diagnostic::new(Code::InvalidYaml, message).at(&file.at(at..at + 1)).help(help)
}

fn too_deep() -> Diagnostic {
    Diagnostic::new(Code::TooLarge, format!("this nests more than {MAX_DEPTH} levels deep"))
}

/// A list or map whose end is still to come.
struct Open {
    is_map: bool,
    items: Vec<Node>,
    start: usize,
    anchor: usize,
    size_before: usize,
    height: usize,
}

struct Anchored {
    node: Node,
    size: usize,
    height: usize,
}

struct Builder<'a> {
    file: &'a Arc<File>,
    open: Vec<Open>,
    anchors: FxHashMap<usize, Anchored>,
    /// The document's size so far, with aliases written out.
    size: usize,
    root: Option<Node>,
}

impl Builder<'_> {
    fn accept(&mut self, event: Event, span: Range<usize>) -> Result<(), Diagnostic> {
        let size_before = self.size;
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                self.size += value.len() + 2;
                let plain = matches!(style, ScalarStyle::Plain { .. })
                    && !tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                if let Some(problem) = plain.then(|| pasted::misread(self.file, &value, &span)).flatten() {
                    return Err(problem);
                }
                let value = match &*value {
                    "" | "~" | "null" | "Null" | "NULL" if plain => Value::Null,
                    text => Value::Scalar { text: text.into(), plain },
                };
                self.finish(Node { value, span }, anchor_id, size_before, 0)
            }
            Event::Alias { anchor_id, .. } => {
                let Some(Anchored { node, size, height }) = self.anchors.get(&anchor_id) else {
                    return Err(self.invalid("an alias cannot stand inside its own anchor", span));
                };
                self.size += size;
                self.finish(Node { value: node.value.clone(), span }, 0, size_before, *height)
            }
            Event::SequenceStart { anchor_id: anchor, .. } | Event::MappingStart { anchor_id: anchor, .. } => {
                let is_map = matches!(event, Event::MappingStart { .. });
                self.size += 2;
                self.open.push(Open { is_map, items: Vec::new(), start: span.start, anchor, size_before, height: 1 });
                if self.open.len() > MAX_DEPTH { Err(too_deep().at(&self.file.at(span))) } else { Ok(()) }
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(open) = self.open.pop() else { return Ok(()) };
                let value = if open.is_map { self.map(open.items)? } else { Value::List(open.items.into()) };
                self.finish(Node { value, span: open.start..span.end }, open.anchor, open.size_before, open.height)
            }
            _ => Ok(()),
        }
    }

    fn finish(&mut self, node: Node, anchor: usize, size_before: usize, height: usize) -> Result<(), Diagnostic> {
        if self.size > SIZE_LIMIT {
            let message = "this YAML is larger than 8 MiB with its aliases written out";
            return Err(Diagnostic::new(Code::TooLarge, message).at(&self.file.at(node.span)));
        }
        if self.open.len() + height > MAX_DEPTH {
            return Err(too_deep().at(&self.file.at(node.span)));
        }
        if anchor != 0 {
            self.anchors.insert(anchor, Anchored { node: node.clone(), size: self.size - size_before, height });
        }
        match self.open.last_mut() {
            Some(parent) => {
                parent.height = parent.height.max(height + 1);
                parent.items.push(node);
            }
            None if node.value == Value::Null => {}
            None if self.root.is_none() => self.root = Some(node),
            None => {
                return Err(self
                    .invalid("a second YAML document starts here", node.span)
                    .help("remove the `---` above"));
            }
        }
        Ok(())
    }

    fn map(&self, items: Vec<Node>) -> Result<Value, Diagnostic> {
        let mut pairs = Vec::with_capacity(items.len() / 2);
        let mut merged = Vec::new();
        let mut seen = FxHashSet::default();
        let mut items = items.into_iter();
        while let (Some(key_node), Some(node)) = (items.next(), items.next()) {
            let key = match &key_node.value {
                Value::Scalar { text, plain: true } if &**text == "<<" => {
                    merged.extend(if let Value::List(maps) = &node.value { maps.to_vec() } else { vec![node] });
                    continue;
                }
                Value::Scalar { text, .. } => text.clone(),
                Value::Null => "null".into(),
                _ => {
                    return Err(self
                        .invalid("a key must be text", key_node.span)
                        .help("quote text that starts with `{`"));
                }
            };
            if !seen.insert(key.clone()) {
                return Err(self
                    .invalid(&format!("the key `{key}` stands twice"), key_node.span)
                    .help("keep one of them"));
            }
            pairs.push(Pair { key, key_span: key_node.span, node });
        }
        for node in merged {
            let Value::Map(others) = &node.value else { return Err(self.invalid("`<<` merges only maps", node.span)) };
            pairs.extend(others.iter().filter(|pair| seen.insert(pair.key.clone())).cloned());
        }
        Ok(Value::Map(pairs.into()))
    }

    fn invalid(&self, message: &str, span: Range<usize>) -> Diagnostic {
        Diagnostic::new(Code::InvalidYaml, message).at(&self.file.at(span))
    }
}
