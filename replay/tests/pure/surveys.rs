//! `find`, `spend`, `hosts` and `stuck` on random histories, each against a plain scan of every task.

use std::collections::BTreeMap;

use batonlog_core::rules::HostEnd;
use batonlog_core::{Command, Fields, HandoffState, Host, Link, Status, Time};
use batonlog_projections::{State, TaskInfo};
use fastrand::Rng;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::ledger::{Keeping, Ledger, host};

const COMMANDS: usize = 70;
const HOUR_MS: u64 = 3_600_000;
const NAMES: &[&str] = &["a", "b"];

struct World {
    rng: Rng,
    ledger: Ledger,
    hosts: Vec<Host>,
    /// The fields of each charge, and those of its task at the time.
    charges: Vec<Value>,
}

#[test]
fn each_query_agrees_with_a_plain_scan() {
    let mut seen = BTreeMap::<String, usize>::new();
    let keepings = [Keeping::InMemory, Keeping::Filed, Keeping::FiledLate, Keeping::Restored];
    for (seed, keeping) in (0..8).zip(keepings.into_iter().cycle()) {
        let hosts = vec![host(1, "a"), host(2, "b")];
        let mut world =
            World { rng: Rng::with_seed(seed), ledger: Ledger::new(keeping), hosts, charges: Vec::new() };
        for step in 0..COMMANDS {
            world.act(step);
            let (find, spend, stuck) = (world.find(), world.spend(), world.stuck());
            for (query, (request, answer, scanned)) in
                [("find", find), ("spend", spend), ("stuck", stuck), ("hosts", world.hosts())]
            {
                assert_eq!(answer, scanned, "seed {seed}, step {step}: {query} {request}");
                for row in answer.iter().skip(usize::from(query == "spend")) {
                    *seen.entry(row["kind"].as_str().unwrap_or(query).into()).or_default() += 1;
                }
            }
        }
    }
    assert!(seen.len() == 8 && seen.values().all(|rows| *rows > 5), "too little was compared: {seen:?}");
}

/// A request, its answer, and what the scan gives.
type Compared = (Value, Vec<Value>, Vec<Value>);

impl World {
    fn state(&self) -> &State {
        &self.ledger.state
    }

    fn tasks(&self) -> Vec<TaskInfo> {
        self.state().task_ids(None).unwrap().iter().map(|id| self.state().task_info(id).unwrap()).collect()
    }

    fn now(&self) -> Time {
        self.ledger.clock.unwrap_or_default()
    }

    fn pick<T: Clone>(&mut self, among: &[T]) -> Option<T> {
        self.rng.choice(among).cloned()
    }

    /// A random subset of `fields`, in which each has a chance of one in `one_in`.
    fn some_of(&mut self, one_in: u8, fields: Value) -> Value {
        let Value::Object(fields) = fields else { unreachable!() };
        fields.into_iter().filter(|(_, value)| !value.is_null() && self.rng.u8(..one_in) == 0).collect()
    }

    fn act(&mut self, step: usize) {
        self.ledger.clock = Some(self.now().plus_ms(self.rng.u64(..3) * HOUR_MS));
        let (mut tasks, new) = (self.tasks(), format!("T{step}"));
        tasks.retain(|task| task.outcome.is_none() || self.rng.u8(..4) == 0);
        let (task, name) = (self.pick(&tasks), self.pick(NAMES));
        let owner = self
            .hosts
            .iter()
            .position(|host| task.as_ref().is_some_and(|task| task.owner_id == Some(host.id)));
        let (caller, id) = (owner.unwrap_or(self.rng.usize(..2)), task.as_ref().map(|task| &task.task));
        let (labels, title) = (json!({"k": self.pick(NAMES)}), self.pick(&["Alpha", "BETA", "t1"]));
        let join = self.pick(&["exclusive", "parallel", "background"]);
        let (op, fields) = match self.rng.u8(..25) {
            _ if id.is_none() => ("start", json!({"task": new})),
            0..3 => ("start", json!({"task": new, "title": title, "mode": name, "labels": labels})),
            3..8 => ("delegate", json!({"parent": id, "child": new, "title": title, "join": join})),
            8..13 => {
                let (usd, tokens) = (self.rng.u8(..4), self.rng.u8(..));
                let model = name.filter(|_| self.rng.bool());
                (
                    "charge",
                    json!({"task": id, "usd": usd, "tokens_in": tokens, "tokens_out": 1, "tokens_cached": tokens / 2, "model": model}),
                )
            }
            13..16 => ("complete", json!({"task": id, "outcome": self.pick(&["success", "failure"])})),
            16 => ("switch", json!({"task": id, "mode": name, "profile": {"set": self.pick(NAMES)}})),
            17 => ("annotate", json!({"task": id, "labels": labels})),
            18 => ("prepare", json!({"parent": id, "child": new, "before": {}})),
            19..21 => ("suspend", json!({"task": id})),
            21..23 => ("resume", json!({"task": id})),
            23 => (self.pick(&["kill", "interrupt", "cancel", "abandon"]).unwrap(), json!({"task": id})),
            _ => {
                self.ledger.end(self.hosts[caller].id, HostEnd::Died);
                self.hosts[caller] = host(step as u8 + 3, NAMES[caller]);
                return;
            }
        };
        let command = Command::from_fields(op, fields.as_object().unwrap().clone()).unwrap();
        if self.ledger.send(&self.hosts[caller], &command).outcome.is_ok() && op == "charge" {
            let (mut charge, context) = (fields, task.unwrap().context);
            (charge["mode"], charge["profile"]) = (json!(context.mode), json!(context.profile));
            (charge["time"], charge["day"]) = (json!(self.now()), json!(self.now().to_string()[..10]));
            self.charges.push(charge);
        }
    }

    /// The filters that `find` and `spend` share.
    fn scope(&mut self) -> Value {
        let tasks = self.tasks();
        let [since, until] = [(); 2].map(|()| self.pick(&tasks).map(|task| task.changed));
        json!({"labels": {"k": self.pick(NAMES)}, "under": self.pick(&tasks).map(|task| task.task), "since": since, "until": until})
    }

    fn is_in_scope(&self, request: &Value, task: &Value, time: &Value) -> bool {
        passes(request, "labels", |labels| *labels == task["labels"])
            && passes(request, "under", |top| self.lineage(task).contains(top))
            && passes(request, "since", |since| since.as_str() <= time.as_str())
            && passes(request, "until", |until| until.as_str() >= time.as_str())
    }

    fn task(&self, id: &Value) -> Value {
        json!(self.state().task_info(&id.as_str().unwrap().into()).unwrap())
    }

    /// The ids of the task and of its ancestors.
    fn lineage(&self, task: &Value) -> Vec<Value> {
        let parent = |task: &Value| (!task["parent"].is_null()).then(|| self.task(&task["parent"]));
        std::iter::successors(Some(task.clone()), parent).map(|task| task["task"].clone()).collect()
    }

    fn find(&mut self) -> Compared {
        let mut request = self.scope();
        request["status"] = json!([self.pick(Status::ALL), self.pick(Status::ALL)]);
        request["outcome"] = json!([self.pick(&["success", "failure"]), "cancelled"]);
        request["cause"] = json!([self.pick(&["host-died", "suspended"])]);
        (request["text"], request["newest"]) = (json!(self.pick(&["beta", "T1", "ALP"])), json!(true));
        ["mode", "profile", "owner"].into_iter().for_each(|field| request[field] = json!(self.pick(NAMES)));
        let mut request = self.some_of(6, request);
        request["limit"] = self.rng.u8(1..6).into();

        let mut scanned: Vec<_> = self.tasks().iter().map(|task| json!(task)).collect();
        scanned.retain(|task| {
            let lower = |text: &Value| text.as_str().unwrap_or_default().to_lowercase();
            ["status", "outcome", "cause"]
                .iter()
                .all(|field| passes(&request, field, |any| any.as_array().unwrap().contains(&task[field])))
                && ["mode", "profile"]
                    .iter()
                    .all(|field| passes(&request, field, |name| *name == task["context"][field]))
                && passes(&request, "owner", |name| *name == task["owner"])
                && passes(&request, "text", |text| {
                    ["task", "title"].iter().any(|field| lower(&task[field]).contains(&lower(text)))
                })
                && self.is_in_scope(&request, task, &task["changed"])
        });
        scanned.iter_mut().for_each(|task| {
            task.as_object_mut().unwrap().retain(|field, value| field != "result" && !value.is_array())
        });
        if request["newest"] == true {
            scanned.reverse();
        }
        let (mut answer, mut page) = (Vec::new(), request.clone());
        loop {
            let found = self.state().found(&read(&page)).unwrap();
            assert!(
                found.next.is_none() || request["limit"] == found.tasks.len(),
                "a short page is the last"
            );
            answer.extend(found.tasks.iter().map(|task| json!(task)));
            let Some(next) = found.next else { return (request, answer, scanned) };
            page["after"] = next.into();
        }
    }

    fn spend(&mut self) -> Compared {
        const COUNTS: [&str; 4] = ["usd", "tokens_in", "tokens_out", "tokens_cached"];
        let scope = self.scope();
        let mut request = self.some_of(4, scope);
        let by: Vec<_> = ["model", "mode", "profile", "root", "day", "label:k"]
            .into_iter()
            .filter(|_| self.rng.u8(..3) == 0)
            .collect();
        request["by"] = json!(by);
        let group = |row: &Value| json!(by.iter().map(|by| &row[by]).collect::<Vec<_>>()).to_string();
        let counts = |row: &Value| COUNTS.map(|count| row[count].as_f64().unwrap());

        let mut scanned = BTreeMap::from_iter(by.is_empty().then(|| ("[]".to_owned(), [0.0; 4])));
        for mut charge in self.charges.clone() {
            let task = self.task(&charge["task"]);
            (charge["root"], charge["label:k"]) =
                (json!(self.lineage(&task).last()), task["labels"]["k"].clone());
            if self.is_in_scope(&request, &task, &charge["time"]) {
                let total = scanned.entry(group(&charge)).or_default();
                total.iter_mut().zip(counts(&charge)).for_each(|(total, count)| *total += count);
            }
        }
        let rows = self.state().spending(&read(&request)).unwrap();
        assert!(rows.is_sorted_by(|a, b| a.usd >= b.usd), "dearest first");
        let mut answer: Vec<_> = rows.iter().map(|row| (group(&json!(row)), counts(&json!(row)))).collect();
        answer.sort_by(|a, b| a.0.cmp(&b.0));
        (
            request,
            answer.iter().map(|row| json!(row)).collect(),
            scanned.iter().map(|row| json!(row)).collect(),
        )
    }

    fn stuck(&mut self) -> Compared {
        let fields = json!({"idle_ms": self.rng.u64(..9) * HOUR_MS, "labels": {"k": self.pick(NAMES)}});
        let request = self.some_of(3, fields);
        let (state, tasks, idle_ms) =
            (self.state(), self.tasks(), request["idle_ms"].as_u64().unwrap_or(600_000));
        let is_prepared = |task: &TaskInfo| {
            task.handoff
                .as_ref()
                .map(|child| state.handoff_info(child).unwrap().state == HandoffState::Prepared)
        };
        let dead = |task: &TaskInfo| {
            if is_prepared(task) == Some(true) {
                Vec::new()
            } else {
                state.why(&task.task, self.now()).unwrap().dead
            }
        };
        let in_dead_chains: Vec<_> = tasks.iter().flat_map(dead).collect();
        let mut scanned = Vec::new();
        for kind in ["in-doubt", "dead-chain", "suspended", "silent", "left"] {
            let has = |task: &&TaskInfo| match kind {
                "in-doubt" => is_prepared(task) == Some(false),
                "dead-chain" => !dead(task).is_empty() && !in_dead_chains.contains(&task.task),
                "suspended" => task.status == Status::Suspended && task.link != Some(Link::Detached),
                "silent" => {
                    task.status == Status::Active && task.seen.unwrap().plus_ms(idle_ms) <= self.now()
                }
                _ => {
                    task.cause.is_some_and(|cause| ["host-died", "killed"].contains(&cause.as_str()))
                        && !task.stopped
                        && task.awaiting.is_empty()
                        && task.link != Some(Link::Detached)
                        && !in_dead_chains.contains(&task.task)
                }
            };
            let wanted = tasks
                .iter()
                .filter(has)
                .filter(|task| passes(&request, "labels", |labels| *labels == json!(task.labels)));
            scanned.extend(wanted.map(|task| json!({"kind": kind, "task": task.task})));
        }
        let mut problems = state.problems(&read(&request), self.now()).unwrap();
        assert!(
            problems.is_sorted_by_key(|problem| (problem.kind, problem.since)),
            "worst first, then oldest"
        );
        // `unread` goes by when each result came, which a task's row does not say. The scenarios cover it.
        problems.retain(|problem| problem.kind.as_str() != "unread");
        problems
            .sort_by_key(|problem| (problem.kind, tasks.iter().position(|task| task.task == problem.task)));
        (
            request,
            problems.iter().map(|problem| json!({"kind": problem.kind, "task": problem.task})).collect(),
            scanned,
        )
    }

    fn hosts(&self) -> Compared {
        let mut scanned = Vec::new();
        for host in &self.hosts {
            let joined = self.ledger.log.iter().find(|commit| commit.host == host.id);
            let owned = self.tasks().iter().filter(|task| task.owner_id == Some(host.id)).count();
            scanned.extend(joined.map(|first| (first.time, host.id, &host.name, host.pid, owned)));
        }
        scanned.sort();
        let answer = self
            .state()
            .host_infos()
            .into_iter()
            .map(|it| json!((it.joined, it.id, it.name, it.pid, it.tasks)));
        (Value::Null, answer.collect(), scanned.iter().map(|host| json!(host)).collect())
    }
}

fn passes(request: &Value, field: &str, test: impl FnOnce(&Value) -> bool) -> bool {
    request.get(field).is_none_or(test)
}

fn read<T: DeserializeOwned>(request: &Value) -> T {
    Fields::from(request.as_object().unwrap().clone()).read("query").unwrap()
}
