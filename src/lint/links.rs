//! `broken-link`: a relative Markdown link that leads to no file.

use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, Options, Parser, Tag};

use super::quietly;
use crate::db::{Db, Miss, Place, Reader, Traced};
use crate::diagnostic::{Code, Diagnostic, Spanned};
use crate::resolve::{self, Id, Member};
use crate::source::path;
use crate::source::text::Header;

#[salsa::interned]
struct Document<'db> {
    file: Place,
}

pub fn check(r: &mut Reader, member: &Member, texts: &[Place]) {
    let brief = resolve::brief(r.db, Id::of(r.db, &member.id));
    let references =
        brief.references.iter().map(|(it, _)| &it.file).filter(|file| path::markdown_stem(file.name()).is_some());
    for file in texts.iter().chain(references) {
        for link in r.take(unresolved_links(r.db, Document::new(r.db, file.clone()))) {
            // Authors also write paths from the agent's folder, which the model can follow as well.
            if r.locate(&member.home, link) == Err(Miss::Absent) {
                let problem =
                    Diagnostic::new(Code::BrokenLink, format!("this links to `{}`, which does not exist", link.value));
                let problem = resolve::near_file(r, problem.at(&link.loc), &folder_of(file), link);
                r.report(problem);
            }
        }
    }
}

fn folder_of(file: &Place) -> Place {
    let real = path::parent(&file.real).to_owned();
    Place { shown: real.clone(), real, is_folder: true, fence: file.fence.clone() }
}

/// The links that lead nowhere from the file's folder, nor from any folder above it in the root.
#[salsa::tracked]
fn unresolved_links(db: &dyn Db, document: Document<'_>) -> Traced<Vec<Spanned<String>>> {
    Reader::trace(db, |r| {
        let place = document.file(db);
        let Some(file) = quietly(r, place) else { return Vec::new() };
        let body = Header::of(&file.text).len();
        let text = &file.text[body..];
        let mut unresolved = Vec::new();
        for (event, span) in may_link(text)
            .then(|| Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES).into_offset_iter())
            .into_iter()
            .flatten()
        {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event else { continue };
            let Some(target) = file_target(&dest_url) else { continue };
            let mut above = std::iter::successors(Some(folder_of(place)), |folder| {
                path::descends(&folder.real).then(|| folder_of(folder))
            });
            let goes_up = target.starts_with("..");
            if above
                .by_ref()
                .take(if goes_up { 1 } else { usize::MAX })
                .all(|folder| r.locate(&folder, &target) == Err(Miss::Absent))
            {
                unresolved.push(Spanned {
                    value: target,
                    loc: file.at(body + span.start..body + span.end).narrow(&dest_url),
                });
            }
        }
        unresolved
    })
}

/// Most files link only to the web, or not at all, and need no parsing.
fn may_link(text: &str) -> bool {
    let after =
        |mark: &'static str| memchr::memmem::find_iter(text.as_bytes(), mark).map(|at| text[at + 2..].trim_start());
    after("](").chain(after("]:")).any(|target| !target.starts_with("http") && !target.starts_with('#'))
}

/// The path in a link, unless it is a URL, an anchor, a site's own path, or a placeholder such as `url` or `{path}`.
fn file_target(destination: &str) -> Option<String> {
    let target = destination.split(['#', '?']).next()?;
    let is_path = target.contains(['.', '/']) && !target.starts_with(['/', '~']) && !target.starts_with("www.");
    let is_placeholder = target.contains(['{', '<', '$', '*', '…']) || target.contains("...");
    (is_path && !is_placeholder && !target.contains([':', '@']))
        .then(|| percent_decode_str(target).decode_utf8_lossy().into_owned())
}
