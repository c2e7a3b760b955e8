//! One query for each kind of file, so that a file is parsed once however many agents use it.

use std::sync::Arc;

use crate::db::{Db, Input, Reader, Traced};
use crate::diagnostic::Diagnostic;
use crate::model::document::{SkillHeader, reference_description};
use crate::model::function::Function;
use crate::model::role::Role;
use crate::syntax::fields::Decoder;

#[salsa::tracked]
pub fn parse_role(db: &dyn Db, input: Input) -> Traced<Arc<Role>> {
    Reader::trace(db, |r| Arc::new(decode(r, input, |d| Role::parse(d, &db.world().env)).unwrap_or_else(Role::broken)))
}

#[salsa::tracked]
pub fn parse_skill(db: &dyn Db, input: Input) -> Traced<SkillHeader> {
    Reader::trace(db, |r| decode(r, input, SkillHeader::decode).unwrap_or_default())
}

/// A reference is still worth listing when its header is broken, so nothing here is an error.
#[salsa::tracked]
pub fn parse_reference(db: &dyn Db, input: Input) -> Traced<Option<String>> {
    let mut parsed = Reader::trace(db, |r| decode(r, input, reference_description).flatten());
    parsed.diagnostics = parsed.diagnostics.into_iter().map(Diagnostic::into_warning).collect();
    parsed
}

#[salsa::tracked]
pub fn parse_function(db: &dyn Db, input: Input, listed_name: String) -> Traced<Arc<Function>> {
    Reader::trace(db, |r| {
        let parsed = decode(r, input, |d| Function::parse(d, &listed_name));
        Arc::new(parsed.unwrap_or_else(|| {
            let mut unread = Function::default();
            unread.name.value = listed_name;
            unread
        }))
    })
}

pub fn decode<T>(r: &mut Reader, input: Input, parse: impl FnOnce(&mut Decoder) -> T) -> Option<T> {
    let file = r.file(input)?;
    Some(parse(&mut Decoder { file, diagnostics: &mut r.diagnostics }))
}
