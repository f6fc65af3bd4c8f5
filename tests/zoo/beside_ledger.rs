//! `doctor`, `repair` and `why` on a store whose windows run on a ledger.

use std::fs;
use std::path::Path;

use batonlog::Ledger;
use batonlog::command::{Delegate, Start};
use batonlog_zoo::Window;
use serde_json::json;

use super::column;
use crate::cli::scene::Scene;
use crate::zoo_fixture::{Fixture, RECORD, contents, item, said};

/// A window in which each task of `chain` has delegated to the next, and the last is running.
fn running(storage: &Path, chain: &[&str]) -> (Window, Ledger) {
    let ledger = Ledger::open(Window::ledger_in(storage)).unwrap();
    let window = Window::new(storage, ledger.clone()).unwrap();
    window.start(Start::new().task(chain[0]).title("Ship it")).unwrap();
    for pair in chain.windows(2) {
        window.delegate(Delegate::new(pair[0]).child(pair[1]).title("Help")).unwrap();
    }
    (window, ledger)
}

fn on_a_ledger(chain: &[&str]) -> (Fixture, Scene, Window, Ledger) {
    let store = Fixture::new();
    let (window, ledger) = running(store.tasks().parent().unwrap(), chain);
    let scene = store.scene();
    (store, scene, window, ledger)
}

fn findings(scene: &Scene) -> Vec<String> {
    column(&scene.json("zoo doctor store")["findings"], &["severity", "kind", "task"])
}

#[test]
fn a_chain_is_no_finding_while_a_window_runs_it_and_blocks_nothing_afterwards() {
    let (store, scene, window, ledger) = on_a_ledger(&["P", "C", "G"]);
    window.stop("G").unwrap();
    window.start(Start::new().task("C")).unwrap();
    assert_eq!([&store.record("C")["status"], &store.record("C")["awaitingChildId"]], ["active", "G"]);
    assert_eq!(findings(&scene), [""; 0]);
    assert_eq!(scene.json("zoo doctor store/tasks")["stores"][0]["running"], json!(["C"]));
    assert_eq!(scene.json("zoo repair store --apply --yes")["edits"], json!([]));

    ledger.close().unwrap();
    let before = contents(store.root.path());
    assert_eq!(findings(&scene), ["warning dead-chain P"]);
    let said = scene.text("zoo doctor store");
    assert!(said.contains("0 tasks running") && !said.contains("never"), "{said}");
    assert!(scene.text("zoo repair store --apply --yes").contains("a dead chain blocks nothing"));
    assert!(contents(store.root.path()) == before);

    // This is the way out that `repair` names, for a build with no ledger.
    fs::rename(scene.path("store/batonlog"), store.root.path().join("away")).unwrap();
    assert_eq!(scene.json("zoo repair store --apply --yes")["applied"], 1);
}

#[test]
fn a_result_that_is_not_taken_is_named_and_survives_a_repair() {
    let (_store, scene, window, _ledger) = on_a_ledger(&["P", "C"]);
    assert!(scene.text("zoo doctor store").contains("It waits on C, which a window is running."));
    window.complete("C", Some("Done")).unwrap();
    assert_eq!(findings(&scene), ["warning untaken-result P"]);
    assert_eq!(scene.json("zoo repair store --apply --yes")["edits"], json!([]));

    assert_eq!(
        window.start(Start::new().task("P")).unwrap().untaken.unwrap().result.as_deref(),
        Some("Done")
    );
    assert_eq!(findings(&scene), [""; 0]);
}

#[test]
fn a_lost_record_is_restored_unless_its_chain_is_running_or_it_was_deleted() {
    let (store, scene, window, _ledger) = on_a_ledger(&["P", "C"]);
    store.leftover("P", "new_10", store.record("P"));
    fs::remove_file(store.tasks().join("P").join(RECORD)).unwrap();
    let refused = scene.failing_json("zoo repair store --apply --yes");
    assert_eq!((column(&refused["skipped"], &["task"]), &refused["applied"]), (vec!["P".into()], &json!(0)));
    window.stop("C").unwrap();
    assert_eq!(scene.json("zoo repair store --apply --yes")["applied"], 1);

    store.write("C/ui_messages.json", json!([said("Help")]).to_string());
    window.delete("C", false).unwrap();
    assert!(findings(&scene).contains(&"info empty-folder C".into()));
    assert_eq!(scene.json("zoo repair store")["edits"], json!([]));
}

#[test]
fn a_ledger_that_cannot_be_read_is_an_error_and_stops_every_edit() {
    let store = Fixture::dead_chain();
    store.leftover("lost", "new_10", item("lost", json!({})));
    store.write("../batonlog/journal", "These bytes are not the start of any journal. ".repeat(200));
    let scene = store.scene();
    assert!(
        column(&scene.failing_json("zoo doctor store")["findings"], &["kind"])
            .contains(&"unreadable-ledger".into())
    );
    assert!(scene.transcript(&["zoo doctor store"]).contains("store/batonlog`"));
    assert_eq!(scene.failing_json("zoo repair store --apply --yes")["edits"], json!([]));
}

#[test]
fn why_finds_the_ledger_from_its_store() {
    let (_store, scene, _window, _ledger) = on_a_ledger(&["P", "C"]);
    let direct = scene.json("why P --ledger store/batonlog");
    assert!(direct["position"].as_u64().unwrap() > 0);
    for place in ["store", "store/tasks"] {
        assert_eq!(scene.json(&format!("why P --ledger {place}"))["position"], direct["position"]);
    }

    let plain = Fixture::dead_chain();
    assert!(plain.scene().transcript(&["why P --ledger store"]).contains("`batonlog zoo doctor store`"));
}

#[test]
fn why_finds_the_ledger_that_has_the_task_in_the_usual_places() {
    let scene = Scene::empty();
    let why = |task: &str| {
        let mut command = scene.command(&["why", task]);
        command.env_remove("BATONLOG_LEDGER").env("HOME", scene.path("home"));
        let output = command.env_remove("XDG_CONFIG_HOME").env_remove("XDG_DATA_HOME").output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
    };
    assert_eq!(why("P").0, 2);

    let storage =
        |server| scene.path(&format!("home/{server}/data/User/globalStorage/zoocodeorganization.zoo-code"));
    let _first = running(&storage(".vscode-server"), &["P", "both"]);
    assert_eq!(why("P").0, 0);
    let _second = running(&storage(".cursor-server"), &["Q", "both"]);
    for (task, status, says) in [
        ("P", 0, ".vscode-server"),
        ("Q", 0, ".cursor-server"),
        ("both", 1, "2 ledgers"),
        ("R", 1, "no ledger"),
    ] {
        let (got, said) = why(task);
        assert!(got == status && said.contains(says), "{task}: {got} {said}");
    }
}

#[cfg(unix)]
#[test]
fn a_window_opens_and_reads_while_the_keeper_is_paused() {
    use rustix::process::{Pid, WaitOptions, waitpid};

    let store = Fixture::new();
    let storage = store.tasks().parent().unwrap().to_owned();
    let mut keeper = crate::support::process::HostProcess::start(Window::ledger_in(&storage), "keeper");
    keeper.ok(json!({"op": "hello"}));
    let (first, _ledger) = running(&storage, &["P", "C"]);
    first.complete("C", Some("Done")).unwrap();
    keeper.pause(true);
    waitpid(Pid::from_raw(keeper.pid() as i32), WaitOptions::UNTRACED).unwrap();

    let second = Window::new(&storage, Ledger::open(Window::ledger_in(&storage)).unwrap()).unwrap();
    for window in [&first, &second] {
        assert_eq!(window.untaken("P").unwrap().unwrap().result.as_deref(), Some("Done"));
    }
    keeper.pause(false);
}
