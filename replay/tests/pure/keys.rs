//! The content that a key stands for. Its digest is stored, so it must never change.

use batonlog_core::command::{Start, Trim};
use batonlog_core::{Code, Command, Digest, Event};
use batonlog_projections::State;
use batonlog_replay::decide;

use crate::ledger::{Keeping, Ledger, host};
use crate::player::pairs;

/// The content of a command that names no known task, as its refusal records it.
fn content(line: &str) -> Digest {
    let (op, fields) = line.split_once(' ').unwrap();
    let command = Command::from_fields(op, serde_json::Map::from_iter(pairs(fields))).unwrap();
    match decide(&State::default(), &host(1, "a"), &command, &|| "new".into()).unwrap().events.pop() {
        Some(Event::Refused { content, .. }) => content,
        other => panic!("{line} gave {other:?}"),
    }
}

#[test]
fn the_digest_is_of_the_sorted_compact_json() {
    let json =
        r#"{"child":"C","data":{"a":[1,null],"b":"é"},"op":"delegate","parent":"P","profile":{"set":"x"}}"#;
    let line = r#"delegate parent=P profile={"set":"x"} data={"b":"é","a":[1,null]} child=C key=k"#;
    let without_texts = json.replace(r#"{"a":[1,null],"b":"é"}"#, "?");
    assert_eq!(content(line), blake3::hash(without_texts.as_bytes()).into());
    let start = Start::new().title("é").key("k").into();
    let keyed = decide(&State::default(), &host(1, "a"), &start, &|| "new".into()).unwrap().keyed.unwrap();
    let whole = blake3::hash(r#"{"op":"start","title":"é"}"#.as_bytes()).to_hex();
    assert_eq!(keyed.with_texts.as_deref(), Some(&whole[..32]));
    // The record's own fields are declared in another order.
    let record = r#"{"action":"a","awaiting":"C","children":["C"],"status":"s"}"#;
    let json = format!(r#"{{"child":"C","observed":{record},"op":"reconcile"}}"#);
    assert_eq!(
        content(&format!("reconcile child=C observed={record}")),
        blake3::hash(json.as_bytes()).into()
    );
}

#[test]
fn defaults_and_what_a_restart_changes_are_no_part_of_it() {
    for (plain, more) in [
        ("delegate parent=P", r#"key=k run=2 catalog={"a":1} join=exclusive title=null data=null"#),
        ("complete task=P", "outcome=success"),
        ("cancel task=P", "all=false"),
        ("resume task=P", "take=false reopen=false"),
        ("import task=C parent=P", "awaited=false completed=false"),
        ("prepare parent=P before={}", r#"before={"status":"active"}"#),
        ("charge task=P usd=1", "usd=1.0"),
    ] {
        assert_eq!(content(plain), content(&format!("{plain} {more}")), "{plain} {more}");
    }
}

#[test]
fn everything_else_is() {
    let lines = [
        "delegate parent=P",
        "delegate parent=Q",
        "delegate parent=P join=parallel",
        "delegate parent=P title=exclusive",
        "complete task=P",
        "complete task=P outcome=failure",
        "complete task=P result=success",
        "cancel task=P",
        "cancel task=P all=true",
        "resume task=P take=true",
        "resume task=P reopen=true",
        "annotate task=P",
        "annotate task=P data=false",
    ];
    let digests: std::collections::BTreeSet<_> = lines.map(content).into();
    assert_eq!(digests.len(), lines.len());
}

#[test]
fn a_trim_before_another_position_is_another_request() {
    let retry_after = |before| {
        let trim = Trim::new(before).key("k").into();
        let mut ledger = Ledger::new(Keeping::InMemory);
        ledger.send(&host(1, "a"), &Start::new().into());
        ledger.send(&host(1, "a"), &trim).outcome.unwrap();
        ledger.send(&host(1, "a"), &Trim::new(1).key("k").into())
    };
    assert!(retry_after(1).replayed.is_some());
    assert_eq!(retry_after(0).outcome.unwrap_err().code, Code::KeyReused);
}
