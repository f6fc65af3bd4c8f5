//! A host that loses its connection, and so is taken for dead, while its write goes on.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use batonlog::command::{Delegate, Resume, Start};
use batonlog::{Cause, HandedOff, HandoffError, HandoffState, Ledger, Link, Verdict};

use crate::ledger::handoff::store::{TestStore, Write};
use crate::postgres::eventually;
use crate::postgres::server::Database;

/// Hands off from P to C. Before the write the host is cut off, and `meanwhile` is given another.
fn cut_off(
    database: &Database,
    store: &TestStore,
    meanwhile: impl FnOnce(&Ledger) + Send,
    write: Write,
    after_the_write: fn(),
) -> Result<HandedOff, HandoffError<String>> {
    let host = Ledger::open(database.place("a")).unwrap();
    host.send(Start::new().task("P")).unwrap();
    let barrier = std::sync::Arc::new(std::sync::Barrier::new(2));
    let inside = barrier.clone();
    let slow = store.hooked(write, move |step| {
        match step {
            "write the child" => (0..2).for_each(|_| _ = inside.wait()),
            "report" => after_the_write(),
            _ => {}
        }
        true
    });
    std::thread::scope(|scope| {
        let handoff = scope.spawn(|| host.hand_off(&slow, Delegate::new("P").child("C")));
        barrier.wait();
        let done = catch_unwind(AssertUnwindSafe(|| {
            database.disconnect_hosts();
            let other = Ledger::open(database.place("a")).unwrap();
            eventually(|| other.handoff("C").unwrap().write_ended);
            meanwhile(&other);
        }));
        barrier.wait();
        done.and(handoff.join()).unwrap_or_else(|panic| resume_unwind(panic))
    })
}

fn rolls_back(store: &TestStore) -> impl FnOnce(&Ledger) + Send {
    |other| assert_eq!(other.recover(store).unwrap().handoffs[0].state, HandoffState::RolledBack)
}

#[test]
fn a_write_that_nobody_has_judged_is_committed_and_its_child_not_started() {
    let (database, store) = (database!(), TestStore::with(&["P"]));
    let child = cut_off(&database, &store, |_| {}, Write::Lands, || {}).unwrap();
    assert_eq!((child.run, child.verdict), (None, Some(Verdict::Exact)));
    assert_eq!(Ledger::open(database.place("a")).unwrap().task("C").unwrap().cause, Some(Cause::NotStarted));
}

#[test]
fn a_write_that_lands_after_its_rollback_is_reported_by_its_host() {
    let (database, store) = (database!(), TestStore::with(&["P"]));
    let late = cut_off(&database, &store, rolls_back(&store), Write::Lands, || {});
    let Err(HandoffError::Degraded { handoff, .. }) = late else { panic!("{late:?}") };
    assert_eq!((handoff.state, handoff.verdict), (HandoffState::Degraded, Some(Verdict::Exact)));
    assert_eq!(Ledger::open(database.place("a")).unwrap().task("C").unwrap().link, Some(Link::Detached));
}

#[test]
fn what_a_failed_write_leaves_after_its_rollback_is_discarded() {
    let (database, store) = (database!(), TestStore::with(&["P"]));
    let late = cut_off(&database, &store, rolls_back(&store), Write::Fails, || {});
    assert!(matches!(late, Err(HandoffError::RolledBack { .. })), "{late:?}");
    assert_eq!(store.record("C"), None);
}

#[test]
fn a_late_write_that_its_host_never_reports_is_found_by_the_next_handoff() {
    let (database, store) = (database!(), TestStore::with(&["P"]));
    let dies = || resume_unwind(Box::new("gone"));
    let late = || cut_off(&database, &store, rolls_back(&store), Write::Lands, dies);
    assert!(catch_unwind(AssertUnwindSafe(late)).is_err());

    let next = Ledger::open(database.place("a")).unwrap();
    assert_eq!(next.handoff("C").unwrap().state, HandoffState::RolledBack);
    next.send(Resume::new("P")).unwrap();
    next.hand_off(&store, Delegate::new("P").child("D")).unwrap();
    assert_eq!(next.task("C").unwrap().cause, Some(Cause::Degraded));
}
