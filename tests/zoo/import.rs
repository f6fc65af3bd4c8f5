//! `zoo import`, and what a host can do afterwards.

use serde_json::{Value, json};

use crate::zoo::column;
use crate::zoo_fixture::{Fixture, RECORD, chain, child, item, waits};

/// An orchestrator that has lost its prompt and usage, with a child of each sort.
fn history() -> Fixture {
    let store = Fixture::new();
    let mut top = waits(None, "awaited");
    let wiped = json!({
        "task": "Task #1 (Incomplete)", "totalCost": 0, "tokensIn": 0, "tokensOut": 0, "mode": "orchestrator",
        "childIds": ["deleted", "done", "dropped", "awaited"],
    });
    top.as_object_mut().unwrap().extend(wiped.as_object().unwrap().clone());
    store.put("top", top);
    store.put(
        "done",
        json!({"parentTaskId": "top", "status": "completed", "completionResultSummary": "It works"}),
    );
    store.put("dropped", child("top", "active"));
    store.put("awaited", child("top", "interrupted"));
    store.put("stray", child("gone", "active"));
    store.index(&[item("top", json!({"task": "Ship it", "totalCost": 7.5}))]);
    store
}

#[test]
fn a_history_goes_in_and_a_host_carries_on_from_it() {
    let store = history();
    let (mut scene, before) = (store.scene(), store.contents());
    insta::assert_snapshot!(scene.transcript(&["zoo import store", "zoo import store/tasks"]));
    assert_eq!(store.contents(), before);

    let show = |task| scene.json(&format!("show {task}"));
    assert_eq!(
        column(
            &["top", "done", "dropped", "awaited", "stray"].map(show).into(),
            &["title", "status", "link", "result"]
        ),
        [
            "Ship it delegated - -",
            "Do done completed awaited It works",
            "Do dropped interrupted detached -",
            "Do awaited interrupted awaited -",
            "Do stray interrupted - -",
        ]
    );
    assert_eq!(show("top")["context"], json!({"mode": "orchestrator", "profile": "work", "config": null}));
    assert_eq!(show("top")["spent_tree"], json!({"usd": 8.25, "tokens_in": 400, "tokens_out": 40}));
    assert_eq!(scene.json("why top")["dead"], json!(["awaited"]));

    scene.send("window", json!({"op": "resume", "task": "top"}));
    assert_eq!(
        scene.send("window", json!({"op": "delegate", "parent": "top"}))["severed"],
        json!(["awaited"])
    );
}

#[test]
fn importing_again_appends_only_what_changed_and_spares_a_hosts_work() {
    let store = history();
    let mut scene = store.scene();
    scene.text("zoo import store");
    let head = scene.json("verify");
    assert_eq!(scene.json("zoo import store")["unchanged"].as_array().unwrap().len(), 5);
    assert_eq!(scene.json("verify"), head);

    let taken = scene.send("window", json!({"op": "resume", "task": "stray"}))["position"].clone();
    store.put("stray", json!({"task": "Renamed"}));
    store.put(
        "awaited",
        json!({"parentTaskId": "top", "status": "completed", "completionResultSummary": "Done"}),
    );
    store.put("new", child("top", "active"));
    // What only the index had is not lost again with it.
    std::fs::remove_file(store.tasks().join("_index.json")).unwrap();
    insta::assert_snapshot!(scene.transcript(&["zoo import store"]));

    let events = scene.send("window", json!({"op": "events", "kind": "imported", "after": taken}));
    assert_eq!(column(&events["events"], &["task"]), ["awaited", "new"]);
    let (top, stray) = (scene.json("show top"), scene.json("show stray"));
    assert_eq!(
        [&top["title"], &top["spent"]["usd"], &top["status"]],
        [&json!("Ship it"), &json!(7.5), &json!("interrupted")]
    );
    assert_eq!([&stray["title"], &stray["owner"]], ["Do stray", "window"]);
}

#[test]
fn a_bad_record_and_a_cycle_are_named_and_the_rest_goes_in() {
    let store = Fixture::with(&[item("a", child("b", "active")), item("b", child("a", "active"))]);
    store.write(&format!("torn/{RECORD}"), r#"{"id":"to"#);
    store.write(&format!("emoji/{RECORD}"), r#"{"id":"emoji","task":"cut \ud83d"}"#);
    store.leftover("vanished", "new_10", item("vanished", json!({})));
    let scene = store.scene();
    insta::assert_snapshot!(scene.transcript(&["zoo import store"]));
    assert_eq!(scene.json("tasks")["tasks"], json!(["emoji", "a", "b", "vanished"]));
    assert_eq!(scene.json("show emoji")["title"], "cut \u{fffd}");
    assert_eq!(column(&scene.failing_json("zoo import store")["notes"], &["task"]), ["torn", "a"]);
}

#[test]
fn an_id_that_a_handoff_has_reserved_is_left_alone_with_its_children() {
    let store = Fixture::with(&chain(&["P", "C", "G"], "active"));
    let mut scene = store.scene();
    scene.send("window", json!({"op": "start", "task": "P"}));
    scene.send("window", json!({"op": "prepare", "parent": "P", "child": "C", "before": {}}));
    assert_eq!(scene.json("zoo import store")["left_alone"], json!(["P", "C", "G"]));
}

#[test]
fn a_history_past_one_batch_and_the_depth_limit_goes_in_whole() {
    let ids: Vec<String> = (0..300).map(|n| format!("t{n}")).collect();
    let items: Vec<Value> = chain(&ids.iter().map(String::as_str).collect::<Vec<_>>(), "interrupted");
    let store = Fixture::new();
    store.index(&items);
    let scene = store.scene();
    assert_eq!(scene.json("zoo import store")["created"], json!(ids));
    assert_eq!(scene.json("show t0")["spent_tree"]["usd"], 75.0);
}
