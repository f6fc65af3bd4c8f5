//! Imports a Zoo Code store, as `batonlog zoo import` does.

use std::path::PathBuf;

use batonlog::Ledger;
use batonlog::protocol::port::{Answer, Call, Failure};
use batonlog_zoo::{ImportReport, Store};
use serde::Deserialize;
use serde_json::json;

pub fn import(ledger: &Ledger, call: &Call) -> Answer {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct ImportZoo {
        store: PathBuf,
    }
    let history = Store::open(&call.read::<ImportZoo>()?.store).and_then(|store| store.read());
    let history = history.map_err(|error| Failure::new("bad-store", &error, error.hint()))?;
    let ImportReport { created, updated, unchanged, left_alone, notes, .. } =
        history.import(ledger, |_, _| {})?;
    Ok(json!({
        "created": created, "updated": updated, "unchanged": unchanged, "left_alone": left_alone, "notes": notes,
    }))
}
