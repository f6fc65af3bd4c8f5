//! Builds stores in temporary folders. The command line's tests share this file.
#![cfg_attr(not(unix), allow(dead_code, reason = "only the platform tests are built"))]

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

pub const RECORD: &str = "history_item.json";

/// An ordinary history item, with `fields` laid over it. A null removes a field.
pub fn item(id: &str, fields: Value) -> Value {
    let mut item = json!({
        "id": id, "number": 1, "ts": 1_786_000_000_000_u64, "task": format!("Do {id}"), "mode": "code",
        "tokensIn": 100, "tokensOut": 10, "totalCost": 0.25, "apiConfigName": "work",
    });
    let members = item.as_object_mut().unwrap();
    members.extend(fields.as_object().unwrap().clone());
    members.retain(|_, value| !value.is_null());
    item
}

/// The fields of a task that waits on `child`.
pub fn waits(parent: Option<&str>, child: &str) -> Value {
    json!({
        "parentTaskId": parent, "status": "delegated",
        "awaitingChildId": child, "delegatedToId": child, "childIds": [child],
    })
}

pub fn child(parent: &str, status: &str) -> Value {
    json!({ "parentTaskId": parent, "status": status })
}

/// The fields of an interrupted child with an approval of this kind pending.
pub fn pending(parent: &str, kind: &str) -> Value {
    let action = json!({ "kind": kind, "actionId": "a1", "result": "Tidied" });
    json!({ "parentTaskId": parent, "status": "interrupted", "pendingAction": action })
}

/// A message of `ui_messages.json`. The first is the prompt.
pub fn said(text: &str) -> Value {
    json!({ "ts": 1_780_000_000_000_u64, "type": "say", "say": "text", "text": text })
}

/// The message of one request to the model.
pub fn request(figures: Value) -> Value {
    json!({ "type": "say", "say": "api_req_started", "text": figures.to_string() })
}

/// Items that each wait on the next, the last of which has this status.
pub fn chain(ids: &[&str], last: &str) -> Vec<Value> {
    let parent = |at: usize| at.checked_sub(1).map(|above| ids[above]);
    let fields = |at: usize| match ids.get(at + 1) {
        Some(next) => waits(parent(at), next),
        None => json!({ "parentTaskId": parent(at), "status": last }),
    };
    ids.iter().enumerate().map(|(at, id)| item(id, fields(at))).collect()
}

pub fn write(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

/// Every file and folder below `root`, with each file's bytes.
pub fn contents(root: &Path) -> BTreeMap<String, Option<Vec<u8>>> {
    let (mut found, mut folders) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            found.insert(path.strip_prefix(root).unwrap().display().to_string(), fs::read(&path).ok());
            folders.extend(path.is_dir().then_some(path));
        }
    }
    found
}

/// A temporary folder that holds `store/tasks/`.
pub struct Fixture {
    pub root: tempfile::TempDir,
}

impl Fixture {
    pub fn new() -> Self {
        let fixture = Self { root: tempfile::tempdir().unwrap() };
        fs::create_dir_all(fixture.tasks()).unwrap();
        fixture
    }

    pub fn with(items: &[Value]) -> Self {
        let fixture = Self::new();
        for item in items {
            fixture.write(&format!("{}/{RECORD}", item["id"].as_str().unwrap()), item.to_string());
        }
        fixture
    }

    /// P waits on C, which waits on G, which is interrupted.
    pub fn dead_chain() -> Self {
        Self::with(&chain(&["P", "C", "G"], "interrupted"))
    }

    pub fn tasks(&self) -> PathBuf {
        self.root.path().join("store/tasks")
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        write(&self.tasks().join(name), content);
    }

    pub fn put(&self, id: &str, fields: Value) {
        self.write(&format!("{id}/{RECORD}"), item(id, fields).to_string());
    }

    /// Gives these tasks a sound transcript, and messages if they have none. Once a store has any conversation, each
    /// task needs one.
    pub fn resumable(&self, ids: &[&str]) {
        let transcript = r#"[{"role":"user","content":"Go on"}]"#;
        for id in ids {
            self.write(&format!("{id}/api_conversation_history.json"), transcript);
            let shown = self.tasks().join(id).join("ui_messages.json");
            if !shown.exists() {
                write(&shown, json!([said(&format!("Do {id}"))]).to_string());
            }
        }
    }

    pub fn index(&self, entries: &[Value]) {
        self.write("_index.json", json!({ "version": 1, "updatedAt": 1, "entries": entries }).to_string());
    }

    /// Writes a temporary file of the extension's, with a stamp such as `new_10`.
    pub fn leftover(&self, id: &str, stamp: &str, content: impl ToString) {
        self.write(&format!("{id}/.{RECORD}.{stamp}_k3x.tmp"), content.to_string());
    }

    /// Makes, or backdates, the lock of a task's record.
    pub fn lock(&self, id: &str, age_s: u64) -> PathBuf {
        let path = self.tasks().join(id).join(format!("{RECORD}.lock"));
        fs::create_dir_all(&path).unwrap();
        fs::File::open(&path).unwrap().set_modified(SystemTime::now() - Duration::from_secs(age_s)).unwrap();
        path
    }

    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.tasks().join(name)).unwrap()
    }

    pub fn record(&self, id: &str) -> Value {
        // Some tests plant this half of an emoji, which only JavaScript parses.
        serde_json::from_str(&self.text(&format!("{id}/{RECORD}")).replace(r"\ud83d", "")).unwrap()
    }

    pub fn contents(&self) -> BTreeMap<String, Option<Vec<u8>>> {
        contents(&self.tasks())
    }

    /// The files that differ from `before`, apart from a repair's backups.
    pub fn changed_since(&self, before: &BTreeMap<String, Option<Vec<u8>>>) -> Vec<String> {
        let now = self.contents();
        let names: std::collections::BTreeSet<_> = now.keys().chain(before.keys()).collect();
        let differs =
            |name: &&String| now.get(*name) != before.get(*name) && !name.starts_with("_batonlog_backup");
        names.into_iter().filter(differs).cloned().collect()
    }

    /// Zoo Code's guard: a delegated task may delegate again only if its own child is interrupted.
    pub fn may_delegate(&self, id: &str) -> bool {
        let parent = self.record(id);
        parent["status"] != "delegated"
            || parent["awaitingChildId"]
                .as_str()
                .is_some_and(|child| self.record(child)["status"] == "interrupted")
    }
}
