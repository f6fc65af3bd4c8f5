//! Opens a folder for its keeper.

use std::sync::Arc;

use batonlog_core::Head;

use super::checkpoints::CheckpointFolder;
use super::disk::Disk;
use super::in_use;
use super::journal::{
    Bookmark, FolderGuard, FrameIndex, FreshJournal, Journal, JournalLog, Reader, open_file,
};
use super::layout::Layout;
use super::mend;
use super::second_copy::{Copies, CopyWriter, Follower, Trust};
use super::stamp::Stamp;
use crate::{Error, FORMAT, Result};

pub(super) struct OpenFolder {
    pub journal: Journal,
    pub copies: Arc<Copies>,
    pub follower: Arc<Follower>,
    /// Whether the thread that writes to sled has been told that the journal's end is durable.
    pub settled: bool,
}

impl Drop for OpenFolder {
    fn drop(&mut self) {
        // A rewrite may still hold the follower and the guard, so dropping them is not enough.
        self.follower.abandon();
        self.journal.guard().retire();
    }
}

/// Checks the end of the journal against the stamp. If that leaves any doubt, or with `thorough`, it checks all of
/// the journal, and mends or upgrades it.
pub(super) fn open(layout: &Layout, disk: &Arc<dyn Disk>, thorough: bool) -> Result<OpenFolder> {
    let _span = tracing::info_span!("open", folder = %layout.folder().display(), thorough).entered();
    in_use::put_back(&layout.journal()).map_err(Error::io("put back", &layout.journal()))?;
    if !layout.has_history() {
        FreshJournal::begin(layout, disk)?.finish()?;
    }
    // Remove the draft that a killed trim may have left.
    let _ = std::fs::remove_file(layout.rewritten_journal());
    let (stamp, boot) = (Stamp::read(&layout.stamp()), disk.boot());
    let (any_stamp, copy) = layout.read_stamp();
    let known = any_stamp.map(|stamp| stamp.head).unwrap_or_default();
    let quick = stamp.filter(|_| !thorough).and_then(|stamp| {
        let trusted = copy == layout.second_copy() && stamp.sled_is_trusted(&copy, &layout.journal(), &boot);
        let (mark, torn) = read_to_the_end(layout, known).ok()?;
        match trusted {
            true if stamp.is_final() && mark.head == known => Some((mark, Trust::Sound(Some(known)))),
            true => Some((mark, Trust::Sound(None))),
            // sled may have the commits of what looks like a tear.
            false => (!torn).then_some((mark, Trust::None { checked: Head::default() })),
        }
    });
    let (mark, trust) = match quick {
        Some(found) => found,
        None => {
            mend::journal(layout, disk)?;
            let (mark, _) = read_to_the_end(layout, known)?;
            (mark, Trust::None { checked: mark.head })
        }
    };
    let guard = Arc::new(FolderGuard::of(&layout.journal())?);
    let journal = Journal::open(layout, &**disk, guard.clone(), mark)?;
    let checkpoints =
        CheckpointFolder { path: layout.checkpoints(), writer: Some((disk.clone(), guard.clone())) };
    let copies = Arc::new(Copies::new(JournalLog::open(&layout.journal(), known)?, checkpoints, mark.head));
    let (layout, disk, backlog_end) = (layout.clone(), disk.clone(), mark.head.position);
    let writer = CopyWriter { layout, disk, copies: copies.clone(), guard, trust, known, backlog_end, boot };
    Ok(OpenFolder { journal, copies, follower: Follower::start(writer.begin(thorough))?, settled: false })
}

/// Checks the hash chain from a commit that the journal must have. Returns the last frame, and whether torn bytes
/// follow it.
fn read_to_the_end(layout: &Layout, known: Head) -> Result<(Bookmark, bool)> {
    let path = layout.journal();
    let (file, FORMAT) = open_file(&path)? else {
        return Err(Error::damaged(1, "the journal is of an older format"));
    };
    let mut reader = Reader::before(file, &path, known.position, &FrameIndex::default())?;
    let mut head = Head::default();
    while let Some(records) = reader.next()? {
        for record in records.iter().filter(|record| record.position() >= known.position) {
            if record.head() != known {
                record.follows(head)?;
            }
            head = record.head();
        }
    }
    if head.position < known.position {
        return Err(Error::damaged(reader.mark.head.position + 1, "the journal ends too soon"));
    }
    Ok((reader.mark, reader.tear.is_some()))
}
