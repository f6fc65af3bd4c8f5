//! Records that are rebuilt from a conversation, or completed by one.

use serde_json::{Value, json};

use crate::zoo_fixture::{Fixture, RECORD, item, request, said, waits};

const TS: u64 = 1_780_000_000_000;
const SHOWN: &str = "ui_messages.json";
const SENT: &str = "api_conversation_history.json";

fn opening(prompt: &str) -> String {
    let details = "<environment_details>\n# Current Mode\n<slug>ask</slug>\n\n\
                   # Current Workspace Directory (/my (old) work) Files\nsrc/\n</environment_details>";
    let content = [prompt, details].map(|text| json!({"type": "text", "text": text}));
    json!([{"role": "user", "content": content, "ts": TS}, {"role": "assistant", "content": "<task>no</task>"}])
        .to_string()
}

#[test]
fn a_lost_record_is_rebuilt_as_the_extension_would_sum_it() {
    let store = Fixture::new();
    let finished =
        json!({"type": "say", "say": "api_req_finished", "text": r#"{"cost":0.25}"#, "ts": TS + 5});
    let messages = json!([
        said(" Tidy the parser\n"),
        request(json!({"tokensIn": 100, "tokensOut": 10, "cacheReads": 7, "cost": 0.5})),
        request(json!({"tokensIn": 20, "cost": 9})),
        finished,
        request(json!({"tokensIn": "many", "cancelReason": "user_cancelled"})),
        {"type": "say", "say": "api_req_started", "text": "not JSON"},
        {"type": "say", "say": "condense_context", "contextCondense": {"cost": 0.125}, "ts": TS + 9},
        {"type": "ask", "ask": "resume_task", "ts": TS + 999},
    ])
    .to_string();
    let sent = opening("<task>\nOther words\n</task>");
    store.write(&format!("P/{SHOWN}"), &messages);
    store.write(&format!("P/{SENT}"), &sent);
    let before = store.contents();
    assert_eq!(store.findings(), ["vanished P"]);
    assert_eq!(store.plan().commands[0].usd, Some(0.875));

    store.repair().unwrap();
    let expected = json!({
        "id": "P", "number": 1, "ts": TS + 9, "task": "Tidy the parser", "tokensIn": 120, "tokensOut": 10,
        "cacheReads": 7, "totalCost": 0.875, "size": messages.len() + sent.len(),
        "workspace": "/my (old) work", "mode": "ask",
    });
    assert_eq!((store.record("P"), store.findings()), (expected, vec![]));
    store.store().undo().unwrap();
    assert_eq!(store.contents(), before);
}

#[test]
fn a_rebuilt_child_reports_to_the_parent_that_names_it() {
    let mut parent = waits(None, "awaited");
    parent["childIds"] = json!(["done", "awaited"]);
    let store = Fixture::with(&[item("P", parent)]);
    let messages = json!([said("Do it"), {"type": "say", "say": "completion_result", "text": "Done"}]);
    store.write(&format!("awaited/{RECORD}"), "{");
    ["done", "awaited"].iter().for_each(|id| store.write(&format!("{id}/{SHOWN}"), messages.to_string()));
    store.resumable(&["P"]);
    assert_eq!(store.findings(), ["vanished done", "unreadable awaited"]);
    store.repair().unwrap();
    let links = |id| json!([store.record(id)["parentTaskId"], store.record(id)["status"]]);
    assert_eq!(["done", "awaited"].map(links), [json!(["P", "completed"]), json!(["P", "active"])]);
    assert_eq!(store.record("P")["awaitingChildId"], "awaited");
}

#[test]
fn a_conversation_is_read_only_for_what_a_record_has_lost() {
    let store = Fixture::new();
    store.put("sound", json!({}));
    store.write(&format!("sound/{SHOWN}"), r#"[junk, {"type":"say"}]"#);
    store.resumable(&["sound"]);
    store
        .put("wiped", json!({"task": "Task #1 (Incomplete)", "totalCost": 0, "tokensIn": 0, "tokensOut": 0}));
    let shown = json!([{"type": "ask", "ask": "resume_task"}, request(json!({"cost": 2}))]);
    store.write(&format!("wiped/{SHOWN}"), shown.to_string());
    store.write(&format!("wiped/{SENT}"), opening("<user_message>\nThe <task> tag\n</user_message>"));
    assert_eq!(store.findings(), ["wiped-usage wiped", "placeholder-title wiped"]);
    let wiped = &store.plan().commands[1];
    assert_eq!((wiped.title.as_deref(), wiped.usd), (Some("The <task> tag"), Some(2.0)));
}

#[test]
fn an_empty_or_damaged_conversation_is_named_and_counts_up_to_its_damage() {
    let store = Fixture::new();
    let whole = json!([said("Kept"), request(json!({"cost": 1})), request(json!({"cost": 2}))]).to_string();
    store.write(&format!("cut/{SHOWN}"), &whole[..whole.len() - 9]);
    store.write(&format!("emptied/{SHOWN}"), "[]");
    store.write(&format!("emptied/{SENT}"), opening("<task>\nFrom the model's\n</task>"));
    store.write(&format!("zeroed/{SHOWN}"), "");
    let findings = store.history().diagnose().findings;
    let bad = findings.iter().filter(|finding| finding.kind.name() == "bad-conversation");
    assert_eq!(
        bad.map(|finding| finding.message.replace(SHOWN, "file")).collect::<Vec<_>>(),
        ["Its file is damaged: it is cut short.", "Its file is empty.", "Its file is damaged: it is empty."]
    );
    assert_eq!(store.findings()[..3], ["vanished cut", "vanished emptied", "vanished zeroed"]);
    let plan = store.plan();
    let taken: Value = plan.commands.iter().map(|task| json!([task.title, task.usd])).collect();
    assert_eq!(taken, json!([["Kept", 1.0], ["From the model's", null]]));
    assert_eq!((plan.notes[0].task.as_deref(), plan.notes[0].problem), (Some("zeroed"), true));
}

#[test]
fn the_first_rebuilt_record_does_not_hide_the_tasks_that_only_a_list_has() {
    let store = Fixture::new();
    ["listed", "lost"]
        .iter()
        .for_each(|id| store.write(&format!("{id}/{SHOWN}"), json!([said(id)]).to_string()));
    store.write("../global-state.json", json!({"taskHistory": [item("listed", json!({}))]}).to_string());
    store.resumable(&["listed"]);
    assert_eq!(store.findings(), ["vanished lost"]);
    store.repair().unwrap();
    assert_eq!((store.record("listed"), store.findings()), (item("listed", json!({})), vec![]));
}

#[test]
fn a_rebuilt_parent_waits_for_the_child_that_has_worked_since_it_did() {
    for (ts, awaited) in [(1_781_000_000_000_u64, json!("late")), (1_779_000_000_000, json!(null))] {
        let store = Fixture::with(&[
            item("late", json!({ "parentTaskId": "P", "status": "interrupted", "ts": ts })),
            item("prior", json!({ "parentTaskId": "P", "status": "completed", "ts": ts - 1 })),
        ]);
        store.write("P/ui_messages.json", json!([said("Ship it")]).to_string());
        store.repair().unwrap();
        let parent = store.record("P");
        assert_eq!([&parent["childIds"], &parent["awaitingChildId"]], [&json!(["prior", "late"]), &awaited]);
    }
}

#[test]
fn a_conversation_that_a_crash_displaced_is_found_and_never_called_harmless() {
    for (file, kind) in [(SENT, "unresumable"), (SHOWN, "bad-conversation")] {
        for target in [file, "safeWriteText"] {
            let store = Fixture::with(&[item("P", json!({"tokensIn": 100, "totalCost": 0.5}))]);
            store.resumable(&["P"]);
            let (folder, copy) = (store.tasks().join("P"), format!(".{target}.bak_10_k3x.tmp"));
            std::fs::rename(folder.join(file), folder.join(&copy)).unwrap();
            store.write(&format!("P/.{target}.bak_20_k3x.tmp"), r#"[{"role":"us"#);
            let other = store.text(&format!("P/{}", if file == SENT { SHOWN } else { SENT }));
            store.write("P/.safeWriteText.bak_30_k3x.tmp", other);

            let findings = store.history().diagnose().findings;
            let [finding] = &findings[..] else { panic!("{findings:?}") };
            assert_eq!((finding.kind.name(), &finding.related), (kind, &vec![file.to_owned(), copy.clone()]));
            std::fs::rename(folder.join(copy), folder.join(file)).unwrap();
            assert_eq!(store.findings(), ["temp-files P"]);
        }
    }
}
