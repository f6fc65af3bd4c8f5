//! The state as bytes, so that nobody need replay all history.

use std::collections::HashSet;
use std::hash::Hash;
use std::ops::ControlFlow;
use std::sync::Arc;

use batonlog_core::{Erasures, Handoff, Link, Lookup, Position, Standing, Task, TaskId, stored};

use crate::archive::{Archive, decode, key_on, shelf};
use crate::cuts::Cut;
use crate::indexes::Entries;
use crate::rows::Rows;
use crate::state::{State, Summary, by_serial};
use crate::table::Tabled;

/// Changes whenever the fold or the layout of a checkpoint does. One of another version is passed over.
pub const CHECKPOINT_VERSION: u32 = 3;

/// A [`Cut`] as bytes. The same stretch of a log always gives the same.
pub struct Checkpoint {
    /// All that is unfinished at its end.
    pub unfinished: Vec<u8>,
    /// The finished rows that it changed, and what it added to each list, in order of key.
    pub rows: Rows,
}

/// The positions after `after` at which an archive's commits name a task, in order.
pub fn mentions_in(archive: &dyn Archive, task: &TaskId, after: Position) -> Lookup<Vec<Position>> {
    let mut positions = Vec::new();
    archive.versions(&key_on(shelf::MENTIONS, task), &mut |bytes| {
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
    let mut erasures = Erasures::default();
    archive.versions(&[shelf::ERASURES], &mut |bytes| {
        erasures = decode(bytes)?;
        Ok(ControlFlow::Break(()))
    })?;
    Ok(erasures)
}

fn share<T: Clone + Eq + Hash>(value: &mut T, seen: &mut HashSet<T>) {
    match seen.get(value) {
        Some(shared) => *value = shared.clone(),
        None => _ = seen.insert(value.clone()),
    }
}

/// Writes the rows that are finished, and gives the others.
fn write_finished<R: Tabled>(cut: Vec<(R::Key, R)>, rows: &mut Rows) -> Vec<R> {
    let mut live = Vec::new();
    for (key, row) in cut {
        if row.is_live() { live.push(row) } else { rows.push(R::SHELF, &key, &row) }
    }
    live
}

fn write_mentions(mut mentions: Vec<(Position, TaskId)>, rows: &mut Rows) {
    mentions.sort_by(|(_, one), (_, other)| one.cmp(other));
    mentions.dedup();
    for of_a_task in mentions.chunk_by(|(_, one), (_, other)| one == other) {
        let positions: Vec<_> = of_a_task.iter().map(|(position, _)| position).collect();
        rows.push(shelf::MENTIONS, &of_a_task[0].1, &positions);
    }
}

impl Cut {
    /// Encodes it.
    pub fn checkpoint(self) -> Checkpoint {
        let Self { summary, tasks, handoffs, keys, mentions, lists: mut rows, .. } = self;
        let unread = tasks.iter().filter(|(_, task)| task.is_completed() && !task.inbox.is_empty());
        unread.for_each(|(id, _)| rows.push(shelf::UNREAD, id, &()));
        // In each one, so that a reader asks only the last.
        rows.push(shelf::ERASURES, "", &summary.erasures);
        let tasks = by_serial(write_finished(tasks, &mut rows), |task| task.serial);
        let handoffs = by_serial(write_finished(handoffs, &mut rows), |handoff| handoff.serial);
        write_finished(keys, &mut rows);
        write_mentions(mentions, &mut rows);
        rows.sort();
        Checkpoint { unfinished: stored::encoded(&(summary, tasks, handoffs)), rows }
    }
}

impl State {
    /// Turns the state of an empty ledger into that at the end of an archive. Finished rows stay there.
    pub fn restore(mut self, archive: Arc<dyn Archive>, unfinished: &[u8], work: u64) -> Lookup<Self> {
        let (summary, tasks, handoffs): (Summary, Vec<Arc<Task>>, Vec<Arc<Handoff>>) = decode(unfinished)?;
        let at = summary.now.position;
        (self.summary, self.archive, self.rested, self.work) = (summary, archive, at, work);
        // Each row was read with copies of its own.
        let (mut labels, mut hosts) = (HashSet::new(), HashSet::new());
        // Parents come first.
        for mut task in tasks {
            let row = Arc::make_mut(&mut task);
            share(&mut row.labels, &mut labels);
            if let Standing::Owned { host, .. } | Standing::Idle { former: Some(host), .. } =
                &mut row.standing
            {
                share(host, &mut hosts);
            }
            let (id, serial) = (task.id.clone(), task.serial);
            if let Some(parent) =
                task.parent.as_ref().filter(|tie| tie.link == Link::Awaited && !task.is_completed())
            {
                self.tasks.update(&*self.archive, &parent.task, at, |parent| {
                    parent.awaiting.insert(serial, id.clone())
                })?;
            }
            self.tasks.insert(id, at, task);
        }
        self.tasks.in_memory().for_each(|task| self.indexes.refile(Entries::default(), task));
        for handoff in handoffs {
            self.handoffs.insert(handoff.child.clone(), at, handoff);
        }
        Ok(self)
    }

    /// Takes a longer archive, which ends at a position that this state has reached, and forgets what that has.
    pub fn evict_to(&mut self, archive: Arc<dyn Archive>, end: Position) {
        (self.archive, self.rested) = (archive, end);
        self.trail.iter_mut().for_each(|trail| trail.forget_through(end));
        self.tasks.forget_through(end);
        self.handoffs.forget_through(end);
        self.keys.forget_through(end);
        self.children.forget_through(end);
        self.prepared.forget_through(end);
        self.inboxes.forget_through(end);
        self.messages.forget_through(end);
        self.charges.forget_through(end);
    }

    /// Where its archive ends. It has in memory all that came after.
    pub fn evicted_through(&self) -> Position {
        self.rested
    }
}
