//! Questions, steps, queued jobs and budgets, and the hints that cure each.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::cli::scene::Scene;

fn scene_of(requests: impl IntoIterator<Item = Value>) -> Scene {
    let mut scene = Scene::empty();
    scene.send_all("a", requests);
    scene
}

/// A child that asks, a step in doubt, a spent budget with no price, and a queued job.
fn scene() -> Scene {
    let mut scene = scene_of([
        json!({"op": "start", "task": "order"}),
        json!({"op": "delegate", "parent": "order", "child": "check"}),
        json!({"op": "ask", "task": "check", "question": "approve", "text": "Refund $40?", "data": {"usd": 40}}),
        json!({"op": "suspend", "task": "check", "questions": ["approve"]}),
        json!({"op": "start", "task": "essay", "max_tokens": 100}),
        json!({"op": "step", "task": "essay", "name": "draft", "value": "Once", "charges": [{"tokens_out": 150}]}),
        json!({"op": "start", "task": "job", "own": false}),
    ]);
    scene.send("b", json!({"op": "start", "task": "pay"}));
    scene.send(
        "b",
        json!({"op": "step", "task": "pay", "name": "plan", "charges": [{"usd": 1}, {"tokens_in": 9}]}),
    );
    scene.send("b", json!({"op": "step", "task": "pay", "name": "wire", "begun": true}));
    scene.send("a", json!({"op": "kill", "task": "pay"}));
    scene
}

/// The command that `line` prints for a purpose.
fn hint(scene: &Scene, line: &str, purpose: &str) -> String {
    let printed = String::from_utf8(scene.run(line).stdout).unwrap();
    let found = printed.lines().find_map(|line| line.trim().strip_prefix(purpose)?.strip_prefix(':'));
    found.unwrap_or_else(|| panic!("{printed}")).trim().trim_start_matches("batonlog ").into()
}

#[test]
fn looking() {
    assert_snapshot!(scene().transcript(&[
        "stuck",
        "stuck --older-than 1h",
        "why order",
        "tree",
        "spend --by root",
        "show check",
        "show essay",
        "show pay --steps",
        "recover --dry-run",
        "bisect pay steps_in_doubt=wire",
        "bisect check questions=approve",
    ]));
}

#[test]
fn acting() {
    assert_snapshot!(scene().transcript(&[
        "answer check approve yes",
        "answer check approve '{\"a\":'",
        "answer check aprove true",
        "answer check approve true --by kim",
        "answer check approve true",
        "answer check approve false",
        "cancel check --reason 'Paid by hand'",
        "cancel pay",
        "show order",
        "show pay",
        "retry check",
        "retry pay --max-tokens 500",
        "limit essay --max-tokens 200",
        "log",
        "diff 3",
    ]));
}

#[test]
fn the_printed_answer_works_for_any_names_at_any_depth() {
    for (task, question) in [("it's", "$(echo a) b"), ("leaf", "--json"), ("-x", "q")] {
        let mut scene = scene_of([
            json!({"op": "start", "task": "P"}),
            json!({"op": "delegate", "parent": "P", "child": "C"}),
            json!({"op": "delegate", "parent": "C", "child": task}),
            json!({"op": "ask", "task": task, "question": question}),
            json!({"op": "suspend", "task": task}),
        ]);
        assert!(!scene.text("why P").contains("batonlog send"));
        let command = hint(&scene, "why P", "To answer it, in JSON");
        assert_eq!(scene.run(&command).status.code(), Some(2));
        scene.text(&command.replace("VALUE", "-1"));
        scene.send("a", json!({"op": "resume", "task": task}));
        let answer =
            scene.send("a", json!({"op": "ask", "task": task, "question": question}))["answer"].take();
        assert_eq!(answer, json!({"value": -1, "by": "operator", "erased": false}));
    }
}

#[test]
fn no_hint_answers_a_local_question() {
    let scene = scene_of([
        json!({"op": "start", "task": "P"}),
        json!({"op": "ask", "task": "P", "question": "allow", "local": true}),
    ]);
    for line in ["why P", "stuck"] {
        let printed = String::from_utf8(scene.run(line).stdout).unwrap();
        assert!(printed.contains("asks allow"), "{printed}");
        assert!(!printed.contains("batonlog answer") && !printed.contains("batonlog send"), "{printed}");
    }
}

#[test]
fn a_budget_hint_names_the_highest_task_and_each_spent_limit() {
    let scene = scene_of([
        json!({"op": "start", "task": "P", "max_tokens": 10, "max_usd": 1}),
        json!({"op": "delegate", "parent": "P", "child": "C", "max_usd": 1}),
        json!({"op": "charge", "task": "C", "usd": 2, "tokens_in": 20}),
    ]);
    for (expected, next) in
        [("limit --max-usd USD --max-tokens TOKENS P", json!("C")), ("limit --max-usd USD C", json!(null))]
    {
        let command = hint(&scene, "why C", "To raise its budget");
        assert_eq!(command, expected);
        scene.text(&command.replace("USD", "5").replace("TOKENS", "50"));
        assert_eq!(scene.json("show C")["over_budget"], next);
    }
}

#[test]
fn the_hints_stop_a_crashing_job_and_queue_it_again() {
    let mut scene = scene_of([json!({"op": "start", "task": "J", "own": false, "max_tokens": 10})]);
    for _ in 0..3 {
        scene.send("a", json!({"op": "claim", "roots": true}));
        scene.send("a", json!({"op": "kill", "task": "J"}));
    }
    scene.send("a", json!({"op": "charge", "task": "J", "tokens_in": 20}));
    assert!(String::from_utf8(scene.run("stuck").stdout).unwrap().ends_with("1 problem: 1 crashing.\n"));
    assert!(scene.text("show J").contains("crashes    3 in a row"));
    scene.text(&hint(&scene, "stuck", "To cancel it"));
    scene.text(&hint(&scene, "why J", "To queue it again").replace("TOKENS", "50"));
    let job = scene.json("show J");
    assert_eq!(json!([job["cause"], job["crashes"], job["max_tokens"]]), json!(["not-started", 0, 50]));
}

#[test]
fn each_hint_settles_a_step_in_doubt() {
    for (purpose, state) in
        [("If the step happened, its owner sends", "done"), ("If it did not, its owner sends", "begun")]
    {
        let mut scene = scene();
        let [resume, step] =
            ["To go on, a host sends", purpose].map(|purpose| hint(&scene, "why pay", purpose));
        let list = hint(&scene, "stuck", "To list its steps");
        assert_eq!(scene.json(&list)["steps"][1]["state"], "in-doubt");
        scene.send_all("a", [resume, step].map(|request| serde_json::from_str(&request).unwrap()));
        assert_eq!(scene.json(&list)["steps"][1]["state"], state);
        assert_eq!(scene.json("recover")["steps"], json!([]));
    }
}

#[test]
fn steps_are_listed_past_a_page() {
    let steps = (0..250).map(|n| json!({"op": "step", "task": "P", "name": format!("s{n}")}));
    let start = [json!({"op": "start", "task": "P"}), json!({"op": "ask", "task": "P", "question": "q"})];
    let scene = scene_of(start.into_iter().chain(steps));
    assert_eq!(scene.text("show P --steps").lines().count(), 251);
    let trace = scene.text("export --otlp");
    assert!(trace.contains("batonlog.asked") && trace.contains("s249") && !trace.contains("\"s0\""));
}

#[test]
fn erase_finds_every_new_text() {
    for requests in [
        vec![json!({"op": "ask", "task": "C", "question": "q", "text": "hunter2"})],
        vec![json!({"op": "ask", "task": "C", "question": "q", "data": ["hunter2"]})],
        vec![
            json!({"op": "ask", "task": "C", "question": "q"}),
            json!({"op": "answer", "task": "C", "question": "q", "value": "hunter2"}),
        ],
        vec![json!({"op": "step", "task": "C", "name": "s", "value": {"key": "hunter2"}})],
        vec![json!({"op": "cancel", "task": "C", "reason": "hunter2"})],
        vec![json!({"op": "progress", "task": "C", "note": "hunter2"}), json!({"op": "cancel", "task": "C"})],
    ] {
        let start =
            [json!({"op": "start", "task": "P"}), json!({"op": "delegate", "parent": "P", "child": "C"})];
        let scene = scene_of(start.into_iter().chain(requests.clone()));
        assert!(scene.text("log").contains("hunter2"), "{requests:?}");
        let erased = scene.json("erase --containing hunter2 --yes");
        assert_eq!(json!([erased["erased"], erased["beyond_erasing"]]), json!([["C"], []]), "{requests:?}");
        for line in ["export", "show P", "show C", "show C --steps"] {
            assert!(!scene.text(line).contains("hunter2"), "{line}: {requests:?}");
        }
    }
}

#[test]
fn traces_and_the_page_have_it_all() {
    let scene = scene();
    scene.text("answer check approve '\"Go on\"'");
    scene.text("retry pay");
    let (plain, with_texts) = (scene.text("export --otlp"), scene.text("export --otlp --texts"));
    for name in
        ["asked", "answered", "step-begun", "step-done", "retried", "started", "unpriced", "steps_in_doubt"]
    {
        assert!(plain.contains(&format!("\"batonlog.{name}\"")), "{name}");
    }
    // Of the five tasks, only `essay` has a cost that is wholly unknown.
    assert_eq!(plain.matches("\"batonlog.usd\"").count(), 4);
    assert!(with_texts.contains("Refund $40?"));
    assert!(["Refund $40?", "Go on", "Once"].iter().all(|text| !plain.contains(text)));

    scene.text("report -o page.html");
    let page = std::fs::read_to_string(scene.path("page.html")).unwrap();
    for part in
        ["$1.00 + 2 unpriced", "\"1 unpriced\"", r#""kind":"step-in-doubt""#, r#""kind":"over-budget""#]
    {
        assert!(page.contains(part), "{part}");
    }
}
