//! The headers of skills and references, and reference declarations.

use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::fields::{Decoder, Field, Name};
use crate::syntax::front_matter;

/// `key: path` or `key: {path, description}` under `references`.
#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    pub name: String,
    pub path: Name,
    pub description: Option<String>,
}

impl Declaration {
    pub fn decode_all(decoder: &mut Decoder, field: Field) -> Vec<Declaration> {
        decoder.fields(field).filter_map(|field| Declaration::decode(decoder, field)).collect()
    }

    fn decode(decoder: &mut Decoder, entry: Field) -> Option<Declaration> {
        let (mut path, mut description) = (None, None);
        if entry.is_map() {
            decoder.check_comments(entry.node, &["description"]);
            for field in decoder.fields(entry) {
                match field.name {
                    "path" => path = decoder.name(field),
                    "description" => description = decoder.text(field),
                    _ => decoder.unknown(field, &["path", "description"]),
                }
            }
        } else if entry.node.text().is_some() {
            path = decoder.name(entry);
        }
        let path = path.or_else(|| decoder.reject(entry, "a path, or a map with `path`"))?;
        Some(Declaration { name: entry.name.to_owned(), path, description })
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SkillHeader {
    pub name: Option<String>,
    pub description: String,
    pub references: Vec<Declaration>,
}

impl SkillHeader {
    pub fn decode(decoder: &mut Decoder) -> SkillHeader {
        let mut skill = SkillHeader::default();
        let (Some(header), _) = front_matter::parse(decoder, &["references"]) else { return skill };
        decoder.check_comments(&header, &["name", "description"]);
        for field in decoder.fields(Field::root("the header", &header)) {
            match field.name {
                "name" => skill.name = field.node.text().map(|name| name.trim().to_owned()),
                "description" => skill.description = decoder.text(field).unwrap_or_default(),
                "references" if field.is_map() => skill.references = Declaration::decode_all(decoder, field),
                // Skills written for other tools list topics or links under this key.
                "references" => {
                    let problem = decoder.expected(field, "a map of `name: path` to declare references");
                    decoder.report(Diagnostic { code: Code::UnknownField, ..problem.into_warning() });
                }
                _ => {}
            }
        }
        if skill.description.is_empty() {
            missing_description(decoder, "skill");
        }
        skill
    }
}

/// The `description` in a reference's header.
pub fn reference_description(decoder: &mut Decoder) -> Option<String> {
    let header = front_matter::parse(decoder, &[]).0?;
    decoder.check_comments(&header, &["description"]);
    let field = decoder.fields(Field::root("the header", &header)).find(|field| field.name == "description")?;
    decoder.text(field)
}

/// Reports that the file has no description, unless it has one that was refused.
pub fn missing_description(decoder: &mut Decoder, kind: &str) {
    if !decoder.diagnostics.iter().any(|d| d.code == Code::InvalidField && d.message.starts_with("`description`")) {
        let problem =
            Diagnostic::new(Code::MissingField, format!("this {kind} has no `description`")).at(&decoder.file.top());
        decoder.report(problem.help("add one to the front matter: the model chooses by it"));
    }
}
