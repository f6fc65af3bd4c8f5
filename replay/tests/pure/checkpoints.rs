//! What a checkpoint writes and what stays in memory. The scenarios show that no answer depends on either.

use std::sync::Arc;

use batonlog_core::command::{Abort, Ack, Annotate, Charge, Complete, Delegate, Prepare, Resume, Start};
use batonlog_core::{ParentRecord, View};
use batonlog_projections::{State, mentions_in};
use batonlog_replay::{decide, replay};

use crate::archive::Layers;
use crate::ledger::{Keeping, Ledger, host};

/// P is live. C, the handoff to D and the key k are finished, the last at position 5.
fn history(keeping: Keeping) -> Ledger {
    let mut ledger = Ledger::new(keeping);
    ledger.accept(Start::new().task("P"));
    ledger.accept(Delegate::new("P").child("C"));
    ledger.accept(Complete::new("C"));
    ledger.accept(Prepare::new("P", ParentRecord::default()).child("D"));
    ledger.accept(Abort::new("D").key("k"));
    ledger
}

/// The keys of the next checkpoint, which the state then rests on.
fn written(ledger: &mut Ledger, layers: &mut Layers) -> Vec<String> {
    let rows = ledger.state.checkpoint_data().checkpoint().rows;
    let keys = rows.iter().map(|(key, _)| key.escape_ascii().to_string()).collect();
    layers.push(rows);
    ledger.state.evict_to(Arc::new(layers.clone()), ledger.log.len() as u64);
    keys
}

#[test]
fn a_checkpoint_has_only_the_finished_rows_and_the_entries_that_are_new() {
    let (ledger, layers) = (&mut history(Keeping::InMemory), &mut Layers::default());
    assert_eq!(written(ledger, layers), ["CP", "E", "HD", "IP", "Kk", "PP", "TC"]);
    assert_eq!(written(ledger, layers), ["E"]);
    // Neither P's inbox nor its children are written again.
    ledger.accept(Charge::new("P").usd(1.0));
    ledger.accept(Annotate::new("C").title("again"));
    assert_eq!(written(ledger, layers), [r"$\x00\x00\x00\x00\x00\x00\x00\x01", "E", "TC"]);
    ledger.accept(Resume::new("C").reopen(true));
    assert_eq!(written(ledger, layers), ["E"]);
    ledger.accept(Complete::new("C"));
    ledger.accept(Ack::new("P", 2));
    assert_eq!(written(ledger, layers), ["E", "TC"]);
}

#[test]
fn no_text_is_in_a_checkpoint() {
    let mut ledger = Ledger::new(Keeping::InMemory);
    ledger.accept(Start::new().task("P").title("secret").data(serde_json::json!("secret")));
    ledger.accept(Delegate::new("P").child("C").title("secret"));
    ledger.accept(Complete::new("C").result("secret"));
    let checkpoint = ledger.state.checkpoint_data().checkpoint();
    let mut parts = checkpoint.rows.iter().map(|(_, row)| row).chain([&checkpoint.unfinished[..]]);
    assert!(parts.all(|bytes| !String::from_utf8_lossy(bytes).contains("secret")));
}

#[test]
fn finished_rows_leave_memory_once_an_archive_has_them() {
    // This archive is empty, so a row that has left memory is nowhere.
    let mut state = history(Keeping::InMemory).state;
    let mut held_after = |end| {
        state.evict_to(Arc::new(Layers::default()), end);
        let task = |id: &str| state.task(&id.into()).unwrap().is_some();
        let handoff = state.handoff(&"D".into()).unwrap().is_some();
        [task("P"), task("C"), handoff, state.receipt(&"k".into()).unwrap().is_some()]
    };
    assert_eq!(held_after(2), [true, true, true, true]);
    assert_eq!(held_after(3), [true, false, true, true]);
    assert_eq!(held_after(5), [true, false, false, false]);
}

#[test]
fn mentions_are_found_across_checkpoints() {
    let (ledger, mut layers) = (history(Keeping::InMemory), Layers::default());
    let mut state = State::default();
    state.track_checkpoints(None);
    for commits in ledger.log.chunks(2) {
        commits.iter().for_each(|commit| replay(&mut state, commit).unwrap());
        layers.push(state.checkpoint_data().checkpoint().rows);
        state.evict_to(Arc::new(layers.clone()), state.now().position);
    }
    let of = |task: &str, after| mentions_in(&layers, &task.into(), after).unwrap();
    assert_eq!(
        [of("P", 0), of("C", 0), of("C", 2), of("D", 4), of("X", 0)],
        [&[1, 3][..], &[2, 3], &[3], &[5], &[]]
    );
}

#[test]
fn a_damaged_row_is_an_error_and_never_an_absent_task() {
    let (checkpoint, mut layers) =
        (history(Keeping::InMemory).state.checkpoint_data().checkpoint(), Layers::default());
    layers.push(checkpoint.rows);
    layers.0.get_mut(&b"TC"[..]).unwrap()[0].pop();
    let restore = |unfinished| State::default().restore(Arc::new(layers.clone()), unfinished, 0);
    assert!(restore(&checkpoint.unfinished[1..]).err().unwrap().to_string().contains("malformed"));
    let state = restore(&checkpoint.unfinished).unwrap();
    assert!(state.all_tasks().is_err());
    assert!(decide(&state, &host(1, "a"), &Start::new().task("C").into(), &|| unreachable!()).is_err());
}

#[test]
fn a_log_that_cannot_have_happened_is_an_error() {
    let log = history(Keeping::InMemory).log;
    let error = |order: &[usize]| {
        let mut state = State::default();
        order.iter().try_for_each(|&at| state.apply(&log[at])).unwrap_err().to_string()
    };
    assert_eq!(error(&[0, 0]), "task P is made twice");
    assert_eq!(error(&[0, 2]), "an event refers to C, which does not exist");
    assert!(error(&[1]).ends_with("acts without having joined"));
    assert_eq!(
        replay(&mut State::default(), &log[1]).unwrap_err().to_string(),
        "commit 2 is where 1 should be"
    );
}
