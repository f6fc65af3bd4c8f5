//! What the second copy holds. sled has the records, many to a chunk, since its cost is mostly for each key. Their texts
//! lie end to end in a plain file, because sled keeps the bytes that it has freed, and no erasure could reach those.

use std::fs::File;
use std::io::Read;
use std::ops::{ControlFlow, Range};
use std::path::Path;

use batonlog_core::stored::plain::{Unread, put_bytes, put_number};
use batonlog_core::{Digest, Head, Lookup, Position, Unavailable, stored};

use super::sled::{Db, decode, unavailable};
use crate::log::Chunk;
use crate::log::folder::disk::DiskFile;
use crate::log::folder::shared_file::SharedFile;
use crate::log::record::{Record, head_of, measure};

/// The name of the file of texts, beside sled's own files.
pub(super) const TEXTS: &str = "texts";

/// The key of the last commit that was filed.
const HEAD: [u8; 1] = [0];
/// The first byte of a chunk's key.
const LOG: u8 = 1;
/// The key of the length of the file of texts, as of that last commit.
const TEXTS_END: [u8; 1] = [2];
/// A larger chunk is cut into pieces, since sled keeps large pages in files that it frees only much later.
const PIECE_BYTES: usize = 4 << 10;

pub(super) struct CopyFiles {
    sled: Db,
    /// `None` in formats 1 and 2, whose sled holds the texts too.
    texts: Option<File>,
}

/// A chunk is filed under its last position, so that a range finds the one that holds any other.
fn key(position: Position) -> Vec<u8> {
    [&[LOG][..], &position.to_be_bytes()].concat()
}

fn texts_failed(error: impl std::fmt::Display) -> Unavailable {
    Unavailable(format!("the file of texts: {error}"))
}

impl CopyFiles {
    /// Opens the copy for its keeper, and drops any texts that a killed keeper wrote after sled's last record.
    pub fn open(folder: &Path) -> Lookup<Self> {
        let copy = Self::over(folder, None)?;
        let mut options = File::options();
        let texts =
            options.read(true).write(true).create(true).open(folder.join(TEXTS)).map_err(texts_failed)?;
        let (end, length) = (copy.texts_end()?, texts.metadata().map_err(texts_failed)?.len());
        if length < end {
            return Err(texts_failed("it has been cut short"));
        } else if length > end {
            texts.set_len(end).and_then(|()| texts.sync_data()).map_err(texts_failed)?;
        }
        Ok(Self { texts: Some(texts), ..copy })
    }

    pub fn over(sled: &Path, texts: Option<File>) -> Lookup<Self> {
        Ok(Self { sled: Db::open(sled)?, texts })
    }

    /// The last commit that the copy has.
    pub fn head(&self) -> Lookup<Head> {
        let Some(head) = self.sled.get(&HEAD)? else { return Ok(Head::default()) };
        // Format 1 has two more fields.
        decode(&head).or_else(|_| decode::<(Head, u64, u32)>(&head).map(|(head, ..)| head))
    }

    fn texts_end(&self) -> Lookup<u64> {
        self.sled.get(&TEXTS_END)?.map_or(Ok(0), |end| decode(&end))
    }

    fn texts(&self) -> Lookup<&File> {
        self.texts.as_ref().ok_or_else(|| texts_failed("it is missing"))
    }

    /// Adds the next records, all or none. A chunk is a list of records without their texts, and then where those begin.
    pub fn file(&self, mut records: &[Record]) -> Lookup<()> {
        let head = records.last().map(|last| (HEAD.to_vec(), stored::encoded(&last.head()).into()));
        let (mut rows, mut texts, start) = (Vec::from_iter(head), Vec::new(), self.texts_end()?);
        while !records.is_empty() {
            let mut bytes = 0;
            let fits = |record: &&Record| {
                bytes += record.split().0.len() + 8;
                bytes <= PIECE_BYTES - 16
            };
            let chunk;
            (chunk, records) = records.split_at(records.iter().take_while(fits).count().max(1));
            let (mut value, offset) = (Vec::with_capacity(PIECE_BYTES), start + texts.len() as u64);
            put_number(&mut value, chunk.len() as u64);
            for (fixed, its_texts) in chunk.iter().map(Record::split) {
                put_bytes(&mut value, fixed);
                texts.extend_from_slice(its_texts);
            }
            put_number(&mut value, offset);
            let key = key(chunk[chunk.len() - 1].position());
            for (number, piece) in (0_u32..).zip(value.chunks(PIECE_BYTES)) {
                rows.push(([&key[..], &number.to_be_bytes()].concat(), piece.into()));
            }
        }
        self.texts()?.try_clone().and_then(|mut file| file.write_at(start, &texts)).map_err(texts_failed)?;
        rows.push((TEXTS_END.to_vec(), stored::encoded(&(start + texts.len() as u64)).into()));
        self.sled.insert(rows)
    }

    pub fn flush(&self) -> Lookup<()> {
        self.texts()?.sync_data().map_err(texts_failed)?;
        self.sled.flush()
    }

    /// As [`Log::read`](crate::log::Log::read). The copy must have the commit after `after`.
    pub fn read(&self, after: Position, bytes: usize) -> Lookup<Chunk> {
        let mut chunk = Chunk { previous_hash: (after == 0).then(Digest::default), ..Chunk::default() };
        let mut taken = 0;
        self.each_from(after, |head, fixed, texts| {
            if head.position == after {
                chunk.previous_hash = Some(head.hash);
                return Ok(ControlFlow::Continue(()));
            }
            let record = self.join(fixed, texts)?;
            let follows = match chunk.records.last() {
                Some(last) => head.position == last.position() + 1,
                None => head.position == after + 1 || after == 0 && record.base().is_some(),
            };
            taken += record.bytes().len();
            chunk.records.extend(follows.then_some(record));
            Ok(if follows && taken <= bytes { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        })?;
        match chunk.previous_hash.is_some() && !chunk.records.is_empty() {
            true => Ok(chunk),
            false => Err(missing(after + 1)),
        }
    }

    /// Where the texts of a commit lie. The copy must have that commit.
    pub fn texts_of(&self, position: Position) -> Lookup<Range<u64>> {
        let mut found = None;
        self.each_from(position, |head, _, texts| {
            found = (head.position == position).then_some(texts);
            Ok(ControlFlow::Break(()))
        })?;
        found.ok_or_else(|| missing(position))
    }

    fn join(&self, fixed: &[u8], texts: Range<u64>) -> Lookup<Record> {
        let mut bytes = Vec::with_capacity(fixed.len() + (texts.end - texts.start).min(4 << 20) as usize);
        bytes.extend_from_slice(fixed);
        if !texts.is_empty() {
            let mut file = SharedFile::at(self.texts()?, texts.start).take(texts.end - texts.start);
            file.read_to_end(&mut bytes).map_err(texts_failed)?;
        }
        let position = head_of(fixed).position;
        Record::from_shared(bytes.into())
            .ok_or_else(|| texts_failed(format!("it is damaged at commit {position}")))
    }

    /// Visits each record from a position on: its head, the part that sled has, and where its texts lie.
    fn each_from(
        &self,
        position: Position,
        mut visit: impl FnMut(Head, &[u8], Range<u64>) -> Lookup<ControlFlow<()>>,
    ) -> Lookup<()> {
        let mut value = Vec::new();
        self.sled.scan(&key(position)[..]..&[LOG + 1], |_, piece| {
            value.extend_from_slice(piece);
            // A chunk that is cut into pieces cannot be parsed until the last has come.
            let Some((records, mut offset)) = parse(&value, self.texts.is_some()) else { return Ok(true) };
            for fixed in records {
                let (_, texts) = measure(fixed).ok_or_else(|| unavailable("a record is malformed"))?;
                let (head, start) = (head_of(fixed), offset);
                offset = offset.saturating_add(texts as u64);
                if head.position >= position && visit(head, fixed, start..offset)?.is_break() {
                    return Ok(false);
                }
            }
            value.clear();
            Ok(true)
        })
    }
}

/// The records of a chunk, and where their texts begin.
fn parse(chunk: &[u8], has_offset: bool) -> Option<(Vec<&[u8]>, u64)> {
    let mut from = Unread(chunk);
    let records = (0..from.number()?).map(|_| from.bytes()).collect::<Option<_>>()?;
    Some((records, if has_offset { from.number()? } else { 0 }))
}

fn missing(position: Position) -> Unavailable {
    unavailable(format_args!("commit {position} is missing"))
}
