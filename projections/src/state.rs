//! The state that results from folding a ledger's commits, and the lookups that the rules and the queries make in it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use batonlog_core::{
    AskedQuestion, Commit, Delivery, Erasures, Handoff, Host, HostId, Lookup, Message, Moment, Name, Outcome,
    Position, Receipt, Settings, Spent, StepRow, Task, TaskId, Text, TextRef, Time, Unavailable, View,
};
use serde::{Deserialize, Serialize};

use crate::archive::{Archive, Commits, key_prefix, name_in};
use crate::charges::Charges;
use crate::checkpoint_data::CheckpointTracker;
use crate::globals::Globals;
use crate::indexes::{ClaimQueue, Indexes, Mark};
use crate::lists::Lists;
use crate::table::{StepNumber, Table, member_key};

/// The projections of a ledger at one position.
///
/// The default state has no log to read from, so it keeps in memory the commits that hold texts, keys or refusals.
#[derive(Clone, Default)]
pub struct State {
    pub(crate) globals: Globals,
    pub(crate) tasks: Table<Arc<Task>>,
    pub(crate) handoffs: Table<Arc<Handoff>>,
    pub(crate) keys: Table<Position>,
    pub(crate) questions: Table<AskedQuestion>,
    pub(crate) steps: Table<StepRow>,
    pub(crate) step_numbers: Table<StepNumber>,
    pub(crate) children: Lists<TaskId, { key_prefix::CHILDREN }>,
    pub(crate) inboxes: Lists<StoredDelivery, { key_prefix::INBOX }>,
    pub(crate) messages: Lists<StoredMessage, { key_prefix::MESSAGES }>,
    pub(crate) charges: Charges,
    pub(crate) prepared: Lists<TaskId, { key_prefix::PREPARED }>,
    /// When the last commit was made. For a remnant, that is before the position where it stands.
    pub(crate) made: Moment,
    pub(crate) skips_keys: bool,
    pub(crate) replay_cost: u64,
    pub(crate) indexes: Indexes,
    pub(crate) archive: Option<Arc<dyn Archive>>,
    /// The archive's last position.
    pub(crate) archive_end: Position,
    /// Present only if checkpoints are to be captured from this state.
    pub(crate) tracker: Option<CheckpointTracker>,
    pub(crate) log: Option<Arc<dyn Commits>>,
    /// Commits that the log does not have, in order.
    pub(crate) unlogged: Vec<Arc<Commit>>,
}

/// A [`Delivery`] as an inbox keeps it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct StoredDelivery {
    pub n: u64,
    pub child: TaskId,
    pub outcome: Outcome,
    pub result: Option<TextRef>,
    pub unread: u64,
    pub reason: Option<TextRef>,
    pub note: Option<TextRef>,
    pub time: Time,
}

/// A [`Message`] as its queue keeps it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct StoredMessage {
    pub n: u64,
    pub from: Option<Name>,
    pub text: Option<TextRef>,
}

impl State {
    /// Makes an empty state read its texts and replies from this log.
    #[must_use]
    pub fn with_log(self, log: Arc<dyn Commits>) -> Self {
        Self { log: Some(log), ..self }
    }

    /// Makes the state skip idempotency keys, to save memory. No query needs them, and they outnumber the tasks.
    #[must_use]
    pub fn for_queries(self) -> Self {
        Self { skips_keys: true, ..self }
    }

    /// The last commit folded in.
    pub fn now(&self) -> Moment {
        self.globals.now
    }

    /// What replaying the whole log so far would cost, in units of about one event. Checkpoints are spaced by this
    /// cost.
    pub fn replay_cost(&self) -> u64 {
        self.replay_cost
    }

    /// The erasures that are still to be purged.
    pub fn erasures(&self) -> &Erasures {
        &self.globals.erasures
    }

    /// The erasures that should have been purged by now, each with its time: their host has ended, or is taking too long.
    pub fn overdue_purges(&self, now: Time) -> impl Iterator<Item = (&TaskId, Time)> {
        const PURGE_MS_MAX: u64 = 10_000;
        let has_host = self.erasures().by().is_some_and(|host| self.host(host).is_some());
        self.erasures().times().filter(move |(_, time)| !has_host || time.plus_ms(PURGE_MS_MAX) <= now)
    }

    /// The hosts that have joined and not ended.
    pub fn hosts(&self) -> impl Iterator<Item = &Arc<Host>> {
        self.globals.hosts.values()
    }

    /// Visits every task, in no particular order, without holding them all in memory.
    pub fn each_task(&self, visit: impl FnMut(Arc<Task>) -> Lookup<()>) -> Lookup<()> {
        self.tasks.each(&self.archive, visit)
    }

    /// Every task, in order of creation, so a parent comes before its children.
    pub fn all_tasks(&self) -> Lookup<Vec<Arc<Task>>> {
        Ok(by_serial(self.tasks.all(&self.archive)?, |task| task.serial))
    }

    /// The tasks that are always in memory, in order of creation: the unfinished ones, but for those severed and left.
    pub fn live_tasks(&self) -> Vec<Arc<Task>> {
        by_serial(self.tasks.live().cloned(), |task| task.serial)
    }

    /// The tasks that are unfinished, in order of creation.
    pub fn unfinished_tasks(&self) -> Lookup<Vec<Arc<Task>>> {
        self.tasks_marked(key_prefix::SEVERED, |task| !task.is_completed())
    }

    /// The tasks that have something in their inbox, in order of creation.
    pub fn tasks_with_an_inbox(&self) -> Lookup<Vec<Arc<Task>>> {
        self.tasks_marked(key_prefix::UNREAD, |task| !task.inbox.is_empty())
    }

    /// The tasks that pass a test, among those in memory and those that the archive marks with this key prefix.
    fn tasks_marked(&self, prefix: u8, test: fn(&Task) -> bool) -> Lookup<Vec<Arc<Task>>> {
        let mut archived = BTreeSet::new();
        self.archive.scan(&[prefix], &mut |key, _| {
            archived.insert(name_in(key));
            Ok(())
        })?;
        let archived = archived.iter().filter(|id| self.tasks.get_in_memory(id).is_none());
        let archived: Vec<_> = archived.map(|id| self.linked(id)).collect::<Lookup<_>>()?;
        Ok(by_serial(self.tasks.in_memory().chain(&archived).filter(|task| test(task)).cloned(), |task| {
            task.serial
        }))
    }

    /// A task's step with this number, which it must have.
    pub(crate) fn numbered_step(&self, task: &TaskId, number: u64) -> Lookup<StepRow> {
        let step = self.steps.get(&self.archive, &member_key(task, number))?;
        step.ok_or_else(|| Unavailable(format!("step {number} of task {task} is referred to but absent")))
    }

    fn queued<'a>(
        &'a self,
        queue: &'a ClaimQueue,
        labels: &BTreeMap<Name, Name>,
    ) -> impl Iterator<Item = Arc<Task>> {
        let tasks = queue.candidates(labels).filter_map(|id| self.tasks.get_in_memory(id));
        tasks.filter(|task| task.labels.include(labels)).cloned()
    }

    /// The deliveries that a task has not acknowledged.
    pub fn inbox(&self, task: &Task) -> Lookup<Vec<Delivery>> {
        let delivery = |stored: StoredDelivery| {
            let mut delivery =
                Delivery::new(stored.n, stored.child, stored.outcome, self.text(stored.result)?);
            (delivery.unread, delivery.reason, delivery.note) =
                (stored.unread, self.text(stored.reason)?, self.text(stored.note)?);
            Ok(delivery)
        };
        self.inboxes.last(&self.archive, &task.id, task.inbox.len())?.into_iter().map(delivery).collect()
    }

    /// When the oldest delivery in a task's inbox came.
    pub(crate) fn oldest_delivery(&self, task: &Task) -> Lookup<Option<Time>> {
        Ok(self
            .inboxes
            .last(&self.archive, &task.id, task.inbox.len())?
            .first()
            .map(|delivery| delivery.time))
    }

    /// The messages that a task has not acknowledged.
    pub fn messages(&self, task: &Task) -> Lookup<Vec<Message>> {
        let message = |StoredMessage { n, from, text }| Ok(Message::new(n, from, self.text(text)?));
        self.messages.last(&self.archive, &task.id, task.messages.len())?.into_iter().map(message).collect()
    }

    /// Every handoff, in order of preparation.
    pub fn all_handoffs(&self) -> Lookup<Vec<Arc<Handoff>>> {
        Ok(by_serial(self.handoffs.all(&self.archive)?, |handoff| handoff.serial))
    }

    /// The handoffs that are open or have a child to discard, in order of preparation.
    pub fn live_handoffs(&self) -> Vec<Arc<Handoff>> {
        by_serial(self.handoffs.live().cloned(), |handoff| handoff.serial)
    }

    /// Whether the log lacks the commit at this position.
    pub(crate) fn is_unlogged(&self, position: Position) -> bool {
        self.log.is_some() && self.unlogged.first().is_some_and(|first| first.position <= position)
    }

    pub(crate) fn commit(&self, position: Position) -> Lookup<Arc<Commit>> {
        match (self.unlogged.binary_search_by_key(&position, |commit| commit.position), &self.log) {
            (Ok(at), _) => Ok(self.unlogged[at].clone()),
            (_, Some(log)) => log.commit(position),
            _ => Err(Unavailable(format!("commit {position} is referred to but absent"))),
        }
    }
}

pub(crate) fn by_serial<R>(rows: impl IntoIterator<Item = Arc<R>>, serial: fn(&R) -> u64) -> Vec<Arc<R>> {
    let mut rows: Vec<_> = rows.into_iter().collect();
    rows.sort_by_cached_key(|row| serial(row));
    rows
}

impl View for State {
    fn task(&self, id: &TaskId) -> Lookup<Option<Arc<Task>>> {
        self.tasks.get(&self.archive, id)
    }

    fn handoff(&self, child: &TaskId) -> Lookup<Option<Arc<Handoff>>> {
        self.handoffs.get(&self.archive, child)
    }

    fn receipt(&self, key: &Name) -> Lookup<Option<Arc<Receipt>>> {
        if self.skips_keys {
            return Err(Unavailable("a state for queries cannot decide a keyed command".into()));
        }
        let Some(position) = self.keys.get(&self.archive, key)? else { return Ok(None) };
        match &*self.commit(position)? {
            commit @ Commit { keyed: Some(keyed), reply: Some(reply), .. } if keyed.key == *key => {
                let position = commit.made_at();
                let with_texts = keyed.with_texts.clone().filter(|_| !self.erasures().cover(commit));
                Ok(Some(Arc::new(Receipt {
                    content: keyed.content,
                    with_texts,
                    position,
                    reply: reply.clone(),
                })))
            }
            _ => Err(Unavailable(format!("commit {position} does not have the key {key}"))),
        }
    }

    fn children(&self, task: &Task) -> Lookup<Vec<TaskId>> {
        self.children.last(&self.archive, &task.id, task.children)
    }

    fn text(&self, text: Option<TextRef>) -> Lookup<Option<Text>> {
        let Some(TextRef { position, event, field }) = text else { return Ok(None) };
        let commit = self.commit(position)?;
        let shown = commit.erased.is_empty() && !self.erasures().cover(&commit);
        Ok(commit.events.get(event).filter(|_| shown).and_then(|event| event.text(field)).cloned())
    }

    fn handoffs_of(&self, task: &Task) -> Lookup<Vec<TaskId>> {
        self.prepared.last(&self.archive, &task.id, task.handoffs)
    }

    fn extent(&self) -> (Position, Position) {
        (self.globals.base, self.now().position)
    }

    fn settings(&self) -> &Settings {
        &self.globals.settings
    }

    fn host(&self, id: HostId) -> Option<&Arc<Host>> {
        self.globals.hosts.get(&id)
    }

    fn owned_by(&self, host: HostId) -> Vec<TaskId> {
        self.indexes.owned.range((host, 0)..=(host, u64::MAX)).map(|(_, task)| task.clone()).collect()
    }

    fn ready(&self, labels: &BTreeMap<Name, Name>) -> impl Iterator<Item = Arc<Task>> {
        self.queued(&self.indexes.ready, labels)
    }

    fn due_roots(&self, labels: &BTreeMap<Name, Name>) -> impl Iterator<Item = Arc<Task>> {
        self.queued(&self.indexes.due_roots, labels)
    }

    fn ready_under(&self, root: &TaskId) -> Vec<TaskId> {
        self.indexes.marked(root, Mark::Ready).cloned().collect()
    }

    fn owners_under(&self, root: &TaskId) -> impl Iterator<Item = HostId> {
        self.indexes.owners.get(root).into_iter().flatten().map(|(host, _)| *host)
    }

    fn question(&self, task: &TaskId, name: &Name) -> Lookup<Option<AskedQuestion>> {
        self.questions.get(&self.archive, &member_key(task, name))
    }

    fn step(&self, task: &TaskId, name: &Name) -> Lookup<Option<StepRow>> {
        let number = self.step_numbers.get(&self.archive, &member_key(task, name))?;
        number.map(|StepNumber(number)| self.numbered_step(task, number)).transpose()
    }

    fn spent_tree(&self, task: &Task) -> Lookup<Spent> {
        self.total_with_deferred(task)
    }

    fn first_due(&self) -> Option<(Time, &TaskId)> {
        self.indexes.expiring.first_key_value().map(|((due, _), task)| (*due, task))
    }
}
