//! Finds the blocks that may hold a key, from memory, at 8 bytes a row.
//!
//! Nearly every command looks for a key and an id that are new. This answers that without reading sled.
//!
//! Each filing stores its entries as one run, and opening reads the runs. When they add up, they are dealt into
//! buckets by hash, and a bucket is read when it is first needed.

use std::sync::Mutex;

use batonlog_core::Lookup;
use sled::Batch;

use super::db::{Db, kind};
use crate::threads::lock;

const BUCKET_BITS: u32 = 6;
const RUN_ENTRIES_MAX: usize = 32 << 10;
const RUNS_MAX: usize = 32;

/// A key's hash and then a block's number, so that sorting brings a key's blocks together, oldest first.
pub(super) type Entry = u64;

pub(super) fn entry(key: &[u8], block: u32) -> Entry {
    u64::from(crc32fast::hash(key)) << 32 | u64::from(block)
}

fn bucket_of(entry: Entry) -> usize {
    (entry >> (u64::BITS - BUCKET_BITS)) as usize
}

fn by_bucket(sorted: &[Entry]) -> impl Iterator<Item = (usize, &[Entry])> {
    sorted.chunk_by(|a, b| bucket_of(*a) == bucket_of(*b)).map(|entries| (bucket_of(entries[0]), entries))
}

fn to_bytes(entries: &[Entry]) -> Vec<u8> {
    entries.iter().flat_map(|entry| entry.to_le_bytes()).collect()
}

fn from_bytes(bytes: &[u8]) -> impl Iterator<Item = Entry> {
    bytes.as_chunks().0.iter().map(|bytes| Entry::from_le_bytes(*bytes))
}

/// The index of the first entry that is at least `least`.
///
/// Hashes are spread evenly, so a few guesses touch far less memory than halving would.
fn first_from(sorted: &[Entry], least: Entry) -> usize {
    let [first, .., last] = *sorted else { return sorted.partition_point(|entry| *entry < least) };
    let density = sorted.len() as f64 / (last - first).max(1) as f64;
    let guess = |at: usize, _| {
        ((at as f64 + (least as f64 - sorted[at] as f64) * density) as usize).min(sorted.len() - 1)
    };
    let at = (0..3).fold(0, guess);
    let (low, high) = (at.saturating_sub(8), (at + 8).min(sorted.len() - 1));
    let near = if sorted[low] < least && least <= sorted[high] { low..high } else { 0..sorted.len() };
    near.start + sorted[near].partition_point(|entry| *entry < least)
}

/// The stable sort is the one that merges what is already in order.
fn merge(into: &mut Vec<Entry>, entries: &[Entry]) {
    into.extend(entries);
    into.sort();
    into.dedup();
}

pub(super) struct Locator {
    /// Sorted, and how many runs they are stored in.
    recent: Mutex<(Vec<Entry>, usize)>,
    /// Sorted, once read.
    buckets: [Mutex<Option<Vec<Entry>>>; 1 << BUCKET_BITS],
}

/// What a batch does to the locator, once sled has it.
pub(super) struct Addition {
    recent: Vec<Entry>,
    runs: usize,
    dealt: Vec<Entry>,
}

impl Locator {
    pub fn open(db: &Db) -> Lookup<Self> {
        let (mut recent, mut runs) = (Vec::new(), 0);
        db.scan(&[kind::RUN], |_, run| {
            recent.extend(from_bytes(&run));
            runs += 1;
            Ok(())
        })?;
        recent.sort();
        Ok(Self { recent: Mutex::new((recent, runs)), buckets: std::array::from_fn(|_| Mutex::default()) })
    }

    /// Oldest first. Another key with the same hash adds a block that does not have this one.
    pub fn blocks(&self, db: &Db, key: &[u8]) -> Lookup<Vec<u32>> {
        let least = entry(key, 0);
        let matching = |sorted: &[Entry]| {
            let from = sorted[first_from(sorted, least)..].iter();
            from.take_while(|entry| *entry >> 32 == least >> 32)
                .map(|entry| *entry as u32)
                .collect::<Vec<_>>()
        };
        // Entries reach their buckets before they leave the runs, so this order misses none.
        let mut blocks = matching(&lock(&self.recent).0);
        let mut bucket = lock(&self.buckets[bucket_of(least)]);
        if bucket.is_none() {
            let mut entries = Vec::new();
            db.scan(&[kind::BUCKET, bucket_of(least) as u8], |_, piece| {
                entries.extend(from_bytes(&piece));
                Ok(())
            })?;
            entries.sort();
            *bucket = Some(entries);
        }
        blocks.extend(bucket.as_deref().map(matching).unwrap_or_default());
        blocks.sort();
        blocks.dedup();
        Ok(blocks)
    }

    /// Adds the writes for new entries to a batch. `serial` differs for each batch that has any.
    pub fn stage(&self, mut entries: Vec<Entry>, serial: u32, batch: &mut Batch) -> Addition {
        let (mut recent, runs) = lock(&self.recent).clone();
        if entries.is_empty() {
            return Addition { recent, runs, dealt: entries };
        }
        entries.sort_unstable();
        merge(&mut recent, &entries);
        if recent.len() < RUN_ENTRIES_MAX && runs < RUNS_MAX {
            batch.insert(&[kind::RUN, runs as u8], to_bytes(&entries));
            return Addition { recent, runs: runs + 1, dealt: Vec::new() };
        }
        (0..runs).for_each(|run| batch.remove(&[kind::RUN, run as u8]));
        if recent.len() < RUN_ENTRIES_MAX {
            batch.insert(&[kind::RUN, 0], to_bytes(&recent));
            return Addition { recent, runs: 1, dealt: Vec::new() };
        }
        for (bucket, piece) in by_bucket(&recent) {
            batch
                .insert([&[kind::BUCKET, bucket as u8][..], &serial.to_be_bytes()].concat(), to_bytes(piece));
        }
        Addition { recent: Vec::new(), runs: 0, dealt: recent }
    }

    pub fn add(&self, Addition { recent, runs, dealt }: Addition) {
        for (bucket, piece) in by_bucket(&dealt) {
            lock(&self.buckets[bucket]).iter_mut().for_each(|entries| merge(entries, piece));
        }
        *lock(&self.recent) = (recent, runs);
    }
}
