//! `hidden-reference`: a subagent is told to read a file that its prompt does not list.

use rustc_hash::FxHashSet;

use super::quietly;
use crate::db::{Place, Reader};
use crate::diagnostic::{Code, Diagnostic, Loc};
use crate::model::role::Prompt;
use crate::resolve::{self, Family, Id, Member, Scope};

pub fn check(r: &mut Reader, family: &Family, member: &Member, texts: &[Place]) {
    let db = r.db;
    let references = |member: &Member| &resolve::brief(db, Id::of(db, &member.id)).references;
    let seen: FxHashSet<&str> = references(member).iter().map(|(it, _)| it.file.name()).collect();
    let inheritable = |ancestor| {
        references(ancestor).iter().filter(|(_, scope)| *scope == Scope::Role).map(move |(it, _)| (&it.file, ancestor))
    };
    let hidden: Vec<_> =
        family.lineage(member).skip(1).flat_map(inheritable).filter(|(file, _)| !seen.contains(file.name())).collect();
    if hidden.is_empty() {
        return;
    }
    let inline = member
        .key(|role| role.prompt.as_ref())
        .and_then(|prompt| if let Prompt::Inline(text) = prompt { Some(text.loc.clone()) } else { None });
    let places: Vec<Loc> =
        inline.into_iter().chain(texts.iter().filter_map(|file| quietly(r, file)).map(|file| file.top())).collect();
    let first = places
        .iter()
        .find_map(|place| hidden.iter().find_map(|(file, owner)| Some((mention(place, file.name())?, file, owner))));
    if let Some((loc, file, owner)) = first {
        let message = format!("`{}` is not among the references of `{}`", file.shown, member.id);
        let help = format!(
            "it belongs to `{}`; set `inherit_references: true` there or in `rolebox.yaml`, or declare it in `references`",
            owner.id
        );
        r.report(Diagnostic::new(Code::HiddenReference, message).at(&loc).help(help));
    }
}

/// Where `name` stands as a whole file name.
fn mention(place: &Loc, name: &str) -> Option<Loc> {
    let (file, span) = place.0.as_ref()?;
    let text = file.text.get(span.clone())?;
    let joins = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    let at = memchr::memmem::find_iter(text.as_bytes(), name)
        .find(|&at| !text[..at].ends_with(joins) && !text[at + name.len()..].starts_with(joins))?;
    Some(file.at(span.start + at..span.start + at + name.len()))
}
