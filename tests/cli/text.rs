//! Users' text stays text.

use insta::assert_snapshot;
use serde_json::json;

use crate::cli::scene::Scene;

/// Markup, quotes, the page's placeholders, terminal escapes in both their forms, and a reversal.
pub const AWKWARD: &str = "</script><img src=x onerror=\"document.title='ran'\"><!-- ' \\ /*data*/ \x1b[2J\x1b]0;t\x07\u{9b}31m\x7f\r\u{202e}\nend";
/// Ids and names may hold no controls.
pub const AWKWARD_ID: &str = "</script><b>\"'\u{202e}";

pub fn awkward_scene() -> Scene {
    let mut scene = Scene::empty();
    let (text, id) = (AWKWARD, AWKWARD_ID);
    let record = json!({"status": text, "children": [text]});
    for request in [
        json!({"op": "configure", "current": {"set": id}}),
        json!({"op": "start", "task": id, "title": text, "data": {text: text}, "mode": id, "profile": {"set": id}}),
        json!({"op": "delegate", "parent": id, "child": "done", "title": text}),
        json!({"op": "charge", "task": "done", "usd": 1}),
        json!({"op": "complete", "task": "done", "result": text}),
        json!({"op": "prepare", "parent": id, "child": "kept\u{202e}", "title": text, "before": record}),
        json!({"op": "commit_failed", "child": "kept\u{202e}", "error": text}),
        json!({"op": "reconcile", "child": "kept\u{202e}", "observed": {"action": text}, "observed_child": {"parent": text}}),
    ] {
        scene.send(id, request);
    }
    scene.close(id);
    scene
}

#[test]
fn nothing_that_a_terminal_obeys_is_printed() {
    let scene = awkward_scene();
    let commands = [
        "log",
        "tree",
        "tasks",
        "show <",
        "show done",
        "why <",
        "handoffs",
        "handoffs kept",
        "profiles",
        "replay",
        "diff 0",
        "bisect done status=completed",
        "export",
        "abandon <",
        "show \x1b[2J",
    ];
    for (command, flag) in commands.iter().flat_map(|command| [(command, None), (command, Some("--json"))]) {
        let mut args: Vec<_> = command.split(' ').collect();
        args.extend(flag);
        // Without colour, the output stream would strip any escape that we had let through.
        let output = scene.command(&args).env("CLICOLOR_FORCE", "1").output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        let plain = regex_lite::Regex::new("\x1b\\[\\d+m").unwrap().replace_all(&printed, "");
        assert!(plain.contains("\\u"), "{args:?} showed no escape: {plain}");
        let obeyed = plain.chars().find(|char| char.is_control() && *char != '\n' || *char == '\u{202e}');
        assert_eq!(obeyed, None, "{args:?}");
    }
}

#[test]
fn in_the_terminal() {
    assert_snapshot!(awkward_scene().transcript(&["tree", "show done", "handoffs kept"]));
}

#[test]
fn json_and_exports_keep_every_character() {
    let scene = awkward_scene();
    std::fs::write(scene.path("piped.jsonl"), scene.text("export")).unwrap();
    for place in ["ledger", "piped.jsonl"] {
        let task = scene.json(&format!("show done --ledger {place}"));
        assert_eq!([&task["title"], &task["result"], &task["parent"]], [AWKWARD, AWKWARD, AWKWARD_ID]);
    }
}

#[test]
fn colour_is_only_for_terminals() {
    let scene = awkward_scene();
    assert!(!scene.text("tree").contains('\x1b'));
    assert!(scene.command(&["tree"]).env("CLICOLOR_FORCE", "1").output().unwrap().stdout.contains(&0x1b));
}
