//! Finds the ledger that a store's windows run on, for a person who knows only a task's id.

use std::path::{Path, PathBuf};

use batonlog::History;
use batonlog_zoo::Store;

use super::store;
use crate::failure::Failure;
use crate::ui;

/// The ledger to ask about `task`: the one beside the store that `named` is, or with nothing named, beside a store in
/// the usual places. Any other place comes back as it is.
pub fn ledger_for(task: &str, named: Option<&Path>) -> Result<Option<PathBuf>, Failure> {
    let Some(named) = named else { return discovered(task) };
    let may_be_store = named.is_dir() && !named.join("journal").exists();
    let Some(store) = may_be_store.then(|| Store::open(named).ok()).flatten() else {
        return Ok(Some(named.into()));
    };
    store.ledger().map(Some).ok_or_else(|| {
        Failure::problem(format!("{} is a task history with no ledger beside it", named.display()))
            .hint(format!("`batonlog zoo doctor {}` says why its tasks are stuck.", store::argument(named)))
    })
}

fn discovered(task: &str) -> Result<Option<PathBuf>, Failure> {
    let mut ledgers = Vec::from_iter(store::discover().iter().filter_map(Store::ledger));
    if ledgers.len() > 1 {
        // A ledger that cannot be read may be the one that has the task.
        let lacks_it = |ledger: &Path| -> batonlog::Result<bool> {
            Ok(History::open(ledger)?.snapshot()?.ids_starting(task)?.is_empty())
        };
        ledgers.retain(|ledger| !lacks_it(ledger).unwrap_or(false));
        if ledgers.is_empty() {
            return Err(Failure::problem(format!("no ledger in the usual places has a task {task}"))
                .hint("`batonlog zoo doctor` lists the stores. Name any other with `--ledger STORE`."));
        }
    }
    if ledgers.len() > 1 {
        let flags =
            Vec::from_iter(ledgers.iter().map(|ledger| format!("`--ledger {}`", store::argument(ledger))));
        return Err(Failure::problem(format!("{task} may be in {} ledgers", ledgers.len()))
            .hint(format!("Add {}.", flags.join(" or "))));
    }
    Ok(ledgers.pop().inspect(|ledger| ui::note(format!("Reading the ledger in {}.", ledger.display()))))
}
