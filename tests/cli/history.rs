//! Commands that go through the log.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::cli::scene::Scene;

#[test]
fn log() {
    assert_snapshot!(Scene::story().transcript(&[
        "log",
        "log --task back",
        "log --subtree migrate",
        "log --subtree triage",
        "log --kind refused,commit-failed",
        "log --host window-b --since 25 --until -3",
        "log --since 9000-01-01",
        "log --until 2000-01-01",
        "log -n 2 --kind charged",
        "log --json --at 1",
    ]));
}

#[test]
fn replay_diff_and_bisect() {
    assert_snapshot!(Scene::story().transcript(&[
        "replay --task release",
        "replay --from -1",
        "replay --json --from 9 --at 9",
        "diff 0 3",
        "diff 23 24",
        "diff -1",
        "diff 3 2",
        "diff 17 18",
        "diff --json 25 26",
        "bisect backfill status=interrupted",
        "bisect release awaiting=plan",
        "bisect examples context.profile=opus",
        "bisect plan owner=none",
        "bisect examples usd=1.2",
        "bisect docs outcome=failure",
    ]));
}

#[test]
fn follow_prints_each_event_as_it_is_committed() {
    let mut scene = Scene::story();
    let args = ["log", "--follow", "--json", "--last=1", "--subtree=docs"];
    let mut follower = scene.command(&args).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines();
    let mut next = || {
        let event: Value = serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap();
        json!([event["position"], event["kind"], event["task"]])
    };
    let mut seen = vec![next()];
    scene.send("window-b", json!({"op": "charge", "task": "plan", "usd": 1}));
    scene.send("window-b", json!({"op": "delegate", "parent": "examples", "child": "late"}));
    seen.push(next());
    scene.close("window-b");
    scene.send("window-c", json!({"op": "resume", "task": "late"}));
    seen.extend((0..4).map(|_| next()).last());
    follower.kill().unwrap();
    follower.wait().unwrap();
    assert_eq!(
        json!(seen),
        json!([[30, "charged", "examples"], [32, "delegated", "late"], [34, "resumed", "late"]])
    );
}

#[test]
fn an_export_and_a_copy_have_the_same_head() {
    let scene = Scene::story();
    std::fs::write(scene.path("piped.jsonl"), scene.text("export")).unwrap();
    for command in ["export -o saved.jsonl", "copy ledger second", "copy piped.jsonl third"] {
        scene.text(command);
    }
    let (verified, log) = (scene.json("verify"), scene.text("log"));
    assert_eq!((&verified["ok"], &verified["position"]), (&json!(true), &json!(30)));
    for place in ["piped.jsonl", "saved.jsonl", "second", "third"] {
        let copy = scene.json(&format!("verify --ledger {place} --head {}", verified["head"]));
        assert_eq!(copy["head"], verified["head"], "{place}");
        assert_eq!(scene.text(&format!("log --ledger {place}")), log, "{place}");
    }
}

#[test]
fn verify_and_copy() {
    let mut scene = Scene::story();
    let earlier = scene.json("verify")["head"].as_str().unwrap().to_owned();
    scene.close("window-b");
    std::fs::write(scene.path("edited.jsonl"), scene.text("export").replace("Two links", "No links"))
        .unwrap();
    assert_snapshot!(scene.transcript(&[
        "verify",
        "verify --json",
        &format!("verify --head {earlier}"),
        &format!("verify --head {}", "1".repeat(64)),
        &format!("verify --json --head {}", "1".repeat(64)),
        "verify --ledger edited.jsonl",
        "copy ledger second",
        "copy ledger second",
        "copy --json ledger third",
        "copy edited.jsonl fourth",
    ]));
}

#[test]
fn diff_lists_every_task_that_changed() {
    let (mut scene, mut workload) = (Scene::empty(), crate::support::workload::Workload::new(3));
    (0..400).for_each(|_| drop(scene.host("host").ask(workload.request())));
    scene.close("host");
    let history = batonlog::History::open(scene.path("ledger")).unwrap();
    let (last, mut changes) = (history.head().unwrap().position, 0);
    for _ in 0..30 {
        let a = workload.rng.u64(1..last);
        let b = last.min(a + workload.rng.u64(1..12));
        let (earlier, later) = (history.at(a).unwrap(), history.at(b).unwrap());
        let diff = scene.json(&format!("diff {a} {b} --json"));
        for row in later.rows(None).unwrap() {
            if earlier.row(row.id()).unwrap().map(|row| row.glance()) != Some(row.glance()) {
                let is_listed =
                    diff["tasks"].as_array().unwrap().iter().any(|it| it["task"] == json!(row.id()));
                assert!(is_listed, "{} changed between {a} and {b}: {diff}", row.id());
                changes += 1;
            }
        }
    }
    assert!(changes > 20, "{changes}");
}

#[test]
fn no_line_of_a_trace_is_too_long_for_the_collector() {
    let mut scene = Scene::empty();
    // A terminal acts on these two, so the output escapes each in six bytes.
    let results =
        ["r".repeat(200_000), "r".repeat(900_000), "é".repeat(1 << 19), "\u{1}\u{7f}".repeat(1 << 19)];
    for (task, result) in results.iter().enumerate().map(|(task, result)| (task.to_string(), result)) {
        scene.send_all(
            "host",
            [json!({"op": "start", "task": task}), json!({"op": "complete", "task": task, "result": result})],
        );
    }
    scene.send("host", json!({"op": "start", "task": "asks"}));
    let ask = |number: u32| json!({"op": "ask", "task": "asks", "question": number.to_string(), "text": "?".repeat(60_000)});
    scene.send_all("host", (0..30).map(ask));

    let mut spans = Vec::new();
    for line in scene.text("export --otlp --texts").lines() {
        assert!(line.len() < 1 << 20, "a line has {} bytes", line.len());
        let request: Value = serde_json::from_str(line).unwrap();
        spans.extend(
            request["resourceSpans"][0]["scopeSpans"][0]["spans"]
                .as_array()
                .unwrap()
                .iter()
                .map(Value::to_string),
        );
    }
    let is_cut = |span: &String| span.contains("batonlog.cut") && span.contains("[cut from ");
    assert_eq!(Vec::from_iter(spans.iter().map(is_cut)), [false, false, true, true, true]);
    assert!(spans[1].contains(&results[1]));
}

#[test]
fn diff_and_a_subtrees_page_give_no_false_all_clear() {
    let (mut scene, title) = (Scene::empty(), |end| "T".repeat(300) + end);
    scene.send_all(
        "host",
        [
            json!({"op": "start", "task": "p", "max_usd": 1, "title": title("one")}),
            json!({"op": "annotate", "task": "p", "title": title("two")}),
            json!({"op": "step", "task": "p", "name": "pay", "begun": true}),
            json!({"op": "step", "task": "p", "name": "pay", "value": 2}),
            json!({"op": "delegate", "parent": "p", "child": "k"}),
            json!({"op": "charge", "task": "k", "usd": 2}),
        ],
    );
    assert!(scene.text("diff 1 2").contains("Tone → …TTTTTTTTTTtwo"));
    assert!(scene.text("diff 3 4").contains(r#"steps_begun ["pay"] → none"#));
    scene.text("report k -o page.html");
    assert!(std::fs::read_to_string(scene.path("page.html")).unwrap().contains(r#""kind":"over-budget""#));
}

#[cfg(unix)]
#[test]
fn a_new_file_with_users_texts_is_as_private_as_the_ledger() {
    use std::os::unix::fs::PermissionsExt;
    let scene = Scene::story();
    for (number, command) in ["export", "export --otlp --texts", "report"].into_iter().enumerate() {
        scene.text(&format!("{command} -o file{number}"));
        let mode = std::fs::metadata(scene.path(&format!("file{number}"))).unwrap().permissions().mode();
        assert_eq!(mode & 0o077, 0, "{command}");
    }
}
