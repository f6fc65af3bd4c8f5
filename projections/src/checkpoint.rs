//! The state as bytes, so that nobody need replay all history.

use std::collections::HashSet;
use std::hash::Hash;
use std::ops::ControlFlow;
use std::sync::Arc;

use batonlog_core::{Commit, Erasures, Handoff, Link, Lookup, Position, Standing, Task, TaskId, stored};
use foldhash::HashMap;

use crate::archive::{Archive, Rows, decode, key_on, shelf};
use crate::indexes::Entries;
use crate::state::{State, Summary};

/// Changes whenever the fold or the layout of a checkpoint does. One of another version is passed over.
pub const CHECKPOINT_VERSION: u32 = 3;

/// What a stretch of the log came to. The same stretch always gives the same bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    /// All that is unfinished at its end.
    pub unfinished: Vec<u8>,
    /// The finished rows that it changed, and what it added to each list, in order of key.
    pub rows: Rows,
}

/// Which commits of a stretch name each task, so that one task's events are found without a search.
#[derive(Default)]
pub struct Mentions(HashMap<TaskId, Vec<Position>>);

impl Mentions {
    /// Takes the next commit.
    pub fn note(&mut self, commit: &Commit) {
        for task in commit.events.iter().filter_map(|event| event.task()) {
            let positions = self.0.entry(task.clone()).or_default();
            positions.extend((positions.last() != Some(&commit.position)).then_some(commit.position));
        }
    }

    /// The positions after `after` at which an archive's commits name a task, in order.
    pub fn of(archive: &dyn Archive, task: &TaskId, after: Position) -> Lookup<Vec<Position>> {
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

impl State {
    /// The checkpoint of the stretch from the end of its archive up to now.
    pub fn checkpoint(&self, mentions: &Mentions) -> Checkpoint {
        let mut rows = Rows::new();
        self.tasks.write_finished(&mut rows);
        self.handoffs.write_finished(&mut rows);
        self.keys.write_finished(&mut rows);
        self.children.write(&mut rows);
        self.prepared.write(&mut rows);
        // In each one, so that a reader asks only the last.
        rows.push((vec![shelf::ERASURES], stored::encoded(self.erasures())));
        self.inboxes.write(&mut rows);
        self.messages.write(&mut rows);
        self.charges.write(&mut rows);
        let unread = self.tasks.in_memory().filter(|task| task.is_completed() && !task.inbox.is_empty());
        rows.extend(unread.map(|task| (key_on(shelf::UNREAD, &task.id), Vec::new())));
        rows.extend(mentions.0.iter().map(|(task, at)| (key_on(shelf::MENTIONS, task), stored::encoded(at))));
        rows.sort_unstable();
        Checkpoint {
            unfinished: stored::encoded(&(&self.summary, self.live_tasks(), self.live_handoffs())),
            rows,
        }
    }

    /// Turns the state of an empty ledger into that at the end of an archive. Finished rows stay there.
    pub fn restore(mut self, archive: Arc<dyn Archive>, unfinished: &[u8], work: u64) -> Lookup<Self> {
        let (summary, tasks, handoffs): (Summary, Vec<Arc<Task>>, Vec<Arc<Handoff>>) = decode(unfinished)?;
        let at = summary.now.position;
        (self.summary, self.archive, self.work) = (summary, archive, work);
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
    pub fn rest_on(&mut self, archive: Arc<dyn Archive>, end: Position) {
        self.archive = archive;
        self.tasks.forget_through(end);
        self.handoffs.forget_through(end);
        self.keys.forget_through(end);
        self.children.forget_through(end);
        self.prepared.forget_through(end);
        self.inboxes.forget_through(end);
        self.messages.forget_through(end);
        self.charges.forget_through(end);
    }

    /// How many rows a checkpoint would write as unfinished.
    pub fn unfinished_rows(&self) -> u64 {
        (self.tasks.live().count() + self.handoffs.live().count()) as u64
    }
}
