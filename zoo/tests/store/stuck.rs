//! States that real extensions have left tasks in, each with its finding and its cure.

use batonlog::Ledger;
use batonlog_zoo::{Error, Extension};
use serde_json::{Value, json};

use crate::zoo_fixture::{Fixture, RECORD, chain, child, item, pending, said, waits};

/// The fields of a task that waits on `child`, though it is marked active.
fn active_and_waiting(parent: Option<&str>, child: &str) -> Value {
    let mut fields = waits(parent, child);
    fields["status"] = "active".into();
    fields
}

/// Writes the index that Roo Code would have written just now.
fn current_index(store: &Fixture, entries: &[Value]) {
    store.write(
        "_index.json",
        json!({"version": 1, "updatedAt": entries[0]["ts"], "entries": entries}).to_string(),
    );
}

fn index(store: &Fixture) -> Value {
    serde_json::from_str::<Value>(&store.text("_index.json")).unwrap()["entries"].take()
}

#[test]
fn an_active_parent_still_takes_the_result_of_the_child_that_it_awaits() {
    let store = Fixture::with(&[item("P", active_and_waiting(None, "C")), item("C", child("P", "active"))]);
    assert_eq!((store.findings(), store.plan().commands[1].awaited), (vec![], Some(true)));
    store.put("C", child("P", "completed"));
    assert_eq!(store.findings(), ["stale-pointer P"]);
}

#[test]
fn a_chain_is_dead_wherever_an_active_task_waits_in_it() {
    for (middle, last) in [("C", "active"), ("D", "active"), ("C", "interrupted")] {
        let store = Fixture::with(&chain(&["P", "C", "D", "G"], last));
        let mut record = store.record(middle);
        record["status"] = "active".into();
        store.put(middle, record);
        assert_eq!(store.findings(), ["dead-chain P"]);
        store.repair().unwrap();
        assert!(store.may_delegate("P") && !store.history().diagnose().has_errors());
    }
}

#[test]
fn an_active_top_is_not_blocked_and_hides_no_chain_below_it() {
    let store = Fixture::with(&chain(&["T", "P", "C", "G"], "interrupted"));
    store.put("T", active_and_waiting(None, "P"));
    assert_eq!(store.findings(), ["dead-chain P"]);
}

#[test]
fn a_result_that_awaits_approval_is_named_and_never_repaired_away() {
    let store = Fixture::with(&[item("P", waits(None, "C")), item("C", pending("P", "finish_subtask"))]);
    assert_eq!(store.findings(), ["pending-finish C"]);
    assert_eq!(store.history().diagnose().waits, []);
    assert_eq!(store.history().plan_repair().edits(), []);
}

#[test]
fn no_interrupted_task_is_left_with_a_delegation_pending() {
    let store = Fixture::with(&[item("P", waits(None, "C")), item("G", pending("C", "create_subtask"))]);
    let mut middle = waits(Some("P"), "G");
    middle["pendingAction"] = store.record("G")["pendingAction"].take();
    store.put("C", middle);
    assert_eq!(store.findings(), ["dead-chain P", "pending-delegation G"]);
    store.repair().unwrap();
    assert!(["C", "G"].iter().all(|id| store.record(id).get("pendingAction").is_none()));
    assert!(store.findings().is_empty());
}

#[test]
fn a_stale_index_blocks_in_roo_code_alone_and_keeps_what_only_it_has() {
    let released = json!({"status": "active", "childIds": ["C"], "completedByChildId": "C"});
    let store = Fixture::with(&[item("P", released.clone()), item("C", child("P", "completed"))]);
    let mut listed = chain(&["P", "C"], "active");
    listed[0]["totalCost"] = 7.into();
    current_index(&store, &listed);
    assert_eq!(store.findings(), ["stale-index P", "stale-index C"]);
    assert_eq!(store.store().with_extension(Extension::Zoo).read().unwrap().diagnose().findings, []);

    let before = store.contents();
    store.repair().unwrap();
    let mut mended = item("P", released);
    mended["totalCost"] = 7.into();
    assert_eq!(index(&store), json!([mended, store.record("C")]));
    assert_eq!(store.changed_since(&before), ["_index.json"]);

    store.index(&listed);
    assert!(store.findings().is_empty(), "an index that is long out of date is nobody's");
}

#[test]
fn a_parent_is_released_from_a_child_that_is_done_or_gone() {
    let done = json!({"parentTaskId": "P", "status": "completed", "completionResultSummary": "It works"});
    let items = [item("P", waits(None, "C")), item("C", done), item("Q", waits(None, "gone"))];
    for store in [Fixture::with(&items), Fixture::new()] {
        current_index(&store, &items);
        store.repair().unwrap();
        let result = json!({
            "status": "active", "childIds": ["C"], "completedByChildId": "C", "completionResultSummary": "It works",
        });
        let nothing = json!({"status": "active", "childIds": ["gone"]});
        assert_eq!(index(&store), json!([item("P", result), items[1], item("Q", nothing)]));
        assert_eq!(store.findings(), ["deleted-children Q"]);
    }
}

#[test]
fn a_parent_is_not_released_from_a_child_that_appears_after_all() {
    let store = Fixture::with(&[item("P", waits(None, "C"))]);
    let plan = store.history().plan_repair();
    store.lock("C", 0);
    assert!(matches!(plan.apply(|_| {}), Err(Error::Changed { .. })));
    store.put("C", child("P", "active"));
    assert!(matches!(plan.apply(|_| {}), Err(Error::Changed { .. })));
    assert_eq!(store.record("P"), item("P", waits(None, "C")));

    store.lock("C", 60);
    store.write(&format!("C/{RECORD}"), r#"{"id":"C",}"#);
    let plan = store.history().plan_repair();
    assert_eq!((plan.edits(), &*plan.skipped()[0].task), (&[][..], "P"), "its record may yet be mended");
}

#[test]
fn a_lone_backup_is_a_deleted_task_unless_it_is_asked_for() {
    let store = Fixture::new();
    store.write("C/.safeWriteText.bak_10_ab.tmp", item("C", json!({})).to_string());
    store.write("C/ui_messages.json", json!([said("Do C")]).to_string());
    store.index(&[item("C", json!({}))]);
    assert_eq!(store.findings(), ["lone-backup C"]);
    assert_eq!((store.history().plan_repair().edits().len(), store.plan().commands.len()), (0, 0));
    store.store().restoring("C").read().unwrap().plan_repair().apply(|_| {}).unwrap();
    assert_eq!(store.record("C"), item("C", json!({})));
}

#[test]
fn kilo_codes_store_is_imported_and_never_rebuilt() {
    let store = Fixture::new();
    store.write("P/ui_messages.json", json!([said("Do P")]).to_string());
    let history = store.store().with_extension(Extension::Kilo).read().unwrap();
    let kinds: Vec<_> = history.diagnose().findings.iter().map(|finding| finding.kind.name()).collect();
    assert_eq!(kinds, ["vanished", "older-history"]);
    assert_eq!((history.plan_repair().edits().len(), history.plan_repair().skipped().len()), (0, 1));
    assert_eq!(history.import(&Ledger::in_memory(), |_, _| {}).unwrap().created, ["P"]);
}

#[test]
fn a_fifo_in_any_files_place_is_named_and_never_waited_on() {
    let store = Fixture::with(&[item("P", waits(None, "C"))]);
    let record = format!("C/{RECORD}");
    let names = [
        &*record,
        "P/api_conversation_history.json",
        "C/.new_1_a.tmp",
        "D/ui_messages.json",
        "_index.json",
        "_delegation_repair_intent.json",
    ];
    for path in names.map(|name| store.tasks().join(name)) {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        assert!(std::process::Command::new("mkfifo").arg(path).status().unwrap().success());
    }
    assert_eq!(
        store.findings(),
        [
            "vanished D",
            "unreadable C",
            "unresumable P",
            "awaiting-missing P",
            "unreadable -",
            "bad-conversation D",
            "bad-conversation P"
        ]
    );
    assert_eq!(store.history().plan_repair().edits(), []);
    assert_eq!(batonlog::HostStore::read(&store.store(), &"C".into()), batonlog::Observed::Unreadable);
}
