//! `erase`, and the other commands after it.

use std::io::{BufRead, BufReader, Write};
use std::process::{Output, Stdio};

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::cli::scene::Scene;

/// JSON escapes its end, and the start alone is looked for in files.
const SECRET: &str = "-sk-7f3a9c\"\\";
const TRACE: &str = "sk-7f3a9c";

fn with_input(scene: &Scene, args: &[&str], input: &str) -> Output {
    let mut command = scene.command(args);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    child.wait_with_output().unwrap()
}

fn has_a_trace(scene: &Scene) -> bool {
    let mut paths = vec![scene.path("")];
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(std::fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.is_file() && String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains(TRACE) {
            return true;
        }
    }
    false
}

#[test]
fn erase() {
    assert_snapshot!(Scene::story().transcript(&[
        "erase",
        "erase plan --label a=b",
        "erase nobody",
        "erase plan --at 3",
        "erase --containing ''",
        "erase --containing absent",
        "erase --label a=b",
        "erase plan",
        "erase release --all --dry-run",
        "erase --containing ENOSPC --dry-run --json",
        "erase release --all --yes",
        "log --since 31",
        "log --subtree migrate",
        "show plan",
        "show plan --at 4",
        "tree",
        "why release",
        "handoffs migrate-0",
        "diff 30",
        "bisect plan erased=true",
        "replay --task plan",
        "recover --dry-run",
    ]));
}

#[test]
fn a_secret_is_found_in_every_text_that_has_had_it_and_never_printed() {
    let mut scene = Scene::empty();
    let text = format!("use {SECRET} here");
    for request in [
        json!({"op": "start", "task": "kept", "title": "Mine"}),
        json!({"op": "start", "task": "replaced", "title": text}),
        json!({"op": "annotate", "task": "replaced", "title": "Clean"}),
        json!({"op": "start", "task": "data", "data": {"key": [text]}}),
        json!({"op": "start", "task": "title", "title": text}),
        json!({"op": "delegate", "parent": "kept", "child": "result"}),
        json!({"op": "complete", "task": "result", "result": text}),
        json!({"op": "prepare", "parent": "kept", "child": "error", "before": {}}),
        json!({"op": "commit_failed", "child": "error", "error": text}),
        json!({"op": "reconcile", "child": "error", "observed": {}}),
        json!({"op": "start", "task": "note"}),
        json!({"op": "progress", "task": "note", "note": text}),
        json!({"op": "start", "task": "reason"}),
        json!({"op": "suspend", "task": "reason", "reason": text}),
        json!({"op": "start", "task": "message"}),
        json!({"op": "send", "task": "message", "text": text}),
    ] {
        scene.send("a", request);
    }
    // Some of them are then only in what the trim has kept.
    scene.text("trim --before 8 --yes");
    let head = scene.json("verify")["head"].clone();
    let shown = [
        with_input(&scene, &["erase", "--containing", "-"], SECRET),
        with_input(&scene, &["erase", "--containing", SECRET, "--dry-run"], ""),
    ];
    assert_eq!(shown.each_ref().map(|output| output.status.code()), [Some(2), Some(0)]);
    assert!(has_a_trace(&scene));

    let done = with_input(&scene, &["erase", "--containing", "-", "--yes", "--json"], &format!("{SECRET}\n"));
    let erased = &serde_json::from_slice::<Value>(&done.stdout).unwrap()["erased"];
    assert_eq!(*erased, json!(["data", "error", "message", "note", "reason", "replaced", "result", "title"]));
    assert!(!format!("{shown:?}{done:?}").contains(TRACE));
    assert_eq!(scene.json_lines("log --kind purged").len(), 1);
    assert_eq!(scene.send("a", json!({"op": "task", "task": "kept"}))["title"], "Mine");
    scene.close("a");
    for command in
        ["export -o all.jsonl", "export --otlp --texts -o spans", "report -o page.html", "copy ledger copy"]
    {
        scene.text(command);
    }
    assert!(!has_a_trace(&scene));
    for place in ["ledger", "all.jsonl", "copy"] {
        assert_eq!(scene.json(&format!("verify --ledger {place} --head {head}"))["ok"], true);
    }
}

#[test]
fn a_text_that_no_erasure_reaches_is_reported() {
    let mut scene = Scene::empty();
    scene.send("a", json!({"op": "start", "task": "P", "title": TRACE}));
    scene.send("a", json!({"op": "annotate", "task": "P", "labels": {"key": TRACE}}));
    assert_eq!(scene.json(&format!("erase --containing {TRACE} --dry-run"))["beyond_erasing"], json!([2]));
    let output = scene.run(&format!("erase --containing {TRACE} --yes"));
    assert!(String::from_utf8_lossy(&output.stderr).contains("The text stays in 1 commit"), "{output:?}");
}

#[test]
fn a_label_reaches_tasks_and_the_handoffs_that_made_none() {
    let mut scene = Scene::empty();
    for request in [
        json!({"op": "start", "task": "P", "title": "P", "labels": {"customer": "acme"}}),
        json!({"op": "start", "task": "Q", "title": "Q", "labels": {"customer": "other"}}),
        json!({"op": "prepare", "parent": "P", "child": "aborted", "title": "A", "before": {}}),
        json!({"op": "abort", "child": "aborted"}),
        json!({"op": "delegate", "parent": "P", "child": "C", "title": "C"}),
        json!({"op": "delegate", "parent": "C", "child": "G", "title": "G", "labels": {"customer": null}}),
    ] {
        scene.send("a", request);
    }
    let titles =
        || ["show P", "show G", "show Q", "handoffs aborted"].map(|line| scene.json(line)["title"].clone());
    assert_eq!(scene.json("erase --label customer=acme --yes")["erased"], json!(["P", "C", "aborted"]));
    assert_eq!(json!(titles()), json!([null, "G", "Q", null]));
    assert_eq!(
        scene.json("erase --label customer=acme --all --yes")["erased"],
        json!(["P", "C", "G", "aborted"])
    );
    assert_eq!(json!(titles()), json!([null, null, "Q", null]));
}

#[test]
fn follow_goes_on_through_an_erasure_and_a_trim() {
    let mut scene = Scene::story();
    let mut follower = scene.command(&["log", "-f", "--json", "--kind=started", "--since=22"]);
    let mut follower = follower.stdout(Stdio::piped()).spawn().unwrap();
    let (lines, heard) = std::sync::mpsc::channel();
    let output = BufReader::new(follower.stdout.take().unwrap());
    std::thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| lines.send(line)));
    let next = || heard.recv_timeout(std::time::Duration::from_secs(30)).unwrap_or_default();
    let mut seen = vec![next().contains("triage")];
    for (command, task) in [("erase plan --yes", "first"), ("trim --before 20 --yes", "second")] {
        scene.text(command);
        scene.send("window-b", json!({"op": "start", "task": task}));
        seen.push(next().contains(task));
    }
    follower.kill().unwrap();
    follower.wait().unwrap();
    assert_eq!(seen, [true; 3]);
}

#[cfg(unix)]
#[test]
fn on_a_terminal_only_a_yes_erases() {
    use std::fs::File;

    use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

    let scene = Scene::story();
    for (answer, erased) in [("\n", false), ("y\n", true)] {
        let keyboard = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        grantpt(&keyboard).and_then(|()| unlockpt(&keyboard)).unwrap();
        let terminal = File::open(ptsname(&keyboard, Vec::new()).unwrap().to_str().unwrap()).unwrap();
        let mut keyboard = File::from(keyboard);
        keyboard.write_all(answer.as_bytes()).unwrap();
        let output = scene.command(&["erase", "plan"]).stdin(terminal).output().unwrap();
        assert_eq!((output.status.success(), &scene.json("show plan")["erased"]), (erased, &json!(erased)));
    }
}
