//! The stores in `cases/`, each the smallest of its kind, made up after a public report or a real store.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::column;
use crate::cli::scene::Scene;
use crate::zoo_fixture::{Fixture, RECORD, child, contents, item, request, said, waits, write};

const SHOWN: &str = "ui_messages.json";
const SENT: &str = "api_conversation_history.json";
const ROO: &str = "rooveterinaryinc.roo-cline";
const ZOO: &str = "zoocodeorganization.zoo-code";

fn case(name: &str) -> Scene {
    let scene = Scene::empty();
    copy_case(name, &scene.path(""));
    scene
}

fn copy_case(name: &str, to: &Path) {
    for (file, bytes) in
        contents(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/zoo/cases").join(name))
    {
        bytes.into_iter().for_each(|bytes| write(&to.join(&file), bytes));
    }
}

fn findings(scene: &Scene, store: &str) -> Vec<String> {
    let report: Value =
        serde_json::from_slice(&scene.run(&format!("--json zoo doctor {store}")).stdout).unwrap();
    column(&report["findings"], &["severity", "kind", "task"])
}

fn repaired(scene: &Scene, store: &str, task: &str) -> Value {
    scene.text(&format!("zoo repair {store} --apply --yes"));
    serde_json::from_slice(&fs::read(scene.path(&format!("{store}/tasks/{task}/{RECORD}"))).unwrap()).unwrap()
}

fn asked(request: Value) -> Value {
    json!({"type": "ask", "ask": "tool", "text": request.to_string()})
}

fn delegation(prompt: &str) -> Value {
    asked(json!({"tool": "newTask", "content": prompt}))
}

#[test]
fn a_task_that_has_lost_its_transcript_cannot_be_resumed() {
    assert_eq!(findings(&case("no-model-transcript"), ROO), ["error unresumable C", "error unresumable P"]);
    let scene = case("empty-model-transcript");
    assert_eq!(findings(&scene, "store"), ["error unresumable P"]);

    let message =
        json!({"role": "user", "content": [{"type": "text", "text": "long ".repeat(2000)}, {"text": "}]"}]});
    let whole = json!([message, message]).to_string();
    let utf16 = Vec::from_iter(format!("\u{feff}{whole}").encode_utf16().flat_map(u16::to_le_bytes));
    let cut = |by: usize| &whole.as_bytes()[..whole.len() - by];
    let after_blocks = &whole.as_bytes()[..whole.rfind(r#"]"}]"#).unwrap() + 4];
    for (bytes, errors) in
        [(cut(0), 0), (&utf16[..], 0), (cut(1), 1), (cut(99), 1), (after_blocks, 1), (&[0; 9][..], 1)]
    {
        write(&scene.path(&format!("store/tasks/P/{SENT}")), bytes);
        assert_eq!(findings(&scene, "store").len(), errors, "{} bytes", bytes.len());
    }
}

#[test]
fn a_store_without_conversations_gets_one_note() {
    let scene = case("import-drops-cached-tokens");
    assert_eq!(scene.text("zoo doctor store").matches("no conversation files").count(), 1);
    assert_eq!(scene.json("zoo doctor store")["stores"][0]["lacks_conversations"], true);
}

#[test]
fn a_result_that_only_the_conversation_shows_is_pending_and_imported() {
    let scene = case("finished-child-in-conversation");
    assert_eq!(findings(&scene, ROO), ["warning pending-finish C"]);
    scene.text(&format!("zoo import {ROO}"));
    assert_eq!(scene.json("show C")["data"]["pendingAction"]["result"], "Three notes are stale.");
}

#[test]
fn a_result_stays_pending_until_the_task_works_on() {
    let result = json!({"type": "say", "say": "completion_result", "text": "long ".repeat(2000)});
    let opened = json!({"type": "ask", "ask": "resume_task"});
    for (last, expected) in [(opened, 1), (request(json!({})), 0)] {
        let store = Fixture::with(&[item("P", waits(None, "C")), item("C", child("P", "active"))]);
        let messages = json!([said("Do C"), result, asked(json!({"tool": "finishTask"})), last]);
        store.write(&format!("C/{SHOWN}"), messages.to_string());
        let found = findings(&store.scene(), "store");
        assert_eq!(found.iter().filter(|found| found.contains("pending-finish")).count(), expected);
    }
}

#[test]
fn a_rebuilt_windows_workspace_is_spelled_as_the_extension_spells_it() {
    for keeps_sibling in [true, false] {
        let scene = case("rebuilt-windows-workspace");
        if !keeps_sibling {
            fs::remove_dir_all(scene.path(&format!("{ZOO}/tasks/A"))).unwrap();
        }
        assert_eq!(repaired(&scene, ZOO, "B")["workspace"], r"c:\Users\user\project");
    }
}

#[test]
fn a_rebuilt_parent_waits_on_the_delegation_that_its_conversation_ends_in() {
    let scene = case("rebuilt-parent-stops-waiting");
    let parent = repaired(&scene, ROO, "P");
    assert_eq!([&parent["status"], &parent["awaitingChildId"]], ["delegated", "C"]);
    assert!(findings(&scene, ROO).is_empty());
}

#[test]
fn a_lost_prompt_and_usage_are_put_back() {
    assert_eq!(repaired(&case("placeholder-not-repaired"), "store", "P")["task"], "Fix the login page");

    let wiped = json!({"task": "Task #1 (Incomplete)", "totalCost": 0, "tokensIn": 0, "tokensOut": 0});
    let store = Fixture::with(&[item("listed", wiped.clone()), item("shown", wiped.clone())]);
    let whole = ["listed", "shown"].map(|id| item(id, json!({"cacheReads": 80})));
    store.index(&[whole[0].clone(), item("shown", wiped)]);
    let figures = json!({"cost": 0.25, "tokensIn": 100, "tokensOut": 10, "cacheReads": 80});
    store.write(&format!("shown/{SHOWN}"), json!([said("Do shown"), request(figures)]).to_string());
    let (scene, before) = (store.scene(), store.contents());
    assert_eq!(["listed", "shown"].map(|id| repaired(&scene, "store", id)), whole);
    assert_eq!(serde_json::from_str::<Value>(&store.text("_index.json")).unwrap()["entries"], json!(whole));
    scene.text("zoo undo store");
    assert_eq!(store.contents(), before);
}

#[test]
fn a_delegation_is_linked_to_the_one_task_that_has_its_prompt() {
    let scene = case("links-in-conversations");
    scene.text("zoo import store");
    let task = scene.json("show C");
    assert_eq!([&task["parent"], &task["status"], &task["result"]], ["P", "completed", "Tests pass"]);
    assert_eq!(repaired(&scene, "store", "P")["childIds"], json!(["C"]));
    assert!(findings(&scene, "store").is_empty());
}

#[test]
fn delegations_with_no_unique_child_are_counted_and_not_guessed() {
    let store = Fixture::new();
    let parent =
        json!([said("Ship"), delegation("Twin"), delegation("Gone"), delegation("Ship"), delegation("Last")]);
    store.write(&format!("P/{SHOWN}"), parent.to_string());
    for (id, prompt) in [("A", "Twin"), ("B", "Twin"), ("C", "Last")] {
        store.write(&format!("{id}/{SHOWN}"), json!([said(prompt)]).to_string());
    }
    let scene = store.scene();
    assert!(scene.text("zoo import store").contains("3 delegations"));
    assert!(findings(&scene, "store").contains(&"warning unlinked-delegations -".into()));
    let parent = repaired(&scene, "store", "P");
    assert_eq!([&parent["childIds"], &parent["awaitingChildId"]], [&json!(["C"]), &json!("C")]);
}

#[test]
fn cached_tokens_are_imported_and_never_counted_twice() {
    let scene = case("import-drops-cached-tokens");
    let imported = || {
        scene.text("zoo import store");
        let total = &scene.json("spend")["rows"][0];
        json!([total["tokens_in"], total["tokens_cached"]])
    };
    assert_eq!([imported(), imported()], [json!([100, 80]), json!([100, 80])]);
    let grown = item("P", json!({"totalCost": 1, "tokensIn": 300, "cacheReads": 250}));
    write(&scene.path(&format!("store/tasks/P/{RECORD}")), grown.to_string());
    assert_eq!(imported(), json!([300, 250]));
}

#[test]
fn clines_store_is_named_and_nothing_is_written() {
    let scene = case("cline-store");
    let refuses = |store: &str| {
        let before = contents(&scene.path(""));
        for command in ["doctor", "repair --apply --yes", "import"] {
            let output = scene.run(&format!("zoo {command} {store}"));
            assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains("to Cline"));
        }
        assert_eq!(contents(&scene.path("")), before);
    };
    refuses("saoudrizwan.claude-dev");
    fs::rename(scene.path("saoudrizwan.claude-dev"), scene.path("copy")).unwrap();
    refuses("copy/tasks");
}

#[test]
fn repair_finds_the_one_store_that_needs_it() {
    let scene = Scene::empty();
    let repair = || {
        let mut command = scene.command(&["zoo", "repair", "--apply", "--yes"]);
        command.env("HOME", scene.path("home")).env_remove("XDG_CONFIG_HOME").env_remove("XDG_DATA_HOME");
        let output = command.output().unwrap();
        (output.status.success(), String::from_utf8(output.stderr).unwrap())
    };
    assert!(repair().1.contains("`batonlog zoo repair STORE`"));
    let storage = scene.path("home/.vscode-server/data/User/globalStorage");
    ["rebuilt-windows-workspace", "rebuilt-parent-stops-waiting"]
        .iter()
        .for_each(|name| copy_case(name, &storage));
    let before = contents(&storage);
    assert!(matches!(repair(), (false, said) if said.contains(ZOO) && said.contains(ROO)));
    assert_eq!(contents(&storage), before);
    scene.text(&format!("zoo repair home/.vscode-server/data/User/globalStorage/{ZOO} --apply --yes"));
    assert!(repair().0 && storage.join(format!("{ROO}/tasks/P/{RECORD}")).exists());
}

#[test]
fn a_cost_that_is_no_number_is_imported_as_unpriced() {
    let store = Fixture::new();
    store.write(&format!("P/{RECORD}"), r#"{"id":"P","task":"Job","tokensIn":100,"totalCost":null}"#);
    let scene = store.scene();
    assert!(scene.text("zoo import store").contains("unpriced"));
    assert_eq!(scene.json("spend")["rows"][0]["unpriced"], 1);
}

#[test]
fn any_tasks_cut_emptied_or_deleted_messages_are_named() {
    for (task, others) in [("P", &["warning pending-finish C"][..]), ("C", &[])] {
        for content in [Some(r#"[{"type":"say","text":"Review the"#), Some("[]"), Some(""), None] {
            let scene = case("finished-child-in-conversation");
            let path = scene.path(&format!("{ROO}/tasks/{task}/{SHOWN}"));
            content.map_or_else(|| fs::remove_file(&path), |content| fs::write(&path, content)).unwrap();
            assert_eq!(
                findings(&scene, ROO),
                [others, &[&format!("warning bad-conversation {task}")]].concat()
            );
            assert!(scene.text(&format!("zoo import {ROO}")).contains(&format!("{task}: Its {SHOWN} is")));
        }
    }
}

#[test]
fn no_wait_is_rebuilt_from_a_cut_conversation_and_the_cut_is_still_named() {
    for child_has_record in [false, true] {
        let scene = case("links-in-conversations");
        let path = scene.path(&format!("store/tasks/P/{SHOWN}"));
        let whole = fs::read_to_string(&path).unwrap();
        write(&path, &whole[..whole.find("subtask_result").unwrap()]);
        if child_has_record {
            let later = json!({"parentTaskId": "P", "task": "Write the tests", "ts": 1_791_000_000_000_u64});
            write(&scene.path(&format!("store/tasks/C/{RECORD}")), item("C", later).to_string());
        }
        let [parent, child] = ["P", "C"].map(|task| repaired(&scene, "store", task));
        assert_eq!(
            json!([parent["status"], parent["awaitingChildId"], parent["childIds"]]),
            json!([null, null, ["C"]])
        );
        assert_eq!(child["status"] == "completed", !child_has_record);
        assert!(findings(&scene, "store").contains(&"warning bad-conversation P".into()));
    }
}

#[test]
fn a_cost_that_is_lost_with_the_messages_is_never_zero() {
    let scene = case("links-in-conversations");
    write(&scene.path(&format!("store/tasks/P/{SHOWN}")), "");
    let report = String::from_utf8(scene.run("--json zoo doctor store").stdout).unwrap();
    assert!(report.contains("its cost is unknown") && !report.contains("$0.00"), "{report}");
    repaired(&scene, "store", "P");
    assert!(scene.text("zoo import store").contains("$0.50 + 1 unpriced"));
    assert_eq!(scene.json("show P")["spent"]["unpriced"], 1);
    assert_eq!(scene.json("zoo import store")["updated"], json!([]));
}

#[test]
fn a_wiped_tasks_deleted_transcript_is_named_but_a_new_task_needs_none() {
    let unspent = |prompt| json!({"task": prompt, "totalCost": 0, "tokensIn": 0, "tokensOut": 0});
    let store = Fixture::with(&[item("wiped", unspent("Task #1 (No messages)")), item("new", unspent("Go"))]);
    store.write(&format!("wiped/{SHOWN}"), "[]");
    store.write(&format!("new/{SHOWN}"), json!([said("Go")]).to_string());
    let scene = store.scene();
    assert!(scene.text("zoo doctor store").contains(&format!("{SENT} is missing")));
    assert!(findings(&scene, "store").iter().all(|found| found.ends_with("wiped")));
}
