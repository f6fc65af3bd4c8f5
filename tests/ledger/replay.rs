//! Replay from the first commit equals the live projections, at every position.

use std::collections::BTreeMap;

use batonlog::command::{Ack, Complete, Delegate, Resume, Start};
use batonlog::{Code, EventFilter, History, Ledger, Status};
use serde_json::{Value, json};

use crate::support::process::HostProcess;
use crate::support::workload::Workload;

/// Every query's answer, and the position that they are as of.
fn everything(host: &mut HostProcess, at: Option<u64>) -> (u64, Vec<Value>) {
    let [tasks, handoffs] = ["tasks", "handoffs"].map(|op| host.ok(json!({"op": op, "at": at})));
    let mut queries = vec![json!({"op": "profiles", "at": at}), json!({"op": "recovery", "at": at})];
    for task in tasks["tasks"].as_array().unwrap() {
        queries.extend(["task", "why"].map(|op| json!({"op": op, "task": task, "at": at})));
    }
    for child in handoffs["handoffs"].as_array().unwrap() {
        queries.push(json!({"op": "handoff", "child": child, "at": at}));
    }
    let position = tasks["position"].as_u64().unwrap();
    (position, queries.into_iter().map(|query| host.ok(query)).chain([tasks, handoffs]).collect())
}

#[test]
fn after_any_commands_deaths_and_reopenings() {
    for seed in 0..5 {
        let (folder, mut workload) = (tempfile::tempdir().unwrap(), Workload::new(seed));
        let mut hosts = [0, 1].map(|_| HostProcess::start(folder.path(), "first"));
        let mut live = BTreeMap::from([everything(&mut hosts[0], None)]);
        for step in 0..50 {
            let chosen = usize::from(workload.rng.u8(..5) == 0);
            match workload.rng.u8(..16) {
                0 => hosts[chosen].kill(),
                1 => hosts[chosen].close(),
                _ => drop(hosts[chosen].ask(workload.request())),
            }
            if !hosts[chosen].send("") {
                hosts[chosen] = HostProcess::start(folder.path(), &format!("since step {step}"));
            }
            live.extend([everything(&mut hosts[chosen], None)]);
        }
        assert!(
            live.len() > 25 && live.keys().copied().eq(0..live.len() as u64),
            "seed {seed} skips a position"
        );
        for (position, answers) in live {
            assert_eq!(everything(&mut hosts[0], Some(position)), (position, answers), "seed {seed}");
        }
    }
}

#[test]
fn finished_work_that_has_left_memory_answers_as_before() {
    let folder = tempfile::tempdir().unwrap();
    let ledger = Ledger::open(folder.path()).unwrap();
    let round = |n: u32| {
        let (parent, child) = (format!("p{n}"), format!("c{n}"));
        [
            Start::new().task(&parent).key(&parent).into(),
            Delegate::new(&parent).child(&child).into(),
            Complete::new(&child).result(format!("result {n}")).into(),
            Ack::new(&parent, 1).into(),
            Complete::new(&parent).into(),
        ]
    };
    assert!(ledger.send_all((0..1400).flat_map(round)).iter().all(Result::is_ok));

    let check = |ledger: &Ledger| {
        let replayed = History::open(folder.path()).unwrap().snapshot().unwrap();
        assert_eq!(ledger.tasks(Status::Completed), replayed.tasks(Status::Completed));
        for task in ["p0", "c0", "c700", "c1399"] {
            assert_eq!(ledger.task(task), replayed.task(task));
            let all = ledger.events(EventFilter::new()).unwrap().into_iter();
            let about: Vec<_> =
                all.filter(|logged| logged.event.task().is_some_and(|id| *id == task)).collect();
            assert_eq!(ledger.events(EventFilter::new().task(task)), Ok(about));
        }
        let again = ledger.send(Start::new().task("p1").key("p1")).unwrap();
        assert_eq!((again.replayed, again.position), (true, 6));
        assert_eq!(
            ledger.send(Start::new().task("c1")).unwrap_err().refusal().unwrap().code,
            Code::TaskExists
        );
    };
    check(&ledger);
    ledger.send(Resume::new("c0").reopen(true)).unwrap();
    ledger.close().unwrap();
    check(&Ledger::open(folder.path()).unwrap());
}

#[test]
fn readers_carry_on_across_a_trim() {
    let folder = tempfile::tempdir().unwrap();
    crate::support::readers::readers_carry_on_across_a_trim(folder.path().to_str().unwrap());
}

#[test]
fn exports_that_begin_beside_trims_end_whole() {
    let folder = tempfile::tempdir().unwrap();
    crate::support::readers::exports_that_begin_beside_trims_end_whole(folder.path().to_str().unwrap());
}
