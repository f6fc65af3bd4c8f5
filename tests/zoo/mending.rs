//! `recover` on a damaged folder.

use std::fs;

use serde_json::json;

use crate::support::folders::contents;
use crate::zoo::Scene;

/// Three finished tasks, from a host that has left.
fn closed() -> Scene {
    let mut scene = Scene::empty();
    for task in ["first", "second", "third"] {
        scene.send("window", json!({"op": "start", "task": task, "title": format!("The {task} title")}));
        scene.send("window", json!({"op": "complete", "task": task}));
    }
    scene.close("window");
    scene
}

#[test]
fn a_sound_ledger_is_not_mended() {
    let scene = closed();
    let head = scene.json("verify");
    assert_eq!(scene.json("recover")["mended"], json!(null));
    assert_eq!(scene.json("verify"), head);
    assert!(!scene.path("ledger/aside").exists());
}

#[test]
fn a_damaged_journal_is_mended_from_sled_but_not_by_a_dry_run() {
    let scene = closed();
    let head = scene.json("verify");
    scene.damage("The second title");
    let before = contents(&scene.path("ledger"));
    let mut transcript = scene.transcript(&["recover --dry-run"]);
    assert_eq!(contents(&scene.path("ledger")), before);
    transcript += &scene.transcript(&["recover"]);
    assert_eq!(scene.json("verify"), head);
    insta::assert_snapshot!(transcript);
}

#[test]
fn a_damaged_journal_is_mended_beside_a_live_host() {
    let mut scene = closed();
    scene.send("live", json!({"op": "start", "task": "running"}));
    scene.damage("The second title");
    assert_eq!(scene.json("recover")["mended"]["copy"], "journal");
    scene.send("live", json!({"op": "complete", "task": "running"}));
    assert_eq!(scene.json("show second")["title"], "The second title");
}

#[test]
fn a_damaged_sled_is_rebuilt_from_the_journal() {
    let scene = closed();
    let head = scene.json("verify");
    fs::write(scene.path("ledger/copy/db"), "").unwrap();
    assert_eq!(scene.failing_json("recover --dry-run")["mended"]["copy"], "sled");
    assert_eq!(scene.json("recover")["mended"]["copy"], "sled");
    assert_eq!(scene.json("verify"), head);
}

#[test]
fn what_both_copies_have_lost_is_named_and_the_rest_salvaged() {
    let scene = closed();
    scene.damage("The second title");
    fs::remove_dir_all(scene.path("ledger/copy")).unwrap();
    let mut transcript = scene.transcript(&["recover"]);
    let before = contents(&scene.path("ledger"));
    transcript += &scene.transcript(&[
        "recover --salvage ledger/inside",
        "recover --salvage saved",
        "recover --salvage saved",
        "recover --ledger saved",
    ]);
    assert_eq!(contents(&scene.path("ledger")), before);
    assert_eq!(scene.json("tasks --ledger saved")["tasks"], json!(["first"]));
    insta::assert_snapshot!(transcript);
}
