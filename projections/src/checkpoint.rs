//! Encodes checkpoints and restores a state from them, so that opening a ledger need not replay all its history.

use std::collections::HashSet;
use std::hash::Hash;
use std::ops::ControlFlow;
use std::sync::Arc;

use batonlog_core::{Erasures, Handoff, Link, Lookup, Position, Standing, Task, TaskId, stored};

use crate::archive::{Archive, decode, key_prefix, newest, prefixed_key};
use crate::checkpoint_data::CheckpointData;
use crate::globals::Globals;
use crate::indexes::IndexKeys;
use crate::rows::Rows;
use crate::state::{State, by_serial};
use crate::table::TableRow;

/// Raise this whenever the fold or the layout of a checkpoint changes. A checkpoint of another version is ignored.
pub const CHECKPOINT_VERSION: u32 = 4;

/// An encoded [`CheckpointData`]. The same range of a log always gives the same bytes.
pub struct Checkpoint {
    /// The ledger-wide state, and the tasks and handoffs that are unfinished at the checkpoint's end.
    pub unfinished: Vec<u8>,
    /// The finished rows that changed in the checkpoint's range, and the new entries of each list, in order of key.
    pub rows: Rows,
}

/// The positions after `after` at which an archive's commits name a task, in order.
pub fn mentions_in(archive: &dyn Archive, task: &TaskId, after: Position) -> Lookup<Vec<Position>> {
    let mut positions = Vec::new();
    archive.versions(&prefixed_key(key_prefix::MENTIONS, task), &mut |bytes| {
        let found: Vec<Position> = decode(bytes)?;
        let wanted = &found[found.partition_point(|position| *position <= after)..];
        positions.extend(wanted.iter().rev());
        Ok(if wanted.len() == found.len() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
    })?;
    positions.reverse();
    Ok(positions)
}

/// The erasures that were still to be purged at the end of an archive, for a reader that needs no more of the state.
pub fn erasures_in(archive: &dyn Archive) -> Lookup<Erasures> {
    Ok(newest(archive, &[key_prefix::ERASURES])?.unwrap_or_default())
}

fn intern<T: Clone + Eq + Hash>(value: &mut T, seen: &mut HashSet<T>) {
    match seen.get(value) {
        Some(shared) => *value = shared.clone(),
        None => _ = seen.insert(value.clone()),
    }
}

/// Writes the finished rows, and returns the unfinished ones.
fn write_finished<R: TableRow>(data: Vec<(R::Key, R)>, rows: &mut Rows) -> Vec<R> {
    let mut live = Vec::new();
    for (key, row) in data {
        if row.is_live() { live.push(row) } else { rows.push(R::PREFIX, &key, &row) }
    }
    live
}

fn write_mentions(mut mentions: Vec<(Position, TaskId)>, rows: &mut Rows) {
    mentions.sort_by(|(_, one), (_, other)| one.cmp(other));
    mentions.dedup();
    for of_a_task in mentions.chunk_by(|(_, one), (_, other)| one == other) {
        let positions: Vec<_> = of_a_task.iter().map(|(position, _)| position).collect();
        rows.push(key_prefix::MENTIONS, &of_a_task[0].1, &positions);
    }
}

impl CheckpointData {
    /// Encodes the data as a checkpoint.
    pub fn checkpoint(self) -> Checkpoint {
        let Self { globals, tasks, handoffs, keys, mentions, lists: mut rows, .. } = self;
        let unread = tasks.iter().filter(|(_, task)| !task.is_live() && !task.inbox.is_empty());
        unread.for_each(|(id, _)| rows.push(key_prefix::UNREAD, id, &()));
        let severed = tasks.iter().filter(|(_, task)| !task.is_live() && !task.is_completed());
        severed.for_each(|(id, _)| rows.push(key_prefix::SEVERED, id, &()));
        // Every checkpoint has the erasures, so a reader need only look in the last.
        rows.push(key_prefix::ERASURES, "", &globals.erasures);
        let tasks = by_serial(write_finished(tasks, &mut rows), |task| task.serial);
        let handoffs = by_serial(write_finished(handoffs, &mut rows), |handoff| handoff.serial);
        write_finished(keys, &mut rows);
        write_mentions(mentions, &mut rows);
        rows.sort();
        Checkpoint { unfinished: stored::encoded(&(globals, tasks, handoffs)), rows }
    }
}

impl State {
    /// Turns an empty state into the state at the end of an archive. Finished rows are not loaded into memory.
    pub fn restore(mut self, archive: Arc<dyn Archive>, unfinished: &[u8], replay_cost: u64) -> Lookup<Self> {
        let (globals, tasks, handoffs): (Globals, Vec<Arc<Task>>, Vec<Arc<Handoff>>) = decode(unfinished)?;
        let at = globals.now.position;
        (self.globals, self.archive, self.archive_end, self.replay_cost) =
            (globals, Some(archive), at, replay_cost);
        // Decoding gave every row its own copy of its labels and host. Share equal ones again, to save memory.
        let (mut labels, mut hosts) = (HashSet::new(), HashSet::new());
        // The tasks are in order of creation, so a parent is restored before its children.
        for mut task in tasks {
            let row = Arc::make_mut(&mut task);
            intern(&mut row.labels, &mut labels);
            if let Standing::Owned { host, .. } | Standing::Idle { former: Some(host), .. } =
                &mut row.standing
            {
                intern(host, &mut hosts);
            }
            let (id, serial) = (task.id.clone(), task.serial);
            if let Some(parent) =
                task.parent.as_ref().filter(|tie| tie.link == Link::Awaited && !task.is_completed())
            {
                self.tasks.update(&self.archive, &parent.task, at, |parent| {
                    parent.awaiting.insert(serial, id.clone())
                })?;
            }
            self.tasks.insert(id, at, task);
        }
        self.tasks.in_memory().for_each(|task| self.indexes.reindex(IndexKeys::default(), task, at));
        // The rows already say which roots are due.
        self.indexes.unsettled_roots = Vec::new();
        for handoff in handoffs {
            self.handoffs.insert(handoff.child.clone(), at, handoff);
        }
        Ok(self)
    }

    /// Switches to a longer archive, and drops from memory the finished rows that it has. The state must have reached
    /// `end`, the archive's last position.
    pub fn evict_to(&mut self, archive: Arc<dyn Archive>, end: Position) {
        (self.archive, self.archive_end) = (Some(archive), end);
        self.tracker.iter_mut().for_each(|tracker| tracker.evict_through(end));
        self.tasks.evict_through(end);
        self.handoffs.evict_through(end);
        self.keys.evict_through(end);
        self.children.evict_through(end);
        self.prepared.evict_through(end);
        self.inboxes.evict_through(end);
        self.messages.evict_through(end);
        self.charges.evict_through(end);
        self.questions.evict_through(end);
        self.steps.evict_through(end);
        self.step_numbers.evict_through(end);
    }

    /// The archive's last position. Everything that changed after it is in memory.
    pub fn evicted_through(&self) -> Position {
        self.archive_end
    }
}
