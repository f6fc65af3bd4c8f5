//! Commands to run while things go wrong.

use std::path::Path;

use batonlog::{Command, Entry, History};
use serde_json::{Value, json};

use crate::faults::disk::FaultyDisk;
use crate::faults::image::Image;

/// The folders of earlier formats among the fixtures. The sweeps count commits from 1, so none is trimmed.
pub const EARLIER_FOLDERS: [&str; 3] = ["format-1", "format-1-killed", "format-2-killed"];

pub fn command(request: &Value) -> Command {
    let mut fields = request.as_object().unwrap().clone();
    Command::from_fields(fields.remove("op").unwrap().as_str().unwrap(), fields).unwrap()
}

/// A request for every op, in an order in which one host's every command is accepted and changes something.
pub fn every_command() -> Vec<Value> {
    let active = json!({"status": "active"});
    let script = vec![
        json!({"op": "configure", "modes": {"ask": "small"}}),
        json!({"op": "start", "task": "P", "title": "A root", "mode": "code"}),
        json!({"op": "switch", "task": "P", "profile": {"set": "big"}}),
        json!({"op": "mirrored", "task": "P", "state": "synchronized"}),
        json!({"op": "delegate", "parent": "P", "child": "A", "data": {"call": 1}, "key": "first child"}),
        json!({"op": "charge", "task": "A", "usd": 0.25}),
        json!({"op": "complete", "task": "A", "result": "A result over several sectors. ".repeat(50)}),
        json!({"op": "ack", "task": "P", "through": 1}),
        json!({"op": "annotate", "task": "P", "title": "Renamed"}),
        json!({"op": "prepare", "parent": "P", "child": "B", "before": active}),
        json!({"op": "abort", "child": "B"}),
        json!({"op": "prepare", "parent": "P", "child": "C", "before": active}),
        json!({"op": "commit_failed", "child": "C", "error": "EIO"}),
        json!({"op": "reconcile", "child": "C", "observed": active}),
        json!({"op": "discarded", "child": "C"}),
        json!({"op": "prepare", "parent": "P", "child": "D", "before": active}),
        json!({"op": "commit", "child": "D"}),
        json!({"op": "decline", "task": "D"}),
        json!({"op": "resume", "task": "D"}),
        json!({"op": "kill", "task": "D"}),
        json!({"op": "abandon", "task": "D"}),
        json!({"op": "interrupt", "task": "P"}),
        json!({"op": "resume", "task": "P"}),
        json!({"op": "limit", "task": "P", "max_usd": 9}),
        json!({"op": "progress", "task": "P", "note": "Half way"}),
        json!({"op": "step", "task": "P", "name": "plan", "value": [1], "charges": [{"usd": 0.5}]}),
        json!({"op": "ask", "task": "P", "question": "go", "text": "May I?"}),
        json!({"op": "answer", "task": "P", "question": "go", "value": true}),
        json!({"op": "release", "task": "P"}),
        json!({"op": "claim"}),
        json!({"op": "ack", "task": "P", "through": 2}),
        json!({"op": "suspend", "task": "P", "reason": "An approval"}),
        json!({"op": "send", "task": "P", "text": "Yes"}),
        json!({"op": "cancel", "task": "P"}),
        json!({"op": "retry", "task": "P"}),
        json!({"op": "import", "task": "Z", "title": "From elsewhere"}),
    ];
    // `erase` and `trim` rewrite the log, and have sweeps of their own.
    for op in Command::OPS.iter().filter(|op| !["erase", "trim"].contains(op)) {
        assert!(script.iter().any(|request| request["op"] == *op), "the script lacks `{op}`");
    }
    script
}

/// All of a folder's log, which must be sound.
pub fn log(folder: &Path) -> Vec<Entry> {
    History::open(folder).unwrap().read().map(Result::unwrap).collect()
}

/// A closed ledger whose host ran [`every_command`], a frame for each, and its log.
///
/// A closed ledger and its entries. The ledger has no checkpoint, so opening it reads the whole log.
pub fn closed_ledger() -> (Image, Vec<Entry>) {
    let folder = tempfile::tempdir().unwrap();
    let ledger = FaultyDisk::boot(folder.path()).open_ledger().unwrap();
    every_command().iter().for_each(|request| drop(ledger.send(command(request)).unwrap()));
    ledger.close().unwrap();
    let mut image = Image::of(folder.path());
    image.remove("checkpoints");
    (image, log(folder.path()))
}
