//! `zoo repair` and `zoo undo`.

use std::fs::{self, File};
use std::io::Write;
use std::process::Stdio;

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use serde_json::json;

use crate::zoo_fixture::{Fixture, RECORD, chain, item};

#[test]
fn a_dead_chain_is_named_freed_by_one_edit_and_put_back() {
    let store = Fixture::dead_chain();
    let middle = |links: &str| {
        format!(
            r#"{{"id":"C","task":"cut \ud83d","totalCost":1.50,"parentTaskId":"P",{links}"childIds":["G"],"x":[1e3]}}"#
        )
    };
    store.write(
        "C/history_item.json",
        middle(r#""status":"delegated","awaitingChildId":"G","delegatedToId":"G","#),
    );
    let (scene, before) = (store.scene(), store.contents());
    let mut transcript =
        scene.transcript(&["zoo doctor store", "zoo repair store", "zoo repair store --apply"]);
    assert_eq!(store.contents(), before);
    assert!(!store.may_delegate("P"));

    transcript +=
        &scene.transcript(&["zoo repair store --apply --yes", "zoo doctor store", "zoo repair store"]);
    assert_eq!(store.changed_since(&before), ["C/history_item.json"]);
    assert_eq!(store.text("C/history_item.json"), middle(r#""status":"interrupted","#));
    assert!(store.may_delegate("P"));

    transcript += &scene.transcript(&["zoo undo store", "zoo undo store"]);
    assert_eq!(store.contents(), before);
    insta::assert_snapshot!(transcript);
}

#[test]
fn on_a_terminal_only_a_yes_confirms() {
    let store = Fixture::dead_chain();
    let scene = store.scene();
    for (answer, confirmed) in [("\n", false), ("no\n", false), ("\u{4}", false), (" Y \n", true)] {
        let keyboard = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        grantpt(&keyboard).and_then(|()| unlockpt(&keyboard)).unwrap();
        let terminal = File::open(ptsname(&keyboard, Vec::new()).unwrap().to_str().unwrap()).unwrap();
        let mut keyboard = File::from(keyboard);
        keyboard.write_all(answer.as_bytes()).unwrap();
        let output = scene.command(&["zoo", "repair", "store", "--apply"]).stdin(terminal).output().unwrap();
        assert_eq!((output.status.success(), store.may_delegate("P")), (confirmed, confirmed), "{answer:?}");
    }
}

#[test]
fn what_cannot_be_repaired_or_undone_is_named() {
    let store = Fixture::dead_chain();
    store.write(
        "_delegation_repair_intent.json",
        json!({"parentTaskId": "C", "childTaskId": "G"}).to_string(),
    );
    store.leftover("V", "new_10", item("V", json!({})));
    store.write(&format!("T/{RECORD}"), "{");
    store.index(&[item("T", json!({}))]);
    let scene = store.scene();
    let mut transcript = scene.transcript(&["zoo repair store --apply --yes"]);
    assert_eq!([store.record("V"), store.record("T")], [item("V", json!({})), item("T", json!({}))]);

    store.put("T", json!({"task": "Changed since"}));
    transcript += &scene.transcript(&["zoo undo store", "zoo repair store --json"]);
    assert_eq!(store.record("T")["task"], "Changed since");
    insta::assert_snapshot!(transcript);
}

#[test]
fn a_repair_is_made_even_if_nobody_reads_its_output() {
    let store = Fixture::dead_chain();
    let (scene, (reader, writer)) = (store.scene(), std::io::pipe().unwrap());
    drop(reader);
    let status = scene.command(&["zoo", "repair", "store", "--apply", "--yes"]).stdout(writer).status();
    assert!(status.unwrap().success() && store.may_delegate("P"));
}

#[test]
fn a_repair_can_be_killed_again_and_again_and_still_be_finished_and_undone() {
    const CHAINS: usize = 24;
    let ids: Vec<_> = (0..CHAINS).map(|n| ["P", "B", "C", "G"].map(|task| format!("{task}{n}"))).collect();
    let items: Vec<_> =
        ids.iter().flat_map(|ids| chain(&ids.each_ref().map(String::as_str), "interrupted")).collect();
    let store = Fixture::with(&items);
    store.index(&items);
    let (scene, before) = (store.scene(), store.contents());
    let backups = || fs::read_dir(store.tasks().join("_batonlog_backup")).map_or(0, Iterator::count);

    // The first repair cannot get past this lock, so it is killed however the threads are scheduled.
    store.lock("B9", 0);
    let (mut random, mut killed) = (fastrand::Rng::with_seed(6), 0);
    while !ids.iter().all(|ids| store.may_delegate(&ids[0])) {
        let enough = backups() + random.usize(1..8);
        let mut command = scene.command(&["zoo", "repair", "store", "--apply", "--yes"]);
        let mut repair = command.stdout(Stdio::null()).spawn().unwrap();
        while backups() < enough && repair.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        repair.kill().unwrap();
        match repair.wait().unwrap().code() {
            None => killed += 1,
            Some(code) => assert_eq!(code, 0),
        }
        // As if its locks had expired.
        for lock in store.contents().keys().filter(|name| name.ends_with(".lock")) {
            fs::remove_dir(store.tasks().join(lock)).unwrap();
        }
        let report = scene.run("zoo doctor store --json").stdout;
        let findings = &serde_json::from_slice::<serde_json::Value>(&report).unwrap()["findings"];
        let errors = crate::zoo::column(findings, &["severity", "kind"]);
        assert!(
            errors.iter().all(|found| !found.starts_with("error") || found == "error dead-chain"),
            "{errors:?}"
        );
    }
    assert!(killed > 0);
    scene.text("zoo undo store");
    assert_eq!(store.contents(), before);
}
