//! How a query reads, and how it returns what it read.

use std::sync::Arc;

use super::{Aspect, Db, Fact, Input, Key, Location, Place};
use crate::diagnostic::{Diagnostic, File};
use crate::source::Entry;

/// A query's value, with the inputs it rests on and the diagnostics raised on the way.
///
/// The inputs are returned because a recorder on the file system would miss what salsa answers from a memo.
#[derive(Clone, Debug, PartialEq)]
pub struct Traced<T> {
    pub value: T,
    pub reads: Vec<Input>,
    pub diagnostics: Vec<Diagnostic>,
}

/// Collects the reads and diagnostics of one query.
pub struct Reader<'db> {
    pub db: &'db dyn Db,
    reads: Vec<Input>,
    pub diagnostics: Vec<Diagnostic>,
}

impl<'db> Reader<'db> {
    pub fn trace<T>(db: &'db dyn Db, query: impl FnOnce(&mut Reader<'db>) -> T) -> Traced<T> {
        let mut reader = Reader { db, reads: Vec::new(), diagnostics: Vec::new() };
        let value = query(&mut reader);
        let Reader { mut reads, mut diagnostics, .. } = reader;
        reads.sort_unstable_by_key(salsa::plumbing::AsId::as_id);
        reads.dedup();
        diagnostics.sort();
        diagnostics.dedup();
        Traced { value, reads, diagnostics }
    }

    /// The value of another query, whose reads and diagnostics become this one's.
    pub fn take<'a, T>(&mut self, traced: &'a Traced<T>) -> &'a T {
        self.diagnostics.extend_from_slice(&traced.diagnostics);
        self.consult(traced)
    }

    /// The value of another query whose diagnostics are reported elsewhere.
    pub fn consult<'a, T>(&mut self, traced: &'a Traced<T>) -> &'a T {
        self.reads.extend_from_slice(&traced.reads);
        &traced.value
    }

    pub fn report(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic);
    }

    /// Runs `read`, keeping its reads and handing back its diagnostics.
    pub fn apart<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> (T, Vec<Diagnostic>) {
        let before = self.diagnostics.len();
        let value = read(self);
        (value, self.diagnostics.split_off(before))
    }

    pub fn input(&mut self, path: &str, aspect: Aspect) -> Input {
        let input = self.db.input(Key { path: path.to_owned(), aspect });
        self.reads.push(input);
        input
    }

    /// The input's fact. A fault is reported.
    pub fn fact(&mut self, input: Input) -> &'db Fact {
        let fact = input.fact(self.db);
        if let Fact::Fault(diagnostic) = fact {
            self.report((**diagnostic).clone());
        }
        fact
    }

    pub fn file(&mut self, input: Input) -> Option<&'db Arc<File>> {
        match self.fact(input) {
            Fact::Text(file) => Some(file),
            _ => None,
        }
    }

    pub fn text(&mut self, file: &Place) -> Option<&'db Arc<File>> {
        let input = self.input(&file.real, Aspect::Text);
        self.file(input)
    }

    pub fn list(&mut self, folder: &Place) -> &'db [(String, Entry)] {
        let input = self.input(&folder.real, Aspect::Listing);
        match self.fact(input) {
            Fact::Listing(listing) => listing,
            _ => &[],
        }
    }

    pub(super) fn entry(&mut self, real: &str) -> &'db Entry {
        let input = self.input(real, Aspect::Entry);
        match self.fact(input) {
            Fact::Entry(entry) => entry,
            _ => &Entry::Absent,
        }
    }

    pub fn location(&mut self) -> &'db Location {
        self.input("", Aspect::Location);
        &self.db.world().location
    }
}
