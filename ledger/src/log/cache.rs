//! Fetches the commits that rows refer to for their texts and replies, and remembers a few.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use batonlog_core::{Commit, Head, Lookup, Position, Unavailable};
use batonlog_projections::Commits;

use super::traits::{Chunk, Log, missing_commit};
use crate::Result;
use crate::threads::lock;

const CACHE_BYTES_MAX: usize = 1 << 20;
const WINDOW_BYTES_MAX: usize = 256 << 10;
/// A read that lands this near after the last one is taken for part of a listing.
const NEAR: Position = 256;

pub(crate) struct CommitCache {
    log: Arc<dyn Log>,
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    commits: HashMap<Position, Arc<Commit>>,
    bytes: usize,
    /// The last read: where it began, and how much it asked for.
    window: (Position, usize, Chunk),
}

impl CommitCache {
    pub fn new(log: Arc<dyn Log>) -> Self {
        Self { log, kept: Mutex::default() }
    }

    fn fetch(&self, kept: &mut Kept, position: Position) -> Result<Arc<Commit>> {
        let (after, bytes, stretch) = &mut kept.window;
        let end = *after + stretch.records.len() as u64;
        if position <= *after || position > end {
            // A listing asks in order, and gets ever more at a time.
            let is_listing = (end..end + NEAR).contains(&position);
            *bytes = if is_listing { (*bytes * 4).clamp(1024, WINDOW_BYTES_MAX) } else { 0 };
            *stretch = self.log.read(position - 1, *bytes)?;
            *after = position - 1;
        }
        let at = (position - *after - 1) as usize;
        let before = at.checked_sub(1).map_or(stretch.there, |at| Some(stretch.records[at].head().hash));
        let (hash, record) = before.zip(stretch.records.get(at)).ok_or_else(|| missing_commit(position))?;
        let commit = Arc::new(record.commit_after(Head { position: position - 1, hash })?);
        if kept.bytes > CACHE_BYTES_MAX {
            (kept.commits, kept.bytes) = Default::default();
        }
        kept.bytes += record.bytes().len();
        kept.commits.insert(position, commit.clone());
        Ok(commit)
    }
}

impl Commits for CommitCache {
    fn forget(&self) {
        *lock(&self.kept) = Kept::default();
    }

    fn commit(&self, position: Position) -> Lookup<Arc<Commit>> {
        let mut kept = lock(&self.kept);
        match kept.commits.get(&position) {
            Some(commit) => Ok(commit.clone()),
            None => self.fetch(&mut kept, position.max(1)).map_err(|error| Unavailable(error.to_string())),
        }
    }
}
