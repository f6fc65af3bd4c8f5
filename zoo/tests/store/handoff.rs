//! A store as the host's side of a handoff.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fs, thread};

use batonlog::command::{Delegate, Start};
use batonlog::{Delegation, HandoffError, HostStore, Intent, Ledger, Observed, TaskId, TaskRecord, Verdict};
use batonlog_zoo::{Error, Store};
use serde_json::json;

use crate::zoo_fixture::{Fixture, RECORD, child, item, waits};

fn ledger() -> Ledger {
    let ledger = Ledger::in_memory();
    ledger.send(Start::new().task("P")).unwrap();
    ledger
}

fn awaiting(store: &Store, task: &str) -> Observed<Option<String>> {
    HostStore::read(store, &task.into()).map(|record| record.awaiting.clone())
}

/// The error of a handoff from P that must roll back and leave every file as it was.
fn refused(store: &Fixture, delegate: Delegate) -> Error {
    let before = store.contents();
    let outcome = ledger().hand_off(&store.store(), delegate);
    assert_eq!(store.contents(), before);
    match outcome {
        Err(HandoffError::RolledBack { error: Some(error), cleanup: None, .. }) => error,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_delegation_is_written_as_the_extension_writes_it() {
    let store = Fixture::new();
    let kept = r#""id":"P","task":"cut \ud83d","workspace":"/w","x":1.50"#;
    let action = r#""pendingAction":{"kind":"create_subtask","actionId":"a1"}"#;
    store.write("P/history_item.json", format!(r#"{{{kept},"childIds":["old"],{action}}}"#));
    let delegate =
        Delegate::new("P").child("C").title("Test it").mode("code").profile(Intent::Set("work".into()));
    assert!(matches!(
        refused(&store, delegate.clone().data(json!({"actionId": "a0"}))),
        Error::NotPending { .. }
    ));

    ledger().hand_off(&store.store(), delegate.data(json!({"actionId": "a1"}))).unwrap();
    let links = r#""childIds":["old","C"],"status":"delegated","awaitingChildId":"C","delegatedToId":"C""#;
    assert_eq!(store.text("P/history_item.json"), format!("{{{kept},{links}}}"));
    let born = store.record("C");
    let fields = json!({
        "ts": born["ts"].as_u64().unwrap(), "task": "Test it", "tokensIn": 0, "tokensOut": 0, "totalCost": 0,
        "workspace": "/w", "status": "active", "parentTaskId": "P",
    });
    assert_eq!(born, item("C", fields));
    assert_eq!(
        store.contents().into_keys().collect::<Vec<_>>(),
        ["C", "C/history_item.json", "P", "P/history_item.json"]
    );
}

#[test]
fn a_failed_handoff_never_costs_the_store_another_task() {
    let unused = json!({"parentTaskId": "P", "totalCost": 0, "tokensIn": 0, "tokensOut": 0});
    let store = Fixture::with(&[
        item("P", json!({"childIds": ["earlier"]})),
        item("earlier", unused),
        item("worked", child("P", "active")),
        item("foreign", json!({})),
    ]);
    for id in ["earlier", "worked", "foreign"] {
        assert!(matches!(refused(&store, Delegate::new("P").child(id)), Error::TaskExists { .. }), "{id}");
    }
    for id in ["../outside", "_index.json", ".."] {
        assert!(matches!(refused(&store, Delegate::new("P").child(id)), Error::BadId { .. }), "{id}");
    }
    store.write("_delegation_repair_intent.json", r#"{"parentTaskId":"P"}"#);
    assert!(matches!(refused(&store, Delegate::new("P")), Error::UnderRepair { .. }));
}

/// Lets another window act between the handoff's read and its write.
struct Raced<F>(Store, F);

impl<F: Fn()> HostStore for Raced<F> {
    type Error = Error;

    fn read(&self, task: &TaskId) -> Observed<TaskRecord> {
        HostStore::read(&self.0, task)
    }

    fn write_delegation(&self, delegation: &Delegation) -> Result<(), Error> {
        self.1();
        self.0.write_delegation(delegation)
    }

    fn discard_child(&self, parent: &TaskId, child: &TaskId) -> Result<(), Error> {
        self.0.discard_child(parent, child)
    }
}

#[test]
fn another_windows_delegation_is_not_overwritten() {
    let store = Fixture::with(&[item("P", json!({}))]);
    let raced = Raced(store.store(), || store.put("P", waits(None, "theirs")));
    match ledger().hand_off(&raced, Delegate::new("P")) {
        Err(HandoffError::Degraded { handoff, error: Some(Error::Changed { .. }), .. }) => {
            assert_eq!(handoff.verdict, Some(Verdict::OtherChild));
        }
        other => panic!("{other:?}"),
    }
    assert_eq!(store.record("P"), item("P", waits(None, "theirs")));
}

#[test]
fn discarding_takes_the_record_and_its_leftovers_but_no_conversation() {
    let store = Fixture::with(&[item("P", json!({}))]);
    store.leftover("C", "new_10", json!({"id": "C", "parentTaskId": "P"}));
    store.write("C/ui_messages.json", "[]");
    store.resumable(&["P"]);
    store.store().discard_child(&"P".into(), &"C".into()).unwrap();
    assert_eq!(store.findings(), ["bad-conversation C", "empty-folder C"]);
    assert_eq!(store.text("C/ui_messages.json"), "[]");
}

#[test]
fn a_read_tells_missing_from_unreadable_and_leaves_the_store_as_it_was() {
    let store = Fixture::with(&[item("busy", json!({}))]);
    store.lock("busy", 0);
    store.write(&format!("torn/{RECORD}"), "{");
    store.write("empty/ui_messages.json", "[]");
    store.leftover("gap", "new_10", item("gap", json!({})));
    store.leftover("gap", "bak_11", item("gap", waits(None, "C")));
    store.lock("gap", 40);
    let before = store.contents();
    use Observed::{Missing, Record, Unreadable};
    assert_eq!(
        ["busy", "torn", "empty", "absent", "../tasks/busy", "gap"]
            .map(|task| awaiting(&store.store(), task)),
        [Unreadable, Unreadable, Missing, Missing, Missing, Record(Some("C".into()))]
    );
    assert_eq!(store.contents(), before);
}

#[test]
fn a_copy_that_the_extension_would_throw_away_never_makes_a_handoff_exact() {
    for (stamps, verdict) in
        [(&["new_10", "bak_11"][..], Verdict::Unchanged), (&["new_10"], Verdict::Missing)]
    {
        let store = Fixture::with(&[item("P", json!({}))]);
        // As if a writer had died between its renames.
        let torn = Raced(store.store(), || {
            fs::remove_file(store.tasks().join("P").join(RECORD)).unwrap();
            for (stamp, fields) in stamps.iter().zip([waits(None, "C"), json!({})]) {
                store.leftover("P", stamp, item("P", fields));
            }
            // A repair intent that names the parent makes this write fail too.
            store.write("_delegation_repair_intent.json", r#"{"parentTaskId":"P"}"#);
        });
        let ledger = ledger();
        assert!(ledger.hand_off(&torn, Delegate::new("P").child("C")).is_err());
        assert_eq!(ledger.handoff("C").unwrap().verdict, Some(verdict));
    }
}

#[test]
fn a_prompt_of_any_length_is_delegated_whole_and_imports_as_its_start() {
    let (store, ledger, prompt) = (Fixture::with(&[item("P", json!({}))]), ledger(), "€".repeat(3 << 20));
    store.store().hand_off(&ledger, Delegate::new("P").child("C").title(&*prompt)).unwrap();
    assert!(store.record("C")["task"] == prompt);
    let other = Ledger::in_memory();
    store.history().import(&other, |_, _| {}).unwrap();
    for ledger in [ledger, other] {
        assert!(ledger.task("C").unwrap().title.as_deref() == Some(&prompt[..65_535]));
    }
}

#[test]
fn a_read_waits_out_a_write_and_sees_what_it_wrote() {
    let store = Fixture::with(&[item("P", json!({}))]);
    let (patient, lock) = (Store::open(store.tasks()).unwrap(), store.lock("P", 0));
    thread::scope(|scope| {
        let reader = scope.spawn(|| awaiting(&patient, "P"));
        thread::sleep(Duration::from_millis(100));
        store.put("P", waits(None, "C"));
        fs::remove_dir(lock).unwrap();
        assert_eq!(reader.join().unwrap(), Observed::Record(Some("C".into())));
    });
}

#[test]
fn the_gap_between_a_writers_renames_is_never_taken_for_a_missing_record() {
    let store = Fixture::with(&[item("P", waits(None, "C"))]);
    let (patient, done) = (Store::open(store.tasks()).unwrap(), AtomicBool::new(false));
    let [record, lock, away] =
        [RECORD, "history_item.json.lock", "away"].map(|name| store.tasks().join("P").join(name));
    thread::scope(|scope| {
        scope.spawn(|| {
            for _ in 0..3000 {
                if fs::create_dir(&lock).is_ok() {
                    // Under a name that no reader could fall back on, so that only the lock can save it.
                    fs::rename(&record, &away).and_then(|()| fs::rename(&away, &record)).unwrap();
                    fs::remove_dir(&lock).unwrap();
                }
                thread::sleep(Duration::from_micros(20));
            }
            done.store(true, Ordering::Relaxed);
        });
        while !done.load(Ordering::Relaxed) {
            assert_eq!(awaiting(&patient, "P"), Observed::Record(Some("C".into())));
        }
    });
}
