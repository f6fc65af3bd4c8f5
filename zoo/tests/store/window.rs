//! A window over a store. The Node package's tests show the cases that need processes.

use batonlog::command::{Cancel, Configure, Delegate, Resume, SendMessage, Start, Suspend, Switch};
use batonlog::limits::RESULT_BYTES_MAX;
use batonlog::{Cause, Code, Intent, Ledger, Link, ProblemKind, Source, Spent, Stuck, TaskId, Usd};
use batonlog_zoo::{Error, Profiles, Window, WindowError};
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

    fn with_window(chain: &[&str]) -> (Self, Window) {
        let scene = Self::after(chain);
        let window = scene.window();
        (scene, window)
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

#[track_caller]
fn refusal<T: std::fmt::Debug>(result: Result<T, WindowError>) -> Code {
    match result {
        Err(WindowError::Ledger(batonlog::Error::Refused(refusal))) => refusal.code,
        other => panic!("{other:?}"),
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
    assert_eq!(scene.records(&["C", "lost"]), ["delegated G", "delegated nowhere"]);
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
    let asking = scene.window();
    asking.await_approval("C", Some("May I?")).unwrap();
    asking.leave().unwrap();
    scene.0.put("C", child("P", "completed"));
    scene.0.put("P", json!({ "status": "active", "childIds": ["C"], "completedByChildId": "C" }));
    assert_eq!(scene.window().start(start("P")).unwrap().untaken, None);
    let parent = scene.1.task("P").unwrap();
    assert_eq!((parent.awaiting, parent.inbox), (vec![], vec![]));
}

#[test]
fn a_result_reaches_a_parent_that_a_build_with_no_ledger_released_while_the_child_ran() {
    let (scene, window) = Scene::with_window(&["P", "C"]);
    window.start(start("C")).unwrap();
    let release_parent = || scene.0.put("P", json!({ "status": "active", "childIds": ["C"] }));
    scene.0.put("C", child("P", "interrupted"));
    let mut total = Spent::default();
    total.tokens_in = 1;
    let calls: [&dyn Fn(); 4] = [
        &|| drop(scene.window().recover().unwrap()),
        &|| window.spent("C", total).unwrap(),
        &|| window.await_approval("C", None).unwrap(),
        &|| window.stop("C").unwrap(),
    ];
    for call in calls {
        release_parent();
        call();
        assert_eq!(scene.records(&["P"]), ["delegated C"]);
    }

    assert_eq!(window.complete("C", Some("Done")).unwrap().parent, Some("P".into()));
    release_parent();
    assert_eq!(scene.window().recover().unwrap().untaken.len(), 1);
    assert_eq!(scene.records(&["P", "C"]), ["delegated C", "completed"]);
    assert_eq!(window.start(start("P")).unwrap().untaken.unwrap().result.as_deref(), Some("Done"));
    window.take("P").unwrap();
    assert_eq!((window.untaken("P").unwrap(), scene.records(&["P"])), (None, vec!["active".into()]));
}

#[test]
fn a_child_that_was_deleted_or_abandoned_has_no_result_to_take() {
    let (_scene, window) = Scene::with_window(&["P", "C"]);
    window.complete("C", Some("Done")).unwrap();
    window.delete("C", false).unwrap();
    assert_eq!(window.start(start("P")).unwrap().untaken, None);

    let (scene, window) = Scene::with_window(&["P", "C"]);
    scene.0.put("C", json!({ "status": "completed", "completionResultSummary": "Done" }));
    scene.0.put("P", json!({ "status": "active", "childIds": ["C"] }));
    assert_eq!(window.start(start("P")).unwrap().untaken, None);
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
fn a_folder_that_is_away_for_one_opening_keeps_its_links() {
    for (away, is_imported) in ["P", "C", "G"].into_iter().flat_map(|task| [(task, false), (task, true)]) {
        let scene =
            if is_imported { Scene::new(Fixture::dead_chain()) } else { Scene::after(&["P", "C", "G"]) };
        let (folder, elsewhere) = (scene.0.tasks().join(away), scene.0.tasks().with_file_name("elsewhere"));
        std::fs::rename(&folder, &elsewhere).unwrap();
        let problems = scene.window().recover().unwrap().problems;
        if !is_imported {
            assert_eq!(Vec::from_iter(problems.iter().map(|note| note.task.as_deref())), [Some(away)]);
            assert!(matches!(
                scene.window().start(start(away)),
                Err(WindowError::Store(Error::NoRecord { .. }))
            ));
        }

        std::fs::rename(&elsewhere, &folder).unwrap();
        let window = scene.window();
        let recovered = window.recover().unwrap();
        assert_eq!(
            (&recovered.dead_chains[0].chain[..], recovered.problems),
            (&["C".into(), "G".into()][..], vec![]),
            "{away}"
        );
        assert_eq!(scene.records(&["P", "C", "G"]), ["delegated C", "delegated G", "interrupted"]);
        assert_eq!(window.complete("G", Some("Done")).unwrap().parent, Some("C".into()));
    }
}

#[test]
fn a_damaged_record_is_a_problem_and_a_child_of_a_parent_that_is_gone_can_be_run() {
    let scene = Scene::after(&["P", "C"]);
    scene.0.write(&format!("C/{RECORD}"), "{");
    scene.0.put("orphan", child("gone", "interrupted"));
    let window = scene.window();
    assert_eq!(
        Vec::from_iter(window.recover().unwrap().problems.into_iter().flat_map(|note| note.task)),
        ["C"]
    );
    assert_eq!(window.complete("orphan", None).unwrap().parent, None);
}

#[test]
fn a_prompt_stays_with_its_window_and_goes_with_it() {
    let scene = Scene::after(&["P", "C"]);
    let host = scene.1.another_host("first").unwrap();
    let (first, second) =
        (Window::new(scene.0.tasks().parent().unwrap(), host.clone()).unwrap(), scene.window());
    for prompt in ["ls?", "npm test?"] {
        first.start(start("C")).unwrap();
        first.await_approval("C", Some(prompt)).unwrap();
    }
    let approvals = second.recover().unwrap().approvals;
    assert_eq!(Vec::from_iter(approvals.iter().map(|it| it.reason.as_deref())), [Some("npm test?")]);
    second.stop("C").unwrap();
    assert_eq!(refusal(second.start(start("C"))), Code::AlreadyOwned);
    assert_eq!(refusal(second.delete("P", true)), Code::AlreadyOwned);
    assert_eq!(refusal(second.abandon("C")), Code::ChildRunning);
    assert_eq!(refusal(second.start(start("P"))), Code::ChildRunning);
    assert_eq!(scene.records(&["P", "C"]), ["delegated C", "active"]);

    host.close().unwrap();
    second.delegate(Delegate::new("P").child("N")).unwrap();
    assert_eq!(scene.records(&["P", "C", "N"]), ["delegated N", "interrupted", "active"]);
}

#[test]
fn a_suspension_of_format_2_blocks_nothing() {
    let scene = Scene::after(&["P", "C"]);
    scene.1.send(Resume::new("C")).unwrap();
    scene.1.send(Suspend::new("C").reason("npm test?")).unwrap();
    let window = scene.window();
    assert_eq!(window.recover().unwrap().approvals, []);
    window.delegate(Delegate::new("P")).unwrap();
}

#[test]
fn a_message_holds_nothing_up() {
    let (scene, window) = Scene::with_window(&["P", "C"]);
    scene.1.send(SendMessage::new("C", "yes")).unwrap();
    window.await_approval("C", None).unwrap();
    assert_eq!(window.complete("C", Some("Done")).unwrap().parent, Some("P".into()));
}

#[test]
fn a_task_that_runs_is_active_and_its_child_stays_out_of_other_windows() {
    let (scene, window) = Scene::with_window(&["P", "C", "G"]);
    window.start(start("C")).unwrap();
    assert_eq!(scene.records(&["P", "C", "G"]), ["delegated C", "active G", "interrupted"]);
    assert_eq!(refusal(scene.window().start(start("G"))), Code::AlreadyOwned);
    window.stop("C").unwrap();
    assert_eq!(scene.records(&["C"]), ["delegated G"]);
}

#[test]
fn a_task_that_was_resumed_while_it_waits_is_not_abandoned() {
    let (scene, window) = Scene::with_window(&["P", "C", "G", "H"]);
    window.start(start("G")).unwrap();
    for (window, task) in [(&window, "C"), (&scene.window(), "C"), (&scene.window(), "G")] {
        assert_eq!(refusal(window.abandon(task)), Code::ChildRunning);
    }
    assert_eq!(window.complete("G", Some("Done")).unwrap().parent, Some("C".into()));
}

#[test]
fn nothing_goes_on_past_a_result_that_is_not_taken() {
    let (scene, window) = Scene::with_window(&["P", "C"]);
    window.recover().unwrap();
    scene.window().complete("C", Some("Done")).unwrap();
    assert_eq!(refusal(window.delegate(Delegate::new("P"))), Code::Unread);
    assert_eq!(refusal(window.complete("P", None)), Code::Unread);
    assert_eq!(refusal(window.start(start("C"))), Code::Unread);
    assert_eq!(window.untaken("P").unwrap().unwrap().result.as_deref(), Some("Done"));
}

#[test]
fn a_lock_holds_up_only_the_calls_that_write_its_record() {
    let scene = Scene::after(&["P", "C"]);
    let mut record = scene.0.record("C");
    record["status"] = "active".into();
    scene.0.write(&format!("C/{RECORD}"), record.to_string());
    let lock = scene.0.tasks().join(format!("C/{RECORD}.lock"));
    std::fs::create_dir(&lock).unwrap();
    let window = scene.window().with_lock_timeout(std::time::Duration::ZERO);
    assert_eq!(window.recover().unwrap().problems, []);
    assert!(matches!(window.start(start("C")), Err(WindowError::Store(Error::Locked { .. }))));
    window.delegate(Delegate::new("P").child("N")).unwrap();
    assert_eq!(scene.records(&["C"]), ["active"]);

    std::fs::remove_dir(&lock).unwrap();
    window.start(start("N")).unwrap();
    assert_eq!(scene.records(&["C"]), ["interrupted"]);
}

#[test]
fn an_idle_conversation_is_not_stuck() {
    let (scene, window) = Scene::with_window(&["closed"]);
    let kinds = || Vec::from_iter(scene.1.stuck(Stuck::new()).unwrap().iter().map(|problem| problem.kind));
    assert_eq!(kinds(), []);
    let host = scene.1.another_host("killed").unwrap();
    Window::new(scene.0.tasks().parent().unwrap(), host.clone()).unwrap().start(start("closed")).unwrap();
    host.close().unwrap();
    assert_eq!(kinds(), [ProblemKind::Left]);
    window.recover().unwrap();
    assert_eq!(kinds(), []);
}

#[test]
fn a_delegation_carries_out_the_pending_action() {
    let action = json!({"pendingAction": {"kind": "create_subtask", "actionId": "7"}});
    let scene = Scene::new(Fixture::with(&[item("P", action)]));
    scene.window().delegate(Delegate::new("P")).unwrap();
    assert_eq!(scene.0.record("P").get("pendingAction"), None);
}

#[test]
fn deleting_all_reaches_a_child_that_is_only_listed() {
    let parent = item("P", json!({"childIds": ["abandoned", "gone", "adopted"]}));
    let others =
        [item("abandoned", json!({})), item("Q", json!({})), item("adopted", json!({"parentTaskId": "Q"}))];
    let scene = Scene::new(Fixture::with(&[&[parent][..], &others].concat()));
    let window = scene.window();
    window.recover().unwrap();
    assert_eq!(window.delete("P", true).unwrap(), ["P", "abandoned"].map(TaskId::from));
    assert_eq!(["abandoned", "adopted"].map(|id| scene.1.task(id).unwrap().title.is_some()), [false, true]);
}

fn profiles(changes: Value) -> Profiles {
    let saved = |id| json!({"id": id, "apiProvider": "mock", "apiKey": "sk-secret"});
    let mut profiles = json!({
        "currentApiConfigName": "big",
        "apiConfigs": {"big": saved("1"), "small": saved("2"), "empty": {"id": "3"}},
        "modeApiConfigs": {"code": "2", "ask": "3", "debug": "deleted"},
    });
    profiles.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    Profiles::from_json(&profiles).unwrap()
}

#[test]
fn a_childs_profile_is_chosen_from_the_extensions_and_survives_a_restart() {
    let (set, unnamed) = (Intent::set, json!({"currentApiConfigName": null}));
    for (mode, changes, source, intent, profile) in [
        ("code", json!({}), Source::Saved, set("small"), Some("small")),
        ("code", json!({"locked": true}), Source::Locked, Intent::Preserve, Some("big")),
        ("ask", json!({}), Source::Missing, set("big"), Some("big")),
        ("debug", json!({}), Source::Missing, set("big"), Some("big")),
        ("architect", json!({}), Source::Unsaved, set("big"), Some("big")),
        ("architect", unnamed, Source::Unsaved, Intent::Clear, None),
    ] {
        let (scene, given) = (Scene::new(Fixture::new()), profiles(changes));
        let window = scene.window();
        window.start_with(start("P").title("Ship it").mode("orchestrator"), Some(&given)).unwrap();
        let handed = window.delegate_with(Delegate::new("P").child("C").mode(mode), Some(&given)).unwrap();
        assert_eq!(
            (handed.source, &handed.intent, handed.context.profile.as_deref()),
            (source, &intent, profile)
        );
        assert_eq!(scene.0.record("C")["apiConfigName"], json!(profile));
        window.leave().unwrap();

        let since = profiles(json!({"currentApiConfigName": "small", "modeApiConfigs": {mode: "1"}}));
        let running = scene.window().start_with(start("C"), Some(&since)).unwrap();
        assert_eq!((running.context.profile.as_deref(), running.needs_mirror), (profile, true));
        assert!(scene.1.profiles().unwrap().modes.is_empty());
    }
}

#[test]
fn a_profile_is_never_guessed() {
    let scene = Scene::new(Fixture::new());
    // This is how a window of format 2 taught the ledger a mapping.
    scene.1.send(start("old").profile(Intent::set("big"))).unwrap();
    scene.1.send(Delegate::new("old").mode("code")).unwrap();
    scene.1.send(Configure::new().map_mode("ask", "small")).unwrap();
    let window = scene.window();
    window.recover().unwrap();
    window.start(start("P").title("Ship it").mode("orchestrator").profile(Intent::set("big"))).unwrap();
    for (mode, profile) in [("code", None), ("orchestrator", None), ("ask", Some("small"))] {
        let child = window.delegate(Delegate::new("P").mode(mode)).unwrap().task;
        assert_eq!(scene.0.record(&child)["apiConfigName"], json!(profile), "{mode}");
        window.stop(&child).unwrap();
    }
    assert_eq!(scene.1.profiles().unwrap().modes.len(), 1);
}

#[test]
fn a_task_whose_profile_is_gone_waits_for_a_switch() {
    let (scene, window) = Scene::with_window(&["P"]);
    let all = profiles(json!({}));
    assert_eq!(window.switch(Switch::new("P").mode("code"), &all).unwrap().run, None);
    assert_eq!([&scene.0.record("P")["mode"], &scene.0.record("P")["apiConfigName"]], ["code", "small"]);

    let fewer = profiles(json!({"apiConfigs": {"big": {"id": "1", "apiProvider": "mock"}}}));
    assert_eq!(refusal(window.start_with(start("P"), Some(&fewer))), Code::UnknownProfile);
    window.switch(Switch::new("P").profile(Intent::set("big")), &fewer).unwrap();
    assert_eq!(window.start_with(start("P"), Some(&fewer)).unwrap().context.profile.as_deref(), Some("big"));
    window.switch(Switch::new("P").profile(Intent::Clear), &fewer).unwrap();
    assert_eq!(window.start_with(start("P"), Some(&fewer)).unwrap().context.profile, None);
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
fn tokens_that_cost_nothing_have_an_unknown_price() {
    let scene =
        Scene::new(Fixture::with(&[item("P", json!({"tokensIn": 0, "tokensOut": 0, "totalCost": 0}))]));
    let (window, mut total) = (scene.window(), Spent::default());
    total.tokens_in = 40;
    window.spent("P", total).unwrap();
    assert_eq!(scene.1.task("P").unwrap().spent.unpriced, 1);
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
