//! The state as keys and values, so that opening need not replay all history.

use std::collections::BTreeMap;
use std::sync::Arc;

use batonlog_core::{Handoff, Lookup, Position, Receipt, Task, stored};
use serde::Serialize;

use crate::State;
use crate::state::Summary;
use crate::table::{Change, Row, Table, archive_key, decode};

/// Changes whenever the fold or the layout of a row does. A checkpoint of another version is rebuilt.
pub const FOLD_VERSION: u32 = 1;

/// The shelves of finished rows, which are seldom read again. Those of live rows are read whole at each opening.
pub const FINISHED_SHELVES: [u8; 3] = [Task::SHELVES.1, Handoff::SHELVES.1, Receipt::SHELVES.1];

const SUMMARY_KEY: &[u8] = b"s";

/// Where checkpoints are kept. It must hold the effect of whole checkpoints, applied in order.
pub trait Archive: Send + Sync {
    /// The value under this key.
    fn get(&self, key: &[u8]) -> Lookup<Option<Vec<u8>>>;
    /// Visits each key that starts with `shelf`, less that byte, with its value.
    #[expect(clippy::type_complexity, reason = "a visitor reads best spelt out")]
    fn scan(&self, shelf: u8, visit: &mut dyn FnMut(&[u8], &[u8]) -> Lookup<()>) -> Lookup<()>;
}

/// A whole state in its checkpoint form. Two states are the same if these are equal.
pub type Rows = BTreeMap<Vec<u8>, Vec<u8>>;

impl Archive for Rows {
    fn get(&self, key: &[u8]) -> Lookup<Option<Vec<u8>>> {
        Ok(Self::get(self, key).cloned())
    }

    fn scan(&self, shelf: u8, visit: &mut dyn FnMut(&[u8], &[u8]) -> Lookup<()>) -> Lookup<()> {
        let mut rows =
            self.range(vec![shelf]..).map_while(|(key, row)| Some((key.strip_prefix(&[shelf])?, row)));
        rows.try_for_each(|(key, row)| visit(key, row))
    }
}

/// What has changed since the checkpoint before. It shares its rows, so taking one copies nothing.
pub struct Checkpoint {
    summary: Summary,
    tasks: Vec<Change<Task>>,
    handoffs: Vec<Change<Handoff>>,
    receipts: Vec<Change<Receipt>>,
}

impl Checkpoint {
    /// The keys to write, and with no value those to remove. They must be applied all or not at all.
    pub fn writes(&self) -> impl Iterator<Item = (Vec<u8>, Option<Vec<u8>>)> {
        let summary = (SUMMARY_KEY.to_vec(), Some(encode(&self.summary)));
        writes(&self.tasks).chain(writes(&self.handoffs)).chain(writes(&self.receipts)).chain([summary])
    }
}

fn writes<R: Row>(changes: &[Change<R>]) -> impl Iterator<Item = (Vec<u8>, Option<Vec<u8>>)> {
    changes.iter().flat_map(|Change { key, row, leaves }| {
        let removal = leaves.map(|shelf| (archive_key(shelf, key), None));
        removal.into_iter().chain([(archive_key(row.shelf(), key), Some(encode(row)))])
    })
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    stored::encode(value, &mut bytes);
    bytes
}

fn rows<R: Row>(table: &Table<R>) -> Lookup<impl Iterator<Item = (Vec<u8>, Vec<u8>)>> {
    Ok(table.all()?.into_iter().map(|(key, row)| (archive_key(row.shelf(), &key), encode(&row))))
}

impl State {
    /// The state that the archive holds; an empty archive holds the empty ledger. Finished rows stay there.
    pub fn restore(archive: Arc<dyn Archive>) -> Lookup<Self> {
        let summary: Summary =
            archive.get(SUMMARY_KEY)?.map(|bytes| decode(&bytes)).transpose()?.unwrap_or_default();
        let tasks = Table::<Task>::over(&archive)?;
        let owned = tasks.live().filter_map(|task| Some(((task.owner()?.id, task.serial), task.id.clone())));
        Ok(Self {
            owned: owned.collect(),
            tasks,
            handoffs: Table::over(&archive)?,
            receipts: Table::over(&archive)?,
            forgets_keys: false,
            checkpointed: summary.now.position,
            summary,
        })
    }

    /// The position of the last checkpoint taken or restored.
    pub fn checkpointed(&self) -> Position {
        self.checkpointed
    }

    /// Takes a checkpoint for the archive that this state was restored from.
    ///
    /// `filed` is the position of the last one that has reached it. Rows finished by then leave memory.
    pub fn checkpoint(&mut self, filed: Position) -> Checkpoint {
        let since = std::mem::replace(&mut self.checkpointed, self.summary.now.position);
        Checkpoint {
            summary: self.summary.clone(),
            tasks: self.tasks.checkpoint(since, filed),
            handoffs: self.handoffs.checkpoint(since, filed),
            receipts: self.receipts.checkpoint(since, filed),
        }
    }

    /// The whole state, wherever its rows are.
    pub fn rows(&self) -> Lookup<Rows> {
        let summary = (SUMMARY_KEY.to_vec(), encode(&self.summary));
        Ok(rows(&self.tasks)?
            .chain(rows(&self.handoffs)?)
            .chain(rows(&self.receipts)?)
            .chain([summary])
            .collect())
    }
}
