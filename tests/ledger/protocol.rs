//! The stream of `batonlog host`: order, waiting, and input as people really send it.

use batonlog::Ledger;
use batonlog::limits::LINE_BYTES_MAX;
use serde_json::{Value, json};

use crate::support::process::{HostProcess, batonlog};

fn serve(input: impl AsRef<[u8]>) -> Vec<Value> {
    let mut output = Vec::new();
    Ledger::in_memory().serve(input.as_ref(), &mut output, || true).unwrap();
    String::from_utf8(output).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_piped_stream_is_answered_in_order_and_each_query_sees_what_came_before_it() {
    let requests = (0..900).map(|id| match id % 300 {
        299 => json!({"id": id, "op": "tasks"}),
        n if n % 7 == 0 => json!({"id": id, "op": "complete", "task": "absent"}),
        n if n % 11 == 0 => json!({"id": id, "op": "resume", "task": "t1"}),
        _ => json!({"id": id, "op": "start", "task": format!("t{id}")}),
    });
    let replies = serve(requests.map(|request| format!("{request}\n")).collect::<String>());
    assert!(replies.iter().map(|reply| reply["id"].as_u64()).eq((0..900).map(Some)));
    for id in [299, 599, 899] {
        let started =
            replies[..id].iter().filter(|reply| reply["context"].is_object()).map(|reply| &reply["task"]);
        assert!(replies[id]["tasks"].as_array().unwrap().iter().eq(started));
    }
}

#[test]
fn a_script_reads_the_same_however_it_was_saved() {
    let clean =
        "{\"op\":\"start\",\"task\":\"é\",\"title\":\"cut \\ud83d\"}\n\n{\"op\":\"task\",\"task\":\"é\"}";
    let windows = format!("\u{feff}{}\r\n", clean.replace('\n', "\r\n"));
    for script in
        [clean.into(), windows.encode_utf16().flat_map(u16::to_le_bytes).collect(), windows.into_bytes()]
    {
        let replies = serve(script);
        assert_eq!((replies.len(), &replies[1]["title"]), (2, &json!("cut \u{fffd}")));
    }
}

#[test]
fn a_bad_line_costs_only_itself() {
    let hello = r#"{"op":"hello"}"#;
    let longest = format!("{hello}{}", " ".repeat(LINE_BYTES_MAX - hello.len()));
    let (over, far_over, deep) = (format!("{longest} "), longest.repeat(2), "[".repeat(60_000));
    let bad: [&[u8]; 6] = [
        over.as_ref(),
        far_over.as_ref(),
        deep.as_ref(),
        b"{\"op\":\"start\",\"title\":\"\xff\"}",
        br#"{"op":"hello","x":1}"#,
        b"7",
    ];
    let replies = serve(bad.into_iter().chain([longest.as_bytes()]).collect::<Vec<_>>().join(&b'\n'));
    let codes: Vec<_> = replies.iter().map(|reply| reply["code"].as_str()).collect();
    assert_eq!(codes, [[Some("bad-request"); 6].as_slice(), &[None]].concat());
}

#[test]
fn only_a_waiting_query_with_an_id_is_answered_out_of_order() {
    let folder = tempfile::tempdir().unwrap();
    let mut host = HostProcess::start(folder.path(), "a");
    host.send(json!({"op": "events", "kind": "killed", "wait_ms": 50}).to_string());
    host.send(json!({"op": "events", "kind": "killed", "wait_ms": 600_000, "id": "killed"}).to_string());
    host.send(json!({"op": "events", "kind": "severed", "wait_ms": u64::MAX, "id": "never"}).to_string());
    assert_eq!(host.reply().unwrap()["events"], json!([]));
    assert_eq!(host.ok(json!({"op": "start", "task": "P"}))["task"], "P");

    let mut other = HostProcess::start(folder.path(), "b");
    other.ok(json!({"op": "start", "task": "Q"}));
    other.kill();
    let woken = host.reply().unwrap();
    assert_eq!((&woken["id"], &woken["events"][0]["task"]), (&json!("killed"), &json!("Q")));

    host.close();
    let cut_short = host.reply().unwrap();
    assert_eq!((&cut_short["id"], &cut_short["events"]), (&json!("never"), &json!([])));
}

#[test]
fn an_operator_who_names_a_handoff_does_not_cancel_a_task_that_starts_the_same() {
    let folder = tempfile::tempdir().unwrap();
    let mut host = HostProcess::start(folder.path(), "a");
    host.ok(json!({"op": "start", "task": "job-10"}));
    host.ok(json!({"op": "prepare", "parent": "job-10", "child": "job-1", "before": {}}));
    let output = batonlog().args(["cancel", "job-1", "--ledger"]).arg(folder.path()).output().unwrap();
    assert!(
        String::from_utf8(output.stderr).unwrap().contains("it is a handoff from job-10, which is prepared")
    );
    assert_eq!(host.ok(json!({"op": "task", "task": "job-10"}))["status"], "active");
}

#[test]
fn a_whole_number_may_be_written_with_a_fraction_of_zero() {
    let replies = serve(
        r#"{"op": "start", "task": "P", "data": 1.0}
        {"op": "charge", "task": "P", "tokens_in": 1200.0, "tokens_out": 1e3, "usd": 2.0, "key": "k"}
        {"op": "charge", "task": "P", "tokens_in": 1200, "tokens_out": 1000, "usd": 2, "key": "k"}
        {"op": "task", "task": "P", "at": 2.0}
        {"op": "charge", "task": "P", "tokens_in": 0.5}
        {"op": "charge", "task": "P", "tokens_in": -1.0}
        {"op": "charge", "task": "P", "tokens_in": 1e20}"#,
    );
    assert_eq!(replies[2]["replayed"], true);
    assert_eq!(replies[3]["spent"], json!({"usd": 2.0, "tokens_in": 1200, "tokens_out": 1000}));
    assert!(replies[3]["data"].is_f64());
    assert!(replies[4..].iter().map(|reply| &reply["code"]).eq(["bad-request"; 3]));
}

#[test]
fn events_are_written_as_they_are_read() {
    /// Closes the ledger when it gets its first bytes.
    struct Output(Ledger, Vec<u8>);
    impl std::io::Write for Output {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0.close().unwrap();
            self.1.write(bytes)
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let ledger = Ledger::in_memory();
    (0..20)
        .for_each(|_| drop(ledger.send(batonlog::command::Start::new().title("x".repeat(60_000))).unwrap()));
    let mut output = Output(ledger.clone(), Vec::new());
    ledger.serve(&br#"{"op": "events", "id": 1}"#[..], &mut output, || true).unwrap();
    let reply: Value = serde_json::from_slice(&output.1).unwrap();
    assert_eq!(
        (&reply["ok"], &reply["code"], &reply["id"]),
        (&json!(false), &json!("host-ended"), &json!(1))
    );
    assert!((1..10).contains(&reply["events"].as_array().unwrap().len()));
}

#[test]
fn a_limit_that_is_no_finite_number_is_named() {
    for field in ["timeout_ms", "idle_ms", "max_usd"] {
        for number in ["NaN", "Infinity", "-Infinity", "1e999", "1e300", "-1"] {
            let reply = &serve(format!(r#"{{"op":"start","title":"t","{field}":{number}}}"#))[0];
            assert_eq!(reply["code"], "bad-request");
            assert!(reply["message"].as_str().unwrap().contains(&format!("`{field}`")), "{reply}");
        }
    }
}
