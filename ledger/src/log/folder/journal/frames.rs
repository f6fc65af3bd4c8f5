//! Reads the journal's frames. Where no frame is, tells a clean end from a torn write, damage and truncation.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;

use batonlog_core::Position;
use bytes::Bytes;

use super::format::{FRAME_HEADER_BYTES, FRAME_MAGIC, FrameHeader, checksum, records_in};
use crate::log::record::Record;

/// The buffer is small, since most reads want one commit. A longer frame bypasses it.
const BUFFER_BYTES: usize = 8 << 10;
static ZEROS: [u8; BUFFER_BYTES] = [0; BUFFER_BYTES];

pub(crate) struct Frame {
    pub offset: u64,
    pub first: Position,
    /// Empty in a seal.
    pub records: Vec<Record>,
    payload: Bytes,
}

impl Frame {
    /// Each record, with where its texts lie in the file, even if they have been zeroed.
    pub fn with_texts(self) -> Vec<(Record, Range<u64>)> {
        let start = self.offset + FRAME_HEADER_BYTES as u64;
        let texts =
            records_in(&self.payload).map(|(_, texts)| start + texts.start as u64..start + texts.end as u64);
        self.records.into_iter().zip(texts).collect()
    }
}

pub(crate) enum NextFrame {
    Frame(Frame),
    /// Only zeros are left.
    End,
    /// The bytes in this range are not a frame, and no frame was begun after them: a write was torn.
    Tear(Range<u64>),
    /// No frame is here, but one was begun at this later offset. So the frame here had been synced, and is damaged.
    Gap(u64),
    /// The file has been truncated.
    Cut,
}

pub(crate) struct Frames<R> {
    file: BufReader<R>,
    offset: u64,
    pub length: u64,
}

impl<R: Read + Seek> Frames<R> {
    pub fn new(file: R, offset: u64) -> io::Result<Self> {
        let file = BufReader::with_capacity(BUFFER_BYTES, file);
        let mut frames = Self { file, offset, length: 0 };
        frames.go_to(offset)?;
        Ok(frames)
    }

    /// Where the next frame would be.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Goes to the frame that a gap ends at, and gives the position that it starts with.
    pub fn first_at(&mut self, offset: u64) -> io::Result<Position> {
        self.go_to(offset)?;
        let first = self.header(offset)?.map_or(0, |header| header.first);
        self.go_to(offset).map(|()| first)
    }

    /// Whether a frame's header is where the next would be.
    pub fn is_begun(&mut self) -> io::Result<bool> {
        let begun = self.header(self.offset)?.is_some();
        self.go_to(self.offset).map(|()| begun)
    }

    fn go_to(&mut self, offset: u64) -> io::Result<()> {
        self.length = self.file.seek(SeekFrom::End(0))?;
        self.offset = self.file.seek(SeekFrom::Start(offset))?;
        Ok(())
    }

    /// Moves past a frame, and stays where it is for anything else, so that it can be asked again.
    pub fn next(&mut self) -> io::Result<NextFrame> {
        let offset = self.offset;
        if let Some(frame) = self.frame()? {
            return Ok(NextFrame::Frame(frame));
        }
        let found = self.classify_rest(offset)?;
        // A keeper may have been writing the frame, and then the next, while we looked.
        self.go_to(offset)?;
        if let Some(frame) = self.frame()? {
            return Ok(NextFrame::Frame(frame));
        }
        self.go_to(offset).map(|()| found)
    }

    fn frame(&mut self) -> io::Result<Option<Frame>> {
        let offset = self.offset;
        let Some(header) = self.header(offset)?.filter(|header| header.end(offset) <= self.length) else {
            return Ok(None);
        };
        let size = header.payload_bytes as usize;
        let mut payload = Vec::with_capacity(size);
        if (&mut self.file).take(size as u64).read_to_end(&mut payload)? < size
            || checksum(&payload) != header.payload_sum
        {
            return Ok(None);
        }
        // A frame whose texts are torn or damaged is no frame, though its CRC holds.
        let (payload, mut end) = (Bytes::from(payload), 1);
        let record = |(bytes, _): (Range<usize>, _)| {
            end = bytes.end;
            Record::from_shared(payload.slice(bytes))
        };
        let records: Option<Vec<_>> = records_in(&payload).map(record).collect();
        let Some(records) = records.filter(|_| end == size) else { return Ok(None) };
        self.offset = header.end(offset);
        Ok(Some(Frame { offset, first: header.first, records, payload }))
    }

    /// Reads a frame header from the file's current place, which must be `offset`.
    fn header(&mut self, offset: u64) -> io::Result<Option<FrameHeader>> {
        let mut bytes = [0; FRAME_HEADER_BYTES];
        match self.file.read_exact(&mut bytes) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(None),
            read => read.map(|()| FrameHeader::decode(&bytes, offset)),
        }
    }

    fn classify_rest(&mut self, start: u64) -> io::Result<NextFrame> {
        self.go_to(start)?;
        let begun = self.header(start)?;
        self.go_to(start)?;
        // The last bytes of each block are kept for the next, since a header may straddle the two.
        let (mut window, mut window_start, mut written) = (Vec::new(), start, start);
        while let block @ [_, ..] = self.file.fill_buf()? {
            let (size, blank) = (block.len(), ZEROS.starts_with(block));
            window.extend_from_slice(block);
            self.file.consume(size);
            let searched = if blank { window.len() - size } else { window.len() };
            for (at, byte) in window[..searched].iter().enumerate().filter(|(_, byte)| **byte != 0) {
                let offset = window_start + at as u64;
                written = written.max(offset + 1);
                if *byte == FRAME_MAGIC[0]
                    && offset > start
                    && FrameHeader::decode(&window[at..], offset).is_some()
                {
                    return Ok(NextFrame::Gap(offset));
                }
            }
            window_start += window.drain(..window.len().saturating_sub(FRAME_HEADER_BYTES)).len() as u64;
        }
        let length = window_start + window.len() as u64;
        let needed = begun.map_or(start + FRAME_HEADER_BYTES as u64, |header| header.end(start));
        Ok(match written > start {
            false if length > start => NextFrame::End,
            true if length > needed => NextFrame::Tear(start..written),
            _ => NextFrame::Cut,
        })
    }
}
