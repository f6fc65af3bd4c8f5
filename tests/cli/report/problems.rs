//! The top of the page, and a subtree's page.

use serde_json::json;

use crate::cli::browser::{drive, drive_written};
use crate::cli::scene::Scene;
use crate::support::process::batonlog;

#[test]
fn every_kind_is_counted_and_in_sight_however_many_there_are_of_another() {
    let mut scene = Scene::story();
    for n in 0..20 {
        let task = format!("doubt-{n}");
        scene.send("c", json!({"op": "start", "task": task}));
        scene.send("c", json!({"op": "prepare", "parent": task, "child": format!("of-{n}"), "before": {"status": "active"}}));
    }
    // The tasks in doubt are left too, but each is shown only under its worst kind.
    scene.send("c", json!({"op": "start", "task": "only-left"}));
    scene.kill("c");
    scene.send("d", json!({"op": "start", "task": "asks"}));
    scene.send("d", json!({"op": "suspend", "task": "asks", "reason": "Needs approval"}));
    let script = r##"return [texts("#counts button"), [...new Set(texts("#problems .label"))]];"##;
    let Some(seen) = drive(&scene, "", script) else { return };
    let kinds = ["in-doubt", "dead-chain", "suspended", "left"];
    assert_eq!(seen, json!([["21 in-doubt", "1 dead-chain", "1 suspended", "1 left"], kinds]));
}

#[test]
fn a_command_works_from_any_folder() {
    let scene = Scene::story();
    let Some(seen) = drive(&scene, "", r##"return texts("#problems .dead-chain code");"##) else { return };
    let mut commands = seen.as_array().unwrap().iter().map(|command| command.as_str().unwrap());
    let words = shlex::split(commands.find(|command| command.contains(" abandon ")).unwrap()).unwrap();
    let elsewhere = tempfile::TempDir::new().unwrap();
    let output =
        batonlog().args(&words[1..]).current_dir(&elsewhere).env_remove("BATONLOG_LEDGER").output().unwrap();
    assert!(output.status.success(), "{words:?}: {output:?}");
    assert_eq!(drive(&scene, "", r##"return count("#problems .dead-chain");"##).unwrap(), 0);
}

#[test]
fn a_page_for_one_subtree_has_its_handoff_and_tells_nothing_of_the_others() {
    let scene = Scene::story();
    scene.text("report migrate -o page.html");
    let page = std::fs::read_to_string(scene.path("page.html")).unwrap();
    assert!(!page.contains("Ship the") && !page.contains("Two links") && !page.contains("triage"));
    let script =
        r##"return [ids(), texts("#counts button"), texts("#handoffs h3"), texts("#events b").slice(-4)];"##;
    let Some(seen) = drive_written(&scene, 1300, "", script) else { return };
    let expected = json!([
        ["migrate", "backfill"],
        ["1 dead-chain"],
        ["committedrelease→migrate"],
        ["delegated", "reconciled", "commit-failed", "prepared"],
    ]);
    assert_eq!(seen, expected);
}

#[test]
fn an_empty_ledger_has_a_page() {
    let mut scene = Scene::empty();
    scene.send("a", json!({"op": "hello"}));
    let script =
        r##"press("ArrowDown"); slide(0.5); return [rows(), position(), ...texts("#problems, #summary")];"##;
    let Some(seen) = drive(&scene, "", script) else { return };
    assert_eq!(seen, json!([[], 0, "0 tasks in 0 trees · $0.00 · as of #0", "None found."]));
}
