//! What goes into a database comes out the same.

use batonlog::command::{Complete, Start};
use batonlog::{Cause, Error, History, Ledger, copy};
use serde_json::{Value, json};

use crate::support::process::{HostProcess, batonlog};
use crate::support::workload::Workload;

#[test]
fn a_copy_has_the_same_head_in_both_directions() {
    let (database, scratch) = (database!(), tempfile::tempdir().unwrap());
    let [folder, back] = ["folder", "back"].map(|name| scratch.path().join(name).display().to_string());
    let (mut host, mut workload) = (HostProcess::start(&folder, "host"), Workload::new(4));
    for _ in 0..200 {
        host.ask(workload.request());
    }
    for task in ["large", "larger"] {
        host.ok(json!({"op": "start", "task": task}));
        host.ok(json!({"op": "complete", "task": task, "result": "x".repeat(1 << 20)}));
    }
    host.close();

    let place = database.place("a");
    let head = History::open(&folder).unwrap().verify().unwrap().head;
    for (from, to) in [(&folder, &place), (&place, &back)] {
        let output = batonlog().args(["copy", from, to]).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        assert_eq!(History::open(to).unwrap().verify().unwrap().head, head);
        assert!(matches!(copy(from, to), Err(Error::NotEmpty(_))));
    }
    assert_eq!(Ledger::open(&place).unwrap().send(Start::new()).unwrap().position, head.position + 1);
}

#[test]
fn no_host_is_alive_in_a_copy_beside_its_original() {
    let database = database!();
    let host = Ledger::open(database.place("a")).unwrap();
    host.send(Start::new().task("P")).unwrap();
    copy(database.place("a"), database.place("b")).unwrap();
    assert_eq!(Ledger::open(database.place("b")).unwrap().task("P").unwrap().cause, Some(Cause::HostDied));
    host.send(Complete::new("P")).unwrap();
}

#[test]
fn a_copy_that_fails_leaves_nothing() {
    let database = database!();
    let host = Ledger::open(database.place("a")).unwrap();
    host.send(Start::new().task("P")).unwrap();
    host.send(Complete::new("P").result("x".repeat(1 << 20))).unwrap();
    host.close().unwrap();
    database.run("UPDATE batonlog.commits SET record = '' WHERE position = 3");
    let failed = copy(database.place("a"), database.place("b"));
    assert!(matches!(failed, Err(Error::Damaged { position: 3, .. })), "{failed:?}");
    assert!(matches!(History::open(database.place("b")), Err(Error::NotFound(_))));

    database.run("DELETE FROM batonlog.ledgers WHERE name = 'a'");
    assert_eq!(database.number("SELECT count(*) FROM batonlog.commits"), 0);
}

#[test]
fn text_comes_back_as_it_went_in() {
    let database = database!();
    let id = r#"'); DROP TABLE batonlog.commits; -- "$1" \ é"#;
    let text = format!("{id}\0 \\u0000 \\\0 %s \u{1f980}\n");
    let place = database.place("it's%20%23%40%22;--");
    let mut host = HostProcess::start(&place, id);
    host.ok(json!({"op": "start", "task": id, "key": id, "title": text, "data": {&text: [text, 1e300]}}));
    host.ok(json!({"op": "complete", "task": id, "result": text}));

    let task = HostProcess::start(&place, "reader").ok(json!({"op": "task", "task": id}));
    assert_eq!([&task["task"], &task["title"], &task["result"]], [id, &text, &text]);
    assert_eq!(task["data"], json!({&text: [text, 1e300]}));

    let rows =
        "SELECT json_build_array(ledger, position, task, event ->> 'result')::text FROM batonlog.events
        WHERE kind = 'completed'";
    let row: Value = database.texts(rows)[0].parse().unwrap();
    assert_eq!(row, json!(["it's #@\";--", 2, id, text.replace('\0', "\u{fffd}")]));
}
