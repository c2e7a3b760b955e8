//! The two slips that published headers are full of: unquoted text that is not YAML, and text cut at ` #`.

use std::ops::Range;
use std::sync::Arc;

use super::yaml::{self, Node, Value};
use crate::diagnostic::{Code, Diagnostic, File};

/// Parses `range` of the file. If that fails, takes as text each broken one-line value that is not `structured`.
pub fn parse_forgiving(
    file: &Arc<File>,
    range: Range<usize>,
    structured: &[&str],
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Node, Diagnostic> {
    let yaml = &file.text[range.clone()];
    let error = match yaml::parse(file, yaml, range.start) {
        Err(error) if error.code == Code::InvalidYaml => error,
        other => return other,
    };
    let loose = loose_values(yaml, structured);
    if loose.is_empty() {
        return Err(error);
    }
    // Filler of the same length keeps every other position true.
    let mut patched = yaml.to_owned();
    for value in &loose {
        patched.replace_range(value.clone(), &"x".repeat(value.len()));
    }
    let root = yaml::parse(file, &patched, range.start)?;
    let mut pairs = root.pairs().to_vec();
    for pair in &mut pairs {
        let span = pair.node.span.clone();
        if loose.binary_search_by_key(&span.start, |value| range.start + value.start).is_ok() {
            pair.node.value = Value::Scalar { text: file.text.get(span.clone()).unwrap_or("").into(), plain: false };
            let message = format!("the value of `{}` is not valid YAML, and was taken as text", pair.key);
            diagnostics
                .push(Diagnostic::new(Code::LooseFrontmatter, message).at(&file.at(span)).help("put it in quotes"));
        }
    }
    Ok(Node { value: Value::Map(pairs.into()), span: root.span })
}

/// The top-level values that take one line and do not parse on their own.
fn loose_values(yaml: &str, structured: &[&str]) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut end = 0;
    for line in yaml.split_inclusive('\n') {
        end += line.len();
        let Some((key, rest)) = line.split_once(':') else { continue };
        let is_key =
            key.starts_with(char::is_alphabetic) && key.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
        if !is_key || !rest.starts_with([' ', '\t']) || structured.contains(&key) {
            continue;
        }
        let next = yaml[end..].lines().find(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'));
        let value = rest.trim();
        let is_alias = value.strip_prefix('*').is_some_and(|name| !name.contains([' ', '*']));
        let goes_on = next.is_some_and(|line| line.starts_with([' ', '\t', ']', '}']));
        if !goes_on && !is_alias && yaml::parse_file(&File::new("", line)).is_err_and(|e| e.code == Code::InvalidYaml) {
            let start = end - rest.trim_start().len();
            found.push(start..start + value.len());
        }
    }
    found
}

/// Warns if YAML ended this unquoted text at a `#` that was not meant as a comment.
pub fn cut_by_comment(file: &Arc<File>, name: &str, key: &Range<usize>, node: &Node) -> Option<Diagnostic> {
    let end = match node.value {
        Value::Scalar { plain: true, .. } => node.span.end,
        Value::Null => key.end + 1,
        _ => return None,
    };
    let rest = file.text.get(end..)?.lines().next()?;
    let lost = rest.trim();
    lost.strip_prefix('#').filter(|after| after.starts_with(|c: char| !c.is_whitespace()))?;
    let start = end + rest.len() - rest.trim_start().len();
    let message = format!("YAML reads this as a comment, so it is not part of `{name}`");
    let diagnostic = Diagnostic::new(Code::CutByComment, message).at(&file.at(start..start + lost.len()));
    Some(diagnostic.help(format!("put the value in quotes to keep `{}`", &lost[..lost.floor_char_boundary(200)])))
}
