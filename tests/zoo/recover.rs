//! `recover`, after a host was killed in the middle of handoffs.

use serde_json::{Value, json};

use crate::support::folders::contents;
use crate::zoo::{Scene, column};
use crate::zoo_fixture::{Fixture, RECORD, child, item, waits};

/// Has `window` prepare a handoff from a new task to `{parent}-child`.
fn prepare(scene: &mut Scene, parent: &str) {
    scene.send("window", json!({"op": "start", "task": parent}));
    let child = format!("{parent}-child");
    scene.send(
        "window",
        json!({"op": "prepare", "parent": parent, "child": child, "before": {"status": "active"}}),
    );
}

fn verdicts(report: &Value) -> Vec<String> {
    column(&report["handoffs"], &["parent", "verdict", "state"])
}

#[test]
fn each_verdict_is_drawn_from_the_store_and_a_dry_run_foresees_it() {
    let store = Fixture::new();
    let mut scene = store.scene();
    for parent in ["landed", "gap", "unwritten", "deleted", "torn", "taken", "finished", "denied"] {
        prepare(&mut scene, parent);
    }
    scene.kill("window");
    store.put("landed", waits(None, "landed-child"));
    // The writer of `gap` died between its two renames, holding the lock. The extension will go back to the backup.
    store.leftover("gap", "new_10", item("gap", waits(None, "gap-child")));
    store.leftover("gap", "bak_11", item("gap", json!({"status": "active"})));
    store.lock("gap", 40);
    store.put("unwritten", json!({"status": "active"}));
    store.put(
        "unwritten-child",
        json!({"parentTaskId": "unwritten", "totalCost": 0, "tokensIn": 0, "tokensOut": 0}),
    );
    store.write(&format!("torn/{RECORD}"), "{");
    store.put("taken", waits(None, "other"));
    store.put("finished", json!({"status": "completed"}));
    store.put("denied", waits(None, "denied-child"));
    store.put("denied-child", child("other", "active"));

    let before = (store.contents(), contents(&scene.path("ledger")));
    let foreseen = scene.json("recover --zoo store --dry-run");
    assert_eq!((store.contents(), contents(&scene.path("ledger"))), before);
    assert_eq!(
        verdicts(&foreseen),
        [
            "landed exact committed",
            "gap unchanged rolled-back",
            "unwritten unchanged rolled-back",
            "deleted missing degraded",
            "torn unreadable degraded",
            "taken other-child degraded",
            "finished drifted degraded",
            "denied contradictory-child degraded",
        ]
    );

    insta::assert_snapshot!(scene.transcript(&["recover --zoo store"]));
    assert_eq!(store.changed_since(&before.0), ["unwritten-child", "unwritten-child/history_item.json"]);
    let again = scene.json("recover --zoo store");
    assert_eq!(again["handoffs"], json!([]));
    for field in ["dead_hosts", "resumable", "dead_chains"] {
        assert_eq!(again[field], foreseen[field], "{field}");
    }
    for handoff in foreseen["handoffs"].as_array().unwrap() {
        assert_eq!(scene.json(&format!("handoffs {}", handoff["child"]))["state"], handoff["state"]);
        scene.send("next", json!({"op": "resume", "task": handoff["parent"]}));
        scene.send("next", json!({"op": "delegate", "parent": handoff["parent"]}));
    }
}

#[test]
fn without_a_store_a_handoff_stays_in_doubt_until_it_is_given_up() {
    let mut scene = Scene::empty();
    prepare(&mut scene, "A");
    prepare(&mut scene, "B");
    let mut transcript = scene.transcript(&["recover --give-up A-child"]);
    scene.kill("window");
    transcript += &scene.transcript(&[
        "recover --give-up A --give-up typo",
        "recover --give-up A --give-up B --dry-run",
        "recover",
        "recover --give-up A",
        "recover --give-up A --give-up B",
    ]);
    insta::assert_snapshot!(transcript);
}

#[test]
fn giving_up_beats_the_store_for_that_handoff_alone() {
    let store = Fixture::with(&[item("A", waits(None, "A-child")), item("B", waits(None, "B-child"))]);
    let mut scene = store.scene();
    prepare(&mut scene, "A");
    prepare(&mut scene, "B");
    scene.kill("window");
    for flag in ["--dry-run", ""] {
        let report = scene.json(&format!("recover --zoo store --give-up A {flag}"));
        assert_eq!(verdicts(&report), ["A unreadable degraded", "B exact committed"]);
    }
}

#[test]
fn a_child_that_cannot_be_discarded_is_named_and_tried_again() {
    let store = Fixture::with(&[item("P", json!({"status": "active"}))]);
    store.write(&format!("P-child/{RECORD}"), "{");
    let mut scene = store.scene();
    prepare(&mut scene, "P");
    scene.kill("window");
    assert_eq!(scene.failing_json("recover --zoo store")["handoffs"][0]["needs_discarding"], true);
    std::fs::remove_file(store.tasks().join("P-child").join(RECORD)).unwrap();
    assert_eq!(scene.json("recover --zoo store")["handoffs"][0]["needs_discarding"], false);
}

#[test]
fn beside_a_live_host_it_lists_what_is_left_and_takes_nothing() {
    let store = Fixture::new();
    let mut scene = store.scene();
    let mut transcript = scene.transcript(&["recover", "recover --dry-run"]);
    assert!(!scene.path("ledger").exists());

    prepare(&mut scene, "live");
    transcript += &scene.transcript(&["recover --zoo store", "recover --zoo nowhere", "recover --at 1"]);
    scene.send("other", json!({"op": "start", "task": "P"}));
    scene.send("other", json!({"op": "delegate", "parent": "P", "child": "done"}));
    scene.send("other", json!({"op": "complete", "task": "done"}));
    scene.send("other", json!({"op": "delegate", "parent": "P", "child": "C"}));
    scene.send("other", json!({"op": "delegate", "parent": "C", "child": "G"}));
    scene.kill("other");
    transcript += &scene.transcript(&["recover"]);
    scene.send("window", json!({"op": "commit", "child": "live-child"}));
    insta::assert_snapshot!(transcript);
}

#[test]
fn another_ledgers_store_settles_nothing() {
    let store = Fixture::new();
    let mut scene = store.scene();
    prepare(&mut scene, "P");
    scene.kill("window");
    store.put("stranger", json!({"status": "active"}));
    for line in ["recover --zoo store", "recover --dry-run --zoo store"] {
        let output = scene.run(line);
        assert!(
            String::from_utf8_lossy(&output.stderr).contains("none of this ledger's tasks"),
            "{output:?}"
        );
    }
    assert!(scene.text("handoffs").contains("in-doubt"));
}
