//! Rows that are written once and seldom read: finished tasks, receipts, and the index by task.
//!
//! A sled key for each would cost a page read and a page write, since hosts' keys come in no order. So they are
//! appended many to a block, and the [`Locator`] finds the block. A newer row of a key hides the older.

use std::collections::HashSet;
use std::sync::atomic::{AtomicU32, Ordering};

use batonlog_core::Lookup;
use serde::{Deserialize, Serialize};
use sled::Batch;

use super::db::{Db, decode, encode, kind, unavailable};
use super::locator::{Locator, entry};

const BLOCK_BYTES: usize = 2 << 10;

/// Holds the number of the next block.
const NEXT: [u8; 2] = [kind::MARK, kind::BLOCK];

/// A key, whose first byte is its shelf, and its value; none if it was removed.
#[derive(Serialize, Deserialize)]
#[serde(bound(serialize = "B: serde_bytes::Serialize", deserialize = "B: serde_bytes::Deserialize<'de>"))]
pub(super) struct Row<B> {
    #[serde(with = "serde_bytes")]
    pub key: B,
    #[serde(with = "serde_bytes")]
    pub value: Option<B>,
}

pub(super) struct Blocks {
    locator: Locator,
    next: AtomicU32,
}

fn block_key(shelf: u8, block: u32) -> Vec<u8> {
    [&[kind::BLOCK, shelf][..], &block.to_be_bytes()].concat()
}

impl Blocks {
    pub fn open(db: &Db) -> Lookup<Self> {
        let next = db.get(&NEXT)?.map_or(Ok(0), |bytes| decode(&bytes))?;
        Ok(Self { locator: Locator::open(db)?, next: AtomicU32::new(next) })
    }

    /// Applies a batch with these rows added to it. There is one writer.
    pub fn apply(&self, db: &Db, mut batch: Batch, mut rows: Vec<Row<Vec<u8>>>) -> Lookup<()> {
        rows.sort_by_key(|row| row.key[0]);
        let (mut next, mut entries) = (self.next.load(Ordering::Relaxed), Vec::with_capacity(rows.len()));
        let (mut start, mut bytes) = (0, 0);
        for (at, row) in rows.iter().enumerate() {
            entries.push(entry(&row.key, next));
            bytes += row.key.len() + row.value.as_ref().map_or(0, Vec::len);
            if bytes >= BLOCK_BYTES || rows.get(at + 1).is_none_or(|after| after.key[0] != row.key[0]) {
                batch.insert(block_key(row.key[0], next), encode(&rows[start..=at]));
                next = next.checked_add(1).ok_or_else(|| unavailable("it has no more room for blocks"))?;
                (start, bytes) = (at + 1, 0);
            }
        }
        batch.insert(&NEXT, encode(&next));
        let addition = self.locator.stage(entries, next, &mut batch);
        db.apply(batch)?;
        self.locator.add(addition);
        self.next.store(next, Ordering::Relaxed);
        Ok(())
    }

    /// Each value that a key has had, oldest first.
    pub fn versions(
        &self,
        db: &Db,
        key: &[u8],
    ) -> Lookup<impl DoubleEndedIterator<Item = Lookup<Option<Vec<u8>>>>> {
        let read = move |block| {
            // With none, the block is another shelf's, and a key there has the same hash.
            let Some(bytes) = db.get(&block_key(key[0], block))? else { return self.elsewhere(db, block) };
            let row = decode::<Vec<Row<&[u8]>>>(&bytes)?.into_iter().find(|row| row.key == key);
            Ok(row.map(|row| row.value.map(<[u8]>::to_vec)))
        };
        Ok(self.locator.blocks(db, key)?.into_iter().filter_map(move |block| read(block).transpose()))
    }

    /// A lost block must not pass for a key that was never there.
    fn elsewhere<T>(&self, db: &Db, block: u32) -> Lookup<Option<T>> {
        for shelf in 0..=u8::MAX {
            if db.get(&block_key(shelf, block))?.is_some() {
                return Ok(None);
            }
        }
        Err(unavailable(format_args!("block {block} is missing")))
    }

    /// Visits the newest value of each key on a shelf, in no order.
    pub fn scan(&self, db: &Db, shelf: u8, mut visit: impl FnMut(&[u8], &[u8]) -> Lookup<()>) -> Lookup<()> {
        let (mut blocks, mut seen) = (Vec::new(), HashSet::new());
        db.scan(&[kind::BLOCK, shelf], |_, block| {
            blocks.push(block);
            Ok(())
        })?;
        for block in blocks.iter().rev() {
            for Row { key, value } in decode::<Vec<Row<&[u8]>>>(block)? {
                if seen.insert(key) {
                    value.map_or(Ok(()), |value| visit(key, value))?;
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    /// Goes through many runs, their compaction and their dealing into buckets, reopening as it goes.
    #[test]
    fn blocks_answer_as_a_map_does() {
        let folder = tempfile::tempdir().unwrap();
        let db = Db::open(folder.path()).unwrap();
        let (mut blocks, mut map) = (Blocks::open(&db).unwrap(), BTreeMap::new());
        let key = |n: u32| format!("{}{n}", ["T", "K"][n as usize % 2]).into_bytes();
        // These two have the same CRC-32.
        let twins = [b"plumless".to_vec(), b"buckeroo".to_vec()];
        assert_eq!(entry(&twins[0], 0), entry(&twins[1], 0));

        for round in 0..48 {
            let size = if round < 40 { 10 } else { 9000 };
            let keys =
                (0..size).map(|n| key(round * size / 2 + n)).chain((round == 0).then(|| twins[0].clone()));
            let rows: Vec<_> = (round..)
                .zip(keys)
                .map(|(n, key)| Row { key, value: (n % 7 != 6).then(|| encode(&n)) })
                .collect();
            map.extend(rows.iter().map(|row| (row.key.clone(), row.value.clone())));
            blocks.apply(&db, Batch::default(), rows).unwrap();
            if round % 3 == 0 {
                blocks = Blocks::open(&db).unwrap();
            }
            for key in map.keys().step_by(map.len() / 100 + 1).chain(&twins) {
                let newest = blocks.versions(&db, key).unwrap().next_back().transpose().unwrap();
                assert_eq!(newest.as_ref(), map.get(key), "round {round}");
            }
        }
        let mut scanned = BTreeMap::new();
        let keep = |key: &[u8], value: &[u8]| {
            assert!(scanned.insert(key.to_vec(), Some(value.to_vec())).is_none());
            Ok(())
        };
        blocks.scan(&db, b'T', keep).unwrap();
        map.retain(|key, value| key[0] == b'T' && value.is_some());
        assert_eq!(scanned, map);
    }
}
