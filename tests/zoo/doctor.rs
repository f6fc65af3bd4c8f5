//! `zoo doctor`.

use serde_json::json;

use crate::zoo::{Scene, column};
use crate::zoo_fixture::{Fixture, RECORD, chain, child, item, waits, write};

const TOP: &str = "019a0001-0000-7000-8000-000000000001";
const TWIN: &str = "019a0001-0a00-7000-8000-000000000002";
const LAST: &str = "019a0003-0000-7000-8000-000000000003";

fn troubled() -> Fixture {
    let store = Fixture::with(&chain(&[TOP, TWIN, LAST], "interrupted"));
    store.put("waits-on-none", waits(None, "gone"));
    store.put("waits-on-done", waits(None, "done"));
    store.put("done", child("waits-on-done", "completed"));
    store.put("orphan", child("done", "active"));
    store.put("stray", child("gone", "interrupted"));
    store.put("loop", child("loop", "completed"));
    store.leftover("vanished", "new_10", item("vanished", json!({})));
    store.write(&format!("torn/{RECORD}"), r#"{"id":"to"#);
    store.put("wiped", json!({"totalCost": 0, "tokensIn": 0, "tokensOut": 0}));
    store.index(&[item("wiped", json!({}))]);
    store.lock("done", 60);
    store
}

#[test]
fn every_kind_is_named_errors_first_and_nothing_is_written() {
    let store = troubled();
    let (scene, before) = (store.scene(), store.contents());
    insta::assert_snapshot!(scene.transcript(&["zoo doctor store"]));
    assert_eq!(
        column(&scene.failing_json("zoo doctor store/tasks")["findings"], &["severity", "kind", "task"]),
        [
            &format!("error dead-chain {TOP}"),
            "error vanished vanished",
            "error unreadable torn",
            "error cycle loop",
            "error awaiting-missing waits-on-none",
            "error awaiting-completed waits-on-done",
            "warning orphan orphan",
            "warning missing-parent stray",
            "warning wiped-usage wiped",
            "warning stale-lock done",
        ]
    );
    assert_eq!(store.contents(), before);
    assert!(!scene.path("ledger").exists());
}

#[test]
fn a_heap_of_harmless_leftovers_fits_a_screen() {
    let store = Fixture::with(&chain(&["P", "C"], "interrupted"));
    store.put("old", json!({"childIds": (0..58).map(|n| format!("deleted-{n}")).collect::<Vec<_>>()}));
    for n in 0..40 {
        store.put(&format!("stray-{n:02}"), json!({"parentTaskId": "gone", "task": "Task #1 (Incomplete)"}));
    }
    let scene = store.scene();
    insta::assert_snapshot!(scene.transcript(&["zoo doctor store"]));
    assert_eq!(scene.text("zoo doctor store --all").matches("warning missing-parent").count(), 40);
}

#[test]
fn with_no_store_named_it_looks_in_the_usual_places() {
    let scene = Scene::empty();
    let doctor = || {
        let mut command = scene.command(&["zoo", "doctor", "--json"]);
        command
            .env("HOME", scene.path("home"))
            .env_remove("XDG_CONFIG_HOME")
            .env("XDG_DATA_HOME", scene.path("data"))
            .output()
            .unwrap()
    };
    let nothing = doctor();
    assert_eq!(nothing.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&nothing.stderr).contains("`batonlog zoo doctor STORE`"));

    let config = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };
    let roo = format!("home/{config}/Code/User/globalStorage/rooveterinaryinc.roo-cline/tasks");
    write(&scene.path(&format!("{roo}/A/{RECORD}")), item("A", child("gone", "active")).to_string());
    let client = "home/.vscode-mock/global-storage";
    let state = json!({"taskHistory": chain(&["P", "C", "G"], "interrupted")});
    write(&scene.path(&format!("{client}/global-state.json")), state.to_string());

    let server = scene.path("data/code-server/User/globalStorage/zoocodeorganization.zoo-code/tasks");
    write(&server.join(format!("B/{RECORD}")), item("B", child("gone", "active")).to_string());

    let found = doctor();
    let report: serde_json::Value = serde_json::from_slice(&found.stdout).unwrap();
    let (roo, client) = (scene.path(&roo), scene.path(client).join("tasks"));
    assert_eq!(found.status.code(), Some(1));
    assert_eq!(
        column(&report["findings"], &["kind", "store"]),
        [
            format!("dead-chain {}", client.display()),
            format!("missing-parent {}", roo.display()),
            format!("missing-parent {}", server.display())
        ]
    );
}

#[test]
fn a_stores_text_stays_text_in_every_command() {
    const ID: &str = "C\u{1b}[2J";
    let store = Fixture::with(&chain(&["P", ID, "G"], "interrupted"));
    let mut top = waits(None, ID);
    top["task"] = "</script> \"q\" \u{1b}]0;title\u{7} \u{9b}31m \u{202e}".into();
    store.put("P", top);
    let scene = store.scene();
    for (line, shows) in [
        ("zoo doctor store", r#"</script> "q" \u{1b}]0;title\u{7} \u{9b}31m \u{202e}"#),
        ("zoo doctor store --json", r"C\u001b[2J"),
        ("zoo import store", r"C\u{1b}[2J"),
        ("zoo repair store --apply", r"\u{9b}31m"),
        ("zoo repair store --apply --yes", r"C\u{1b}[2J"),
        ("zoo undo store", r"C\u{1b}[2J"),
    ] {
        let printed = scene.transcript(&[line]);
        assert!(printed.contains(shows), "{printed}");
        assert!(!printed.contains(['\u{1b}', '\u{7}', '\u{9b}', '\u{202e}']), "{printed:?}");
    }
}

#[test]
fn what_is_no_store_gets_a_clear_error_and_makes_no_ledger() {
    let scene = Fixture::new().scene();
    write(&scene.path("photos/cat.jpg"), "");
    insta::assert_snapshot!(scene.transcript(&[
        "zoo doctor nowhere",
        "zoo import photos",
        "zoo repair photos/cat.jpg",
        "zoo undo photos",
        "zoo import photos --at 3",
        "zoo settings import photos/cat.jpg",
    ]));
    assert!(!scene.path("ledger").exists());
}

#[test]
fn a_record_that_an_editor_saved_with_a_byte_order_mark_is_reported() {
    let store = Fixture::new();
    store.put("P", serde_json::json!({"status": "completed"}));
    let scene = store.scene();
    let record = scene.path("store/tasks/P/history_item.json");
    std::fs::write(&record, format!("\u{feff}{}", std::fs::read_to_string(&record).unwrap())).unwrap();
    let output = scene.run("zoo doctor store");
    assert!(String::from_utf8_lossy(&output.stdout).contains("byte order mark"), "{output:?}");
    assert_eq!(output.status.code(), Some(1));
}
