//! A store with its checkpoints: loads the state from them, appends, and reads the log for hosts.

use std::sync::{Arc, Weak};

use batonlog_core::{Commit, Head, HostId, Position, TaskId, Time, View};
use batonlog_projections::{State, mentions_in};
use batonlog_replay::Cursor;

use crate::checkpoint::{CheckpointStack, Checkpointer, LogWithCheckpoints};
use crate::error::Fault;
use crate::log::record::Record;
use crate::log::{Log, Page, Store, TrimmedLog};
use crate::{Error, Result};

pub(super) struct Storage {
    /// Declared before the store, so that the checkpointer's thread ends before the store is dropped.
    opened: Option<(Arc<TrimmedLog>, Checkpointer)>,
    pub store: Box<dyn Store>,
    /// The last commit that the engine has. A store that others write to may have more.
    pub head: Head,
    /// The `before` of this engine's trim, for as long as that is under way.
    pub trim: Weak<Position>,
}

impl Storage {
    pub fn new(store: Box<dyn Store>) -> Self {
        Self { opened: None, store, head: Head::default(), trim: Weak::new() }
    }

    /// The state at the end of the log. With `thorough`, nothing derived from the log is trusted.
    pub fn load(&mut self, thorough: bool) -> Result<State> {
        let earlier =
            self.opened.take().map(|(log, checkpointer)| (log.series(), checkpointer.stack().clone()));
        loop {
            let log = Arc::new(TrimmedLog::of(self.store.open(thorough)?)?);
            let earlier = earlier.clone().filter(|(series, _)| *series == log.series());
            match self.replay(log.clone(), earlier.unwrap_or_default().1, thorough) {
                Err(_) if log.was_trimmed_since() => {}
                loaded => return loaded,
            }
        }
    }

    /// The log, for a reader on another thread.
    pub fn log(&self) -> Result<Arc<dyn Log>> {
        Ok(self.opened.as_ref().ok_or_else(|| Error::Storage("the log is not open".into()))?.0.log())
    }

    /// The log and its checkpoints, for a replay of the past.
    pub fn source(&self) -> Result<LogWithCheckpoints> {
        let (log, checkpointer) =
            self.opened.as_ref().ok_or_else(|| Error::Storage("the log is not open".into()))?;
        Ok(LogWithCheckpoints::new(log.clone(), checkpointer.stack().sound()))
    }

    /// The last position that a trim has dropped, or 0.
    pub fn base(&self) -> Position {
        self.opened.as_ref().map_or(0, |(log, _)| log.base())
    }

    fn replay(&mut self, log: Arc<TrimmedLog>, earlier: CheckpointStack, thorough: bool) -> Result<State> {
        self.prune_checkpoints(&log);
        let mut checkpointer = Checkpointer::open(log.clone(), earlier, thorough)?;
        let mut cursor = Cursor::before(
            LogWithCheckpoints::new(log.clone(), checkpointer.stack().clone()),
            Position::MAX,
        )?;
        checkpointer.attach(cursor.state());
        while cursor.step()?.is_some() {
            let head = cursor.commits().entries.head();
            checkpointer.offer(cursor.state(), head);
        }
        if checkpointer.stack().is_damaged() {
            // The cursor has replayed past a damaged checkpoint. A new checkpointer leaves it out and writes it again.
            let stack = checkpointer.stack().clone();
            drop(checkpointer);
            checkpointer = Checkpointer::open(log.clone(), stack, false)?;
            cursor = Cursor::before(
                LogWithCheckpoints::new(log.clone(), checkpointer.stack().clone()),
                Position::MAX,
            )?;
            checkpointer.attach(cursor.state());
            cursor.seek(Position::MAX)?;
        }
        let head = cursor.commits().entries.head();
        (self.opened, self.head) = (Some((log, checkpointer)), head);
        Ok(cursor.into_current())
    }

    /// The `before` of the trim that is under way, on this host or any other.
    pub fn trim_under_way(&mut self) -> Result<Option<Position>, Fault> {
        match (self.trim.upgrade(), self.store.shared()) {
            (None, Some(shared)) => shared.trim_under_way(),
            (own, _) => Ok(own.as_deref().copied()),
        }
    }

    /// Removes the checkpoints that a trim has left behind, now that it has ended or was given up.
    pub fn clear_after_trim(&mut self) {
        if let Some(log) = self.opened.as_ref().map(|(log, _)| log.clone()) {
            self.prune_checkpoints(&log);
        }
    }

    fn prune_checkpoints(&mut self, log: &TrimmedLog) {
        // In a shared store, a later series is that of another host's trim. One that is given up is rolled back.
        let later_too = self.store.shared().is_none() && self.trim.strong_count() == 0;
        if let Err(error) = log.prune_other_series(later_too) {
            tracing::warn!(%error, "the checkpoints that a trim has left are still there");
        }
    }

    /// The clock that dates commits and decides expiries.
    pub fn now(&mut self) -> Time {
        self.store.shared().map_or_else(crate::clock::now, |shared| shared.now())
    }

    /// Whether a host that has not joined yet has already been taken for dead. It must then not join.
    pub fn is_dead_before_joining(&mut self, state: &State, host: HostId) -> Result<bool> {
        Ok(state.host(host).is_none() && !self.store.dead_hosts(&mut [host].into_iter())?.is_empty())
    }

    /// Fails if this host may not erase or trim.
    pub fn check_may_rewrite(&mut self) -> Result<()> {
        self.store.shared().map_or(Ok(()), |shared| shared.check_may_rewrite())
    }

    pub fn end_request(&mut self) {
        self.store.shared().into_iter().for_each(|shared| shared.end_request());
    }

    /// Folds into `state` the commits that the engine does not have yet, and shows each to `visit`.
    pub fn catch_up(&mut self, state: &mut State, mut visit: impl FnMut(&Commit)) -> Result<(), Fault> {
        loop {
            let records = self.store.new_commits(self.head)?;
            if records.is_empty() {
                return Ok(());
            }
            for record in records {
                let commit = record.commit_after(self.head)?;
                if commit.remnant().is_some() {
                    return Err(Fault::Unsound("the log has been trimmed".into()));
                }
                batonlog_replay::replay(state, &commit)?;
                self.head = record.head();
                visit(&commit);
            }
        }
    }

    /// Makes the records durable. With none, a shared store still checks that the engine was up to date.
    pub fn append(&mut self, records: Vec<Record>) -> Result<(), Fault> {
        let Some(head) = records.last().map(Record::head) else {
            return self.store.shared().map_or(Ok(()), |shared| shared.confirm());
        };
        let _span = tracing::debug_span!("commit", through = head.position).entered();
        self.store.append(records).map(|()| self.head = head)
    }

    /// Starts writing a checkpoint if one is due, and lets `state` drop the rows that checkpoints now hold.
    pub fn checkpoint_if_due(&mut self, state: &mut State) {
        if let Some((_, checkpointer)) = self.opened.as_mut().filter(|_| self.store.check_usable().is_ok()) {
            checkpointer.offer(state, self.head);
        }
    }

    /// The next commits. With a `task`, those that are not about it may be left out.
    pub fn read(&mut self, after: Position, task: Option<&TaskId>) -> Result<Page, Fault> {
        self.store.shared().map_or(Ok(()), |shared| shared.check_current())?;
        let Some((log, checkpointer)) = &self.opened else {
            return Err(Fault::Unsound("the log is not open".into()));
        };
        let (stack, last, base) = (checkpointer.stack(), self.head.position, log.base());
        let after = after.max(base);
        let page = match task {
            _ if after >= last => Ok((Vec::new(), after)),
            Some(task) if after < stack.end().through.position => {
                read_positions(&**log, mentions_in(stack, task, after)?, stack.end().through.position)
            }
            _ => read_checked(&**log, after, last, Page::BYTES_MAX).map(|records| {
                let through = after + records.len() as u64;
                (records, through)
            }),
        };
        match page {
            Ok((records, through)) => Ok(Page { records, through, base }),
            Err(error) if log.was_trimmed_since() => Err(Fault::Unsound(error.to_string())),
            Err(error) => Err(match self.store.shared() {
                Some(shared) => shared.read_failed(error),
                None => Fault::of_read(error),
            }),
        }
    }

    pub fn close(mut self, state: Option<State>) -> Result<()> {
        let joined: Vec<_> = state.iter().flat_map(State::hosts).map(|host| host.id).collect();
        if let (Some((_, checkpointer)), Some(state), Ok(())) =
            (self.opened.take(), state, self.store.check_usable())
        {
            checkpointer.finish(state, self.head);
        }
        self.store.close(&joined)
    }
}

/// Reads a page of the commits at these positions. Returns them, and the last position that the page covers.
fn read_positions(
    log: &dyn Log,
    positions: Vec<Position>,
    through: Position,
) -> Result<(Vec<Record>, Position)> {
    let (mut records, mut bytes) = (Vec::new(), 0);
    for position in positions {
        records.extend(read_checked(log, position - 1, position, 0)?);
        bytes += records.last().map_or(0, |record| record.bytes().len());
        if bytes >= Page::BYTES_MAX {
            return Ok((records, position));
        }
    }
    Ok((records, through))
}

/// Reads at least one of the records after `after` and none past `last`, and checks their chain.
fn read_checked(log: &dyn Log, after: Position, last: Position, bytes: usize) -> Result<Vec<Record>> {
    let mut chunk = log.read(after, bytes)?;
    chunk.records.truncate((last - after) as usize);
    let gone = || Error::damaged(after + 1, "the log no longer has this commit");
    let hash = chunk.previous_hash.filter(|_| !chunk.records.is_empty()).ok_or_else(gone)?;
    let follow = |head, record: &Record| record.follows(head).map(|()| record.head());
    chunk.records.iter().try_fold(Head { position: after, hash }, follow)?;
    Ok(chunk.records)
}
