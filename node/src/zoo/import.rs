//! Imports a Zoo Code store, as `batonlog zoo import` does.

use std::path::PathBuf;

use batonlog::Ledger;
use batonlog::protocol::port::{Call, CallResult};
use batonlog_zoo::{ImportReport, Store};
use serde::Deserialize;
use serde_json::json;

use super::failure;

pub fn run(ledger: &Ledger, call: &Call) -> CallResult {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct ImportZoo {
        store: PathBuf,
        newer: Option<bool>,
    }
    let ImportZoo { store, newer } = call.read()?;
    let history = Store::open(store).and_then(|store| store.read());
    let history = history.map_err(failure::of_store)?;
    let ImportReport { created, updated, unchanged, left_alone, notes, .. } = if newer == Some(true) {
        history.import_newer(ledger, |_, _| {})
    } else {
        history.import(ledger, |_, _| {})
    }?;
    Ok(json!({
        "created": created, "updated": updated, "unchanged": unchanged, "left_alone": left_alone, "notes": notes,
    }))
}
