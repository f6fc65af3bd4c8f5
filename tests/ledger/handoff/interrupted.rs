//! Handoffs under which the host closes, or the ledger stops answering.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::channel;
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Duration;

use batonlog::command::{Complete, Delegate, Kill};
use batonlog::{Cause, Error, HandoffError, HandoffState, Ledger, Status};

use super::store::{TestStore, Write};
use super::transaction::{then, to_c, with_parent};

#[test]
fn closing_waits_for_a_handoff_on_another_thread() {
    let (ledger, store) = with_parent();
    let (other, barrier) = (ledger.another_host("other").unwrap(), Arc::new(Barrier::new(2)));
    let inside = barrier.clone();
    let paused = then(&store, Write::Lands, move || (0..2).for_each(|_| _ = inside.wait()));
    thread::scope(|scope| {
        scope.spawn(|| ledger.hand_off(&paused, to_c()).unwrap());
        barrier.wait();
        let (ledger, (done, closed)) = (&ledger, channel());
        scope.spawn(move || done.send(ledger.close()).unwrap());
        let (early, meanwhile) =
            (closed.recv_timeout(Duration::from_millis(100)), other.handoff("C").unwrap());
        barrier.wait();
        assert!(early.is_err() && !meanwhile.write_ended && closed.recv().unwrap().is_ok());
    });
    assert_eq!(other.task("C").unwrap().cause, Some(Cause::HostLeft));
}

#[test]
fn a_write_that_closes_the_ledger_ends_before_the_host_does() {
    let (ledger, store) = with_parent();
    let other = ledger.another_host("other").unwrap();
    let (own, watching) = (ledger.clone(), other.clone());
    let closing = then(&store, Write::Lands, move || {
        own.close().unwrap();
        assert!(!watching.handoff("C").unwrap().write_ended);
        let another = own.hand_off(&TestStore::with(&["Q"]), Delegate::new("Q"));
        assert!(matches!(another, Err(HandoffError::Ledger(Error::HostEnded(_)))));
    });
    assert_eq!(ledger.hand_off(&closing, to_c()).unwrap().run, None);
    assert_eq!(other.task("C").unwrap().cause, Some(Cause::HostLeft));
}

/// P's handoff to C is in doubt, its write has landed, and this host still owns P.
fn broken_off() -> (Ledger, TestStore) {
    let (ledger, store) = with_parent();
    let panicking = then(&store, Write::Lands, || std::panic::resume_unwind(Box::new("boom")));
    assert!(catch_unwind(AssertUnwindSafe(|| ledger.hand_off(&panicking, to_c().key("k")))).is_err());
    (ledger, store)
}

#[test]
fn a_child_that_is_rolled_forward_in_passing_is_not_started() {
    let (ledger, store) = broken_off();
    assert_eq!(ledger.recover_dry_run(&store).unwrap().resumable, ["C"]);
    assert_eq!(ledger.recover(&store).unwrap().resumable, ["C"]);
    assert_eq!(ledger.task("C").unwrap().cause, Some(Cause::NotStarted));

    let (ledger, store) = broken_off();
    ledger.hand_off(&store, Delegate::new("P").child("D")).unwrap();
    assert_eq!(ledger.task("P").unwrap().awaiting, ["D"]);
}

#[test]
fn the_same_key_hands_over_a_child_that_was_not_started() {
    let (ledger, store) = broken_off();
    assert_eq!(ledger.hand_off(&store, to_c().key("k")).unwrap().run, Some(1));
    assert_eq!(ledger.task("C").unwrap().status, Status::Active);
}

#[test]
fn a_severed_child_is_told_to_stop() {
    let (ledger, _) = with_parent();
    let replace = [to_c().into(), Kill::new("C").into(), Delegate::new("P").into()];
    assert!(ledger.send_all(replace).iter().all(Result::is_ok));
    assert!(ledger.send(Complete::new("C")).unwrap_err().hint().starts_with("Stop its work"));
}

#[cfg(unix)]
#[test]
fn a_commit_that_a_paused_keeper_takes_late_leaves_the_child_not_started() {
    use std::sync::Mutex;
    use std::time::Instant;

    use batonlog::command::Start;

    use crate::support::process::HostProcess;

    let (folder, store) = (tempfile::tempdir().unwrap(), TestStore::with(&["P"]));
    let mut keeper = HostProcess::start(folder.path().as_os_str(), "keeper");
    keeper.send(r#"{"op":"start"}"#);
    keeper.reply().unwrap();
    let ledger = Ledger::options().timeout(Duration::from_secs(1)).open(folder.path()).unwrap();
    ledger.send(Start::new().task("P")).unwrap();

    let keeper = Arc::new(Mutex::new(keeper));
    let paused = keeper.clone();
    let pausing = then(&store, Write::Lands, move || paused.lock().unwrap().pause(true));
    let unsettled = ledger.hand_off(&pausing, to_c());
    keeper.lock().unwrap().pause(false);
    assert!(matches!(unsettled, Err(HandoffError::Unsettled { .. })), "{unsettled:?}");

    // The host sends nothing more. If `commit_failed` overtook `commit`, the handoff is in doubt instead.
    let (other, began) = (Ledger::open(folder.path()).unwrap(), Instant::now());
    while other.recover(&store).unwrap().resumable != ["C"] {
        assert!(began.elapsed().as_secs() < 60, "C is {:?}", other.task("C"));
        thread::sleep(Duration::from_millis(10));
    }
    assert_eq!(other.handoff("C").unwrap().state, HandoffState::Committed);
    assert_eq!(other.task("C").unwrap().cause, Some(Cause::NotStarted));
    assert_eq!(ledger.send(Delegate::new("P")).unwrap().severed, ["C"]);
}
