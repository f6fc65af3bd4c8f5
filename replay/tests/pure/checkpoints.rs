//! What a checkpoint writes and what stays in memory. The scenarios show that no answer depends on either.

use std::sync::Arc;

use batonlog_core::command::{Abort, Annotate, Complete, Delegate, Prepare, Start};
use batonlog_core::{ParentRecord, View};
use batonlog_projections::{Checkpoint, Rows, State};
use batonlog_replay::{decide, replay};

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

fn written(checkpoint: &Checkpoint) -> Vec<String> {
    let sign = |value: Option<_>| if value.is_some() { '+' } else { '-' };
    let mut keys: Vec<_> =
        checkpoint.writes().map(|(key, value)| format!("{}{}", sign(value), key.escape_ascii())).collect();
    keys.sort();
    keys
}

#[test]
fn a_checkpoint_writes_only_what_changed() {
    let mut ledger = history(Keeping::InMemory);
    assert_eq!(written(&ledger.state.checkpoint(0)), ["+HD", "+Kk", "+TC", "+s", "+tP"]);
    assert_eq!(written(&ledger.state.checkpoint(0)), ["+s"]);
    ledger.accept(Annotate::new("C").title("again"));
    assert_eq!(written(&ledger.state.checkpoint(0)), ["+TC", "+s"]);
    ledger.accept(batonlog_core::command::Resume::new("C").reopen(true));
    assert_eq!(written(&ledger.state.checkpoint(0)), ["+s", "+tC", "-TC"]);
}

#[test]
fn finished_rows_leave_memory_once_they_are_filed() {
    // Nothing reaches this archive, so a row that has left memory is nowhere.
    let mut state = history(Keeping::InMemory).state;
    let mut held_after = |filed| {
        state.checkpoint(filed);
        let task = |id: &str| state.task(&id.into()).unwrap().is_some();
        let handoff = state.handoff(&"D".into()).unwrap().is_some();
        [task("P"), task("C"), handoff, state.receipt(&"k".into()).unwrap().is_some()]
    };
    assert_eq!(held_after(2), [true, true, true, true]);
    assert_eq!(held_after(3), [true, false, true, true]);
    assert_eq!(held_after(5), [true, false, false, false]);
}

#[test]
fn a_damaged_row_is_an_error_and_never_an_absent_task() {
    let rows = history(Keeping::InMemory).state.rows().unwrap();
    let damaged = |key: &[u8]| {
        let mut rows: Rows = rows.clone();
        rows.get_mut(key).unwrap().pop();
        State::restore(Arc::new(rows))
    };
    for live in [&b"s"[..], b"tP"] {
        assert!(damaged(live).err().unwrap().to_string().contains("malformed"));
    }
    let state = damaged(b"TC").unwrap();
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
