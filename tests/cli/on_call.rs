//! The commands that need no id to start from, and traces.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::cli::scene::Scene;

/// The story, and then a task that asks, and one that is left.
fn scene() -> Scene {
    let mut scene = Scene::story();
    for request in [
        json!({"op": "start", "task": "refund", "title": "Refund order 7", "mode": "ask", "labels": {"customer": "acme"}}),
        json!({"op": "charge", "task": "refund", "usd": 2, "tokens_in": 100, "tokens_cached": 80, "model": "big"}),
        json!({"op": "delegate", "parent": "refund", "child": "lookup"}),
        json!({"op": "complete", "task": "lookup", "outcome": "failure", "result": "No such order"}),
        json!({"op": "ack", "task": "refund", "through": 1}),
        json!({"op": "suspend", "task": "refund", "reason": "May I refund it anyway?"}),
    ] {
        scene.send("window-b", request);
    }
    scene
}

#[test]
fn stuck() {
    assert_snapshot!(scene().transcript(&[
        "stuck",
        "stuck --label customer=acme",
        "stuck --label customer=other",
        "stuck --at 3 --idle 0s"
    ]));
}

#[test]
fn each_command_given_for_a_silent_task_frees_it() {
    for (purpose, status) in [("  To have it started again:", "interrupted"), ("  If it hangs:", "completed")]
    {
        let mut scene = Scene::empty();
        scene.send("a", json!({"op": "start", "task": "P"}));
        assert!(scene.run("stuck").status.success());
        let printed = String::from_utf8(scene.run("stuck --idle 0s").stdout).unwrap();
        let command = printed.lines().find_map(|line| line.strip_prefix(purpose)).unwrap();
        scene.text(command.trim().strip_prefix("batonlog ").unwrap());
        assert_eq!(scene.send("a", json!({"op": "task", "task": "P"}))["status"], status);
    }
}

#[test]
fn a_flood_of_one_kind_is_cut_short() {
    let mut scene = Scene::empty();
    (0..12).for_each(|_| drop(scene.send("a", json!({"op": "start"}))));
    scene.kill("a");
    let printed = |line| String::from_utf8(scene.run(line).stdout).unwrap();
    assert_eq!(
        ["stuck", "stuck --all"].map(|line| printed(line).matches("batonlog cancel").count()),
        [10, 12]
    );
    assert!(printed("stuck").ends_with("and 2 more left, which `--all` shows\n\n12 problems: 12 left.\n"));
}

#[test]
fn tasks_and_spend() {
    assert_snapshot!(scene().transcript(&[
        "tasks --label customer=acme --outcome failure,cancelled --since 1h",
        "tasks --status active,suspended --newest -n 1",
        "tasks --under rel --text SCHEMA",
        "tasks --cause host-died --until -10",
        "tasks --until 2d",
        "tasks --status failed",
        "tasks --status running",
        "tasks --outcome stuck",
        "tasks --label customer",
        "spend",
        "spend --by mode",
        "spend --by model,label:customer",
        "spend --by root --under migrate --since yesterday",
        "spend --by customer",
    ]));
}

#[test]
fn json_is_what_a_host_is_told() {
    let mut scene = scene();
    for (command, request) in [
        ("stuck", json!({"op": "stuck"})),
        ("hosts", json!({"op": "hosts"})),
        ("spend --by day,label:customer", json!({"op": "spend", "by": ["day", "label:customer"]})),
        ("tasks --mode code -n 2", json!({"op": "find", "mode": "code", "limit": 2})),
    ] {
        let mut printed: Value =
            serde_json::from_slice(&scene.run(&format!("--json {command}")).stdout).unwrap();
        if command.starts_with("tasks") {
            assert_eq!(printed["tasks"], json!(["migrate", "examples"]));
            printed["tasks"] = printed.as_object_mut().unwrap().remove("rows").unwrap();
        }
        printed["ok"] = true.into();
        // The host `window-c` does not keep the ledger, so its answers cross the socket.
        assert_eq!(printed, scene.send("window-c", request), "{command}");
    }
    let pid = scene.host("window-b").pid().to_string();
    let hosts = scene.text("hosts");
    let cells: Vec<_> = hosts.lines().nth(1).unwrap().split_whitespace().collect();
    assert!(hosts.lines().count() == 2 && cells[0] == "window-b" && cells.contains(&&*pid), "{hosts}");
}

fn spans(lines: &str) -> Vec<Value> {
    let of_line = |line| {
        serde_json::from_str::<Value>(line).unwrap()["resourceSpans"][0]["scopeSpans"][0]["spans"].take()
    };
    lines.lines().flat_map(|line| serde_json::from_value::<Vec<Value>>(of_line(line)).unwrap()).collect()
}

fn attribute<'a>(of: &'a Value, key: &str) -> &'a Value {
    let found = of["attributes"].as_array().unwrap().iter().find(|attribute| attribute["key"] == key);
    found.and_then(|found| found["value"].as_object()?.values().next()).unwrap_or(&Value::Null)
}

#[test]
fn spans_nest_as_tasks_do_and_hold_no_text_unless_asked() {
    let scene = scene();
    let (plain, with_texts) = (scene.text("export --otlp"), scene.text("export --otlp --texts"));
    for text in ["Refund order 7", "No such order", "May I refund"] {
        assert!(!plain.contains(text) && with_texts.contains(text), "{text}");
    }
    let (spans, tasks) = (spans(&plain), scene.json("tasks")["rows"].take());
    assert_eq!(spans.len(), tasks.as_array().unwrap().len());
    let span = |id: &Value| spans.iter().find(|span| attribute(span, "batonlog.task") == id).unwrap();
    for task in tasks.as_array().unwrap() {
        let own = span(&task["task"]);
        assert_eq!(*attribute(own, "batonlog.unfinished") == true, task["outcome"].is_null());
        assert_eq!(own["status"]["code"] == 2, task["outcome"] == "failure");
        match &task["parent"] {
            Value::Null => assert_eq!(own["parentSpanId"], ""),
            parent => assert_eq!(
                [&own["traceId"], &own["parentSpanId"]],
                [&span(parent)["traceId"], &span(parent)["spanId"]]
            ),
        }
    }
    let (release, refund) = (span(&json!("release")), span(&json!("refund")));
    assert_ne!(release["traceId"], refund["traceId"]);
    let details = |key| {
        Value::from_iter(
            release["events"]
                .as_array()
                .unwrap()
                .iter()
                .map(|event| attribute(event, key).clone())
                .filter(|value| !value.is_null()),
        )
    };
    assert_eq!(
        [details("batonlog.verdict"), details("batonlog.cause")],
        [json!(["unchanged", "exact"]), json!(["host-died"])]
    );
    assert_eq!([&refund["name"], &refund["events"][0]["name"]], ["invoke_agent ask", "batonlog.suspended"]);
    let keys = ["gen_ai.request.model", "gen_ai.usage.cache_read.input_tokens", "batonlog.label.customer"];
    assert_eq!(keys.map(|key| attribute(refund, key)), ["big", "80", "acme"]);
}

#[test]
fn following_gives_each_span_once_as_its_task_ends() {
    let mut scene = Scene::empty();
    for request in [
        json!({"op": "start", "task": "P"}),
        json!({"op": "delegate", "parent": "P", "child": "C"}),
        json!({"op": "complete", "task": "C"}),
    ] {
        scene.send("a", request);
    }
    let mut follower =
        scene.command(&["export", "--otlp", "--follow"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut followed =
        BufReader::new(follower.stdout.take().unwrap()).lines().flat_map(|line| spans(&line.unwrap()));
    let child = followed.next().unwrap();
    for request in [
        json!({"op": "charge", "task": "P", "usd": 1}),
        json!({"op": "complete", "task": "P"}),
        json!({"op": "resume", "task": "P", "reopen": true}),
        json!({"op": "charge", "task": "P", "usd": 2}),
        json!({"op": "complete", "task": "P", "outcome": "failure"}),
        json!({"op": "annotate", "task": "P", "labels": {"seen": "yes"}}),
        json!({"op": "charge", "task": "P", "usd": 4}),
    ] {
        scene.send("a", request);
    }
    let [parent, sequel, late] = [(); 3].map(|()| followed.next().unwrap());
    follower.kill().and_then(|()| follower.wait()).unwrap();
    assert_eq!([&child, &sequel, &late].map(|span| &span["parentSpanId"]), [&parent["spanId"]; 3]);
    assert_ne!(sequel["spanId"], parent["spanId"]);
    assert_ne!(late["spanId"], sequel["spanId"]);
    assert_eq!([&parent, &sequel, &late].map(|span| attribute(span, "batonlog.usd")), [1.0, 2.0, 4.0]);
    assert_eq!([&sequel, &late].map(|span| span["status"]["code"].as_u64()), [Some(2), None]);
    assert_eq!(spans(&scene.text("export --otlp"))[1], child);
}
