//! Repairs a damaged journal. Each commit comes from the journal or, failing that, from sled, and is checked against
//! the hash chain.
//!
//! What looks like a torn write is damage if sled or the stamp has its commits. sled mends a truncated journal only
//! after a clean close, since later commits cannot otherwise be ruled out.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::sync::Arc;

use batonlog_core::{Erasures, Head, Position};

use super::disk::Disk;
use super::journal::format::{self, HEADER_BYTES};
use super::journal::frames::{Frames, NextFrame};
use super::journal::{self, FreshJournal};
use super::layout::Layout;
use super::second_copy::OfflineCopy;
use super::upgrade;
use crate::log::record::{Record, check_format};
use crate::{Error, FORMAT, Result};

/// The result of merging the journal and sled.
pub(crate) struct Merged {
    /// The end of the unbroken run from the first commit.
    pub head: Head,
    /// Whether the journal must be written anew to hold that run.
    flawed: bool,
    /// The journal's format, or `None` if its header is damaged.
    format: Option<u32>,
    tear: Option<Range<u64>>,
    pub loss: Option<Loss>,
}

pub(crate) struct Loss {
    /// The last position that there is a trace of.
    pub through: Position,
    /// Whether there may have been commits after that one.
    pub open_ended: bool,
}

/// Mends or upgrades the journal, so that it has this release's format and every commit.
///
/// If a commit is lost, this fails with the first lost position, and changes nothing.
pub(super) fn journal(layout: &Layout, disk: &Arc<dyn Disk>) -> Result<()> {
    let whole = |merged: Merged| match merged.loss {
        None => Ok(merged),
        Some(Loss { through, .. }) => Err(Error::damaged(
            merged.head.position + 1,
            match through > merged.head.position {
                true => "neither the journal nor sled has a sound copy of this commit",
                false => "the journal's end is gone, and nothing shows that no commit was here",
            },
        )),
    };
    let (merged, erasures) = survey(layout)?;
    let Merged { flawed, format, tear, .. } = whole(merged)?;
    // A journal that was put back from a backup has texts that were erased since.
    let mut has_erased_texts = false;
    if !erasures.is_empty() {
        merge(layout, &mut |record| {
            has_erased_texts |= record.erased().is_none() && record.is_covered_by(&erasures);
            Ok(())
        })?;
    }
    if !flawed && !has_erased_texts && format == Some(FORMAT) {
        return Ok(());
    }
    let no_older_host =
        || if format == Some(FORMAT) { Ok(()) } else { upgrade::expect_no_older_host(layout) };
    no_older_host()?;
    tracing::warn!(flawed, format, "writing the journal anew");
    let mut fresh = FreshJournal::begin(layout, disk)?;
    whole(merge_erased(layout, &erasures, &mut |record| fresh.push(record))?)?;
    // The old journal is copied and not moved, so that a crash here never leaves the folder without a journal.
    if flawed && !has_erased_texts && layout.journal().exists() {
        let kept = layout.aside("journal").and_then(|aside| fs::copy(layout.journal(), aside));
        kept.map_err(Error::io("keep a copy of", &layout.journal()))?;
    } else if let Some(tear) = tear {
        journal::keep_tear(layout, &tear).map_err(Error::io("keep a copy of", &layout.journal()))?;
    }
    fresh.finish_if(no_older_host)
}

/// As [`merge`], with every erasure applied again: a copy that was put back from a backup still has the texts.
pub(crate) fn rescue(layout: &Layout, keep: &mut dyn FnMut(Record) -> Result<()>) -> Result<Merged> {
    merge_erased(layout, &survey(layout)?.1, keep)
}

/// Merges the two copies, and finds every erasure in them.
fn survey(layout: &Layout) -> Result<(Merged, Erasures)> {
    let mut erasures = Erasures::default();
    let merged = merge(layout, &mut |record| {
        record.commit().iter().for_each(|commit| erasures.add(commit));
        Ok(())
    })?;
    Ok((merged, erasures))
}

fn merge_erased(
    layout: &Layout,
    erasures: &Erasures,
    keep: &mut dyn FnMut(Record) -> Result<()>,
) -> Result<Merged> {
    merge(layout, &mut |mut record| {
        record.erase_if(erasures);
        keep(record)
    })
}

/// Gives `keep` each commit that either copy has, up to the first that neither has. Writes nothing.
fn merge(layout: &Layout, keep: &mut dyn FnMut(Record) -> Result<()>) -> Result<Merged> {
    let (path, (stamp, sled)) = (layout.journal(), layout.read_stamp());
    let mut journal = SurvivingFrames::open(layout).map_err(Error::io("read", &path))?;
    journal.format.map_or(Ok(()), |format| check_format(format, &layout.folder().display()))?;
    let known = stamp.as_ref().map(|stamp| stamp.head).unwrap_or_default();
    let (mut head, mut copy, mut borrowed) = (Head::default(), None, false);
    loop {
        let next = head.position + 1;
        let mut record = journal.take(next).map_err(Error::io("read", &path))?;
        record.take_if(|record| record.follows(head).is_err());
        let ends_as_stamped =
            matches!(journal.ending, Some(NextFrame::End)) && stamp.is_some() && next > known.position;
        if record.is_none() && !(ends_as_stamped && journal.last < next) {
            let copy = copy.get_or_insert_with(|| OfflineCopy::open(&sled).ok());
            record = copy.as_mut().and_then(|copy| copy.record(next).ok());
            record.take_if(|record| record.follows(head).is_err());
            borrowed |= record.is_some();
        }
        let Some(record) =
            record.filter(|record| record.position() != known.position || record.head() == known)
        else {
            break;
        };
        head = record.head();
        keep(record)?;
    }
    journal.take(Position::MAX).map_err(Error::io("read", &path))?;

    let through = journal.last.max(known.position).max(head.position);
    let end_is_known = stamp.is_some_and(|stamp| stamp.is_final() && known.position == through)
        || match journal.ending {
            Some(NextFrame::End) => journal.last == through,
            // Only one frame can be torn. sled has all of a frame's commits or none.
            Some(NextFrame::Tear(_)) => true,
            _ => false,
        };
    let loss =
        (through > head.position || !end_is_known).then_some(Loss { through, open_ended: !end_is_known });
    let tear = if let Some(NextFrame::Tear(bytes)) = journal.ending { Some(bytes) } else { None };
    let flawed = borrowed || journal.flawed || journal.format.is_none();
    Ok(Merged { head, flawed, format: journal.format, tear, loss })
}

/// Whatever frames a journal still has, past any damage.
#[derive(Default)]
struct SurvivingFrames {
    frames: Option<Frames<File>>,
    ready: VecDeque<Record>,
    /// The last position that a frame shows to have been committed.
    last: Position,
    flawed: bool,
    format: Option<u32>,
    ending: Option<NextFrame>,
}

impl SurvivingFrames {
    fn open(layout: &Layout) -> io::Result<Self> {
        let mut file = match super::in_use::open(&layout.journal()) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Ok(Self { ending: Some(NextFrame::Cut), ..Self::default() });
            }
            file => file?,
        };
        let format = format::read_header(&mut file)?;
        Ok(Self { format, frames: Some(Frames::new(file, HEADER_BYTES as u64)?), ..Self::default() })
    }

    /// The record at `position`, if the journal has it, or for 1 the first remnant. Earlier records are skipped.
    fn take(&mut self, position: Position) -> io::Result<Option<Record>> {
        loop {
            self.ready.drain(..self.ready.partition_point(|record| record.position() < position));
            if let Some(record) = self.ready.front() {
                let is_it = record.position() == position || position == 1 && record.base().is_some();
                return Ok(is_it.then(|| self.ready.pop_front()).flatten());
            }
            let Some(frames) = self.frames.as_mut().filter(|_| self.ending.is_none()) else {
                return Ok(None);
            };
            match frames.next()? {
                NextFrame::Frame(frame) => {
                    self.last = frame.first.saturating_add(frame.records.len() as u64).saturating_sub(1);
                    self.ready = frame.records.into();
                }
                NextFrame::Gap(offset) => {
                    self.flawed = true;
                    // If the frame there is torn, its header still shows how far the log had come.
                    self.last = self.last.max(frames.first_at(offset)?.saturating_sub(1));
                }
                ending => {
                    self.flawed |= matches!(ending, NextFrame::Cut);
                    self.ending = Some(ending);
                }
            }
        }
    }
}
