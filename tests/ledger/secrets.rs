//! A key in a catalog reaches no file, reply, error or trace.

use std::collections::HashMap;
use std::fs::{self, File};
use std::process::Command;

use batonlog::command::{Delegate, Start};
use batonlog::{Intent, Ledger};
use serde_json::json;
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::fmt::format::FmtSpan;

use crate::ledger::handoff::store::{TestStore, Write};
use crate::support::folders::contents;

const KEY: &str = "sk-planted-0123456789";
const IN_OWN_PROCESS: &str = "BATONLOG_TEST_IN_OWN_PROCESS";

#[test]
fn a_planted_key_is_nowhere() {
    // A process has one global tracing subscriber, and other tests install theirs, so this test runs itself again.
    if std::env::var_os(IN_OWN_PROCESS).is_none() {
        let mut test = Command::new(std::env::current_exe().unwrap());
        let output = test.arg("a_planted_key_is_nowhere").env(IN_OWN_PROCESS, "1").output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && printed.contains(" 1 passed"), "{printed}");
        return;
    }
    let scratch = tempfile::tempdir().unwrap();
    let trace = tracing_subscriber::fmt().with_max_level(LevelFilter::TRACE).with_span_events(FmtSpan::FULL);
    // For the whole process, so that the keeper's and sled's threads are traced too.
    trace.with_writer(File::create(scratch.path().join("trace")).unwrap()).init();

    let keeper = Ledger::open(scratch.path().join("ledger")).unwrap();
    let (ledger, store) = (keeper.another_host("client").unwrap(), TestStore::with(&["P", "C"]));
    let profiles = HashMap::from([("big".to_owned(), json!({"apiKey": KEY}))]);
    ledger.send(Start::new().task("P")).unwrap();
    let child = ledger
        .hand_off_with(&store, Delegate::new("P").child("C").profile(Intent::set("big")), &profiles)
        .unwrap();
    assert_eq!(child.execution.as_ref().unwrap().configuration["apiKey"], KEY);
    store.set_write(Write::Fails);
    let errors = ["big", "absent"].map(|name| {
        ledger.hand_off_with(&store, Delegate::new("C").profile(Intent::set(name)), &profiles).unwrap_err()
    });
    let mut said = format!("{child:?} {errors:?} {} {}", errors[0], errors[1]).into_bytes();

    let requests = [
        json!({"op": "start", "task": "Q", "profile": {"set": "big"}, "catalog": profiles, "key": "k"}),
        json!({"op": "start", "task": "Q", "catalog": profiles}),
        json!({"op": "start", "task": "R", "catalog": profiles, "key": "k"}),
        json!({"op": "switch", "task": "Q", "profile": {"set": "absent"}, "catalog": profiles}),
        json!({"op": "resolve", "parent": "Q", "catalog": profiles}),
        json!({"op": "delegate", "parent": 7, "catalog": profiles}),
        json!({"op": "delegate", "parent": "Q", "catalog": KEY}),
        json!({"op": "delegate", "parent": "Q", "catalog": [KEY]}),
        json!({"op": "delegate", "parent": "Q", "catalogue": profiles}),
        json!([{"op": "start", "catalog": profiles}]),
        json!({"op": "events"}),
    ];
    let mut script: String = requests.iter().map(|request| format!("{request}\n")).collect();
    script += &format!(r#"{{"op": "start", "catalog": {{"big": "{KEY}"#);
    ledger.serve(script.as_bytes(), &mut said, || true).unwrap();
    fs::write(scratch.path().join("said"), said).unwrap();
    drop((ledger, keeper));

    let holds = |text: &str| {
        let found = |bytes: &Vec<u8>| String::from_utf8_lossy(bytes).contains(text);
        let files =
            contents(scratch.path()).into_iter().filter(|(_, bytes)| bytes.as_ref().is_some_and(found));
        files.map(|(name, _)| name.display().to_string()).collect::<Vec<_>>()
    };
    assert_eq!(holds(KEY), [""; 0]);
    // The search can find what is there.
    assert!(holds("big").len() >= 3 && holds("handoff{parent=P}") == ["trace"]);
}
