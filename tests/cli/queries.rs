//! Commands that answer from the state at one position.

use insta::assert_snapshot;
use serde_json::json;

use crate::cli::scene::Scene;

#[test]
fn trees_and_lists() {
    assert_snapshot!(Scene::story().transcript(&[
        "tree",
        "tree migrate",
        "tree --depth 1 rel",
        "tree --at 17",
        "tree --at 0",
        "tasks",
        "tasks --status interrupted",
        "handoffs",
        "handoffs --state in-doubt",
        "handoffs migrate",
        "profiles",
        "show plan",
        "show docs",
        "show examples",
        "show triage",
    ]));
}

#[test]
fn why() {
    assert_snapshot!(Scene::story().transcript(&[
        "why rel",
        "why triage",
        "why docs",
        "why plan",
        "why backfill",
        "why release --at -7",
        "why release --ledger './ledger'",
    ]));
}

#[test]
fn json_is_what_a_host_is_told() {
    let mut scene = Scene::story();
    for (command, request) in [
        ("show docs", json!({"op": "task", "task": "docs"})),
        ("show release --at 12", json!({"op": "task", "task": "release", "at": 12})),
        ("why release", json!({"op": "why", "task": "release"})),
        ("handoffs", json!({"op": "handoffs"})),
        ("handoffs migrate", json!({"op": "handoff", "child": "migrate"})),
        ("profiles", json!({"op": "profiles"})),
    ] {
        let mut printed = scene.json(command);
        printed["ok"] = true.into();
        assert_eq!(printed, scene.send("window-b", request), "{command}");
    }
    let mut log = scene.json_lines("log");
    log.iter_mut().for_each(|event| drop(event.as_object_mut().unwrap().remove("host_name")));
    assert_eq!(json!(log), scene.send("window-b", json!({"op": "events"}))["events"]);
}

#[test]
fn a_tree_in_json_is_flat_with_costs_rolled_up() {
    let tree = Scene::story().json("tree release");
    let rows = tree["tasks"].as_array().unwrap().iter();
    let rows: Vec<_> =
        rows.map(|row| json!([row["task"], row["parent"], row["spent_tree"]["usd"]])).collect();
    let expected = json!([
        ["release", null, 5.87],
        ["plan", "release", 1.82],
        ["migrate", "release", 4.05],
        ["backfill", "migrate", 0.65]
    ]);
    assert_eq!(json!(rows), expected);
}

#[test]
fn at_takes_a_position_a_time_or_a_count_back() {
    let scene = Scene::story();
    let time = scene.json_lines("log --kind refused")[0]["time"].as_str().unwrap().to_owned();
    for (at, position) in
        [("18", 18), (&time, 18), ("-12", 18), ("-0", 30), ("2000-01-01", 0), ("9000-01-01", 30)]
    {
        assert_eq!(scene.json(&format!("tasks --at {at}"))["position"], position, "{at}");
    }
    // As `log` prints it.
    assert!(scene.json(&format!("tasks --at {}Z", &time[..19]))["position"].as_u64() >= Some(18));
}

#[test]
fn a_printed_id_names_its_task() {
    let mut scene = Scene::empty();
    let ids: Vec<_> = (0..5).map(|_| scene.send("a", json!({"op": "start"}))["task"].clone()).collect();
    let tasks = scene.text("tasks");
    let short: Vec<_> = tasks.lines().skip(1).map(|line| line.split(' ').next().unwrap()).collect();
    assert!(short.iter().all(|id| id.len() < 36), "{tasks}");
    assert_eq!(
        short.iter().map(|id| scene.json(&format!("show {id}"))["task"].clone()).collect::<Vec<_>>(),
        ids
    );
}
