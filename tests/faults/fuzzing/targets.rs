//! What each fuzzer does with an input. `fuzz/` drives these by coverage, and the quick form by a seed.
#![allow(dead_code, reason = "each fuzzer uses one")]

use batonlog::testing::{converse, journal_frame, journal_header, read_journal};
use batonlog::{Error, FORMAT, Ledger};
use serde_json::Value;

/// Parts one frame from the next in a journal's input.
pub const BREAK: &[u8] = b"\xFE\xFE\xFE\xFE";

/// Reads the input as a journal's frames, and then as their payloads, since no fuzzer can guess a checksum.
pub fn journal(input: &[u8]) {
    for journal in [[&journal_header(FORMAT), input].concat(), framed(input)] {
        let read = read_journal(&journal);
        assert!(
            matches!(read, Ok(_) | Err(Error::Damaged { .. } | Error::Incompatible(_) | Error::Storage(_))),
            "{read:?}"
        );
    }
}

pub fn framed(mut input: &[u8]) -> Vec<u8> {
    let (mut journal, mut first) = (journal_header(FORMAT), 1);
    while let Some(end) = input.windows(BREAK.len()).position(|window| window == BREAK) {
        journal.extend(journal_frame(journal.len() as u64, first, &input[..end]).unwrap());
        // A payload starts with its count of commits.
        first += u64::from(input[0]);
        input = &input[end + BREAK.len()..];
    }
    [&journal, input, &[0]].concat()
}

/// The keeper greets any peer, and sends only whole frames.
pub fn socket(input: &[u8]) {
    let answer = converse(input);
    let mut frames = &answer.strip_prefix(b"batonlog").unwrap()[8..];
    while let Some((length, rest)) = frames.split_first_chunk() {
        frames = &rest[u32::from_le_bytes(*length) as usize..];
    }
    assert!(frames.is_empty());
}

/// Fuzzes the `host` protocol: every line gets a reply or a refusal, never a failure, and the log still replays.
pub fn host(input: &[u8]) {
    // A wait would only cost time.
    let waits = |at: usize| input[at..].starts_with(b"wait_ms") && !input[at..].starts_with(b"wait_ms\":1}");
    let has = |word: &[u8]| input.windows(word.len()).any(|window| window == word);
    // And nothing is answered after `leave`.
    if (0..input.len()).any(waits) || has(b"\"wait\"") || has(b"leave") {
        return;
    }
    let (ledger, mut output) = (Ledger::in_memory(), Vec::new());
    ledger.serve(input, &mut output, || true).unwrap();
    let replies: Vec<Value> = output
        .split_inclusive(|byte| *byte == b'\n')
        .map(|line| serde_json::from_slice(line).unwrap())
        .collect();
    for reply in &replies {
        let failed = ["storage", "outcome-unknown", "host-ended"].iter().any(|code| reply["code"] == *code);
        assert!(reply["ok"] == true || (reply["message"].is_string() && !failed), "{reply}");
    }
    if input.is_ascii() {
        let lines = input.split(|byte| *byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
        assert_eq!(replies.len(), lines.count());
    }
    assert_eq!(ledger.at(ledger.head().unwrap().position).unwrap().tasks(None), ledger.tasks(None));
}
