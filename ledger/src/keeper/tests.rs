//! The wire between releases: what is pinned, and what each side makes of a newer one.

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::path::PathBuf;
use std::sync::Arc;

use batonlog_core::{Command, Head, Host, HostId, Status};
use rmpv::Value;
use serde_json::json;

use super::wire::{self, Frame, PART_BYTES_MAX, VERSIONS};
use crate::Error;
use crate::engine::Engine;
use crate::engine::request::{Body, Request, Response, Served, Trouble};
use crate::log::MemoryStore;
use crate::query::{Answer, Query};
use crate::testing::{converse, peer_bytes};

const COMMANDS: &str = r#"
configure {"current": {"set": "big"}, "locked": false, "modes": {"code": "big", "ask": null}, "max_depth": 9, "max_tree": 99}
start {"task": "P", "title": "t", "data": [1], "mode": "code", "profile": {"set": "big"}, "catalog": {"big": {}}, "key": "k"}
switch {"task": "P", "mode": "ask", "profile": "clear", "run": 1}
mirrored {"task": "P", "state": "stale", "intent": "clear"}
annotate {"task": "P", "title": "u", "data": {"a": 1}}
charge {"task": "P", "usd": 0.5, "tokens_in": 1, "tokens_out": 2}
delegate {"parent": "P", "child": "A", "join": "parallel"}
complete {"task": "A", "outcome": "failure", "result": "r"}
ack {"task": "P", "through": 0}
delegate {"parent": "P", "child": "B"}
complete {"task": "P"}
kill {"task": "B"}
resume {"task": "B", "take": true, "reopen": false}
interrupt {"task": "B", "all": true}
abandon {"task": "B"}
cancel {"task": "B", "all": true}
prepare {"parent": "P", "child": "C", "before": {"status": "active", "children": ["A"]}}
abort {"child": "C"}
prepare {"parent": "P", "child": "D", "before": {}}
commit_failed {"child": "D", "error": "e"}
reconcile {"child": "D", "observed": {}, "observed_child": {"parent": "P"}, "write_ended": true}
discarded {"child": "D"}
start {"task": "Q"}
prepare {"parent": "Q", "child": "E", "before": {}}
commit {"child": "E"}
prepare {"parent": "E", "child": "F", "before": {}}
start {"task": "R"}
prepare {"parent": "R", "child": "G", "before": {}}
commit {"child": "G"}
decline {"task": "G", "run": 1}
kill {"task": "E"}
start {"task": "S", "labels": {"a": "b"}, "timeout_ms": 3600000, "idle_ms": 3600000, "max_usd": 2}
limit {"task": "S", "max_usd": 1, "lift": ["idle_ms"]}
charge {"task": "S", "usd": 0.5, "tokens_cached": 1, "model": "m"}
progress {"task": "S", "note": "n"}
release {"task": "S"}
claim {"labels": {"a": "b"}}
suspend {"task": "S", "reason": "r"}
send {"task": "S", "text": "t", "from": "f"}
trim {"before": 1}
erase {"task": "A", "all": true}
import {"task": "I", "completed": true, "usd": 1.5, "created": "2026-01-01T00:00:00Z"}"#;

/// Each kind of request, and what a keeper answers to it.
fn samples() -> Vec<(&'static str, Vec<u8>)> {
    let commands = Vec::from_iter(COMMANDS.lines().filter_map(|line| line.split_once(' ')));
    let ops = BTreeSet::from_iter(commands.iter().map(|(op, _)| op));
    assert_eq!(ops, BTreeSet::from_iter(Command::OPS), "each op needs a line in COMMANDS");
    let submits = (1..).zip(commands).map(|(first, (op, fields))| {
        let command = Command::from_fields(op, serde_json::from_str(fields).unwrap()).unwrap();
        Request::Submit { first, commands: [command].into() }
    });
    let wait = |task: &str, run, blocked| Query::Wait { task: task.into(), run, blocked };
    let queries = [
        Query::Task { task: "P".into() },
        Query::Task { task: "S".into() },
        Query::Task { task: "absent".into() },
        Query::Tasks { status: Some(Status::Active) },
        Query::Why { task: "Q".into() },
        Query::Handoff { child: "D".into() },
        Query::Handoffs { state: None },
        Query::Resolve { parent: "P".into(), mode: None, profile: None, catalog: None },
        Query::Profiles {},
        Query::Recovery { supposing: Vec::new() },
        wait("P", 1, false),
        wait("A", 1, false),
        wait("Q", 1, false),
        wait("Q", 1, true),
        wait("E", 1, false),
    ];
    let others = [
        Request::Read { after: 30, task: Some("I".into()) },
        Request::Watch { after: 30, wait_ms: 0 },
        Request::Settle { seen: Head::default(), requests: 1..2, error: "lost".into() },
        Request::Purged { through: 0 },
        Request::Mend {},
        Request::Leave {},
    ];
    let engine = Engine::start(Box::new(MemoryStore::default()), Arc::default());
    let host = Host::new(HostId::default(), "a".into(), 1);
    let mut samples = vec![("host", wire::frame(0, &host).unwrap())];
    for request in submits.chain(queries.map(Request::Ask)).chain(others) {
        samples.push(("request", wire::frame(1, &request).unwrap()));
        samples.push(("answer", wire::frame(1, &engine.serve(&host, &request)).unwrap()));
    }
    let errors = [Error::Storage, Error::OutcomeUnknown, Error::HostEnded].map(|error| error("why".into()));
    let failed = errors.into_iter().chain([Error::damaged(1, "why")]).map(Trouble::Failed);
    for trouble in failed.chain([Trouble::InDoubt("why".into()), Trouble::Gone, Trouble::Later]) {
        samples.push(("answer", wire::frame(1, &Served::Err(trouble)).unwrap()));
    }
    samples
}

fn payload(mut frame: &[u8]) -> Vec<u8> {
    Frame::read(&mut frame, usize::MAX).unwrap().bytes
}

/// Each value that a frame holds, and the names that lead to it.
fn leaves(frame: &[u8]) -> BTreeSet<(String, String)> {
    let message = rmpv::decode::read_value(&mut &payload(frame)[..]).unwrap();
    let (mut leaves, mut values) = (BTreeSet::new(), vec![(String::new(), message)]);
    while let Some((path, value)) = values.pop() {
        match value {
            Value::Map(fields) if !fields.is_empty() => {
                values.extend(fields.into_iter().map(|(name, value)| (format!("{path}.{name}"), value)));
            }
            Value::Array(items) if items.iter().any(Value::is_map) => {
                values.extend(items.into_iter().map(|item| (path.clone(), item)));
            }
            leaf => drop(leaves.insert((path, leaf.to_string()))),
        }
    }
    leaves
}

fn golden(version: u32) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(format!("../tests/fixtures/wire-{version}.txt"))
}

fn pinned(version: u32) -> Vec<(String, Vec<u8>)> {
    let byte = |hex: &[u8]| u8::from_str_radix(str::from_utf8(hex).unwrap(), 16).unwrap();
    let frame = |(kind, hex): (&str, &str)| (kind.into(), hex.as_bytes().chunks(2).map(byte).collect());
    let text = std::fs::read_to_string(golden(version)).unwrap_or_default();
    text.lines().filter_map(|line| line.split_once(' ')).map(frame).collect()
}

#[test]
fn every_pinned_frame_is_read_and_written_as_it_was() {
    fn again<T: serde::Serialize + serde::de::DeserializeOwned>(frame: &[u8]) -> Result<Vec<u8>, String> {
        Ok(wire::frame(1, &wire::decode::<T>(&payload(frame))?).unwrap())
    }
    const WAY_OUT: &str = "give a new field a default; for any other change, raise `wire::VERSIONS`";
    for (kind, frame) in VERSIONS.flat_map(pinned) {
        let again = match kind.as_str() {
            "host" => again::<Host>(&frame),
            "request" => again::<Request>(&frame),
            _ => again::<Served>(&frame),
        };
        let (then, now) = (leaves(&frame), leaves(&again.unwrap_or_else(|why| panic!("{why}: {WAY_OUT}"))));
        assert!(then.is_subset(&now), "{:?} has changed: {WAY_OUT}", then.difference(&now).next());
    }
    assert_eq!(peer_bytes(&[])[..16], *b"batonlog\x02\0\0\0\x02\0\0\0");
    assert_eq!(wire::frame(258, &Request::Leave {}).unwrap(), b"\x0d\0\0\0\x02\x01\0\0\0\x81\xa5leave\x80");
}

/// `UPDATE_WIRE=1` pins what is new. It never changes a line.
#[test]
fn every_field_on_the_wire_is_pinned() {
    let paths = |frame: &[u8]| BTreeSet::from_iter(leaves(frame).into_iter().map(|(path, _)| path));
    let mut known = BTreeSet::from_iter(pinned(*VERSIONS.end()).iter().flat_map(|(_, frame)| paths(frame)));
    let (mut new, mut lines) =
        (Vec::new(), std::fs::read_to_string(golden(*VERSIONS.end())).unwrap_or_default());
    for (kind, frame) in samples() {
        let before = new.len();
        new.extend(paths(&frame).into_iter().filter(|path| known.insert(path.clone())));
        if new.len() > before {
            writeln!(lines, "{kind} {}", String::from_iter(frame.iter().map(|byte| format!("{byte:02x}"))))
                .unwrap();
        }
    }
    if std::env::var_os("UPDATE_WIRE").is_some() {
        return std::fs::write(golden(*VERSIONS.end()), lines).unwrap();
    }
    assert!(new.is_empty(), "run this test with UPDATE_WIRE=1, to pin {new:?}");
}

/// What a keeper answers to each of these, on one connection.
fn answers(requests: &[serde_json::Value]) -> Vec<Served> {
    let frames = (0..).zip(requests).flat_map(|(call, request)| wire::frame(call, request).unwrap());
    let said = converse(&[peer_bytes(&[]), frames.collect()].concat());
    let mut said = &said[16..];
    let mut frames = Vec::from_iter(std::iter::from_fn(|| Frame::read(&mut said, PART_BYTES_MAX).ok()));
    frames.sort_by_key(|frame| frame.call);
    let whole = |parts: &[Frame]| Vec::from_iter(parts.iter().flat_map(|part| part.bytes.iter().copied()));
    frames.chunk_by(|part, _| part.more).map(|parts| wire::decode(&whole(parts)).unwrap()).collect()
}

#[test]
fn what_a_newer_host_asks_is_refused_by_name_unless_it_is_null() {
    let submit =
        |first: u64, commands| json!({"submit": {"first": first, "commands": commands, "later": null}});
    let served = answers(&[
        submit(1, json!([{"Start": {"task": "P", "labels": null}}, {"Hibernate": {}}, {"Start": {}}])),
        submit(4, json!([{"Hibernate": {"task": "P"}}, {"Start": {}}])),
        submit(6, json!([{"Start": {"colour": "red"}}])),
        json!({"ask": {"guess": {}}}),
        json!({"ask": {"tasks": {"colour": "red"}}}),
        json!({"defragment": {}}),
        json!({"ask": {"tasks": {"colour": null}}}),
    ]);
    let said = served.into_iter().map(|served| match served.map(|response| response.body) {
        Ok(Body::Outcomes(outcomes)) => match &outcomes[..] {
            [outcome] => outcome.as_ref().map_or_else(ToString::to_string, |_| "accepted".into()),
            more => panic!("{more:?}"),
        },
        Ok(Body::Answer(Answer::Tasks { tasks })) => format!("only {tasks:?}"),
        Err(Trouble::Failed(Error::Refused(refusal))) => refusal.message,
        other => panic!("{other:?}"),
    });
    let expected = [
        "accepted",
        "cannot read `hibernate`",
        "`start`: unknown field `colour`",
        "cannot read `guess`",
        "`tasks`: unknown field `colour`",
        "cannot read `defragment`",
        r#"only ["P"]"#,
    ];
    assert_eq!(said.len(), expected.len());
    said.zip(expected).for_each(|(said, expected)| assert!(said.contains(expected), "{said}"));
}

#[test]
fn what_a_newer_keeper_adds_to_an_answer_is_ignored() {
    let head = json!({"position": 1, "hash": vec![0; 32], "later": [1]});
    let body = json!({"answer": {"tasks": {"tasks": ["P"], "next": {"a": 1}}}});
    let frame = wire::frame(1, &json!({"Ok": {"head": head, "body": body, "later": true}})).unwrap();
    let served: Served = wire::decode(&payload(&frame)).unwrap();
    assert!(
        matches!(served, Ok(Response { body: Body::Answer(Answer::Tasks { tasks }), .. }) if tasks == ["P"])
    );
}

#[test]
fn a_large_answer_comes_in_small_frames() {
    let result = "x".repeat(5 * PART_BYTES_MAX);
    let commands = json!([{"Start": {"task": "P"}}, {"Complete": {"task": "P", "result": result}}]);
    let requests =
        [json!({"submit": {"first": 1, "commands": commands}}), json!({"ask": {"task": {"task": "P"}}})];
    let Some(Ok(Response { body: Body::Answer(Answer::Task(task)), .. })) = answers(&requests).pop() else {
        panic!("no task came back")
    };
    assert_eq!(task.result.as_deref(), Some(&*result));
}

#[test]
fn releases_talk_if_their_versions_overlap() {
    let ours = *VERSIONS.end();
    let agreed = [1..=1, 1..=ours + 7, ours + 1..=u32::MAX].map(|theirs| wire::agree(&theirs));
    assert_eq!(agreed, [None, Some(ours), None]);
}
