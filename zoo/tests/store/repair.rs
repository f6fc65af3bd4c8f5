//! Repairs change what they say and nothing else, and undo takes them back.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use batonlog_zoo::Error;
use serde_json::json;

use crate::zoo_fixture::{Fixture, chain, child, contents, item, waits, write};

#[test]
fn only_the_middle_task_changes_and_only_in_three_fields() {
    let store = Fixture::dead_chain();
    let record = |middle: &str| {
        format!(
            r#"{{"id":"C","task":"cut \ud83d","n":1.50,{middle},"parentTaskId":"P","new":{{"b":1,"a":[ ]}}}}"#
        )
    };
    store.write(
        "C/history_item.json",
        record(r#""status":"delegated","awaitingChildId":"G","delegatedToId":"G""#),
    );
    let path = store.tasks().join("C/history_item.json");
    fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
    let before = store.contents();
    assert!(!store.may_delegate("P"));

    store.repair().unwrap();
    assert_eq!(store.changed_since(&before), ["C/history_item.json"]);
    assert_eq!(store.text("C/history_item.json"), record(r#""status":"interrupted""#));
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(store.findings().is_empty());

    assert_eq!(store.store().undo().unwrap().restored, ["C/history_item.json"]);
    assert_eq!(store.contents(), before);
}

#[test]
fn the_index_gets_the_same_edit_with_or_without_files() {
    let items = chain(&["P", "C", "D", "G"], "interrupted");
    for store in [Fixture::with(&items), Fixture::new()] {
        store.index(&items);
        let before = store.contents();
        store.repair().unwrap();
        let index: serde_json::Value = serde_json::from_str(&store.text("_index.json")).unwrap();
        let freed = |id, parent, below| {
            item(id, json!({"parentTaskId": parent, "status": "interrupted", "childIds": [below]}))
        };
        assert_eq!(index["entries"], json!([items[0], freed("C", "P", "D"), freed("D", "C", "G"), items[3]]));
        assert!(store.findings().is_empty());
        store.store().undo().unwrap();
        assert_eq!(store.contents(), before);
    }
}

#[test]
fn lost_records_come_back_from_the_best_copy_before_links_are_judged() {
    let store = Fixture::dead_chain();
    let titled = |id, title| item(id, json!({ "task": title }));
    fs::remove_file(store.tasks().join("C/history_item.json")).unwrap();
    store.leftover("C", "bak_11", item("C", waits(Some("P"), "G")));
    store.leftover("C", "new_10", "{\"id\":\"C\"");
    store.leftover("both", "bak_11", titled("both", "old"));
    store.leftover("both", "new_10", titled("both", "new"));
    store.write("unnamed/.new_10_k3x.tmp", titled("unnamed", "first").to_string());
    store.write("zeroed/history_item.json", [0; 64]);
    store.index(&[titled("zeroed", "listed")]);
    let before = store.contents();

    store.repair().unwrap();
    assert!(store.may_delegate("P"));
    assert_eq!(
        ["both", "unnamed", "zeroed"].map(|id| store.record(id)["task"].clone()),
        ["old", "first", "listed"]
    );
    assert!(!store.history().diagnose().has_errors());
    store.store().undo().unwrap();
    assert_eq!(store.contents(), before);
}

#[test]
fn a_change_after_the_plan_stops_the_repair() {
    for (id, fields) in [("P", json!({})), ("C", waits(Some("P"), "H")), ("G", child("C", "completed"))] {
        let store = Fixture::dead_chain();
        let plan = store.history().plan_repair();
        store.put(id, fields);
        let before = store.contents();
        assert!(matches!(plan.apply(|_| {}), Err(Error::Changed { .. })), "{id}");
        assert_eq!(store.contents(), before);
    }
}

#[test]
fn a_live_lock_is_respected_and_a_stale_one_broken() {
    let store = Fixture::dead_chain();
    let lock = store.lock("C", 25);
    let before = store.contents();
    assert!(matches!(store.repair(), Err(Error::Locked { .. })));
    assert_eq!(store.contents(), before);
    store.lock("C", 35);
    store.repair().unwrap();
    assert!(store.may_delegate("P") && !lock.exists());
}

#[test]
fn the_extensions_own_repair_is_left_to_it() {
    let store = Fixture::dead_chain();
    store.write("_delegation_repair_intent.json", r#"{"version":1,"parentTaskId":"C","childTaskId":"G"}"#);
    let plan = store.history().plan_repair();
    assert_eq!((plan.edits(), &*plan.skipped()[0].task), (&[][..], "P"));
}

#[test]
fn chains_that_join_are_each_freed() {
    let store = Fixture::with(&chain(&["P", "C", "D", "G"], "interrupted"));
    store.put("Q", waits(None, "R"));
    store.put("R", waits(Some("Q"), "C"));
    assert_eq!(store.findings(), ["dead-chain P", "dead-chain Q"]);
    store.repair().unwrap();
    assert!(store.may_delegate("P") && store.may_delegate("Q"));
}

#[test]
fn undo_leaves_a_file_that_changed_since_and_keeps_its_backup() {
    let store = Fixture::with(&chain(&["P", "C", "D", "G"], "interrupted"));
    let original = store.text("C/history_item.json");
    store.repair().unwrap();
    store.put("C", child("P", "completed"));
    let undone = store.store().undo().unwrap();
    assert_eq!(undone.restored, ["D/history_item.json"]);
    assert_eq!(store.record("C")["status"], "completed");
    assert_eq!(store.store().undo().unwrap(), Default::default());
    assert_eq!(store.text(undone.left[0].backup.as_ref().unwrap()), original);
}

#[test]
fn undo_refuses_a_damaged_backup() {
    let store = Fixture::dead_chain();
    store.repair().unwrap();
    store.write("_batonlog_backup/000001.before", "{");
    assert!(matches!(store.store().undo(), Err(Error::Malformed { .. })));
    assert!(store.may_delegate("P"));
}

#[test]
fn an_id_never_leads_out_of_the_store() {
    let store = Fixture::new();
    let outside = store.root.path().join("store/outside");
    for id in ["../outside", outside.to_str().unwrap()] {
        let items = chain(&["P", id, "G"], "interrupted");
        write(&outside.join("history_item.json"), items[1].to_string());
        store.put("P", waits(None, id));
        store.put("G", child(id, "interrupted"));
        store.index(&items);
        let step = json!({"target": {"record": id}, "before": null, "after": blake3::hash(items[1].to_string().as_bytes()).to_string()});
        store.write("_batonlog_backup/000001.json", step.to_string());
        let before = contents(&outside);

        assert_eq!(store.findings(), ["awaiting-missing P", "unreadable -", "missing-parent G"]);
        store.repair().unwrap();
        assert!(matches!(store.store().undo(), Err(Error::BadId { .. })));
        assert_eq!(contents(&outside), before);
    }
}
