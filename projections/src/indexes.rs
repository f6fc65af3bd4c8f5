//! Finds unfinished tasks by their owner, their readiness, their deadline and their tree, with no search.

use std::collections::BTreeMap;

use batonlog_core::{HostId, Labels, Link, Name, Position, Task, TaskId, Time, Tree};
use foldhash::HashMap;

/// The indexes are not stored: restoring a checkpoint rebuilds them from the rows. Each key ends with a task's serial.
#[derive(Clone, Default)]
pub(crate) struct Indexes {
    pub owned: BTreeMap<(HostId, u64), TaskId>,
    /// The tasks that will stall or time out, by when.
    pub expiring: BTreeMap<(Time, u64), TaskId>,
    pub ready: ClaimQueue,
    pub due_roots: ClaimQueue,
    /// For each root, the hosts that own tasks of its tree, and how many each owns.
    pub owners: HashMap<TaskId, Vec<(HostId, u64)>>,
    /// The tasks that have a mark, by that mark and the root of their tree.
    marked: BTreeMap<((TaskId, Mark), u64), TaskId>,
    /// The roots whose trees have changed in a way that may make them due, or no longer due.
    pub unsettled_roots: Vec<TaskId>,
    /// The last position at which a `claim` may have got something new to take.
    pub last_claimable: Position,
}

/// The conditions by which the tasks of one tree are looked up. A detached task has none.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mark {
    Ready,
    Suspended,
    /// Suspended, and has what it was suspended for.
    Woken,
    Asking,
    Crashed,
}

const MARKS: [Mark; 5] = [Mark::Ready, Mark::Suspended, Mark::Woken, Mark::Asking, Mark::Crashed];

/// A task's key in each index, or `None` where the task is not in that index.
#[derive(Default)]
pub(crate) struct IndexKeys {
    owner: Option<HostId>,
    expires: Option<Time>,
    ready: Option<(Position, Labels)>,
    due: Option<(Position, Labels)>,
    marks: [bool; MARKS.len()],
    is_claimed_root: bool,
}

impl IndexKeys {
    pub fn of(task: &Task) -> Self {
        let due_since = if let Tree::Root { due_since, .. } = task.tree { due_since } else { None };
        let has = |mark| match mark {
            Mark::Ready => task.ready_since.is_some(),
            Mark::Suspended => task.is_suspended(),
            Mark::Woken => task.is_woken(),
            Mark::Asking => !task.questions.is_empty(),
            Mark::Crashed => task.crashes.count > 0,
        };
        Self {
            owner: task.owner().map(|host| host.id),
            expires: task.due(),
            ready: task.ready_since.map(|since| (since.position, task.labels.clone())),
            due: due_since.map(|since| (since.position, task.labels.clone())),
            marks: MARKS.map(|mark| task.link() != Some(Link::Detached) && has(mark)),
            is_claimed_root: task.is_claimed_root(),
        }
    }
}

impl Indexes {
    /// Updates the indexes after a change to a task at the position `at`. `before` is the task's keys before that.
    pub fn reindex(&mut self, before: IndexKeys, task: &Task, at: Position) {
        let (after, root) = (IndexKeys::of(task), task.root());
        reindex(&mut self.owned, before.owner, after.owner, task);
        reindex(&mut self.expiring, before.expires, after.expires, task);
        let queued = self.ready.reindex(before.ready, after.ready, task)
            | self.due_roots.reindex(before.due, after.due, task);
        if queued || before.is_claimed_root && !after.is_claimed_root {
            self.last_claimable = at;
        }
        for (index, mark) in
            MARKS.into_iter().enumerate().filter(|(at, _)| before.marks[*at] != after.marks[*at])
        {
            let key = |marks: [bool; MARKS.len()]| marks[index].then(|| (root.clone(), mark));
            reindex(&mut self.marked, key(before.marks), key(after.marks), task);
        }
        let had_owners = before.owner.is_some() || self.owners.contains_key(root);
        if before.owner != after.owner {
            self.count_owners(root, before.owner, after.owner);
        }
        let has_owners = after.owner.is_some() || self.owners.contains_key(root);
        if !(had_owners && has_owners) && self.unsettled_roots.last() != Some(root) {
            self.unsettled_roots.push(root.clone());
        }
    }

    fn count_owners(&mut self, root: &TaskId, before: Option<HostId>, after: Option<HostId>) {
        let owners = self.owners.entry(root.clone()).or_default();
        for (host, count) in owners.iter_mut() {
            *count = *count + u64::from(after == Some(*host)) - u64::from(before == Some(*host));
        }
        let is_new = |host: &HostId| owners.iter().all(|(known, _)| known != host);
        owners.extend(after.filter(is_new).map(|host| (host, 1)));
        owners.retain(|(_, count)| *count > 0);
        if owners.is_empty() {
            self.owners.remove(root);
        }
    }

    /// The tasks of a tree that have this mark, in order of creation.
    pub fn marked(&self, root: &TaskId, mark: Mark) -> impl Iterator<Item = &TaskId> + use<'_> {
        let key = (root.clone(), mark);
        self.marked.range((key.clone(), 0)..=(key, u64::MAX)).map(|(_, task)| task)
    }
}

fn reindex<K: Ord>(index: &mut BTreeMap<(K, u64), TaskId>, before: Option<K>, after: Option<K>, task: &Task) {
    if before != after {
        before.and_then(|key| index.remove(&(key, task.serial)));
        index.extend(after.map(|key| ((key, task.serial), task.id.clone())));
    }
}

type ByAge = BTreeMap<(Position, u64), TaskId>;

/// Tasks in the order in which a `claim` takes them. Each label has a queue of its own beside the queue of all, so a
/// claim never looks at tasks with other labels.
#[derive(Clone, Default)]
pub(crate) struct ClaimQueue {
    all: ByAge,
    by_label: HashMap<(Name, Name), ByAge>,
}

impl ClaimQueue {
    /// Moves a task. Returns whether it is now queued in a way that it was not before.
    fn reindex(
        &mut self,
        before: Option<(Position, Labels)>,
        after: Option<(Position, Labels)>,
        task: &Task,
    ) -> bool {
        if before == after {
            return false;
        }
        if let Some((since, labels)) = before {
            self.all.remove(&(since, task.serial));
            for label in labels.iter().map(|(name, value)| (name.clone(), value.clone())) {
                let queue = self.by_label.entry(label.clone()).or_default();
                queue.remove(&(since, task.serial));
                if queue.is_empty() {
                    self.by_label.remove(&label);
                }
            }
        }
        let Some((since, labels)) = after else { return false };
        self.all.insert((since, task.serial), task.id.clone());
        for (name, value) in labels.iter() {
            self.by_label
                .entry((name.clone(), value.clone()))
                .or_default()
                .insert((since, task.serial), task.id.clone());
        }
        true
    }

    /// The shortest queue that has every task with all of these labels, oldest first. It may have others too.
    pub fn candidates(&self, labels: &BTreeMap<Name, Name>) -> impl Iterator<Item = &TaskId> + use<'_> {
        let queues = labels.iter().map(|(name, value)| self.by_label.get(&(name.clone(), value.clone())));
        let shortest = queues.min_by_key(|queue| queue.map(ByAge::len)).unwrap_or(Some(&self.all));
        shortest.into_iter().flat_map(ByAge::values)
    }
}
