//! Following commits, and waiting on a task.

use std::thread;
use std::time::Duration;

use batonlog::command::{Ack, Cancel, Complete, Delegate, Interrupt, Resume, Start};
use batonlog::{Cause, Command, Ledger, Status, Wake};

use crate::ledger::handoff::store::TestStore;

#[test]
fn a_subscriber_gets_every_commit_in_order_across_a_change_of_keeper() {
    let folder = tempfile::tempdir().unwrap();
    let keeper = Ledger::open(folder.path()).unwrap();
    let (writer, follower) =
        (keeper.another_host("writer").unwrap(), keeper.another_host("follower").unwrap());
    let (mut slow, mut commits) = (follower.subscribe(0), follower.subscribe(0));
    let following =
        thread::spawn(move || commits.by_ref().map(|commit| commit.unwrap().position).take(3000).collect());

    let starts = || (0..1500).map(|_| Command::from(Start::new()));
    assert!(writer.send_all(starts()).iter().all(Result::is_ok));
    keeper.close().unwrap();
    assert!(writer.send_all(starts()).iter().all(Result::is_ok));
    let followed: Vec<_> = following.join().unwrap();
    assert_eq!(followed, Vec::from_iter(1..=3000));

    // The slow subscriber has read nothing so far, and has held up nobody.
    assert!(slow.by_ref().take(3000).map(|commit| commit.unwrap().position).eq(1..=3000));
    follower.close().unwrap();
    assert!(slow.all(|commit| commit.is_ok()));
}

#[test]
fn a_position_past_the_end_is_refused() {
    let mut commits = Ledger::in_memory().subscribe(1);
    assert_eq!(commits.next_within(Duration::ZERO).unwrap_err().code(), "bad-request");
}

#[test]
fn no_commit_of_a_handoff_shows_a_parent_without_its_child() {
    let (ledger, store) = (Ledger::in_memory(), TestStore::with(&["P"]));
    ledger.send(Start::new().task("P")).unwrap();
    ledger.hand_off(&store, Delegate::new("P").child("C")).unwrap();
    let seen = ledger.subscribe(0).take(3).map(|commit| {
        let then = ledger.at(commit.unwrap().position).unwrap();
        (then.task("P").unwrap().status, then.tasks(Status::Active).unwrap())
    });
    let (before, after) = ((Status::Active, vec!["P".into()]), (Status::Delegated, vec!["C".into()]));
    assert_eq!(seen.collect::<Vec<_>>(), [before.clone(), before, after]);
}

#[test]
fn a_wait_ends_when_the_task_wakes_is_interrupted_or_is_cancelled() {
    let after = |commands: Vec<Command>| {
        let folder = tempfile::tempdir().unwrap();
        let other = Ledger::open(folder.path()).unwrap();
        let ledger = other.another_host("waiter").unwrap();
        ledger.send(Start::new().task("P")).unwrap();
        ledger.send(Delegate::new("P").child("C")).unwrap();
        other.send(Resume::new("C").take(true)).unwrap();
        assert_eq!(ledger.wait("P", 1, Duration::from_millis(1)), Ok(None));
        let waiting = thread::spawn(move || {
            let wake = ledger.wait("P", 1, Duration::MAX).unwrap().unwrap();
            if ledger.send(Ack::new("P", 1)).is_ok() && matches!(wake, Wake::Woken { .. }) {
                assert_eq!(ledger.wait("P", 1, Duration::ZERO), Ok(None));
            }
            wake
        });
        assert!(other.send_all(commands).iter().all(Result::is_ok));
        waiting.join().unwrap()
    };
    assert!(
        matches!(after(vec![Complete::new("C").into()]), Wake::Woken { inbox, .. } if inbox[0].child == "C")
    );
    assert!(matches!(
        after(vec![Interrupt::new("P").into()]),
        Wake::Interrupted { cause: Some(Cause::Interrupted), .. }
    ));
    assert!(matches!(after(vec![Resume::new("P").take(true).into()]), Wake::Interrupted { cause: None, .. }));
    assert_eq!(after(vec![Cancel::new("P").into()]), Wake::Cancelled);
}
