//! An unbroken run of checkpoints from the start of a log, read as one archive.

use std::cmp::Reverse;
use std::collections::binary_heap::PeekMut;
use std::collections::{BinaryHeap, HashMap};
use std::sync::Arc;

use batonlog_core::{Lookup, Position, Unavailable};
use batonlog_projections::{Archive, Schedule, Visit, VisitRow};

use super::file::{CheckpointFile, Span, unreadable};
use super::filter::KeyHash;
use crate::log::{CheckpointStore, Log};
use crate::{Error, Result};

/// The checkpoints of a log, oldest first. Each begins where the one before it ends.
#[derive(Clone, Default)]
pub(crate) struct CheckpointStack(Vec<Arc<CheckpointFile>>);

impl CheckpointStack {
    /// Loads the longest unbroken run of checkpoints that a log has, in the fewest files. Also returns the names of the
    /// files that are damaged or belong to another log.
    ///
    /// Files that this stack has open are reused.
    pub fn reload(&self, log: &dyn Log) -> Result<(Self, Vec<String>)> {
        let (mut stack, mut unsound) = (Self::default(), Vec::new());
        let Some(files) = log.files() else { return Ok((stack, unsound)) };
        let named = files.names()?.into_iter().filter_map(|name| Some((Span::positions_in(&name)?, name)));
        let mut named: Vec<_> = named.collect();
        named.sort_by_key(|((after, through), _)| (*after, Reverse(*through)));
        let mut opened: HashMap<_, _> =
            self.0.iter().map(|file| (file.name(), (!file.is_damaged()).then(|| file.clone()))).collect();
        let mut new: Vec<_> = named.iter().map(|(_, name)| name.clone()).collect();
        new.retain(|name| !opened.contains_key(&name[..]));
        let found = CheckpointFile::open_all(files, &new)?;
        opened.extend(new.iter().zip(found).map(|(name, file)| (&name[..], file.map(Arc::new))));
        for ((after, _), name) in named {
            if after != stack.end().through.position {
                continue;
            }
            let file = opened.remove(&name[..]).flatten();
            match file.filter(|file| file.span.after == stack.end().through) {
                Some(file) => stack.0.push(file),
                None => unsound.push(name),
            }
        }
        // The checkpoints are chained by hash, so if the log has the last commit of one, it matches all before that
        // too.
        while let Some(last) = stack.0.last() {
            let through = last.span.through;
            match log.head_at(through.position) {
                Ok(head) if head == Some(through) => break,
                Ok(_) => unsound.push(last.name().into()),
                Err(Error::Damaged { .. }) => {}
                Err(error) => return Err(error),
            }
            stack.0.pop();
        }
        Ok((stack, unsound))
    }

    pub fn files(&self) -> &[Arc<CheckpointFile>] {
        &self.0
    }

    /// The span of the last checkpoint, or that of an empty log if there is none.
    pub fn end(&self) -> Span {
        self.0.last().map(|file| file.span).unwrap_or_default()
    }

    /// The checkpoints that end no later than `position`.
    pub fn through(&self, position: Position) -> Self {
        Self(self.0[..self.0.partition_point(|file| file.span.through.position <= position)].to_vec())
    }

    /// Whether a read has found one of its files damaged or gone.
    pub fn is_damaged(&self) -> bool {
        self.0.iter().any(|file| file.is_damaged())
    }

    /// The checkpoints before the first one that a read has found damaged or gone.
    pub fn sound(&self) -> Self {
        Self(self.0.iter().take_while(|file| !file.is_damaged()).cloned().collect())
    }

    /// When this log's next checkpoints are due. In a log with no place for checkpoints, that is never.
    pub fn schedule(&self, log: &dyn Log) -> Schedule {
        let last_long = self.0.iter().rfind(|file| file.span.long).map(|file| file.span.boundary());
        let spacing = log.files().map_or(u64::MAX >> 8, CheckpointStore::spacing);
        Schedule { spacing, last: self.end().boundary(), last_long: last_long.unwrap_or_default() }
    }

    fn merge(&self, prefix: &[u8], visit: VisitRow<'_>) -> Result<()> {
        let within = |row: Option<(&[u8], &[u8])>| {
            row.filter(|(key, _)| key.starts_with(prefix)).map(|(key, _)| key.to_vec())
        };
        // The least key comes first, and of equal ones the newest.
        let (mut tables, mut next, mut last) = (Vec::new(), BinaryHeap::new(), Vec::new());
        for file in self.0.iter().filter(|file| file.key_ranges.may_contain(prefix)) {
            let found = file.with_rows(|rows| {
                Ok(within(rows.move_on_key_greater_than_or_equal_to(prefix)?).map(|key| (key, rows.clone())))
            });
            if let Some((key, rows)) = found? {
                next.push((Reverse(key), tables.len()));
                tables.push(rows);
            }
        }
        while let Some(mut least) = next.peek_mut() {
            let (Reverse(key), table) = &mut *least;
            if let Some((_, value)) = tables[*table].current().filter(|_| *key != last) {
                visit(key, value)?;
            }
            std::mem::swap(key, &mut last);
            match tables[*table].move_on_next().map_err(unreadable)? {
                Some((after, _)) if after.starts_with(prefix) => after.clone_into(key),
                _ => drop(PeekMut::pop(least)),
            }
        }
        Ok(())
    }
}

fn unavailable(error: Error) -> Unavailable {
    Unavailable(error.to_string())
}

impl Archive for CheckpointStack {
    fn versions(&self, key: &[u8], visit: Visit<'_>) -> Lookup<()> {
        let key_hash = KeyHash::of(key);
        for file in self.0.iter().rev() {
            if let Some(value) = file.get(key, &key_hash).map_err(unavailable)?
                && visit(&value)?.is_break()
            {
                break;
            }
        }
        Ok(())
    }

    fn scan(&self, prefix: &[u8], visit: VisitRow<'_>) -> Lookup<()> {
        self.merge(prefix, visit).map_err(unavailable)
    }

    fn beside(&self, key: &[u8]) -> Lookup<Vec<Vec<u8>>> {
        let mut keys = Vec::new();
        for file in &self.0 {
            if !file.key_ranges.may_contain(key) {
                keys.extend_from_slice(file.key_ranges.neighbours(key));
                continue;
            }
            let mut keep = |row: Option<(&[u8], &[u8])>| keys.extend(row.map(|(key, _)| key.to_vec()));
            let searched = file.with_rows(|rows| {
                keep(rows.move_on_key_greater_than_or_equal_to([key, &[0]].concat())?);
                match rows.move_on_key_lower_than_or_equal_to(key)? {
                    Some((found, _)) if found == key => keep(rows.move_on_prev()?),
                    row => keep(row),
                }
                Ok(())
            });
            searched.map_err(unavailable)?;
        }
        Ok(keys)
    }
}
