//! What the transaction returns, and who waits for it.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::channel;
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Duration;

use batonlog::command::{Abandon, Cancel, Complete, Delegate, Kill, Prepare, Resume, Start};
use batonlog::{
    Command, HandoffError, HandoffState, Intent, Join, Ledger, Observed, ParentRecord, TaskRecord, Verdict,
};

use super::store::{TestStore, Write};

pub fn with_parent() -> (Ledger, TestStore) {
    let ledger = Ledger::in_memory();
    ledger.send(Start::new().task("P")).unwrap();
    (ledger, TestStore::with(&["P"]))
}

/// A store that runs `act` once its write is done and before it reports.
pub fn then(store: &TestStore, write: Write, act: impl Fn() + Send + Sync + 'static) -> TestStore {
    store.hooked(write, move |step| {
        (step == "report").then(&act);
        true
    })
}

pub fn to_c() -> Delegate {
    Delegate::new("P").child("C")
}

#[test]
fn a_failed_write_that_landed_carries_on() {
    let (ledger, store) = with_parent();
    store.set_write(Write::LandsAndFails);
    let child = ledger.hand_off(&store, to_c()).unwrap();
    assert_eq!((child.verdict, child.run), (Some(Verdict::Exact), Some(1)));
    assert_eq!(ledger.handoff("C").unwrap().error.as_deref(), Some("EIO"));
}

#[test]
fn it_says_what_it_severed_whether_it_commits_or_reconciles() {
    for write in [Write::Lands, Write::LandsAndFails] {
        let (ledger, store) = with_parent();
        let chain = [Delegate::new("P").child("old"), Delegate::new("old").child("older")].map(Command::from);
        assert!(
            ledger.send_all(chain.into_iter().chain([Kill::new("older").into()])).iter().all(Result::is_ok)
        );
        store.set_write(write);
        assert_eq!(ledger.hand_off(&store, to_c()).unwrap().severed, ["old", "older"]);
    }
}

#[test]
fn a_failed_clean_up_comes_after_the_first_error_and_recovery_tries_again() {
    let (ledger, store) = with_parent();
    let failure = ledger.hand_off(&store.hooked(Write::Fails, |step| step != "discard"), to_c()).unwrap_err();
    assert_eq!(
        failure.to_string(),
        "the delegation to C was not written: EIO; nor was the child discarded: `discard` failed"
    );
    assert!(store.record("C").is_some() && ledger.recovery().unwrap().handoffs[0].needs_discarding);
    assert!(!ledger.recover(&store).unwrap().handoffs[0].needs_discarding && store.record("C").is_none());
    assert!(ledger.recover(&store).unwrap().handoffs.is_empty());
}

#[test]
fn any_other_verdict_destroys_nothing_and_comes_with_its_evidence() {
    let (ledger, store) = with_parent();
    let records = store.records.clone();
    let meddle =
        move || drop(records.lock().unwrap().insert("P".into(), TaskRecord::with_status("completed")));
    let Err(HandoffError::Degraded { handoff, error, .. }) =
        ledger.hand_off(&then(&store, Write::Fails, meddle), to_c())
    else {
        panic!("the handoff is not degraded");
    };
    let Some(Observed::Record(observed)) = handoff.observed else { panic!("there is no evidence") };
    assert_eq!((handoff.verdict, error.as_deref()), (Some(Verdict::Drifted), Some("EIO")));
    assert_eq!(
        (handoff.before.status.as_deref(), observed.status.as_deref()),
        (Some("active"), Some("completed"))
    );
    assert!(store.record("C").is_some() && ledger.task("C").is_ok());
}

#[test]
fn a_commit_that_is_refused_after_the_write_is_reconciled() {
    let during_the_write = |command: Command| {
        let (ledger, store) = with_parent();
        let other = ledger.another_host("other").unwrap();
        ledger
            .hand_off(&then(&store, Write::Lands, move || drop(other.send(command.clone()).unwrap())), to_c())
    };
    let child = during_the_write(Resume::new("P").take(true).into()).unwrap();
    assert_eq!((child.verdict, child.run), (Some(Verdict::Exact), None));
    let cancelled = during_the_write(Cancel::new("P").into());
    assert!(
        matches!(cancelled, Err(HandoffError::Degraded { handoff, error: None, .. }) if handoff.state == HandoffState::Aborted)
    );
}

#[test]
fn nothing_is_begun_without_a_record_or_for_a_parallel_child() {
    let (ledger, store) = with_parent();
    let missing = ledger.hand_off(&TestStore::default(), to_c());
    assert!(matches!(missing, Err(HandoffError::NoRecord { observed: Observed::Missing, .. })));
    assert!(matches!(ledger.hand_off(&store, to_c().join(Join::Parallel)), Err(HandoffError::Ledger(_))));
    assert_eq!(ledger.head().unwrap().position, 1);
}

#[test]
fn a_panic_leaves_the_handoff_in_doubt_and_a_dry_run_leaves_it_so() {
    let (ledger, store) = with_parent();
    let panicking = then(&store, Write::Fails, || std::panic::resume_unwind(Box::new("boom")));
    assert!(catch_unwind(AssertUnwindSafe(|| ledger.hand_off(&panicking, to_c()))).is_err());

    let head = ledger.head().unwrap();
    assert_eq!(ledger.recover_dry_run(&store).unwrap().handoffs[0].state, HandoffState::RolledBack);
    assert_eq!((ledger.head().unwrap(), ledger.handoff("C").unwrap().state), (head, HandoffState::InDoubt));
    assert!(store.record("C").is_some());

    // The parent's next handoff needs no recovery first.
    assert!(ledger.hand_off(&store, Delegate::new("P").child("D")).is_ok() && store.record("C").is_none());
}

#[test]
fn a_key_writes_once_and_is_free_again_after_a_rollback() {
    let (ledger, store) = with_parent();
    let keyed = || Delegate::new("P").key("call-1");
    assert!(ledger.hand_off(&store.hooked(Write::Fails, |_| true), keyed()).is_err());
    let (first, again) =
        (ledger.hand_off(&store, keyed()).unwrap(), ledger.hand_off(&store, keyed()).unwrap());
    assert_eq!((first.replayed, again.replayed, &again.task), (false, true, &first.task));
    assert_eq!(store.record("P").unwrap().children, [first.task.to_string()]);
}

#[test]
fn the_child_gets_its_whole_configuration_or_none_and_knows_it_after_a_restart() {
    let (folder, store) = (tempfile::tempdir().unwrap(), TestStore::with(&["P"]));
    let ledger = Ledger::open(folder.path()).unwrap();
    ledger.send(Start::new().task("P")).unwrap();
    let mut profiles = BTreeMap::from([("big".to_owned(), ("model-1", 0.5))]);
    let delegate = || to_c().mode("code").profile(Intent::set("big")).key("k");
    let execution = ledger.hand_off_with(&store, delegate(), &profiles).unwrap().execution.unwrap();
    assert_eq!(
        (execution.mode.as_deref(), &*execution.profile, execution.configuration),
        (Some("code"), "big", ("model-1", 0.5))
    );
    drop(ledger);

    let ledger = Ledger::open(folder.path()).unwrap();
    profiles.insert("big".into(), ("model-2", 0.5));
    let context = ledger.task("C").unwrap().context;
    assert!(context.was_given(&execution.configuration) && !context.was_given(&profiles["big"]));
    assert_eq!(ledger.hand_off_with(&store, delegate(), &profiles).unwrap().execution, None);
}

#[test]
fn completion_and_abandonment_wait_for_their_own_parent_and_no_other() {
    for command in [Command::from(Complete::new("P")), Abandon::new("old").into()] {
        let (ledger, store) = with_parent();
        let setup =
            [Start::new().task("Q").into(), Delegate::new("P").child("old").into(), Kill::new("old").into()];
        assert!(ledger.send_all(setup).iter().all(Result::is_ok));
        let barrier = Arc::new(Barrier::new(2));
        let inside = barrier.clone();
        let paused = then(&store, Write::Fails, move || (0..2).for_each(|_| _ = inside.wait()));

        thread::scope(|scope| {
            scope.spawn(|| ledger.hand_off(&paused, to_c()).unwrap_err());
            barrier.wait();
            let (ledger, (done, finished)) = (&ledger, channel());
            scope.spawn(move || done.send(ledger.send(command)).unwrap());
            let other = ledger.hand_off(&TestStore::with(&["Q"]), Delegate::new("Q"));
            let early = finished.recv_timeout(Duration::from_millis(50));
            barrier.wait();
            assert!(other.is_ok() && early.is_err() && finished.recv().unwrap().is_ok());
        });
    }
}

#[test]
fn a_write_that_lands_and_ends_just_after_recovery_has_read_is_not_rolled_back() {
    let (writer, store) = with_parent();
    let ledger = writer.another_host("recovering").unwrap();
    writer.send(Prepare::new("P", ParentRecord::with_status("active")).child("C")).unwrap();
    ledger.send(Resume::new("P").take(true)).unwrap();
    let (records, reads) = (store.records.clone(), AtomicUsize::new(0));
    let racing = store.hooked(Write::Lands, move |step| {
        // The parent has been read, and the child is next.
        if step == "read" && reads.fetch_add(1, Ordering::SeqCst) == 1 {
            let written = [("P", "delegated"), ("C", "active")];
            records
                .lock()
                .unwrap()
                .extend(written.map(|(id, status)| (id.into(), TaskRecord::with_status(status))));
            writer.close().unwrap();
        }
        true
    });
    assert_eq!(ledger.recover(&racing).unwrap().handoffs[0].state, HandoffState::Degraded);
    assert!(store.record("C").is_some());
}

#[test]
fn a_handoff_makes_the_same_task_as_a_delegation_from_every_field() {
    let delegate = to_c()
        .title("Write it")
        .data(serde_json::json!({"call": 7}))
        .join(Join::Exclusive)
        .mode("code")
        .profile(Intent::set("big"))
        .catalog(batonlog::Catalog::new([("big", "its configuration")]).unwrap())
        .timeout_ms(3_600_000)
        .idle_ms(1_800_000)
        .max_usd(2.5)
        .max_tokens(9_000)
        .label("team", "red")
        .run(1)
        .key("k");
    let fields = serde_json::to_value(&delegate).unwrap();
    assert!(fields.as_object().unwrap().values().all(|value| !value.is_null()), "give every field: {fields}");

    let child = |make: &dyn Fn(&Ledger, &TestStore)| {
        let (ledger, store) = with_parent();
        make(&ledger, &store);
        let task = ledger.task("C").unwrap();
        assert_eq!(task.deadline, Some(task.created.plus_ms(3_600_000)));
        let mut fields = serde_json::to_value(task).unwrap();
        for of_its_own_ledger in ["created", "changed", "seen", "deadline", "owner_id"] {
            fields.as_object_mut().unwrap().remove(of_its_own_ledger);
        }
        fields
    };
    let handed_off = child(&|ledger, store| drop(ledger.hand_off(store, delegate.clone()).unwrap()));
    assert_eq!(handed_off, child(&|ledger, _| drop(ledger.send(delegate.clone()).unwrap())));
    assert_eq!((&handed_off["max_usd"], &handed_off["labels"]["team"]), (&2.5.into(), &"red".into()));
}
