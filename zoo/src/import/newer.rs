//! Decides when a store's record is newer than the ledger's task, even though a host has changed that task.

use batonlog::command::Import;
use batonlog::{Link, TaskInfo, Usd};

use crate::item::{Item, Status};

/// Whether the record shows a completion or a delegation that the ledger does not have.
pub(crate) fn has_moved_on(item: &Item, task: &TaskInfo) -> bool {
    let is_new = |child: &str| task.children.iter().chain(&task.handoff).all(|known| known.as_str() != child);
    task.outcome.is_none() && (*item.status() == Status::Completed || item.awaited().is_some_and(is_new))
}

/// Lets the command override what a host has done, if the record is ahead.
pub(super) fn mark(command: &mut Import, item: &Item, task: &TaskInfo) {
    let (usage, spent) = (item.usage, task.spent);
    let has_spent_more = Usd::new(usage.usd) > Some(spent.usd) || usage.tokens_in > spent.tokens_in;
    if has_moved_on(item, task) || has_spent_more {
        command.newer = Some(true);
        // Never await a child again that the ledger has severed: the parent's record may not show the severing yet.
        command.awaited = command.awaited.filter(|_| task.link == Some(Link::Awaited));
    }
}
