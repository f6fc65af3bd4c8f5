//! Sums up what new commits are about, so that a host wakes only the waits that they concern.

use batonlog_core::Position;
use batonlog_projections::State;

use super::storage::Storage;
use crate::engine::request::Changes;
use crate::error::Fault;
use crate::log::record::Record;

/// Sums up one page of the commits after a position.
pub(super) fn after(after: Position, state: &State, storage: &mut Storage) -> Result<Changes, Fault> {
    let mut changes = Changes { through: after, ..Changes::default() };
    if state.now().position <= after {
        return Ok(changes);
    }
    let page = storage.read(after, None)?;
    (changes.through, changes.overtaken) = (page.through.max(after), after < page.base);
    let commits: Vec<_> = page.records.iter().map(Record::commit).collect::<Result<_, _>>()?;
    changes.topics = state.topics_of(after, &commits)?;
    Ok(changes)
}
