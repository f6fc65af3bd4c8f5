//! A store with its checkpoints: loads the state from them, and reads the log for hosts.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use batonlog_core::{Head, Position, TaskId};
use batonlog_projections::{State, mentions_in};
use batonlog_replay::Cursor;

use crate::checkpoint::{CheckpointStack, Checkpointer, LogWithCheckpoints};
use crate::log::Log;
use crate::log::record::Record;
use crate::log::{Fault, Page, Store, TrimmedLog};
use crate::{Error, Result};

pub(super) struct Storage {
    /// Before the store, so that its thread has ended by the time that closes.
    opened: Option<(Arc<TrimmedLog>, Checkpointer)>,
    store: Box<dyn Store>,
    /// The last commit that the engine has. A store that others write to may have more.
    pub head: Head,
}

impl Storage {
    pub fn new(store: Box<dyn Store>) -> Self {
        Self { opened: None, store, head: Head::default() }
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

    /// The last position that a trim has dropped, or 0.
    pub fn base(&self) -> Position {
        self.opened.as_ref().map_or(0, |(log, _)| log.base())
    }

    fn replay(&mut self, log: Arc<TrimmedLog>, earlier: CheckpointStack, thorough: bool) -> Result<State> {
        if let Err(error) = log.prune_earlier() {
            tracing::warn!(%error, "the checkpoints from before a trim are still there");
        }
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
            // The cursor has gone round it. The next checkpointer leaves it out, and writes it again.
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
        self.store.loaded(head);
        (self.opened, self.head) = (Some((log, checkpointer)), head);
        Ok(cursor.into_holder())
    }

    /// Takes the state after each request.
    pub fn offer(&mut self, state: &mut State) {
        if let Some((_, checkpointer)) = self.opened.as_mut().filter(|_| self.store.vouch().is_ok()) {
            checkpointer.offer(state, self.head);
        }
    }

    /// The next commits. With a `task`, those that are not about it may be left out.
    pub fn read(&mut self, after: Position, task: Option<&TaskId>) -> Result<Page, Fault> {
        self.store.is_current()?;
        let Some((log, checkpointer)) = &self.opened else {
            return Err(Fault::Unsound("the log is not open".into()));
        };
        let (stack, last, base) = (checkpointer.stack(), self.head.position, log.base());
        let after = after.max(base);
        let page = match task {
            _ if after >= last => Ok((Vec::new(), after)),
            Some(task) if after < stack.end().through.position => {
                about(&**log, mentions_in(stack, task, after)?, stack.end().through.position)
            }
            _ => checked(&**log, after, last, Page::BYTES_MAX).map(|records| {
                let through = after + records.len() as u64;
                (records, through)
            }),
        };
        match page {
            Ok((records, through)) => Ok(Page { records, through, base }),
            Err(error) if log.was_trimmed_since() => Err(Fault::Unsound(error.to_string())),
            Err(error) => Err(self.store.blame(error)),
        }
    }

    pub fn close(mut self, state: Option<State>) -> Result<()> {
        if let (Some(state), Err(_)) = (&state, self.store.vouch()) {
            self.store.dismiss(&mut state.hosts().map(|host| host.id));
        }
        if let (Some((_, checkpointer)), Some(state), Ok(())) =
            (self.opened.take(), state, self.store.vouch())
        {
            checkpointer.finish(state, self.head);
        }
        self.store.close()
    }
}

/// A page of the commits at these positions, which are all that count up to `through`, and where it ends.
fn about(log: &dyn Log, positions: Vec<Position>, through: Position) -> Result<(Vec<Record>, Position)> {
    let (mut records, mut bytes) = (Vec::new(), 0);
    for position in positions {
        records.extend(checked(log, position - 1, position, 0)?);
        bytes += records.last().map_or(0, |record| record.bytes().len());
        if bytes >= Page::BYTES_MAX {
            return Ok((records, position));
        }
    }
    Ok((records, through))
}

/// At least one of the records after `after`, and none past `last`.
fn checked(log: &dyn Log, after: Position, last: Position, bytes: usize) -> Result<Vec<Record>> {
    let mut stretch = log.read(after, bytes)?;
    stretch.records.truncate((last - after) as usize);
    let gone = || Error::damaged(after + 1, "the log no longer has this commit");
    let hash = stretch.previous_hash.filter(|_| !stretch.records.is_empty()).ok_or_else(gone)?;
    let follow = |head, record: &Record| record.follows(head).map(|()| record.head());
    stretch.records.iter().try_fold(Head { position: after, hash }, follow)?;
    Ok(stretch.records)
}

impl Deref for Storage {
    type Target = dyn Store;

    fn deref(&self) -> &Self::Target {
        &*self.store
    }
}

impl DerefMut for Storage {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut *self.store
    }
}
