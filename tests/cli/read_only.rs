//! Read-only commands write nothing, and answer whatever state the ledger is in.

use insta::assert_snapshot;
use serde_json::json;

use crate::cli::scene::Scene;
use crate::support::folders::contents;

const READ_ONLY: [&str; 15] = [
    "log",
    "show release",
    "tree",
    "tree --at -1",
    "tasks",
    "spend",
    "handoffs",
    "profiles",
    "why release",
    "replay",
    "diff 1",
    "bisect release status=delegated",
    "verify",
    "export",
    "report -o page.html",
];

fn assert_all_answer_and_change_nothing(scene: &Scene, status: i32) {
    let before = contents(&scene.path("ledger"));
    for command in READ_ONLY.iter().flat_map(|command| [command.to_string(), format!("{command} --json")]) {
        let output = scene.run(&command);
        // A search that ends before any damage never meets it.
        let status = if command.starts_with("bisect") { 0 } else { status };
        assert_eq!(
            output.status.code(),
            Some(status),
            "{command}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        assert!(!output.stdout.is_empty() || command.starts_with("report"), "{command} printed nothing");
    }
    assert!(contents(&scene.path("ledger")) == before, "the folder changed");
}

#[test]
fn after_a_clean_close() {
    let mut scene = Scene::story();
    scene.close("window-b");
    assert_all_answer_and_change_nothing(&scene, 0);
}

#[test]
fn after_a_death_that_nobody_has_recorded() {
    let mut scene = Scene::story();
    scene.kill("window-b");
    assert_all_answer_and_change_nothing(&scene, 0);
    assert_eq!(scene.json("show examples --at 30")["status"], "active");
    assert_snapshot!(scene.transcript(&["tree docs", "why docs", "abandon examples", "log --since 31"]));
}

/// The host is paused, so that any change to the folder would be ours, and so that nothing can wait on it.
#[cfg(unix)]
#[test]
fn beside_a_live_host() {
    let mut scene = Scene::story();
    scene.host("window-b").pause(true);
    assert_eq!(scene.json("show examples")["owner"], "window-b");
    assert_all_answer_and_change_nothing(&scene, 0);
    scene.host("window-b").pause(false);
    scene.send("window-b", json!({"op": "complete", "task": "examples"}));
    assert_eq!(scene.json("show examples")["status"], "completed");
}

#[test]
fn up_to_the_damage() {
    let mut scene = Scene::story();
    scene.close("window-b");
    scene.damage("EIO: rename");
    assert_all_answer_and_change_nothing(&scene, 1);
    assert!(std::fs::read_to_string(scene.path("page.html")).unwrap().contains("damaged at position 11"));
    assert_snapshot!(scene.transcript(&[
        "tree",
        "log --since 9",
        "log --follow -n 1",
        "why docs",
        "tasks --at 5",
        "tasks --at 20",
        "verify",
        "verify --json",
    ]));
}
