//! The ledger as it was at one position.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use batonlog_core::rules::{RuleError, RuleResult};
use batonlog_core::{Commit, Data, Host, HostId, Lookup, Position, Refusal, Status, TaskId, Text, Time};
use batonlog_projections::{Find, State, TaskRow, TaskSummary};
use batonlog_replay::Cursor;

use crate::Result;
use crate::checkpoint::LogWithCheckpoints;
use crate::log::Log;
use crate::query::{Answer, Query};

/// The projections at one position. It answers the same queries as a [`Ledger`](crate::Ledger), and never changes.
///
/// It reads finished work and texts as they are asked for, and holds their files or its connection open for that.
#[derive(Clone)]
pub struct Snapshot {
    state: State,
    unrecorded: Vec<Commit>,
    /// The time at which it was the present, if it ever was.
    pub(super) present: Option<Time>,
    source: Arc<LogWithCheckpoints>,
    /// The same state from the log alone, once a checkpoint has failed.
    replayed: OnceLock<State>,
}

impl Snapshot {
    pub(super) fn new(state: State, source: LogWithCheckpoints) -> Self {
        Self {
            state,
            unrecorded: Vec::new(),
            present: None,
            source: Arc::new(source),
            replayed: OnceLock::new(),
        }
    }

    /// The last commit that it knows.
    pub fn position(&self) -> Position {
        self.state.now().position - self.unrecorded.len() as u64
    }

    /// The time of the last commit, recorded or not.
    pub fn time(&self) -> Time {
        self.state.now().time
    }

    /// What ages count from: the ledger's clock when the [present](crate::Cursor::present) was taken, or else that time.
    pub fn now(&self) -> Time {
        self.present.unwrap_or(self.time())
    }

    /// What it shows beyond that position: the commits that the next host will make, for deaths and expiries.
    pub fn unrecorded(&self) -> &[Commit] {
        &self.unrecorded
    }

    /// The hosts that have joined, and have not ended.
    pub fn joined(&self) -> impl Iterator<Item = &Host> {
        self.state.hosts().map(|host| &**host)
    }

    /// A task without its texts and lists, if there is one with this id.
    pub fn row(&self, task: impl Into<TaskId>) -> Result<Option<TaskRow>> {
        let task = task.into();
        self.look(|state| Ok(state.row(&task)?))
    }

    /// The same of all tasks, or of those with one status, in order of creation.
    pub fn rows(&self, status: impl Into<Option<Status>>) -> Result<Vec<TaskRow>> {
        let status = status.into();
        self.look(|state| Ok(state.rows(status)?))
    }

    /// The same of the tasks that `find` gives. It has no pages: with no limit, it gives them all.
    pub fn find_rows(&self, find: &Find) -> Result<Vec<TaskRow>> {
        self.look(|state| state.rows_found(find))
    }

    /// The same of a task's children.
    pub fn children(&self, row: &TaskRow) -> Result<Vec<TaskRow>> {
        self.look(|state| Ok(state.child_rows(row)?))
    }

    /// A task as `find` gives it.
    pub fn summary(&self, row: &TaskRow) -> Result<TaskSummary> {
        Ok(self.state.summary_of(row)?)
    }

    /// A task's title.
    pub fn title(&self, row: &TaskRow) -> Result<Option<Text>> {
        Ok(self.state.title(row)?)
    }

    /// A task's data.
    pub fn data(&self, row: &TaskRow) -> Result<Option<Data>> {
        Ok(self.state.data_of(row)?)
    }

    /// What a suspended task waits for.
    pub fn reason(&self, row: &TaskRow) -> Result<Option<Text>> {
        Ok(self.state.reason(row)?)
    }

    /// A task's last note of progress.
    pub fn note(&self, row: &TaskRow) -> Result<Option<Text>> {
        Ok(self.state.note(row)?)
    }

    /// The commit of the last refusal that a task met.
    pub fn last_refusal(&self, row: &TaskRow) -> Result<Option<Commit>> {
        Ok(self.state.last_refusal(row)?)
    }

    /// What a task said as it ended.
    pub fn result(&self, row: &TaskRow) -> Result<Option<Text>> {
        Ok(self.state.result(row)?)
    }

    /// The roots of the trees that a trim before this position would drop, and how many tasks those have.
    pub fn trimmable(&self, before: Position) -> Result<(Vec<TaskId>, u64)> {
        self.look(|state| Ok(state.select_for_trim(before).map(|fates| (fates.roots, fates.tasks))?))
    }

    /// The ids of the tasks and handoffs that start so.
    pub fn ids_starting(&self, prefix: &str) -> Result<BTreeSet<TaskId>> {
        self.look(|state| Ok(state.ids_starting(prefix)?))
    }

    /// Enough ids of tasks and handoffs to tell how far each of these can be shortened: it has their neighbours.
    pub fn ids_around(&self, ids: &[TaskId]) -> Result<BTreeSet<TaskId>> {
        self.look(|state| Ok(state.ids_around(ids)?))
    }

    /// The projections themselves, for this project's own tests.
    #[doc(hidden)]
    pub fn state(&self) -> &State {
        &self.state
    }

    pub(crate) fn ask(&self, query: Query) -> Result<Answer> {
        self.look(|state| query.answer(state, &Host::new(HostId::default(), "reader".into(), 0), self.now()))
    }

    pub(super) fn log(&self) -> &dyn Log {
        &*self.source.log
    }

    pub(super) fn state_mut(&mut self) -> &mut State {
        if let Some(replayed) = self.replayed.take() {
            self.state = replayed;
        }
        &mut self.state
    }

    /// Folds in the commit that `draft` makes, if any, as one that nobody has recorded. Says whether it made one.
    pub(super) fn suppose(&mut self, draft: impl Fn(&State) -> Lookup<Option<Commit>>) -> Result<bool> {
        let Some(commit) = self.look(|state| Ok(draft(state)?))? else { return Ok(false) };
        self.state_mut().apply_unlogged(commit.clone())?;
        self.unrecorded.push(commit);
        Ok(true)
    }

    pub(super) fn look<T>(&self, read: impl Fn(&State) -> RuleResult<T>) -> Result<T> {
        match read(self.replayed.get().unwrap_or(&self.state)) {
            Err(RuleError::Unavailable(_))
                if self.replayed.get().is_none() && self.source.stack.is_damaged() =>
            {
                let mut cursor = Cursor::before(LogWithCheckpoints::clone(&self.source), 0)?;
                while cursor.position() < self.position() && cursor.step()?.is_some() {}
                let mut state = cursor.into_current();
                self.unrecorded.iter().try_for_each(|commit| state.apply_unlogged(commit.clone()))?;
                Ok(read(self.replayed.get_or_init(|| state))?)
            }
            answer => Ok(answer?),
        }
    }
}

impl std::fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Snapshot").field("position", &self.position()).finish_non_exhaustive()
    }
}

pub(crate) fn past_the_end(position: Position, last: Position) -> Result<()> {
    if position <= last { Ok(()) } else { Err(Refusal::past_the_end(position, last).into()) }
}
