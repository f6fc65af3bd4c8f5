//! What sled holds: the records, many to a chunk, since its cost is mostly for each key.

use std::path::Path;

use batonlog_core::{Digest, Head, Lookup, Position, stored};

use super::sled::{Db, decode, unavailable};
use crate::log::Chunk;
use crate::log::record::Record;

/// Holds the last commit that was filed. Format 1 has more after that.
const MARK: [u8; 1] = [0];
const LOG: u8 = 1;
/// A larger chunk is cut into pieces, since sled keeps large pages in files that it frees only much later.
const PIECE_BYTES: usize = 4 << 10;

pub(super) struct Chunks(Db);

/// A chunk is filed under its last position, so that a range finds the one that holds any other.
fn key(position: Position) -> Vec<u8> {
    [&[LOG][..], &position.to_be_bytes()].concat()
}

impl Chunks {
    pub fn open(path: &Path) -> Lookup<Self> {
        Db::open(path).map(Self)
    }

    /// The last commit that it has.
    pub fn head(&self) -> Lookup<Head> {
        let Some(mark) = self.0.get(&MARK)? else { return Ok(Head::default()) };
        decode(&mark).or_else(|_| decode::<(Head, u64, u32)>(&mark).map(|(head, ..)| head))
    }

    /// Adds the next records, all or not at all.
    pub fn file(&self, mut records: &[Record]) -> Lookup<()> {
        let mark = records.last().map(|last| (MARK.to_vec(), stored::encoded(&last.head()).into()));
        let mut rows = Vec::from_iter(mark);
        while !records.is_empty() {
            let mut bytes = 0;
            let fits = |record: &&Record| {
                bytes += record.bytes().len() + 8;
                bytes <= PIECE_BYTES
            };
            let chunk;
            (chunk, records) = records.split_at(records.iter().take_while(fits).count().max(1));
            let key = key(chunk[chunk.len() - 1].position());
            for (number, piece) in (0_u32..).zip(stored::encoded(chunk).chunks(PIECE_BYTES)) {
                rows.push(([&key[..], &number.to_be_bytes()].concat(), piece.into()));
            }
        }
        self.0.insert(rows)
    }

    pub fn flush(&self) -> Lookup<()> {
        self.0.flush()
    }

    /// As [`Log::read`](crate::log::Log::read). It must have the commit after `after`.
    pub fn read(&self, after: Position, bytes: usize) -> Lookup<Chunk> {
        let mut stretch = Chunk { previous_hash: (after == 0).then(Digest::default), ..Chunk::default() };
        let (mut chunk, mut taken) = ((Vec::new(), Vec::new()), 0);
        let mut take = |encoded: &[u8]| {
            for record in decode::<Vec<Record>>(encoded)? {
                if record.position() == after {
                    stretch.previous_hash = Some(record.head().hash);
                } else if match stretch.records.last() {
                    Some(last) => record.position() == last.position() + 1,
                    None => record.position() == after + 1 || after == 0 && record.base().is_some(),
                } {
                    taken += record.bytes().len();
                    stretch.records.push(record);
                }
            }
            Lookup::Ok(taken <= bytes)
        };
        self.0.scan(&key(after)[..]..&[LOG + 1], |key, piece| {
            let (name, encoded) = &mut chunk;
            if !key.starts_with(name) && !take(&std::mem::take(encoded))? {
                return Ok(false);
            }
            *name = key.iter().take(9).copied().collect();
            encoded.extend(piece);
            Ok(true)
        })?;
        if !chunk.1.is_empty() {
            take(&chunk.1)?;
        }
        match stretch.previous_hash.is_some() && !stretch.records.is_empty() {
            true => Ok(stretch),
            false => Err(unavailable(format_args!("commit {} is missing", after + 1))),
        }
    }
}
