//! Tests every kind of finding, and the healthy stores that must raise none.

use serde_json::json;

use crate::zoo_fixture::{Fixture, chain, child, item, waits};

#[test]
fn sound_delegations_are_no_findings() {
    for last in ["active", "interrupted"] {
        let diagnosis = Fixture::with(&chain(&["P", "C"], last)).history().diagnose();
        assert_eq!(diagnosis.findings, []);
        let waits: Vec<_> =
            diagnosis.waits.iter().map(|wait| (&*wait.task, &*wait.child, wait.interrupted)).collect();
        assert_eq!(waits, [("P", "C", last == "interrupted")]);
    }
    assert!(Fixture::with(&chain(&["P", "C", "G"], "active")).findings().is_empty());
    let before_statuses = [item("P", json!({})), item("C", json!({"parentTaskId": "P"}))];
    assert!(Fixture::with(&before_statuses).findings().is_empty());
}

#[test]
fn a_dead_chain_is_reported_once_on_its_top() {
    let ids: Vec<String> = (0..1000).map(|n| format!("t{n}")).collect();
    let ids: Vec<&str> = ids.iter().map(String::as_str).collect();
    let diagnosis = Fixture::with(&chain(&ids, "interrupted")).history().diagnose();
    let [finding] = &diagnosis.findings[..] else { panic!("{:?}", diagnosis.findings) };
    assert_eq!((finding.kind.name(), finding.task.as_deref()), ("dead-chain", Some("t0")));
    assert_eq!(finding.related, ids[1..]);
    assert!(finding.message.contains("t4, which waits on 994 more, ending at t999"), "{}", finding.message);
    assert!(diagnosis.has_errors() && diagnosis.waits.is_empty());
}

#[test]
fn broken_links_are_named_errors_first() {
    let store = Fixture::with(&chain(&["done-parent", "done"], "completed"));
    store.put("gone-parent", waits(None, "gone"));
    store.put("nameless", json!({"status": "delegated"}));
    store.put("idle", json!({"childIds": ["ignored", "deleted"], "delegatedToId": "ignored"}));
    store.put("ignored", child("idle", "active"));
    store.put("replaced", child("idle", "interrupted"));
    store.put("foundling", child("nobody", "active"));
    store.put("x", waits(Some("y"), "y"));
    store.put("y", waits(Some("x"), "x"));
    store.put("z", child("z", "completed"));
    let expected = [
        "cycle x",
        "cycle z",
        "awaiting-missing gone-parent",
        "awaiting-missing nameless",
        "awaiting-completed done-parent",
        "orphan ignored",
        "missing-parent foundling",
        "deleted-children idle",
        "stale-pointer idle",
    ];
    assert_eq!(store.findings(), expected);
}

#[test]
fn lost_and_damaged_records_are_told_from_writes_in_progress() {
    let store = Fixture::with(&chain(&["P", "gap"], "active")[..1]);
    store.leftover("gap", "new_10", item("gap", child("P", "active")));
    store.lock("gap", 60);
    store.leftover("busy", "bak_10", item("busy", json!({})));
    store.lock("busy", 0);
    store.leftover("hopeless", "new_10", "{\"id\":");
    store.write("cut/history_item.json", "{\"id\":\"cut\",");
    store.write("moved/history_item.json", item("other", json!({})).to_string());
    store.write("empty/ui_messages.json", "[]");
    store.put("littered", json!({"tokensIn": "many"}));
    store.leftover("littered", "bak_10", "");
    store.write("_hidden/history_item.json", "junk");
    store.resumable(&["P", "busy", "gap", "littered"]);
    let before = store.contents();
    let expected = [
        "vanished gap",
        "vanished hopeless",
        "unreadable cut",
        "unreadable moved",
        "stale-lock gap",
        "odd-field littered",
        "bad-conversation empty",
        "empty-folder empty",
        "temp-files littered",
        "being-written busy",
    ];
    assert_eq!(store.findings(), expected);
    assert_eq!(store.contents(), before);
}

#[test]
fn the_index_shows_what_a_record_lost() {
    let store = Fixture::new();
    store.put("a", json!({"task": "Task #1 (Incomplete)", "tokensIn": 0, "tokensOut": 0, "totalCost": 0}));
    store.write("hidden/ui_messages.json", "[]");
    store.resumable(&["a", "hidden"]);
    store.index(&["a", "deleted", "hidden"].map(|id| item(id, json!({}))));
    assert_eq!(
        store.findings(),
        [
            "vanished hidden",
            "wiped-usage a",
            "bad-conversation hidden",
            "deleted-entries -",
            "placeholder-title a"
        ]
    );
}

#[test]
fn a_damaged_index_is_an_error_only_where_it_is_the_store() {
    let store = Fixture::new();
    store.write("_index.json", "{\"version\":1,\"entries\":[");
    assert!(store.history().diagnose().has_errors());
    store.put("a", json!({}));
    assert_eq!(store.findings(), ["unreadable -"]);
    assert!(!store.history().diagnose().has_errors());
}
