//! `trim`, and the other commands after it.

use insta::assert_snapshot;
use serde_json::json;

use crate::cli::scene::Scene;

/// An old tree that has ended, and an old one that goes on. The last five commits are from #8.
fn aged() -> Scene {
    let mut scene = Scene::empty();
    for request in [
        json!({"op": "start", "task": "old", "title": "Last year's"}),
        json!({"op": "delegate", "parent": "old", "child": "older"}),
        json!({"op": "complete", "task": "older"}),
        json!({"op": "complete", "task": "old"}),
        json!({"op": "start", "task": "P", "title": "Goes on"}),
        json!({"op": "delegate", "parent": "P", "child": "C"}),
        json!({"op": "charge", "task": "C", "usd": 1, "model": "opus"}),
        json!({"op": "start", "task": "new"}),
        json!({"op": "charge", "task": "C", "usd": 2}),
        json!({"op": "kill", "task": "C"}),
        json!({"op": "charge", "task": "P", "usd": 4}),
        json!({"op": "complete", "task": "new"}),
    ] {
        scene.send("a", request);
    }
    scene
}

#[test]
fn trim() {
    assert_snapshot!(aged().transcript(&[
        "trim --before 99",
        "trim --before 90d",
        "trim --before 8",
        "trim --before -4 --dry-run",
        "trim --before 0s --dry-run --json",
        "trim --before 8 --yes --archive ledger/all.jsonl",
        "trim --before 8 --yes --archive all.jsonl",
        "trim --before 9 --yes --archive all.jsonl",
        "trim --before 3 --yes",
        "log",
        "log --subtree P -n 9",
        "log --since 7",
        "log --until 7",
        "tree",
        "tree --at 7",
        "tree --at 2000-01-01",
        "tree --at 8",
        "show old",
        "show C",
        "why P",
        "spend --by model",
        "diff 7",
        "diff 8 9",
        "bisect C usd=1",
        "bisect C status=interrupted",
        "bisect C usd=9",
        "replay --task C",
        "recover",
        "copy ledger second",
        "recover --salvage saved",
    ]));
}

#[test]
fn the_archive_has_what_went_and_a_kept_head_verifies_unless_it_was_trimmed() {
    let mut scene = aged();
    let (log, export) = (scene.text("log"), scene.text("export"));
    let hash = |position: usize| {
        serde_json::from_str::<serde_json::Value>(export.lines().nth(position - 1).unwrap()).unwrap()["hash"]
            .clone()
    };
    assert_eq!(scene.run("trim --before 8 --yes --archive absent/all").status.code(), Some(1));
    assert_eq!(scene.text("log"), log);
    assert_eq!(scene.json("trim --before 8 --yes --archive all")["tasks"], 2);
    assert_eq!(scene.text("log --ledger all"), log);
    assert!(scene.text("export --otlp").contains("opus"), "a span keeps what it had from before the trim");
    scene.close("a");
    scene.text("export -o kept.jsonl");
    scene.text("copy kept.jsonl copy");
    for place in ["ledger", "kept.jsonl", "copy"] {
        let verify = |position| format!("verify --ledger {place} --head {}", hash(position));
        let found = scene.json(&verify(8));
        assert_eq!([&found["kept_at"], &found["base"]], [8, 7]);
        assert_eq!(found["head"], scene.json("verify")["head"]);
        assert!(scene.text(&verify(7)).contains("#7, the last that was trimmed"));
        let trimmed = scene.run(&verify(6));
        assert_eq!(trimmed.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&trimmed.stderr).contains("those before #8 were trimmed"));
        assert_eq!(scene.text(&format!("log --ledger {place}")), scene.text("log"));
    }
}

#[test]
fn an_erasure_by_age_keeps_the_spending_and_both_say_what_they_leave() {
    let mut scene = Scene::empty();
    for request in [
        json!({"op": "start", "task": "old", "title": "Gone"}),
        json!({"op": "delegate", "parent": "old", "child": "older"}),
        json!({"op": "charge", "task": "older", "usd": 3}),
        json!({"op": "complete", "task": "older", "result": "Gone"}),
        json!({"op": "complete", "task": "old"}),
        json!({"op": "start", "task": "open", "title": "Stays"}),
        json!({"op": "delegate", "parent": "open", "child": "done", "title": "Stays"}),
        json!({"op": "complete", "task": "done"}),
        json!({"op": "start", "task": "waiting", "title": "Stays"}),
        json!({"op": "suspend", "task": "waiting"}),
        json!({"op": "start", "task": "late", "title": "Stays"}),
        json!({"op": "complete", "task": "late"}),
        json!({"op": "start", "task": "new", "title": "Stays"}),
    ] {
        scene.send("a", request);
    }
    let left = json!({
        "unfinished": 2, "unfinished_as": {"active": 1, "suspended": 1}, "in_unfinished_trees": 1, "in_changed_trees": 1,
    });
    let words = "This leaves 4 old tasks:\n  2 unfinished: 1 active, 1 suspended\n  1 finished, in a tree that is not\n  \
        1 in a tree that has changed since\n";
    for command in ["erase", "trim"] {
        assert_eq!(scene.json(&format!("{command} --before 12 --dry-run"))["left"], left);
        assert!(scene.text(&format!("{command} --before 12 --dry-run")).contains(words));
    }
    assert_eq!(scene.json("erase --before 90d --yes")["erased"], json!([]));
    let spent = scene.text("spend");
    let done = scene.json("erase --before 12 --yes");
    assert_eq!([&done["erased"], &done["left"]], [&json!(["old", "older"]), &left]);
    let export = scene.text("export");
    assert_eq!((export.matches("Gone").count(), export.matches("Stays").count()), (0, 5));
    assert_eq!(scene.text("spend"), spent);

    // A second run has nothing to do, until an erased task has a text again.
    assert_eq!(
        scene.text("erase --before 12 --yes"),
        format!("{words}Nothing matches, so nothing has changed.\n")
    );
    scene.send("a", json!({"op": "annotate", "task": "old", "title": "Again"}));
    assert_eq!(scene.json("erase --before 0s --yes")["erased"], json!(["old", "late"]));
}
