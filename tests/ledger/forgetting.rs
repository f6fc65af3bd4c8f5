//! Erasing and trimming, in a folder and in memory.

use std::fs;
use std::sync::Once;

use batonlog::command::{Complete, Erase, Start, Trim};
use batonlog::{Error, History, Ledger, TraceOptions};
use serde_json::{Value, json};

use crate::support::folders::{fixture, scratch_copy, stored};
use crate::support::forgetting::{self, SECRET, has};
use crate::support::process::HostProcess;
use crate::support::{checkpoints, twins};

#[test]
fn what_is_left_answers_as_an_untouched_twin_does() {
    for seed in 0..std::env::var("BATONLOG_SEEDS").map_or(2, |count| count.parse().unwrap()) {
        let folder = tempfile::tempdir().unwrap();
        let (folder, spacing) = (folder.path(), [3, 4096][seed as usize % 2]);
        let counts = twins::run(
            folder.to_str().unwrap(),
            &|| checkpoints::open(folder, spacing),
            &|| stored(folder),
            seed,
        );
        assert!(counts.0 > 0 && counts.1 > 0, "seed {seed} erased or dropped nothing: {counts:?}");
    }
}

#[test]
fn a_planted_text_of_each_kind_is_found_nowhere() {
    let folder = tempfile::tempdir().unwrap();
    Ledger::open(folder.path()).unwrap();
    fs::create_dir(folder.path().join("aside")).unwrap();
    fs::write(folder.path().join("aside/tear-1"), SECRET).unwrap();
    forgetting::a_planted_text_of_each_kind_is_found_nowhere(folder.path().to_str().unwrap(), &|| {
        stored(folder.path())
    });
}

#[test]
fn those_that_a_trim_overtakes_are_told_or_go_on() {
    let (folder, memory) = (tempfile::tempdir().unwrap(), Ledger::in_memory());
    forgetting::those_that_a_trim_overtakes_are_told_or_go_on(&|| Ledger::open(folder.path()).unwrap());
    forgetting::those_that_a_trim_overtakes_are_told_or_go_on(&|| memory.another_host("host").unwrap());
}

#[test]
fn a_trim_drops_no_tree_that_changes_meanwhile() {
    let folder = tempfile::tempdir().unwrap();
    forgetting::a_trim_drops_no_tree_that_changes_meanwhile(&|| Ledger::open(folder.path()).unwrap());
}

#[test]
fn a_ledger_that_began_in_format_1_is_erased_and_trimmed_too() {
    let folder = scratch_copy(&fixture("format-1"));
    let head = History::open(folder.path()).unwrap().head().unwrap();
    assert!(has(&stored(folder.path()), "The parent"));
    let ledger = Ledger::open(folder.path()).unwrap();
    ledger.send(Erase::new("P")).unwrap();
    assert!(!has(&stored(folder.path()), "The parent"));
    let inbox = ledger.task("P").unwrap().inbox;
    ledger.send(Trim::new(head.position)).unwrap();
    assert_eq!(ledger.task("P").unwrap().inbox, inbox);
    ledger.close().unwrap();
    let history = History::open(folder.path()).unwrap();
    assert_eq!(history.read().next().unwrap().unwrap().hash, head.hash);
    assert!(history.verify().unwrap().is_ok());
}

#[test]
fn erasures_that_come_together_share_one_purge() {
    let folder = tempfile::tempdir().unwrap();
    let ledger = Ledger::open(folder.path()).unwrap();
    let tasks = Vec::from_iter((0..600).map(|number| format!("t{number}")));
    ledger.send_all(tasks.iter().map(|task| Start::new().task(task).title(SECRET).into()));
    assert!(ledger.send_all(tasks.iter().map(|task| Erase::new(task).into())).iter().all(Result::is_ok));
    assert_eq!(ledger.events(batonlog::EventFilter::new().kind("purged")).unwrap().len(), 1);
    assert!(!has(&stored(folder.path()), SECRET));
}

#[test]
fn an_erasure_with_an_id_is_answered_though_the_input_ends() {
    let folder = tempfile::tempdir().unwrap();
    let mut host = HostProcess::start(folder.path(), "host");
    host.ok(json!({"op": "start", "task": "P", "title": SECRET}));
    host.send(format!(
        "{}\n{}",
        json!({"id": 1, "op": "erase", "task": "P"}),
        json!({"id": 2, "op": "task", "task": "P"})
    ));
    host.close();
    let mut replies = [host.reply().unwrap(), host.reply().unwrap()];
    replies.sort_by_key(|reply| reply["id"].as_u64());
    assert_eq!((&replies[0]["erased"], &replies[1]["title"]), (&json!(["P"]), &Value::Null));
    assert!(!has(&stored(folder.path()), SECRET));
}

#[test]
fn verify_accepts_nothing_missing_that_no_commit_accounts_for() {
    let folder = tempfile::tempdir().unwrap();
    let (place, export) = (folder.path().join("ledger"), folder.path().join("export.jsonl"));
    let ledger = Ledger::open(&place).unwrap();
    let lines = || {
        let mut bytes = Vec::new();
        History::open(&place).unwrap().export(&mut bytes).unwrap();
        Vec::from_iter(serde_json::Deserializer::from_slice(&bytes).into_iter::<Value>().map(Result::unwrap))
    };
    let finding = |mut lines: Vec<Value>| {
        lines.last_mut().unwrap()["last"] = true.into();
        fs::write(&export, String::from_iter(lines.iter().map(|line| format!("{line}\n")))).unwrap();
        History::open(&export)
            .unwrap()
            .verify()
            .unwrap()
            .damage
            .as_ref()
            .map(Error::to_string)
            .unwrap_or_default()
    };
    ledger.send(Start::new().task("P").title(SECRET)).unwrap();
    ledger.send(Complete::new("P")).unwrap();
    ledger.send(Erase::new("P")).unwrap();
    assert_eq!(finding(lines()), "");
    assert!(finding(lines()[..2].into()).contains("position 1: its texts are missing"));
    let mut forged = lines();
    forged[0]["events"][1]["title"] = "Something else".into();
    assert!(finding(forged).contains("position 1: in the export, the line does not match"));

    let before = ledger.send(Start::new()).unwrap().position;
    ledger.send(Trim::new(before)).unwrap();
    assert_eq!(finding(lines()), "");
    assert!(finding(lines()[..lines().len() - 1].into()).contains("no trim accounts for"));
    let mut forged = lines();
    let base = forged.iter_mut().find(|line| line["position"] == before - 1).unwrap();
    base["events"][0]["max_depth"] = 99.into();
    assert!(finding(forged).contains("no trim accounts for"));
}

#[test]
fn a_search_sees_through_escapes_and_into_the_names_of_labels() {
    let folder = tempfile::tempdir().unwrap();
    let (ledger, name) = (Ledger::open(folder.path()).unwrap(), "José \"Müller\" 😀/");
    let as_python_writes_it = r#"{"name": "Jos\u00e9 \"M\u00FCller\" \ud83d\ude00\/"}"#;
    let results = [
        ("escaped", as_python_writes_it.to_owned()),
        ("nested", json!([json!([as_python_writes_it]).to_string()]).to_string()),
        ("other", r"C:\users\Jos\u00e \ud83d \".to_owned()),
    ];
    for (task, result) in results {
        ledger.send(Start::new().task(task)).unwrap();
        ledger.send(Complete::new(task).result(result)).unwrap();
    }
    let labelled = ledger.send(Start::new().label(name, "yes")).unwrap().position;

    let found = History::open(folder.path()).unwrap().containing(name).unwrap();
    assert_eq!(Vec::from_iter(found.tasks), ["escaped", "nested"]);
    assert_eq!(found.beyond_erasing, [labelled]);
}

fn finish(ledger: &Ledger, task: &str) -> u64 {
    ledger.send(Start::new().task(task)).unwrap();
    ledger.send(Complete::new(task)).unwrap().position
}

#[test]
fn a_trim_in_the_middle_of_a_verification_is_no_damage() {
    let folder = tempfile::tempdir().unwrap();
    let ledger = checkpoints::open(folder.path(), 3);
    let last = (0..40).map(|task| finish(&ledger, &task.to_string())).max().unwrap();
    let once = std::sync::Arc::new(Once::new());
    let trimming = once.clone();
    let trim = move |_, _| trimming.call_once(|| _ = ledger.send(Trim::new(last - 5)).unwrap());
    let verification = History::open(folder.path()).unwrap().with_progress(trim).verify().unwrap();
    assert!(once.is_completed() && verification.is_ok(), "{verification:?}");
}

#[test]
fn followed_traces_go_on_across_a_trim_that_they_have_passed() {
    let folder = tempfile::tempdir().unwrap();
    let ledger = Ledger::open(folder.path()).unwrap();
    let before = ["a", "b"].map(|task| finish(&ledger, task))[1];
    let mut traces = History::open(folder.path()).unwrap().traces(TraceOptions::new().follow(true)).unwrap();
    assert_eq!(traces.by_ref().count(), 1);
    ledger.send(Trim::new(before)).unwrap();
    finish(&ledger, "later");
    let lines: Vec<_> = traces.map(Result::unwrap).collect();
    assert!(
        lines.len() == 1 && lines[0].matches("spanId").count() == 1 && lines[0].contains("later"),
        "{lines:?}"
    );
}

#[test]
fn a_filtered_wait_goes_on_across_a_trim_of_what_it_has_passed() {
    let folder = tempfile::tempdir().unwrap();
    let mut host =
        HostProcess::spawn(crate::support::process::batonlog().args(["host", "--ledger"]).arg(folder.path()));
    let mut ask = |request: Value| {
        host.send(request.to_string());
        request["wait_ms"].is_null().then(|| host.reply().unwrap())
    };
    ask(json!({"op": "start", "task": "T"}));
    ask(json!({"op": "events", "kind": "suspended", "after": 1, "wait_ms": 60_000, "id": "filtered"}));
    // A host's waits begin in order, so the first has begun once this one has timed out.
    ask(json!({"op": "wait", "task": "T", "run": 1, "timeout_ms": 1}));
    let ledger = Ledger::open(folder.path()).unwrap();
    let before = finish(&ledger, "dropped");
    // The host has followed the log this far once a later commit has woken another of its waits.
    ask(json!({"op": "events", "kind": "annotated", "wait_ms": 60_000, "id": "later"}));
    ask(json!({"op": "wait", "task": "T", "run": 1, "timeout_ms": 1}));
    ledger.send(batonlog::command::Annotate::new("T").title("Renamed")).unwrap();
    assert_eq!(host.reply().unwrap()["id"], "later");

    ledger.send(Trim::new(before)).unwrap();
    host.send(json!({"op": "suspend", "task": "T"}).to_string());
    let replies = [host.reply().unwrap(), host.reply().unwrap()];
    let woken = replies.iter().find(|reply| reply["id"] == "filtered").unwrap();
    assert_eq!(woken["events"][0]["task"], "T", "{woken}");
}

/// Two ledgers get the same requests with different texts. What is left of them must not tell which had which.
#[test]
fn no_digest_confirms_a_guess_at_an_erased_text() {
    let after_erasing = |pin: &str| {
        let folder = tempfile::tempdir().unwrap();
        let ledger = Ledger::open(folder.path()).unwrap();
        let requests = |pin: &str| -> [batonlog::Command; 3] {
            // The last records a key and no event, since its task is completed.
            let cancel = batonlog::command::Cancel::new("T").reason(pin).key("c");
            [
                Start::new().task("T").title(pin).key("a").into(),
                Complete::new("T").result(pin).key("b").into(),
                cancel.into(),
            ]
        };
        let codes = |pin| {
            let replayed = |sent: batonlog::Result<batonlog::Done<_>>| {
                sent.map(|done| done.replayed).map_err(|error| error.refusal().unwrap().code)
            };
            Vec::from_iter(ledger.send_all(requests(pin)).into_iter().map(replayed))
        };
        assert_eq!(codes(pin), [Ok(false); 3]);
        assert_eq!(
            (codes(pin), codes("PIN 0000")),
            (vec![Ok(true); 3], vec![Err(batonlog::Code::KeyReused); 3])
        );
        ledger.send(Start::new().task("T").title(pin)).unwrap_err();

        ledger.send(Erase::new("T")).unwrap();
        assert_eq!((codes(pin), codes("PIN 0000")), (vec![Ok(true); 3], vec![Ok(true); 3]));
        let commits = History::open(folder.path()).unwrap().read().map(|entry| entry.unwrap().commit);
        Vec::from_iter(commits.map(|commit| (commit.keyed, commit.events)))
    };
    assert_eq!(after_erasing("PIN 4711"), after_erasing("PIN 4712"));
}

#[test]
fn an_export_that_an_erasure_overtakes_still_verifies() {
    let (folder, scratch) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let ledger = Ledger::open(folder.path()).unwrap();
    // The secret lies beyond what the export has read when it reports its progress first.
    ledger.send_all((0..1000).map(|_| Start::new().title("x".repeat(4000)).into()));
    ledger.send(Start::new().task("T").title(SECRET)).unwrap();
    let (history, erasing) = (History::open(folder.path()).unwrap().fixed().unwrap(), Once::new());
    let erase = move |_, _| erasing.call_once(|| _ = ledger.send(Erase::new("T")).unwrap());
    let export = scratch.path().join("export.jsonl");
    history.with_progress(erase).archive(&export).unwrap();
    assert!(!has(&fs::read(&export).unwrap(), SECRET));
    assert_eq!(History::open(&export).unwrap().verify().unwrap().damage, None);
}

/// A host answers these from a cursor of its own, which it keeps from one query to the next.
#[test]
fn heavy_queries_keep_up_with_commands_erasures_and_trims() {
    use batonlog::command::Delegate;
    let folder = tempfile::tempdir().unwrap();
    for ledger in [Ledger::open(folder.path()).unwrap(), Ledger::in_memory()] {
        let finished = |task: usize| {
            [Start::new().task(task.to_string()).into(), Complete::new(task.to_string()).into()]
        };
        ledger.send_all((0..1500).flat_map(finished));
        let before = ledger.send(Start::new().task("P")).unwrap().position;
        for (round, child) in "abcdefgh".chars().map(String::from).enumerate() {
            ledger.send(Delegate::new("P").child(&child)).unwrap();
            ledger.send(Complete::new(&child).result(SECRET)).unwrap();
            assert_eq!(ledger.task("P").unwrap().inbox[round].result.as_deref(), Some(SECRET));
            match round {
                5 => assert_eq!(ledger.send(Trim::new(before)).unwrap().tasks, 1500),
                _ => _ = ledger.send(Erase::new(&child)).unwrap(),
            }
            assert_eq!(ledger.task("P").unwrap().inbox[round].result.is_some(), round == 5);
            let (tasks, kept) = (ledger.tasks(None).unwrap(), if round < 5 { 1500 } else { 0 });
            let found = ledger.find(batonlog::Find::new().limit(10_000)).unwrap().tasks;
            assert_eq!((tasks.len(), found.len()), (kept + 2 + round, kept + 2 + round));
        }
    }
}
