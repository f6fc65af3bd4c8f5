//! A replay of the chaos test's events, written from the manual. It uses none of the ledger's code.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};

#[derive(Default)]
pub struct Replay {
    position: u64,
    tasks: BTreeMap<String, Task>,
    /// The position, kind and task of each event.
    heard: HashSet<(u64, String, String)>,
    /// What may happen only once: each kind of event for a task, by the name of its step or its amount.
    once: HashSet<String>,
}

#[derive(Default)]
struct Task {
    root: String,
    title: Value,
    result: Value,
    tokens: u64,
    is_completed: bool,
    changed: u64,
}

impl Replay {
    /// Starts at a position, where the only task has just been completed.
    pub fn after(task: &str, tokens: u64, position: u64) -> Self {
        let row =
            Task { root: task.into(), tokens, is_completed: true, changed: position, ..Task::default() };
        Self { position, tasks: [(task.into(), row)].into(), ..Self::default() }
    }

    pub fn follow(&mut self, event: &Value) {
        let text = |field: &str| event[field].as_str().unwrap_or_default().to_owned();
        let (position, kind, id) = (event["position"].as_u64().unwrap(), text("kind"), text("task"));
        assert!([self.position, self.position + 1].contains(&position), "{event} follows #{}", self.position);
        self.position = position;
        let is_once = match &*kind {
            "charged" => id.ends_with("child"),
            kind => ["started", "delegated", "completed", "step-done"].contains(&kind),
        };
        assert!(
            !is_once || self.once.insert(format!("{kind} {id} {}", event["name"])),
            "{event} happened twice"
        );
        match &*kind {
            "started" | "delegated" => {
                let root = event["parent"].as_str().map_or(id.clone(), String::from);
                let task = Task { root, title: event["title"].clone(), changed: position, ..Task::default() };
                self.tasks.insert(id.clone(), task);
            }
            "charged" | "completed" => {
                let task = self.tasks.get_mut(&id).unwrap_or_else(|| panic!("{event} is about no task"));
                task.tokens += event["tokens_in"].as_u64().unwrap_or(0);
                task.changed = position;
                if kind == "completed" {
                    (task.is_completed, task.result) = (true, event["result"].clone());
                }
            }
            "erased" => {
                self.tasks
                    .entry(id.clone())
                    .and_modify(|task| (task.title, task.result) = Default::default());
            }
            "trimmed" => {
                let (before, count) = (event["before"].as_u64().unwrap(), self.tasks.len());
                let staying = self.tasks.values().filter(|task| !task.is_completed || task.changed >= before);
                let roots: HashSet<_> = staying.map(|task| task.root.clone()).collect();
                self.tasks.retain(|_, task| roots.contains(&task.root));
                assert_eq!(event["tasks"], count - self.tasks.len(), "{event}");
            }
            _ => {}
        }
        self.heard.insert((position, kind, id));
    }

    pub fn has(&self, position: u64, kind: &str, task: &str) -> bool {
        self.heard.contains(&(position, kind.into(), task.into()))
    }

    /// Compares the tasks with a ledger's answers to `task`.
    pub fn expect_equal(&self, answers: impl Iterator<Item = Value>) {
        let mut count = 0;
        for answer in answers {
            let id = answer["task"].as_str().unwrap();
            let task = self.tasks.get(id).unwrap_or_else(|| panic!("{id} should have been dropped"));
            assert_eq!(
                json!([
                    answer["title"],
                    answer["result"],
                    answer["spent"]["tokens_in"],
                    answer["status"] == "completed"
                ]),
                json!([task.title, task.result, task.tokens, task.is_completed]),
                "{id}"
            );
            count += 1;
        }
        assert_eq!(count, self.tasks.len(), "tasks are missing");
    }
}
