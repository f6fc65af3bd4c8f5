//! Finds a position in the journal by binary search. A frame's header is valid only at its own offset, so the search
//! needs no stored index.

use std::collections::BTreeMap;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Mutex;

use batonlog_core::Position;

use super::format::{FRAME_HEADER_BYTES, FRAME_MAGIC, FrameHeader, HEADER_BYTES};
use crate::threads::lock;

/// The bytes that one probe reads. The size grows for as long as no header is found.
const PROBE_BYTES: Range<u64> = 1 << 10..256 << 10;
const LANDMARKS_MAX: usize = 16 << 10;

/// The frames that earlier searches came upon, by the position that each starts with.
#[derive(Default)]
pub(crate) struct FrameIndex(Mutex<BTreeMap<Position, Range<u64>>>);

impl FrameIndex {
    /// The offset of the last frame that starts no later than this position, and the position that it starts with.
    pub fn locate(&self, file: &mut (impl Read + Seek), position: Position) -> io::Result<(u64, Position)> {
        let mut found = (HEADER_BYTES as u64, 1);
        // Any frame after `found` that could be the answer begins in this range.
        let mut rest = found.0 + 1..file.seek(SeekFrom::End(0))?;
        let mut known = lock(&self.0);
        if known.len() > LANDMARKS_MAX {
            known.clear();
        }
        // A frame is there for good only once a later one was begun.
        if let Some((_, later)) = known.range(position.saturating_add(1)..).next().filter(|_| position > 1) {
            rest.end = rest.end.min(later.start);
            if let Some((first, frame)) = known.range(..=position).next_back() {
                (found, rest.start) = ((frame.start, *first), frame.end);
            }
        }
        while !rest.is_empty() && position > 1 {
            let middle = rest.start + (rest.end - rest.start) / 2;
            let met = first_header(file, middle..rest.end)?;
            known.extend(met.as_ref().map(|(offset, header)| (header.first, *offset..header.end(*offset))));
            match met {
                // A seal is as good as the frame after it, and says nothing of the one before.
                Some((offset, header)) if header.first <= position => {
                    (found, rest.start) = ((offset, header.first), header.end(offset));
                }
                _ => rest.end = middle,
            }
        }
        Ok(found)
    }
}

fn first_header(
    file: &mut (impl Read + Seek),
    mut within: Range<u64>,
) -> io::Result<Option<(u64, FrameHeader)>> {
    let (mut size, mut bytes) = (PROBE_BYTES.start, Vec::new());
    while !within.is_empty() {
        let searched = size.min(within.end - within.start);
        bytes.clear();
        bytes.reserve(searched as usize + FRAME_HEADER_BYTES);
        file.seek(SeekFrom::Start(within.start))?;
        file.take(searched + FRAME_HEADER_BYTES as u64).read_to_end(&mut bytes)?;
        let starts = memchr::memmem::find_iter(&bytes, &FRAME_MAGIC).take_while(|at| (*at as u64) < searched);
        for (at, offset) in starts.map(|at| (at, within.start + at as u64)) {
            if let Some(header) = FrameHeader::decode(&bytes[at..], offset) {
                return Ok(Some((offset, header)));
            }
        }
        (within.start, size) = (within.start + searched, PROBE_BYTES.end.min(2 * size));
    }
    Ok(None)
}
