//! Taking what people did to the generated part into the database, and making ids.

use std::hash::{BuildHasher, RandomState};

use jiff::Timestamp;
use rusqlite::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Entry;
use super::store::Store;
use crate::syntax::memory_block::{Bullet, parse};

/// An id is its entry's time in milliseconds, then random digits, in base 32. So a fresh clone still knows the order.
const TIME_DIGITS: usize = 9;
const RANDOM_DIGITS: usize = 3;

/// Hands out ids whose times never repeat or go back.
pub struct Clock(i64);

impl Clock {
    pub fn after(newest: &str) -> Clock {
        let newest = newest.parse::<Timestamp>().map_or(0, |time| time.as_millisecond());
        Clock(Timestamp::now().as_millisecond().max(newest))
    }

    pub fn now(&self) -> String {
        iso(self.0)
    }

    /// An entry for a bullet. It gets a new id if it has none.
    pub fn entry(&mut self, Bullet { id, kind, title, content }: Bullet) -> Entry {
        let is_ours = |id: &&str| id.len() == TIME_DIGITS + RANDOM_DIGITS;
        let written = id.as_deref().filter(is_ours).and_then(|id| i64::from_str_radix(id.get(..TIME_DIGITS)?, 32).ok());
        // Another tool's id can look like ours, but hardly ever with a time in these years.
        let time =
            written.filter(|time| (1_700_000_000_000..self.0 + 86_400_000).contains(time)).unwrap_or_else(|| {
                self.0 += 1;
                self.0
            });
        let number =
            (time as u64) << (5 * RANDOM_DIGITS) | RandomState::new().hash_one(time) >> (64 - 5 * RANDOM_DIGITS);
        let digits = (0..TIME_DIGITS + RANDOM_DIGITS)
            .rev()
            .filter_map(|place| char::from_digit((number >> (5 * place)) as u32 % 32, 32));
        Entry {
            id: id.unwrap_or_else(|| digits.collect()),
            kind,
            title,
            content,
            tags: Vec::new(),
            created_at: iso(time),
        }
    }
}

fn iso(milliseconds: i64) -> String {
    format!("{:.3}", Timestamp::from_millisecond(milliseconds).unwrap_or_default())
}

/// A bullet that was added or changed since `last` was written wins. One that was removed leaves the views.
pub fn absorb(store: &Store, workspace: &str, last: &str, current: &str) -> Result<()> {
    let last: FxHashMap<String, Bullet> =
        parse(last).into_iter().filter_map(|bullet| Some((bullet.id.clone()?, bullet))).collect();
    let mut bullets = parse(current);
    let (mut seen, mut clock) = (FxHashSet::default(), Clock::after(&store.newest(workspace)?));
    let mut kept = FxHashSet::default();
    bullets.retain(|it| it.id.is_none() || kept.insert((it.id.clone(), it.title.clone(), it.content.clone())));
    // Of two bullets with one id, the one that we wrote keeps it.
    let is_unchanged = |bullet: &Bullet| bullet.id.as_ref().is_some_and(|id| last.get(id) == Some(bullet));
    seen.extend(bullets.iter().filter(|bullet| is_unchanged(bullet)).filter_map(|bullet| bullet.id.clone()));
    for mut bullet in bullets.into_iter().rev().filter(|bullet| !is_unchanged(bullet)) {
        if let Some(id) = &bullet.id
            && (!seen.insert(id.clone()) || store.owner(id)?.is_some_and(|owner| owner != workspace))
        {
            bullet.id = None;
        }
        store.put(workspace, &clock.entry(bullet), &clock.now())?;
    }
    last.keys().filter(|id| !seen.contains(*id)).try_for_each(|id| store.mark_removed(id))
}
