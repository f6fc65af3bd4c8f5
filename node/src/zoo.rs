//! Imports a Zoo Code store, as `batonlog zoo import` does.

use std::path::PathBuf;

use batonlog::Ledger;
use batonlog_zoo::{ImportReport, Store};
use serde::Deserialize;
use serde_json::json;

use crate::call::Call;
use crate::failure::Answer;

pub fn import(ledger: &Ledger, call: &Call) -> Answer {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct ImportZoo {
        store: PathBuf,
    }
    let history = Store::open(&call.read::<ImportZoo>()?.store)?.read()?;
    let ImportReport { created, updated, unchanged, left_alone, notes, .. } =
        history.import(ledger, |_, _| {})?;
    Ok(json!({
        "created": created, "updated": updated, "unchanged": unchanged, "left_alone": left_alone, "notes": notes,
    }))
}
