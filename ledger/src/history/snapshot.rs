//! The ledger as it was at one position.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use batonlog_core::rules::{RuleError, RuleResult};
use batonlog_core::{
    Commit, Data, HandoffState, Head, Host, HostId, Lookup, Moment, Position, Refusal, Status, TaskId, Text,
    Time, Verdict,
};
use batonlog_projections::{Find, State, TaskRow, TaskSummary};
use batonlog_replay::Cursor;

use crate::Result;
use crate::checkpoint::LogWithCheckpoints;
use crate::query::{Answer, Query};

/// The projections at one position. A snapshot answers the same queries as a [`Ledger`](crate::Ledger), and never
/// changes.
///
/// Finished tasks and texts are read on demand, so a snapshot holds its files or its database connection open.
#[derive(Clone)]
pub struct Snapshot {
    state: State,
    unrecorded: Vec<Commit>,
    /// The ledger's clock when the snapshot was taken, if it is a snapshot of the present.
    pub(super) present: Option<Time>,
    /// The last recorded commit, if it is a snapshot of the present.
    pub(super) end: Head,
    pub(super) source: Arc<LogWithCheckpoints>,
    /// The state rebuilt from the log alone, once a checkpoint has turned out to be damaged.
    replayed: OnceLock<State>,
}

impl Snapshot {
    pub(super) fn new(state: State, source: LogWithCheckpoints) -> Self {
        Self {
            state,
            unrecorded: Vec::new(),
            present: None,
            end: Head::default(),
            source: Arc::new(source),
            replayed: OnceLock::new(),
        }
    }

    /// The position of the last recorded commit in the snapshot.
    pub fn position(&self) -> Position {
        self.state.now().position - self.unrecorded.len() as u64
    }

    /// The time of the last commit, recorded or not.
    pub fn time(&self) -> Time {
        self.state.now().time
    }

    /// The time that ages count from: the ledger's clock when the [present](crate::Cursor::present) was taken, or
    /// else [`time`](Self::time).
    pub fn now(&self) -> Time {
        self.present.unwrap_or(self.time())
    }

    /// The commits for deaths and expiries that the snapshot includes although nobody has recorded them. The next
    /// host will make them.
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
        self.read_state(|state| Ok(state.row(&task)?))
    }

    /// The [rows](Self::row) of all tasks, or of the tasks with one status, in order of creation.
    pub fn rows(&self, status: impl Into<Option<Status>>) -> Result<Vec<TaskRow>> {
        let status = status.into();
        self.read_state(|state| Ok(state.rows(status)?))
    }

    /// Folds the [rows](Self::row) of all tasks, or of one task and all beneath it, into one value. They come in no
    /// particular order, and are never all in memory.
    pub fn fold_rows<T: Default>(&self, under: Option<&TaskId>, add: impl Fn(&mut T, TaskRow)) -> Result<T> {
        self.read_state(|state| {
            let mut folded = T::default();
            state.each_row(under, |row| add(&mut folded, row))?;
            Ok(folded)
        })
    }

    /// Like [`fold_rows`](Self::fold_rows), for the handoffs to or from those tasks. `add` gets each one's child, when
    /// it was prepared, its state and its verdict.
    pub fn fold_handoffs<T: Default>(
        &self,
        under: Option<&TaskId>,
        add: impl Fn(&mut T, &TaskId, Moment, HandoffState, Option<Verdict>),
    ) -> Result<T> {
        self.read_state(|state| {
            let mut folded = T::default();
            state.each_handoff(under, |handoff| {
                let verdict = handoff.finding.as_ref().map(|(verdict, _)| *verdict);
                add(&mut folded, &handoff.child, handoff.prepared, handoff.state, verdict);
            })?;
            Ok(folded)
        })
    }

    /// The [rows](Self::row) of the tasks that `find` matches. There is no paging: with no limit, all are returned.
    pub fn find_rows(&self, find: &Find) -> Result<Vec<TaskRow>> {
        self.read_state(|state| state.rows_found(find))
    }

    /// The [rows](Self::row) of a task's children.
    pub fn children(&self, row: &TaskRow) -> Result<Vec<TaskRow>> {
        self.read_state(|state| Ok(state.child_rows(row)?))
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
        self.read_state(|state| {
            Ok(state.select_for_trim(before).map(|dropped| (dropped.roots, dropped.tasks))?)
        })
    }

    /// The ids of the tasks and handoffs that start with a prefix.
    pub fn ids_starting(&self, prefix: &str) -> Result<BTreeSet<TaskId>> {
        self.read_state(|state| Ok(state.ids_starting(prefix)?))
    }

    /// The ids that sort next to the given ones, which is enough to tell how far each given id can be shortened.
    pub fn ids_around(&self, ids: &[TaskId]) -> Result<BTreeSet<TaskId>> {
        self.read_state(|state| Ok(state.ids_around(ids)?))
    }

    /// The projections themselves, for this project's own tests.
    #[doc(hidden)]
    pub fn state(&self) -> &State {
        &self.state
    }

    pub(crate) fn query(&self, query: Query) -> Result<Answer> {
        self.read_state(|state| {
            query.answer(state, &Host::new(HostId::default(), "reader".into(), 0), self.now())
        })
    }

    /// Whether a read has found one of the checkpoints damaged or gone.
    pub(crate) fn has_met_damage(&self) -> bool {
        self.source.stack.is_damaged()
    }

    pub(super) fn state_mut(&mut self) -> &mut State {
        if let Some(replayed) = self.replayed.take() {
            self.state = replayed;
        }
        &mut self.state
    }

    /// Folds in the commit that `draft` makes, as one that nobody has recorded. Returns false if `draft` made none.
    pub(super) fn apply_unrecorded(
        &mut self,
        draft: impl Fn(&State) -> Lookup<Option<Commit>>,
    ) -> Result<bool> {
        let Some(commit) = self.read_state(|state| Ok(draft(state)?))? else { return Ok(false) };
        self.state_mut().apply_unlogged(commit.clone())?;
        self.unrecorded.push(commit);
        Ok(true)
    }

    pub(super) fn read_state<T>(&self, read: impl Fn(&State) -> RuleResult<T>) -> Result<T> {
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

crate::debug::debug_summary!(Snapshot, |this| position: this.position());

pub(crate) fn past_the_end(position: Position, last: Position) -> Result<()> {
    if position <= last { Ok(()) } else { Err(Refusal::past_the_end(position, last).into()) }
}
