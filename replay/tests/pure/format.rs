//! Format 1, pinned byte for byte. Ledgers on disk depend on it: add lines to `format-1.txt`, and change none.

use std::collections::BTreeSet;

use batonlog_core::reply::ImportChange;
use batonlog_core::{
    Cause, Code, Commit, Event, HandoffState, Link, MirrorReport, Outcome, Source, Text, Verdict, stored,
};
use serde_json::{Value, json};

/// Each line is a commit: its JSON form, its table of texts and its body in hex, with tabs between.
const GOLDEN: &str = include_str!("format-1.txt");

fn golden() -> impl Iterator<Item = (Value, Vec<Text>, Vec<u8>)> {
    GOLDEN.lines().map(|line| {
        let [json, texts, hex] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let body = (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap());
        (serde_json::from_str(json).unwrap(), serde_json::from_str(texts).unwrap(), body.collect())
    })
}

/// The JSON form of every event in the golden commits.
pub fn events() -> Vec<Value> {
    golden().flat_map(|(commit, ..)| commit["events"].as_array().unwrap().clone()).collect()
}

#[test]
fn commits_keep_their_bytes_and_their_json() {
    for (mut json, texts, body) in golden() {
        let commit: Commit = serde_json::from_value(json.clone()).unwrap();
        for (reply, later) in [("cancelled", "background"), ("prepared", "severs"), ("reconciled", "severed")]
        {
            if let Some(reply) = json["reply"].get_mut(reply) {
                reply[later] = json!([]);
            }
        }
        assert_eq!(json!(commit), json);
        assert_eq!(stored::unpack(&body, &texts).as_ref(), Ok(&commit));
        assert_eq!(stored::pack_as(1, &commit).unwrap(), (body, texts), "{json}");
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
    assert_eq!(kinds, Event::KINDS.iter().map(|kind| json!(kind).to_string()).collect());
    let replies = "accepted started delegated completed choice resumed severed cancelled prepared reconciled \
                   applied imported";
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
        ("verdict", json!(Verdict::ALL)),
    ] {
        for word in words.as_array().unwrap() {
            assert!(GOLDEN.contains(&format!(r#""{field}":{word}"#)), "{field} {word}");
        }
    }
}

#[test]
fn a_body_of_the_wrong_length_or_a_lost_text_is_malformed() {
    for (_, texts, body) in golden() {
        assert!((0..body.len()).all(|cut| stored::unpack(&body[..cut], &texts).is_err()));
        assert!(stored::unpack(&[&body[..], &[0]].concat(), &texts).is_err());
        assert_eq!(stored::unpack(&body, &[]).is_ok(), texts.is_empty());
    }
}
