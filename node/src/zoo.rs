//! Imports a Zoo Code store, as `batonlog zoo import` does.

use std::path::PathBuf;

use batonlog::reply::ImportChange;
use batonlog::{Code, Error, Ledger, Reply};
use batonlog_zoo::{ImportPlan, Store};
use serde::Deserialize;
use serde_json::json;

use crate::call::{Answer, Call};

pub fn import(ledger: &Ledger, call: &Call) -> Answer {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct ImportZoo {
        store: PathBuf,
    }
    let history = Store::open(&call.read::<ImportZoo>()?.store)?.read()?;
    let ImportPlan { commands, notes, .. } = history.plan_import(|task| unless_unknown(ledger.task(task)))?;

    let (mut created, mut updated, mut unchanged, mut left_alone) = (vec![], vec![], vec![], vec![]);
    for (command, done) in commands.iter().zip(ledger.send_all(commands.iter().cloned().map(Into::into))) {
        // A parent is unknown where a host's handoff has reserved its id, so that was left alone too.
        let change = match unless_unknown(done)?.map(|done| done.reply) {
            Some(Reply::Imported(imported)) => imported.change,
            _ => ImportChange::LeftAlone,
        };
        match change {
            ImportChange::Created => created.push(&command.task),
            ImportChange::Updated => updated.push(&command.task),
            ImportChange::Unchanged => unchanged.push(&command.task),
            _ => left_alone.push(&command.task),
        }
    }
    Ok(json!({
        "created": created, "updated": updated, "unchanged": unchanged, "left_alone": left_alone, "notes": notes,
    }))
}

fn unless_unknown<T>(result: batonlog::Result<T>) -> batonlog::Result<Option<T>> {
    match result {
        Err(Error::Refused(refusal)) if refusal.code == Code::UnknownTask => Ok(None),
        found => found.map(Some),
    }
}
