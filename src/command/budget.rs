//! Token counts, cached by content, and `budgets`.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::jobs::Unit;
use crate::cache::{Store, Write};
use crate::db::{Fingerprint, Reader, fingerprint};
use crate::diagnostic::{Code, Diagnostic};
use crate::output::private;
use crate::project::{CACHE, Project};
use crate::render::tokens;
use crate::resolve;

const SCOPE: &str = "tokens";

/// What a trace keeps of a prompt so that its budget can be checked without rendering it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Measure {
    pub id: String,
    /// `None` if it has no budget, or too few bytes to exceed it.
    fingerprint: Option<Fingerprint>,
}

impl Measure {
    pub fn of(r: &mut Reader, id: String, text: &str) -> Measure {
        let budget = r.consult(resolve::config(r.db)).budget(&id);
        Measure {
            fingerprint: budget.filter(|budget| text.len() as u64 > budget.value).map(|_| fingerprint(&text)),
            id,
        }
    }
}

impl Project {
    pub(crate) fn count_tokens(&self, texts: &[&str]) -> Vec<usize> {
        let fingerprints: Vec<_> = texts.iter().map(fingerprint).collect();
        self.cached_counts(&fingerprints, |missing| missing.par_iter().map(|&nth| tokens::count(texts[nth])).collect())
    }

    /// `count` is given the indices of the texts that the cache does not know, and is not called if there are none.
    fn cached_counts(&self, fingerprints: &[Fingerprint], count: impl FnOnce(&[usize]) -> Vec<usize>) -> Vec<usize> {
        let keys: Vec<String> = fingerprints.iter().map(|it| format!("{:032x}", u128::from_le_bytes(*it))).collect();
        let mut store = self.store().filter(|_| !keys.is_empty() && !self.has_env_values());
        let rows = store.as_mut().map(|store| store.get(SCOPE, &keys)).unwrap_or_default();
        let mut counts: Vec<Option<usize>> = keys.iter().map(|key| Store::decode(key, rows.get(key)?)).collect();
        let missing: Vec<usize> = (0..keys.len()).filter(|&nth| counts[nth].is_none()).collect();
        if !missing.is_empty() {
            missing.iter().zip(count(&missing)).for_each(|(&nth, tokens)| counts[nth] = Some(tokens));
            let write = |&nth: &usize| Write {
                scope: SCOPE.to_owned(),
                key: keys[nth].clone(),
                data: Store::encode(&keys[nth], &counts[nth].unwrap_or(0)),
            };
            if let Some(store) = store.as_mut().filter(|_| private::prepare(&self.root, CACHE).is_ok()) {
                store.save(&missing.iter().map(write).collect::<Vec<_>>());
            }
        }
        counts.into_iter().map(Option::unwrap_or_default).collect()
    }

    /// The prompts that exceed their budgets, each with the index of its unit.
    pub(crate) fn over_budget(&self, units: Vec<(&Unit, &[Measure])>) -> Vec<(usize, Diagnostic)> {
        let measures = units
            .iter()
            .enumerate()
            .flat_map(|(nth, (unit, measures))| measures.iter().map(move |it| (nth, *unit, it)));
        let (suspects, fingerprints): (Vec<_>, Vec<_>) =
            measures.filter_map(|(nth, unit, it)| Some(((nth, unit, &it.id), it.fingerprint?))).unzip();
        let counts = self.cached_counts(&fingerprints, |missing| {
            let count = |db: &mut _, &nth: &usize| {
                Reader::trace(db, |r| tokens::count(&suspects[nth].1.prompt(r, suspects[nth].2).text())).value
            };
            missing.par_iter().map_with(self.db.clone(), |db: &mut crate::db::Database, nth| count(db, nth)).collect()
        });
        let judge = |(&(nth, _, id), tokens): (&(usize, &Unit, &String), usize)| {
            let budget = self.config.budget(id).filter(|budget| tokens as u64 > budget.value)?;
            let problem = Diagnostic::new(
                Code::OverBudget,
                format!("`{id}` has {tokens} tokens, {} over its budget", tokens as u64 - budget.value),
            );
            Some((nth, problem.at(&budget.loc).help(format!("`rolebox explain {id}` shows where they go"))))
        };
        suspects.iter().zip(counts).filter_map(judge).collect()
    }
}
