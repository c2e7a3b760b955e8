//! Counters of what happens in conversations, and a short log of the same. Off unless asked for.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::store::Store;
use crate::diagnostic::Diagnostic;

/// Past this, the log keeps its newer half.
const LOG_BYTES: usize = 100_000;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Metrics {
    pub counters: BTreeMap<String, u64>,
    last_updated: String,
}

pub fn count<'a>(store: &Store, names: impl IntoIterator<Item = &'a str>) -> Result<(), Diagnostic> {
    if !store.options.metrics {
        return Ok(());
    }
    let log_name = store.shared("metrics-events").replace(".json", ".ndjson");
    let (mut metrics, mut log) =
        (store.read::<Metrics>(&store.shared("metrics"))?, store.read_bytes(&log_name)?.unwrap_or_default());
    metrics.last_updated = store.timestamp();
    for name in names {
        *metrics.counters.entry(name.to_owned()).or_default() += 1;
        log.extend(format!("{}\n", json!({"time": metrics.last_updated, "event": name})).bytes());
    }
    if log.len() > LOG_BYTES {
        let half = log.len() - LOG_BYTES / 2;
        log.drain(..memchr::memchr(b'\n', &log[half..]).map_or(log.len(), |at| half + at + 1));
    }
    store.write(&store.shared("metrics"), &metrics)?;
    store.write_bytes(&log_name, &log)
}
