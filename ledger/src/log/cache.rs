//! A small cache of commits. The state's rows keep only the position of a text or a reply, and fetch its commit here.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use batonlog_core::{Commit, Head, Lookup, Position, Unavailable};
use batonlog_projections::Commits;

use super::traits::{Chunk, Log, missing_commit};
use crate::Result;
use crate::threads::lock;

const CACHE_BYTES_MAX: usize = 1 << 20;
const WINDOW_BYTES_MAX: usize = 256 << 10;
/// A read this near after the last one is treated as part of a listing, and reads ahead.
const NEAR: Position = 256;

pub(crate) struct CommitCache {
    log: Arc<dyn Log>,
    cached: Mutex<Cached>,
}

#[derive(Default)]
struct Cached {
    commits: HashMap<Position, Arc<Commit>>,
    bytes: usize,
    /// The last read: the position that it began after, how many bytes it asked for, and what it returned.
    window: (Position, usize, Chunk),
}

impl CommitCache {
    pub fn new(log: Arc<dyn Log>) -> Self {
        Self { log, cached: Mutex::default() }
    }

    fn fetch(&self, cached: &mut Cached, position: Position) -> Result<Arc<Commit>> {
        let (after, bytes, chunk) = &mut cached.window;
        let end = *after + chunk.records.len() as u64;
        if position <= *after || position > end {
            // A listing asks for commits in order, so each read fetches more than the last.
            let is_listing = (end..end + NEAR).contains(&position);
            *bytes = if is_listing { (*bytes * 4).clamp(1024, WINDOW_BYTES_MAX) } else { 0 };
            *chunk = self.log.read(position - 1, *bytes)?;
            *after = position - 1;
        }
        let at = (position - *after - 1) as usize;
        let before = at.checked_sub(1).map_or(chunk.previous_hash, |at| Some(chunk.records[at].head().hash));
        let (hash, record) = before.zip(chunk.records.get(at)).ok_or_else(|| missing_commit(position))?;
        let commit = Arc::new(record.commit_after(Head { position: position - 1, hash })?);
        if cached.bytes > CACHE_BYTES_MAX {
            (cached.commits, cached.bytes) = Default::default();
        }
        cached.bytes += record.bytes().len();
        cached.commits.insert(position, commit.clone());
        Ok(commit)
    }
}

impl Commits for CommitCache {
    fn forget(&self) {
        *lock(&self.cached) = Cached::default();
    }

    fn commit(&self, position: Position) -> Lookup<Arc<Commit>> {
        let mut cached = lock(&self.cached);
        match cached.commits.get(&position) {
            Some(commit) => Ok(commit.clone()),
            None => self.fetch(&mut cached, position.max(1)).map_err(|error| Unavailable(error.to_string())),
        }
    }
}
