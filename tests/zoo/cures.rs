//! What `doctor` and `repair` say of each extension's own troubles.

use serde_json::json;

use crate::zoo_fixture::{Fixture, chain, child, item, pending, request, said, waits};

#[test]
fn zoo_codes_troubles_are_named_and_cured() {
    let store = Fixture::with(&chain(&["P", "C", "G"], "active"));
    store.put("C", json!({"parentTaskId": "P", "status": "active", "awaitingChildId": "G"}));
    for (parent, task, kind) in [("Q", "finishing", "finish_subtask"), ("R", "looping", "create_subtask")] {
        store.put(parent, waits(None, task));
        store.put(task, pending(parent, kind));
    }
    store.write("lost/ui_messages.json", json!([said("Tidy up"), request(json!({"cost": 0.5}))]).to_string());
    store.resumable(&["P", "C", "G", "Q", "R", "finishing", "looping", "lost"]);
    let lines = ["zoo doctor store", "zoo repair store --apply --yes", "zoo doctor store"];
    let scene = store.scene();
    insta::assert_snapshot!(scene.transcript(&lines));
    scene.text("zoo import store");
    assert_eq!(scene.json("show finishing")["data"]["pendingAction"]["result"], "Tidied");
    scene.text("verify");
}

#[test]
fn roo_code_gets_a_repair_where_zoo_code_needs_a_restart() {
    let store = Fixture::with(&chain(&["Q", "done"], "completed"));
    store.put("P", json!({"status": "active", "childIds": ["C"]}));
    store.put("C", child("P", "completed"));
    store.index(&[chain(&["P", "C"], "active"), chain(&["Q", "done"], "completed")].concat());
    insta::assert_snapshot!(store.scene().transcript(&[
        "zoo doctor store --extension zoo",
        "zoo doctor store --extension roo",
        "zoo repair store --extension roo --apply --yes",
        "zoo doctor store --extension roo",
    ]));
}

#[test]
fn a_lone_backup_is_restored_by_its_name_or_the_start_of_it() {
    let store = Fixture::new();
    ["task-a1", "task-b2"].iter().for_each(|id| store.leftover(id, "bak_10", item(id, json!({}))));
    insta::assert_snapshot!(store.scene().transcript(&[
        "zoo doctor store",
        "zoo repair store --restore other",
        "zoo repair store --restore task",
        "zoo repair store --restore task-a",
        "zoo repair store --restore task-a --apply --yes",
    ]));
    assert_eq!(store.record("task-a1")["task"], "Do task-a1");
    assert!(!store.tasks().join("task-b2/history_item.json").exists());
}
