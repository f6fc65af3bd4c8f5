//! The bytes of the journal: a header, frames, and then at least one zero.
//!
//! The zeros are synced before a frame is written over them, so a file that ends without a zero has been truncated.

use std::io::{self, ErrorKind, Read};
use std::ops::Range;

use batonlog_core::stored::plain::Unread;
use batonlog_core::{Position, stored};

use crate::log::record::{Record, measure};

const MAGIC: &[u8; 8] = b"batonlog";
pub(crate) const HEADER_BYTES: usize = 16;

/// No UTF-8 holds 0xFF, so users' text cannot pose as a frame.
pub(crate) const FRAME_MAGIC: [u8; 4] = *b"\xFFblf";
pub(crate) const FRAME_HEADER_BYTES: usize = 24;

/// The magic, the format version, and their checksum. Every later format keeps these.
pub(crate) fn header(version: u32) -> Vec<u8> {
    let start = [&MAGIC[..], &version.to_le_bytes()].concat();
    [&start[..], &crc32fast::hash(&start).to_le_bytes()].concat()
}

/// The format version, if the file starts with a sound header.
pub(crate) fn read_header(file: &mut impl Read) -> io::Result<Option<u32>> {
    let mut bytes = [0; HEADER_BYTES];
    match file.read_exact(&mut bytes) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(None),
        read => read?,
    }
    let version = u32::from_le_bytes(field(&bytes, MAGIC.len()));
    Ok((header(version) == bytes).then_some(version))
}

fn field<const N: usize>(bytes: &[u8], offset: usize) -> [u8; N] {
    std::array::from_fn(|at| bytes[offset + at])
}

pub(crate) struct FrameHeader {
    pub payload_bytes: u32,
    /// The position of the frame's first commit, or for a seal that of the next.
    pub first: Position,
    pub payload_sum: u32,
}

impl FrameHeader {
    /// The header's checksum covers the offset too, so a frame is valid only where it was written.
    fn encode(&self, offset: u64) -> [u8; FRAME_HEADER_BYTES] {
        let mut bytes = [0; FRAME_HEADER_BYTES];
        bytes[..4].copy_from_slice(&FRAME_MAGIC);
        bytes[4..8].copy_from_slice(&self.payload_bytes.to_le_bytes());
        bytes[8..16].copy_from_slice(&self.first.to_le_bytes());
        bytes[16..20].copy_from_slice(&self.payload_sum.to_le_bytes());
        let mut sum = crc32fast::Hasher::new();
        sum.update(&offset.to_le_bytes());
        sum.update(&bytes[..20]);
        bytes[20..].copy_from_slice(&sum.finalize().to_le_bytes());
        bytes
    }

    pub fn decode(bytes: &[u8], offset: u64) -> Option<Self> {
        let bytes = bytes.get(..FRAME_HEADER_BYTES).filter(|bytes| bytes.starts_with(&FRAME_MAGIC))?;
        let header = Self {
            payload_bytes: u32::from_le_bytes(field(bytes, 4)),
            first: u64::from_le_bytes(field(bytes, 8)),
            payload_sum: u32::from_le_bytes(field(bytes, 16)),
        };
        (header.encode(offset) == bytes).then_some(header)
    }

    pub fn end(&self, offset: u64) -> u64 {
        offset + FRAME_HEADER_BYTES as u64 + u64::from(self.payload_bytes)
    }
}

/// Encodes records as a frame. A frame with no records is a seal, which marks a clean close.
pub(crate) fn frame(offset: u64, first: Position, records: &[Record]) -> io::Result<Vec<u8>> {
    let size: usize = records.iter().map(|record| record.bytes().len() + 5).sum();
    let mut bytes = Vec::with_capacity(FRAME_HEADER_BYTES + 9 + size);
    bytes.resize(FRAME_HEADER_BYTES, 0);
    stored::encode(records, &mut bytes);
    enclose(offset, first, bytes)
}

/// Fills in the frame header, for which `bytes` begins with room.
pub(crate) fn enclose(offset: u64, first: Position, mut bytes: Vec<u8>) -> io::Result<Vec<u8>> {
    let (header, payload) = bytes.split_at_mut(FRAME_HEADER_BYTES);
    let payload_bytes =
        payload.len().try_into().map_err(|_| io::Error::other("a frame holds at most 4 GiB"))?;
    header.copy_from_slice(
        &FrameHeader { payload_bytes, first, payload_sum: checksum(payload) }.encode(offset),
    );
    Ok(bytes)
}

/// Where each record is in a payload, and where its texts are. It stops at any record that is malformed.
pub(crate) fn records_in(payload: &[u8]) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
    let mut from = Unread(payload);
    (0..from.number().unwrap_or(0)).map_while(move |_| {
        let record = from.bytes()?;
        let end = payload.len() - from.0.len();
        Some((end - record.len()..end, end - record.len() + measure(record)?.0..end))
    })
}

/// The CRC of a payload without its texts. Their digests check those, and an erasure changes them.
pub(crate) fn checksum(payload: &[u8]) -> u32 {
    let (mut sum, mut start) = (crc32fast::Hasher::new(), 0);
    for (_, texts) in records_in(payload).filter(|(_, texts)| !texts.is_empty()) {
        sum.update(&payload[std::mem::replace(&mut start, texts.end)..texts.start]);
    }
    sum.update(&payload[start..]);
    sum.finalize()
}
