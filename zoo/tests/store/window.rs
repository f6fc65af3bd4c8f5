//! A window over a store. The Node package's tests show the cases that need processes.

use batonlog::command::{Cancel, Delegate, Start};
use batonlog::limits::RESULT_BYTES_MAX;
use batonlog::{Cause, Ledger, Link, Outcome, Spent, TaskId, Usd};
use batonlog_zoo::{Window, WindowError};
use serde_json::{Value, json};

use crate::zoo_fixture::{Fixture, RECORD, child, item, waits};

/// A store, and a host that only looks at its ledger.
struct Scene(Fixture, Ledger);

impl Scene {
    fn new(fixture: Fixture) -> Self {
        Self(fixture, Ledger::in_memory())
    }

    /// A scene in which each task of `chain` has delegated to the next, in a window that has since closed.
    fn after(chain: &[&str]) -> Self {
        let scene = Self::new(Fixture::new());
        let window = scene.window();
        window.start(Start::new().task(chain[0]).title("Ship it")).unwrap();
        for pair in chain.windows(2) {
            window.delegate(Delegate::new(pair[0]).child(pair[1]).title("Help")).unwrap();
        }
        window.leave().unwrap();
        scene
    }

    fn window(&self) -> Window {
        Window::new(self.0.tasks().parent().unwrap(), self.1.another_host("window").unwrap()).unwrap()
    }

    /// What each record says: its status, and the child that it waits for.
    fn records(&self, ids: &[&str]) -> Vec<String> {
        let says = |record: Value| {
            let words = ["status", "awaitingChildId"].map(|key| record[key].as_str());
            words.into_iter().flatten().collect::<Vec<_>>().join(" ")
        };
        ids.iter().map(|id| says(self.0.record(id))).collect()
    }
}

fn start(task: &str) -> Start {
    Start::new().task(task)
}

#[test]
fn an_imported_dead_chain_is_severed_in_the_files_too() {
    let scene = Scene::new(Fixture::dead_chain());
    let (before, window) = (scene.0.contents(), scene.window());
    assert_eq!(window.recover().unwrap().dead_chains[0].task.as_str(), "P");
    assert_eq!(scene.0.changed_since(&before), [""; 0]);

    window.delegate(Delegate::new("P").child("N")).unwrap();
    assert_eq!(scene.records(&["P", "C", "G", "N"]), ["delegated N", "interrupted", "interrupted", "active"]);
    assert_eq!(window.written(), ["C", "N", "P"].map(TaskId::from));
    assert_eq!(scene.1.task("P").unwrap().cause, Some(Cause::Released));
}

#[test]
fn a_second_recovery_changes_nothing() {
    let scene = Scene::after(&["P", "C", "G"]);
    scene.0.put("G", child("C", "completed"));
    scene.0.put("lost", waits(None, "nowhere"));
    let window = scene.window();
    let first = window.recover().unwrap();
    assert_eq!(scene.records(&["C", "lost"]), ["delegated G", "active"]);
    let (files, head) = (scene.0.contents(), scene.1.head().unwrap());
    assert_eq!(window.recover().unwrap(), first);
    assert_eq!((scene.0.contents(), scene.1.head().unwrap()), (files, head));
}

#[test]
fn a_result_of_any_length_is_reported_until_it_is_taken() {
    let (scene, result) = (Scene::after(&["P", "C"]), "é".repeat(RESULT_BYTES_MAX / 2) + "!");
    assert_eq!(scene.window().complete("C", Some(&result)).unwrap().parent, Some("P".into()));
    let window = scene.window();
    assert!(window.recover().unwrap().untaken[0].result == Some(result.clone()));
    // Asking for approval empties the inbox, and must not lose it.
    window.await_approval("P", None).unwrap();
    assert!(window.start(start("P")).unwrap().untaken.is_some());

    window.take("P").unwrap();
    assert_eq!(scene.records(&["P", "C"]), ["active", "completed"]);
    assert!(scene.0.record("P")["completionResultSummary"] == result);
    assert_eq!((window.recover().unwrap().untaken, scene.1.task("P").unwrap().inbox), (vec![], vec![]));

    window.delete("C", false).unwrap();
    assert_eq!(scene.0.record("P").get("completionResultSummary"), None);
}

#[test]
fn what_a_build_with_no_ledger_did_wins() {
    // The build with no ledger gave up on C, and delegated to N, which delegated to M.
    let scene = Scene::after(&["P", "C"]);
    scene.0.put("P", waits(None, "N"));
    scene.0.put("N", waits(Some("P"), "M"));
    scene.0.put("M", child("N", "interrupted"));
    let recovered = scene.window().recover().unwrap();
    assert_eq!(recovered.dead_chains[0].chain, ["N", "M"].map(TaskId::from));
    assert_eq!(scene.1.task("C").unwrap().link, Some(Link::Detached));

    // The build with no ledger answered an approval, and finished everything. The window that was open meanwhile
    // has not recovered.
    let scene = Scene::after(&["P", "C"]);
    scene.window().await_approval("C", Some("May I?")).unwrap();
    scene.0.put("C", child("P", "completed"));
    scene.0.put("P", json!({ "status": "active", "childIds": ["C"], "completedByChildId": "C" }));
    assert_eq!(scene.window().start(start("P")).unwrap().untaken, None);
    let parent = scene.1.task("P").unwrap();
    assert_eq!((parent.awaiting, parent.inbox), (vec![], vec![]));
}

#[test]
fn what_the_ledger_did_before_a_crash_wins() {
    let scene = Scene::after(&["P", "C", "G"]);
    let before = [("C", scene.0.record("C")), ("G", scene.0.record("G"))];
    let window = scene.window();
    window.delegate(Delegate::new("P").child("N")).unwrap();
    let newborn = scene.0.record("N");
    window.complete("N", Some("Done")).unwrap();
    for (id, mut record) in before.into_iter().chain([("N", newborn)]) {
        // Even where the record is ahead in something else.
        record["totalCost"] = 2.into();
        scene.0.write(&format!("{id}/{RECORD}"), record.to_string());
    }
    assert_eq!(scene.window().recover().unwrap().untaken[0].result.as_deref(), Some("Done"));
    assert_eq!(
        scene.records(&["P", "C", "G", "N"]),
        ["delegated N", "interrupted", "interrupted", "completed"]
    );
    assert_eq!(scene.1.task("G").unwrap().link, Some(Link::Detached));
}

#[test]
fn a_task_deleted_from_the_store_ends_and_a_damaged_one_does_not() {
    let scene = Scene::after(&["P", "C", "G"]);
    std::fs::remove_dir_all(scene.0.tasks().join("C")).unwrap();
    scene.0.write(&format!("G/{RECORD}"), "{");
    let recovered = scene.window().recover().unwrap();
    assert_eq!((recovered.resumable, scene.records(&["P"])), (vec!["P".into()], vec!["active".into()]));
    assert_eq!(["C", "G"].map(|id| scene.1.task(id).unwrap().outcome), [Some(Outcome::Cancelled), None]);
    assert_eq!(recovered.problems.iter().map(|note| note.task.as_deref()).collect::<Vec<_>>(), [Some("G")]);
    assert!(matches!(scene.window().start(start("C")), Err(WindowError::Store(_))));
}

#[test]
fn only_the_window_that_runs_or_asks_stops_a_task() {
    let scene = Scene::after(&["P", "C"]);
    let (first, second) = (scene.window(), scene.window());
    first.start(start("C")).unwrap();
    second.stop("C").unwrap();
    assert!(scene.1.task("C").unwrap().owner.is_some());
    first.await_approval("C", None).unwrap();
    second.stop("C").unwrap();
    assert_eq!(scene.1.task("C").unwrap().cause, Some(Cause::Suspended));
    first.stop("C").unwrap();
    assert_eq!(scene.1.task("C").unwrap().cause, Some(Cause::Interrupted));

    // A parent's stop leaves its child running.
    first.start(start("C")).unwrap();
    second.start(start("P")).unwrap();
    second.stop("P").unwrap();
    assert_eq!(scene.records(&["P", "C"]), ["delegated C", "active"]);
    assert!(scene.1.task("C").unwrap().owner.is_some());
}

#[test]
fn a_task_that_has_ended_can_be_started_again() {
    let scene = Scene::after(&["P", "C"]);
    let window = scene.window();
    scene.1.send(Cancel::new("C")).unwrap();
    window.complete("P", None).unwrap();
    assert_eq!(scene.records(&["P", "C"]), ["completed", "interrupted"]);
    for task in ["P", "C"] {
        window.start(start(task)).unwrap();
    }
    assert_eq!(scene.records(&["P", "C"]), ["active", "active"]);
    assert_eq!(window.complete("C", Some("Late")).unwrap().parent, None);
}

#[test]
fn a_total_is_charged_once() {
    let scene = Scene::new(Fixture::with(&[item("P", json!({}))]));
    let window = scene.window();
    for (usd, tokens) in [(0.25, 100), (0.3, 150), (0.3, 150), (0.1, 20)] {
        let mut total = Spent::default();
        (total.usd, total.tokens_in) = (Usd::new(usd).unwrap(), tokens);
        window.spent("P", total).unwrap();
    }
    let (spent, record) = (scene.1.task("P").unwrap().spent, scene.0.record("P"));
    assert_eq!((spent.usd.to_f64(), spent.tokens_in, spent.tokens_out), (0.3, 150, 10));
    assert_eq!([&record["totalCost"], &record["tokensIn"]], [&json!(0.3), &json!(150)]);
}

#[test]
fn a_deletion_of_one_task_spares_its_children() {
    let scene = Scene::after(&["P", "C", "G"]);
    assert_eq!(scene.window().delete("C", false).unwrap(), [TaskId::from("C")]);
    assert_eq!(scene.records(&["P", "G"]), ["active", "interrupted"]);
    assert_eq!(["C", "G"].map(|id| scene.1.task(id).unwrap().title), [None, Some("Help".into())]);
    assert!(!scene.0.tasks().join("C").exists());
}
