//! Plays scenario files, in the format of `tests/conformance`, with no process and no disk.
//!
//! Beyond the protocol's queries it has `recovery`, `spent_trees`, `glance`, `hosts` and `last` (commit).

use std::collections::HashMap;

use batonlog_core::command::Reconcile;
use batonlog_core::rules::{HostEnd, RuleError, RuleResult};
use batonlog_core::{Command, Host, Refusal, Time, View};
use batonlog_projections::{Glance, Topic, WaitFor, Waiting, WakeOn};
use batonlog_replay::plan_recovery;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::ledger::{Keeping, Ledger, host, through_bincode, through_json};

type Fields = Map<String, Value>;

/// Plays every scenario of a file, under every way to keep the state.
pub fn play(file: &str) {
    let text = std::fs::read_to_string(file).unwrap();
    for keeping in [Keeping::InMemory, Keeping::Filed, Keeping::FiledLate, Keeping::Restored] {
        let (mut player, mut needs_storage) = (None, false);
        for (number, line) in (1..).zip(text.lines()) {
            if line.starts_with("==") {
                (player, needs_storage) = (Some(Player::new(keeping)), false);
                // Commits are a second apart, but in a file that lets time pass by itself.
                player.as_mut().unwrap().ledger.clock = text.contains("\nsleep ").then(Time::default);
            } else if matches!(line.split(' ').nth(1), Some("trim" | "erase")) && file.contains("conformance")
            {
                // Storage finishes these two, so the rest of the scenario is left to the tests with real hosts.
                needs_storage = true;
            } else if !needs_storage
                && !line.is_empty()
                && !line.starts_with('#')
                && let Err(mismatch) = player.as_mut().unwrap().step(line)
            {
                panic!("{file}:{number} ({keeping:?})\n    {line}\n    {mismatch}");
            }
        }
        assert!(player.is_some(), "{file} has no scenario");
    }
}

struct Player {
    ledger: Ledger,
    hosts: HashMap<String, Host>,
    hosts_made: u8,
    bound: HashMap<String, Value>,
}

impl Player {
    fn new(keeping: Keeping) -> Self {
        Self { ledger: Ledger::new(keeping), hosts: HashMap::new(), hosts_made: 0, bound: HashMap::new() }
    }

    fn step(&mut self, line: &str) -> Result<(), String> {
        let (action, expectation) = line.split_once(" => ").unwrap_or((line, ""));
        let mut words = action.splitn(3, ' ');
        let (name, op, rest) = (words.next().unwrap(), words.next().unwrap(), words.next().unwrap_or(""));
        self.ledger.expire();
        match (name, op) {
            ("kill", _) => self.ledger.end(self.hosts.remove(op).unwrap().id, HostEnd::Died),
            ("close", _) => self.ledger.end(self.hosts.remove(op).unwrap().id, HostEnd::Left),
            ("sleep", ms) => {
                self.ledger.clock = self.ledger.clock.map(|now| now.plus_ms(ms.parse().unwrap()))
            }
            // Signals and broken lines never reach the rules.
            ("pause" | "continue", _) | (_, "raw") => {}
            _ => {
                let reply = self.ask(name, op, rest);
                return self
                    .expect(&reply, expectation)
                    .map_err(|mismatch| format!("{mismatch}\n    {reply}"));
            }
        }
        Ok(())
    }

    fn expect(&mut self, reply: &Value, expectation: &str) -> Result<(), String> {
        let mut expected = pairs(expectation);
        expected.insert(0, ("ok".into(), expected.iter().all(|(path, _)| path != "code").into()));
        for (path, want) in expected {
            let got = lookup(reply, &path).ok_or(format!("{path} is absent"))?;
            let matches = match want.as_str() {
                Some(name) if name.starts_with('$') => {
                    *self.bound.entry(name.into()).or_insert(got.clone()) == got
                }
                Some(name) if name.starts_with("!$") => self.bound[&name[1..]] != got,
                Some(part) if part.starts_with('~') => {
                    got.as_str().is_some_and(|got| got.contains(&part[1..]))
                }
                _ => same(&want, &got),
            };
            if !matches {
                return Err(format!("{path}: expected {want}, got {got}"));
            }
        }
        Ok(())
    }

    fn ask(&mut self, name: &str, op: &str, rest: &str) -> Value {
        let caller = self.hosts.entry(name.into()).or_insert_with(|| {
            self.hosts_made += 1;
            host(self.hosts_made, name)
        });
        let caller = caller.clone();
        let bind =
            |value: Value| value.as_str().and_then(|name| self.bound.get(name)).cloned().unwrap_or(value);
        let mut fields: Fields = pairs(rest).into_iter().map(|(name, value)| (name, bind(value))).collect();
        let id = fields.remove("id");
        let answer = match self.query(&caller, op, &fields) {
            Ok(None) => self.command(&caller, op, fields),
            Ok(Some(answer)) => Ok(answer),
            Err(RuleError::Refused(refusal)) => Err(refusal),
            Err(RuleError::Unavailable(error)) => panic!("{error}"),
        };
        let ok = answer.is_ok();
        let mut reply = answer.unwrap_or_else(|refusal| json!(refusal));
        (reply["ok"], reply["id"]) = (ok.into(), id.into());
        reply
    }

    fn command(&mut self, caller: &Host, op: &str, fields: Fields) -> Result<Value, Refusal> {
        let command = through_bincode(&Command::from_fields(op, fields)?);
        let decision = self.ledger.send(caller, &command);
        let mut reply = json!(through_json(&decision.outcome)?.fields());
        reply["position"] = decision.replayed.unwrap_or(self.ledger.state.now().position).into();
        reply["replayed"] = decision.replayed.is_some().into();
        Ok(reply)
    }

    /// Answers a query. Returns `None` if `op` is not a query.
    fn query(&self, caller: &Host, op: &str, fields: &Fields) -> RuleResult<Option<Value>> {
        let past_the_end = || Refusal::bad_request("past the end", "Ask for less.");
        let past = get(fields, "at").map(|at| self.ledger.as_of(at).ok_or_else(past_the_end)).transpose()?;
        let state = past.as_ref().unwrap_or(&self.ledger.state);
        let id = |name| get(fields, name).unwrap();
        Ok(Some(match op {
            "hello" => json!({"protocol": 1, "name": caller.name, "host": caller.id}),
            "task" => sent(&state.task_info(&id("task"))?),
            "tasks" => json!({"tasks": state.task_ids(get(fields, "status"))?}),
            "why" => sent(&state.why(
                &id("task"),
                self.ledger.clock.filter(|_| past.is_none()).unwrap_or(state.now().time),
            )?),
            "wait" => {
                let wait = WaitFor::new(id("task"), get(fields, "run").unwrap())
                    .questions(get::<Vec<String>>(fields, "questions").unwrap_or_default());
                let wait = get::<Vec<WakeOn>>(fields, "on").into_iter().fold(wait, WaitFor::on);
                match state.waiting(&if get(fields, "blocked") == Some(true) {
                    wait.also_on(WakeOn::Blocked)
                } else {
                    wait
                })? {
                    Waiting::Over(wake) => sent(&wake),
                    Waiting::On(topics) => {
                        let tasks = topics.iter().filter_map(|topic| {
                            if let Topic::Task(task) = topic { Some(task) } else { None }
                        });
                        json!({"wake": null, "on": Vec::from_iter(tasks), "topics": topics})
                    }
                }
            }
            "steps" => sent(&state.step_page(&batonlog_core::Fields::from(without_at(fields)).read(op)?)?),
            "handoff" => sent(&state.handoff_info(&id("child"))?),
            "handoffs" => json!({"handoffs": state.handoff_ids(get(fields, "state"))?}),
            "resolve" => {
                let (mode, profile, catalog) =
                    (get(fields, "mode"), get(fields, "profile"), get(fields, "catalog"));
                sent(&state.resolve(&id("parent"), mode.as_ref(), profile.as_ref(), catalog.as_ref())?)
            }
            "profiles" => sent(state.settings()),
            "events" => {
                let events = self.events(fields);
                json!({"next": events.last().map(|last| &last["position"]), "events": events})
            }
            "recovery" => {
                let assuming: Vec<Fields> = get(fields, "supposing").unwrap_or_default();
                let assuming =
                    assuming.into_iter().map(|fields| batonlog_core::Fields::from(fields).read("reconcile"));
                sent(&plan_recovery(state, caller, &assuming.collect::<Result<Vec<Reconcile>, _>>()?)?)
            }
            "find" => sent(&state.found(&batonlog_core::Fields::from(fields.clone()).read(op)?)?),
            "spend" => {
                json!({"rows": sent(&state.spending(&batonlog_core::Fields::from(fields.clone()).read(op)?)?)})
            }
            "hosts" => json!({"hosts": sent(&state.host_infos())}),
            "stuck" => {
                let now = self.ledger.clock.unwrap_or(state.now().time);
                json!({"problems": sent(&state.problems(&batonlog_core::Fields::from(fields.clone()).read(op)?, now)?)})
            }
            "spent_trees" => {
                state.all_tasks()?.iter().map(|task| (task.id.as_str(), json!(task.spent_tree))).collect()
            }
            "glance" => json!(Glance::from(&*state.find(&id("task"))?)),
            "last" => {
                let commit = self.ledger.log.last().unwrap();
                let kinds: Vec<_> = commit.events.iter().map(|event| event.kind()).collect();
                json!({"position": commit.position, "kinds": kinds, "events": commit.events, "keyed": commit.keyed})
            }
            _ => return Ok(None),
        }))
    }

    fn events(&self, fields: &Fields) -> Vec<Value> {
        let mut events = Vec::new();
        for commit in &self.ledger.log[get(fields, "after").unwrap_or(0)..] {
            if events.len() >= get(fields, "limit").unwrap_or(usize::MAX) {
                break;
            }
            for event in &commit.events {
                if fields.get("kind").is_none_or(|kind| kind == event.kind())
                    && fields.get("task").is_none_or(|task| *task == json!(event.task()))
                {
                    events.push(json!(event));
                    events.last_mut().unwrap()["position"] = commit.position.into();
                }
            }
        }
        events
    }
}

/// An answer as it comes back from a keeper.
fn sent<T: Serialize + DeserializeOwned>(answer: &T) -> Value {
    json!(through_json(answer))
}

fn without_at(fields: &Fields) -> Fields {
    fields
        .iter()
        .filter(|(name, _)| *name != "at")
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

fn get<T: DeserializeOwned>(fields: &Fields, name: &str) -> Option<T> {
    fields.get(name).map(|value| T::deserialize(value).unwrap())
}

/// Reads `name=value` pairs; a value is JSON, or else a bare word.
pub fn pairs(mut text: &str) -> Vec<(String, Value)> {
    let mut pairs = Vec::new();
    while let Some((name, rest)) = text.trim_start().split_once('=') {
        let end = if rest.starts_with(['{', '[', '"']) {
            let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
            values.next().unwrap().unwrap();
            values.byte_offset()
        } else {
            rest.find(' ').unwrap_or(rest.len())
        };
        pairs.push((name.into(), serde_json::from_str(&rest[..end]).unwrap_or(rest[..end].into())));
        text = &rest[end..];
    }
    assert_eq!(text.trim(), "", "expected name=value");
    pairs
}

fn lookup(reply: &Value, path: &str) -> Option<Value> {
    match path.strip_suffix(".#") {
        Some(list) => Some(lookup(reply, list)?.as_array()?.len().into()),
        None => reply.pointer(&format!("/{}", path.replace('.', "/"))).cloned(),
    }
}

/// JSON has one kind of number, so 5 is 5.0.
fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(name, a)| b.get(name).is_some_and(|b| same(a, b)))
        }
        _ => a == b,
    }
}
