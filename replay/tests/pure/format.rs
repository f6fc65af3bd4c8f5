//! Pins the stored formats byte for byte. Ledgers on disk depend on them: add lines to `format-N.txt`, and change none.

use std::collections::BTreeSet;

use batonlog_core::reply::ImportChange;
use batonlog_core::{
    Cause, Code, Commit, Event, HandoffState, LimitName, Link, MirrorReport, Outcome, Source, StepState,
    TakenBy, Text, Verdict, stored,
};
use serde_json::{Value, json};

/// Golden commits, one a line: the JSON form, the table of texts and the body in hex, with tabs between.
const EARLIER: &str = concat!(include_str!("format-1.txt"), include_str!("format-2.txt"));
const GOLDEN: &str = include_str!("format-3.txt");

fn read(lines: &str) -> impl Iterator<Item = (Value, Vec<Text>, Vec<u8>)> {
    let lacking = Vec::from_iter(lines.lines().filter(|line| !line.contains('\t')).map(golden_line));
    assert!(lacking.is_empty(), "some commits have no bytes yet; their lines are:\n{}", lacking.join("\n"));
    lines.lines().map(|line| {
        let [json, texts, hex] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let body = (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap());
        (serde_json::from_str(json).unwrap(), serde_json::from_str(texts).unwrap(), body.collect())
    })
}

fn golden_line(json: &str) -> String {
    let commit: Commit = serde_json::from_str(json).unwrap();
    let (body, texts) = stored::pack(&commit);
    let hex: String = body.iter().map(|byte| format!("{byte:02x}")).collect();
    format!("{}\t{}\t{hex}", serde_json::to_string(&commit).unwrap(), json!(texts))
}

fn golden() -> impl Iterator<Item = (Value, Vec<Text>, Vec<u8>)> {
    read(EARLIER).chain(read(GOLDEN))
}

/// The JSON form of every event in the golden commits of the newest format.
pub fn events() -> Vec<Value> {
    read(GOLDEN).flat_map(|(commit, ..)| commit["events"].as_array().unwrap().clone()).collect()
}

/// Whether `now` is `then`, but for fields that have been added.
fn extends(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(field, then)| now.get(field).is_some_and(|now| extends(now, then)))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| extends(now, then))
        }
        _ => now == then,
    }
}

#[test]
fn commits_keep_their_bytes_and_their_json() {
    for (json, texts, body) in golden() {
        let commit: Commit = serde_json::from_value(json.clone()).unwrap();
        assert!(extends(&json!(commit), &json), "{json}");
        assert_eq!(stored::unpack(&body, &texts).as_ref(), Ok(&commit));
        assert_eq!(stored::pack_as(stored::format_of(&body), &commit).unwrap(), (body, texts), "{json}");
        for event in &commit.events {
            assert_eq!(
                (json!(event.kind()), json!(event.task())),
                (json!(event)["kind"].take(), json!(event)["task"].take())
            );
        }
    }
}

#[test]
fn every_kind_reply_and_word_is_pinned() {
    let kinds: BTreeSet<_> = events().iter().map(|event| event["kind"].to_string()).collect();
    let all = Event::KINDS.iter().map(|kind| json!(kind).to_string()).collect();
    assert_eq!(kinds, all, "add a commit with each new kind to the newest format-N.txt, as JSON alone");
    let replies = "accepted started delegated completed choice resumed severed cancelled prepared reconciled \
                   applied imported sent claimed erased trimmed charged asked stepped";
    for reply in replies.split(' ') {
        assert!(GOLDEN.contains(&format!(r#""reply":{{"{reply}":"#)), "{reply}");
    }
    for (field, words) in [
        ("cause", json!(Cause::ALL)),
        ("change", json!(ImportChange::ALL)),
        ("code", json!(Code::ALL)),
        ("link", json!(Link::ALL)),
        ("outcome", json!(Outcome::ALL)),
        ("source", json!(Source::ALL)),
        ("state", json!(HandoffState::ALL)),
        ("state", json!(MirrorReport::ALL)),
        ("state", json!([StepState::New, StepState::Begun, StepState::InDoubt, StepState::Done])),
        ("by", json!([TakenBy::Claim, TakenBy::RootClaim])),
        ("verdict", json!(Verdict::ALL)),
    ] {
        for word in words.as_array().unwrap() {
            assert!(GOLDEN.contains(&format!(r#""{field}":{word}"#)), "{field} {word}");
        }
    }
    assert!(GOLDEN.contains(&format!(r#""lift":{}"#, json!(LimitName::ALL))));
}

#[test]
fn a_body_of_the_wrong_length_or_a_lost_text_is_malformed() {
    for (_, texts, body) in golden() {
        assert!((0..body.len()).all(|cut| stored::unpack(&body[..cut], &texts).is_err()));
        assert!(stored::unpack(&[&body[..], &[0]].concat(), &texts).is_err());
        assert_eq!(stored::unpack(&body, &[]).is_ok(), texts.is_empty());
    }
}
