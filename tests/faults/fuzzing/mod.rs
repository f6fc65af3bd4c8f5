//! Makes the fuzzers' first inputs, and gives their targets seeded changes of them.
//!
//! The targets are the journal reader with the fold, the keeper's end of the socket, and the `host` protocol.
//! No target may panic, and under `fuzz/run` none may allocate over 8 MiB for an input of up to 16 KiB.

mod targets;

use std::path::Path;

use batonlog::testing::{journal_frames, peer_bytes, read_journal};
use batonlog::{Ledger, protocol};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::faults::form::{seed, size};
use crate::faults::script::{command, every_command};
use crate::support::workload::Workload;

fn scripts() -> Vec<Vec<Value>> {
    let random = |seed| {
        let mut workload = Workload::new(seed);
        (0..12).map(|_| workload.request()).collect()
    };
    (0..8).map(random).chain([every_command()]).collect()
}

fn fuzz(name: &str, target: fn(&[u8]), inputs: Vec<Vec<u8>>) {
    if let Some(corpus) = std::env::var_os("BATONLOG_CORPUS") {
        let folder = Path::new(&corpus).join(name);
        std::fs::create_dir_all(&folder).unwrap();
        for (number, input) in inputs.iter().enumerate() {
            std::fs::write(folder.join(format!("first-{number}")), input).unwrap();
        }
    }
    let mut rng = Rng::with_seed(seed());
    for mut input in inputs.iter().cycle().take(size(100, 1000)).cloned() {
        for _ in 0..rng.u8(..4) {
            let at = rng.usize(..input.len());
            match rng.u8(..4) {
                0 => input.truncate(at + 1),
                1 => input.insert(at, rng.u8(0xFB..)),
                _ => input[at] = rng.u8(..),
            }
        }
        target(&input);
    }
}

#[test]
fn the_journal_reader_takes_any_bytes() {
    let mut inputs = Vec::new();
    for script in scripts() {
        let folder = tempfile::tempdir().unwrap();
        let ledger = Ledger::open(folder.path()).unwrap();
        script.chunks(5).for_each(|batch| drop(ledger.send_all(batch.iter().map(command))));
        let (head, journal) = (ledger.head().unwrap(), std::fs::read(folder.path().join("journal")).unwrap());
        let frames = journal_frames(&journal);
        let payloads =
            frames.iter().map(|(bytes, _)| [&journal[bytes.start + 24..bytes.end], targets::BREAK].concat());
        let payloads: Vec<u8> = payloads.flatten().collect();
        assert_eq!(read_journal(&targets::framed(&payloads)), Ok(head));
        inputs.extend([payloads, journal[frames[0].0.start..frames.last().unwrap().0.end + 1].to_vec()]);
    }
    fuzz("journal", targets::journal, inputs);
}

#[test]
fn the_keeper_takes_any_bytes() {
    let input = |script: Vec<Value>| {
        peer_bytes(&script.chunks(4).map(|batch| batch.iter().map(command).collect()).collect::<Vec<_>>())
    };
    fuzz("socket", targets::socket, scripts().into_iter().map(input).collect());
}

#[test]
fn the_host_protocol_takes_any_bytes() {
    let query = |op: &&str| match *op {
        "task" | "why" => json!({"op": op, "task": "t1", "at": 2}),
        "handoff" => json!({"op": op, "child": "t2"}),
        "resolve" => json!({"op": op, "parent": "t1", "mode": "ask"}),
        "events" => json!({"op": op, "id": 7, "after": 1, "kind": "started", "limit": 2, "wait_ms": 1}),
        _ => json!({"op": op}),
    };
    let input = |script: Vec<Value>| {
        let requests = script.into_iter().chain(protocol::QUERIES.iter().map(query));
        requests.flat_map(|request| format!("{request}\n").into_bytes()).collect()
    };
    fuzz("host", targets::host, scripts().into_iter().map(input).collect());
}
