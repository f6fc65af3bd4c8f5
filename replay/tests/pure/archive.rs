//! A log and checkpoints in the plainest form, for a state to rest on.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use batonlog_core::{Commit, Lookup, Position};
use batonlog_projections::{Archive, Commits, Rows, Visit, VisitRow};

#[derive(Default)]
pub struct Log(Mutex<Vec<Arc<Commit>>>);

impl Log {
    pub fn push(&self, commit: &Commit) {
        self.0.lock().unwrap().push(Arc::new(commit.clone()));
    }
}

impl Commits for Log {
    fn commit(&self, position: Position) -> Lookup<Arc<Commit>> {
        Ok(self.0.lock().unwrap()[position as usize - 1].clone())
    }
}

/// The values that each key has had, oldest first.
#[derive(Clone, Default)]
pub struct Layers(pub BTreeMap<Vec<u8>, Vec<Vec<u8>>>);

impl Layers {
    pub fn push(&mut self, rows: Rows) {
        rows.iter().for_each(|(key, value)| self.0.entry(key.into()).or_default().push(value.into()));
    }
}

impl Archive for Layers {
    fn versions(&self, key: &[u8], visit: Visit<'_>) -> Lookup<()> {
        for value in self.0.get(key).into_iter().flatten().rev() {
            if visit(value)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    fn scan(&self, prefix: &[u8], visit: VisitRow<'_>) -> Lookup<()> {
        let mut rows = self.0.iter().filter(|(key, _)| key.starts_with(prefix));
        rows.try_for_each(|(key, values)| visit(key, values.last().unwrap()))
    }

    fn beside(&self, key: &[u8]) -> Lookup<Vec<Vec<u8>>> {
        let (before, after) =
            (self.0.keys().rfind(|other| &other[..] < key), self.0.keys().find(|other| &other[..] > key));
        Ok(before.into_iter().chain(after).cloned().collect())
    }
}
