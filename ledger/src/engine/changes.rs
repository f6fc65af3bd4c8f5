//! Sums up what new commits are about, so that a host wakes only the waits that they concern.

use batonlog_core::{Lookup, Position, TaskId, View};
use batonlog_projections::State;

use super::storage::Storage;
use crate::engine::request::Changes;
use crate::error::Fault;

/// Sums up one page of the commits after a position.
pub(super) fn after(after: Position, state: &State, storage: &mut Storage) -> Result<Changes, Fault> {
    let mut changes = Changes { through: after, ..Changes::default() };
    if state.now().position <= after {
        return Ok(changes);
    }
    let page = storage.read(after, None)?;
    (changes.through, changes.overtaken) = (page.through.max(after), after < page.base);
    for record in &page.records {
        for event in record.commit()?.events {
            changes.tasks.extend(event.task().cloned());
            if !changes.kinds.contains(event.kind()) {
                changes.kinds.insert(event.kind().into());
            }
        }
    }
    // An event that names only a child may change what its parent waits on.
    let parents = changes.tasks.iter().filter_map(|task| parent(state, task).transpose());
    let parents: Vec<_> = parents.collect::<Lookup<_>>()?;
    changes.tasks.extend(parents);
    Ok(changes)
}

fn parent(state: &State, child: &TaskId) -> Lookup<Option<TaskId>> {
    Ok(match state.task(child)? {
        Some(task) => task.parent.as_ref().map(|parent| parent.task.clone()),
        None => state.handoff(child)?.map(|handoff| handoff.parent.clone()),
    })
}
