//! Seams for this project's fault tests and fuzzers. Nothing here is promised to hosts.

use std::io::Cursor;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use batonlog_core::{Command, Head, Host, HostId, Position, Text};
use batonlog_projections::State;

use crate::engine::Engine;
use crate::engine::request::Request;
use crate::keeper::peer::Peer;
use crate::keeper::wire;
use crate::log::MemoryStore;
pub use crate::log::folder::disk::{Disk, DiskFile, OsDisk};
use crate::log::folder::journal::frames::{Frames, NextFrame};
use crate::log::folder::journal::{Bookmark, Reader, format, read_format};
use crate::log::record::Record;
use crate::query::Query;
use crate::{Error, Options, Result};

/// Makes the journal's writes go through `disk`.
pub fn with_disk(mut options: Options, disk: Arc<dyn Disk>) -> Options {
    options.disk = disk;
    options
}

/// The bytes that a journal of this format starts with.
pub fn journal_header(version: u32) -> Vec<u8> {
    format::header(version)
}

/// A frame with sound checksums around any payload, to stand at `offset`.
pub fn journal_frame(offset: u64, first: Position, payload: &[u8]) -> std::io::Result<Vec<u8>> {
    format::enclose(offset, first, [&[0; format::FRAME_HEADER_BYTES], payload].concat())
}

/// The bytes of each sound frame at the start of a journal, and the positions in it. A seal has none.
pub fn journal_frames(bytes: &[u8]) -> Vec<(Range<usize>, Range<Position>)> {
    let Ok(mut frames) = Frames::new(Cursor::new(bytes), format::HEADER_BYTES as u64) else {
        return Vec::new();
    };
    let next = || {
        let Ok(NextFrame::Frame(frame)) = frames.next() else { return None };
        let past = frame.first.saturating_add(frame.records.len() as u64);
        Some((frame.offset as usize..frames.offset() as usize, frame.first..past))
    };
    std::iter::from_fn(next).collect()
}

/// A journal with a frame more for each of these packed commits. They are well hashed, whatever they hold.
pub fn extend_journal(journal: &[u8], packed: Vec<(Vec<u8>, Vec<Text>)>) -> Result<Vec<u8>> {
    let end = journal_frames(journal).last().map_or(format::HEADER_BYTES, |(bytes, _)| bytes.end);
    let mut bytes = journal[..end].to_vec();
    let mut head = read_journal(&[&bytes[..], &[0]].concat())?;
    for commit in packed {
        let record = Record::seal_packed(commit, head, Default::default);
        head = record.head();
        let frame = format::frame(bytes.len() as u64, head.position, &[record]);
        bytes.extend(frame.map_err(Error::io("extend", Path::new("journal")))?);
    }
    bytes.push(0);
    Ok(bytes)
}

/// Reads bytes as a journal, and folds its commits.
pub fn read_journal(bytes: &[u8]) -> Result<Head> {
    let path = Path::new("journal");
    read_format(&mut &*bytes, path)?;
    let mut reader = Reader::after(Cursor::new(bytes), path, Bookmark::default())?;
    let (mut state, mut head, mut chain) = (State::default(), Head::default(), Ok(()));
    while let Some(records) = reader.next()? {
        for record in records {
            // A fuzzer cannot get past the hash, so a broken chain counts only at the end.
            chain = chain.and(record.follows(head));
            if record.position() != head.position + 1 {
                return chain.map(|()| head);
            }
            state.apply(&record.commit()?)?;
            head = record.head();
        }
    }
    chain.map(|()| head)
}

/// What a host sends its keeper to run these batches, with a request of each other kind after each.
pub fn peer_bytes(batches: &[Vec<Command>]) -> Vec<u8> {
    let (mut bytes, mut first) = (Vec::new(), 1);
    let _ = wire::greet(&mut bytes);
    bytes.extend(wire::frame(0, &Host::new(HostId::default(), "peer".into(), 1)).unwrap_or_default());
    for commands in batches {
        let requests = first..first + commands.len() as u64;
        first = requests.end;
        for request in [
            Request::Submit { first: requests.start, commands: commands[..].into() },
            Request::Ask(Query::Why { task: "t1".into() }),
            Request::Read { after: 1, task: None },
            Request::Watch { after: 0, wait_ms: 0 },
            Request::Settle { seen: Head::default(), requests, error: "lost".into() },
        ] {
            bytes.extend(wire::frame(1, &request).unwrap_or_default());
        }
    }
    bytes
}

/// What a keeper answers to a peer that sends these bytes.
pub fn converse(bytes: &[u8]) -> Vec<u8> {
    let (engine, mut answer) = (Engine::start(Box::new(MemoryStore::default()), Arc::default()), Vec::new());
    let _ = Peer::greet(bytes, &mut answer).map(|peer| peer.serve(&engine));
    answer
}
