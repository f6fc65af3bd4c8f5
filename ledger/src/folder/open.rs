//! Opens a folder for its keeper, and keeps the copies that are derived from the journal.

use std::collections::VecDeque;
use std::fs;

use batonlog_core::{Head, Lookup, Position, TaskId, Unavailable};
use batonlog_projections::State;

use super::disk::Disk;
use super::index::{Filing, Index};
use super::journal::{FreshJournal, Journal, Mark, Reader};
use super::layout::Layout;
use super::mend;
use super::stamp::{Sled, Stamp};
use crate::record::Record;
use crate::store::Page;
use crate::{Error, Result};

/// A checkpoint is due after this many commits or bytes. They bound what an opening must replay.
const UNFILED_COMMITS_MAX: usize = 2048;
const UNFILED_BYTES_MAX: usize = 4 << 20;
/// While sled is still busy with the last, they stretch this far: a row that keeps changing is then written less often.
const BUSY_SCALE: usize = 8;

/// sled, and in memory the commits that it does not have yet.
pub(super) struct Copies {
    /// None where sled cannot be written, as on a full disk. Then the tail is the whole log.
    index: Option<Index>,
    tail: VecDeque<Record>,
    unfiled_bytes: usize,
}

/// Checks the two tails and brings sled up to the journal. If that fails, or with `thorough`, checks all of
/// the journal, mends it, and builds sled anew.
pub(super) fn open(
    layout: &Layout,
    disk: &dyn Disk,
    thorough: bool,
    with_sled: bool,
) -> Result<(Journal, Copies, State)> {
    let _span = tracing::info_span!("open", folder = %layout.folder().display(), thorough).entered();
    if !layout.has_history() {
        FreshJournal::begin(layout, disk)?.finish()?;
    }
    let (stamp, boot) = (Stamp::read(layout), disk.boot());
    let known = stamp.as_ref().map(|stamp| stamp.head).unwrap_or_default();
    let with_index = || {
        let (index, mark) = Index::open(layout, boot.clone(), known)?;
        replay(layout, Some(index), mark, known)
    };

    let vouched = !thorough && stamp.as_ref().is_some_and(|stamp| stamp.vouches_for_sled(layout, &boot));
    let quick = vouched.then(with_index).and_then(|opened| {
        opened.inspect_err(|error| tracing::warn!(%error, "the journal and sled do not agree")).ok()
    });
    let (copies, state, mark) = match quick {
        Some(opened) => opened,
        None => {
            mend::journal(layout, disk, stamp.as_ref())?;
            let rebuilt = (with_sled && put_sled_aside(layout).is_ok()).then(|| {
                with_index().inspect_err(|error| {
                    tracing::warn!(%error, "going on without sled");
                    // It is only the start of a copy, and the room may be needed.
                    let _ = fs::remove_dir_all(layout.sled());
                })
            });
            match rebuilt {
                Some(Ok(opened)) => opened,
                _ => {
                    let _ = Stamp { head: known, sled: Sled::Unused }.write(layout);
                    replay(layout, None, Mark::default(), known)?
                }
            }
        }
    };
    Ok((Journal::open(layout, disk, mark)?, copies, state))
}

fn put_sled_aside(layout: &Layout) -> std::io::Result<()> {
    if layout.sled().exists() { fs::rename(layout.sled(), layout.aside("sled")?) } else { Ok(()) }
}

fn replay(
    layout: &Layout,
    index: Option<Index>,
    mut mark: Mark,
    known: Head,
) -> Result<(Copies, State, Mark)> {
    let mut copies = Copies { index, tail: VecDeque::new(), unfiled_bytes: 0 };
    let mut state = copies.restore()?;
    if state.now().position != mark.head.position {
        return Err(Unavailable("sled's checkpoint is not at the end of its log".into()).into());
    }
    let mut reader = Reader::open(&layout.journal(), mark)?;
    while let Some(records) = reader.next()? {
        // Only a frame with another after it is known to be durable.
        copies.file(&mut state, mark, false);
        let mut head = mark.head;
        for record in &records {
            state.apply(&record.commit_after(head)?)?;
            head = record.head();
        }
        copies.extend(records);
        mark = reader.mark;
    }
    if mark.head.position < known.position {
        return Err(Error::damaged(mark.head.position + 1, "the journal ends too soon"));
    }
    copies.check()?;
    Ok((copies, state, mark))
}

impl Copies {
    pub fn check(&self) -> Lookup<()> {
        self.index.as_ref().map_or(Ok(()), Index::check)
    }

    pub fn extend(&mut self, records: impl IntoIterator<Item = Record>) {
        self.tail.extend(records.into_iter().inspect(|record| self.unfiled_bytes += record.bytes().len()));
    }

    fn tail_after(&self, position: Position) -> impl Iterator<Item = &Record> {
        self.tail.range(self.tail.partition_point(|record| record.position() <= position)..)
    }

    /// The state at the last commit, from the checkpoint and the tail.
    pub fn restore(&self) -> Result<State> {
        let mut state = match &self.index {
            Some(index) => index.drain().and_then(|()| State::restore(index.shelves().clone()))?,
            None => State::default(),
        };
        for record in self.tail_after(state.now().position) {
            batonlog_replay::replay(&mut state, &record.commit()?)?;
        }
        Ok(state)
    }

    /// Sends sled a checkpoint of the state, which is at `mark`, if one is due or things are `quiet`.
    pub fn file(&mut self, state: &mut State, mark: Mark, quiet: bool) {
        let Some(index) = self.index.as_ref().filter(|_| state.now().position == mark.head.position) else {
            return;
        };
        let unfiled = mark.head.position - state.checkpointed();
        let scale = if index.filed() < state.checkpointed() { BUSY_SCALE } else { 1 };
        let due = unfiled as usize >= scale * UNFILED_COMMITS_MAX
            || self.unfiled_bytes >= scale * UNFILED_BYTES_MAX;
        if unfiled > 0 && (quiet || due) {
            let (records, filed) = (self.tail_after(state.checkpointed()).cloned().collect(), index.filed());
            index.file(Filing { mark, records, checkpoint: state.checkpoint(filed) });
            self.tail.drain(..self.tail.partition_point(|record| record.position() <= filed));
            self.unfiled_bytes = 0;
        }
    }

    pub fn read(&self, after: Position, task: Option<&TaskId>) -> Lookup<Page> {
        let Some(index) = &self.index else { return Ok(Page::of(after, self.tail_after(after))) };
        let before_tail = self.tail.front().map_or(index.filed(), |record| record.position() - 1);
        match task {
            _ if after >= before_tail => Ok(Page::of(after, self.tail_after(after))),
            Some(task) => index.shelves().read_about(task, after, before_tail),
            None => index.shelves().read(after, before_tail),
        }
    }

    pub fn close(self, sealed: Option<Head>) {
        self.index.into_iter().for_each(|index| index.close(sealed));
    }
}
