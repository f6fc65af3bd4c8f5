//! Reads a few records from inside a long frame, by stepping over the others. The hash chain checks them in the place of
//! the frame's checksum, so the frame must be known to be durable.

use std::fs::File;
use std::io::Read;
use std::ops::RangeInclusive;

use batonlog_core::Position;
use batonlog_core::stored::plain::Unread;

use super::format::{FRAME_HEADER_BYTES, FrameHeader};
use crate::log::Chunk;
use crate::log::folder::shared_file::SharedFile;
use crate::log::record::Record;

/// How much is read at a time. A frame that is no longer is read whole.
pub(super) const BLOCK_BYTES: usize = 16 << 10;
/// A task's commits are often near each other, so at least this much is returned.
const BYTES_MIN: usize = 2 << 10;
const NUMBER_BYTES_MAX: usize = 9;

/// About `bytes` of the records that come after the first of `positions`, from the frame at `offset`. `None` if the frame is
/// short, lacks them or is damaged, and must be read whole.
pub(super) fn pick(
    file: &File,
    offset: u64,
    positions: RangeInclusive<Position>,
    bytes: usize,
) -> Option<Chunk> {
    let mut window = Window { file, start: offset, block: Vec::new(), at: offset };
    let header = FrameHeader::decode(window.take(FRAME_HEADER_BYTES)?, offset)?;
    let count = window.number().filter(|_| header.payload_bytes as usize > BLOCK_BYTES)?;
    let (mut chunk, mut before, mut taken) = (Chunk::default(), None, 0);
    if *positions.start() == 0 {
        (chunk.previous_hash, before) = (Some(Default::default()), Some(Default::default()));
    }
    for position in (header.first..=*positions.end()).take(count as usize) {
        let length = window.number().filter(|length| *length < header.payload_bytes.into())?;
        if position < *positions.start() {
            window.at += length;
            continue;
        } else if !chunk.records.is_empty() && taken + length as usize > bytes.max(BYTES_MIN) {
            break;
        }
        let record = Record::from_bytes(window.take(length as usize)?)?;
        match before.replace(record.head()) {
            None => {
                chunk.previous_hash = (record.position() == *positions.start()).then_some(record.head().hash)
            }
            Some(before) => {
                taken += length as usize;
                chunk.records.push(record.follows(before).is_ok().then_some(record)?);
            }
        }
    }
    (chunk.previous_hash.is_some() && !chunk.records.is_empty()).then_some(chunk)
}

/// A block of the file, which moves on as `at` does.
struct Window<'a> {
    file: &'a File,
    start: u64,
    block: Vec<u8>,
    at: u64,
}

impl Window<'_> {
    fn peek(&mut self, bytes: usize) -> Option<&[u8]> {
        if self.at + bytes as u64 > self.start + self.block.len() as u64 {
            self.block.resize(bytes.max(BLOCK_BYTES), 0);
            let read = SharedFile::at(self.file, self.at).read(&mut self.block).ok()?;
            self.block.truncate(read);
            self.start = self.at;
        }
        self.block[(self.at - self.start) as usize..].get(..bytes)
    }

    fn take(&mut self, bytes: usize) -> Option<&[u8]> {
        self.peek(bytes)?;
        self.at += bytes as u64;
        let end = (self.at - self.start) as usize;
        Some(&self.block[end - bytes..end])
    }

    fn number(&mut self) -> Option<u64> {
        let mut from = Unread(self.peek(NUMBER_BYTES_MAX)?);
        let (number, left) = (from.number()?, from.0.len());
        self.at += (NUMBER_BYTES_MAX - left) as u64;
        Some(number)
    }
}
