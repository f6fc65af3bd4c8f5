//! A task's two conversation files, from which the extension works out most of its record.
//!
//! The files are large, so they are read whole only for a task whose record has lost something, and are not kept in
//! memory. Of other tasks' files, [`ending`] reads the end.

pub(crate) mod ending;
mod opening;
mod spending;

use std::path::Path;
use std::time::SystemTime;

use serde_json::{Value, json};

use self::ending::FileState;
use self::opening::Opening;
use self::spending::Spending;
use crate::disk;
use crate::item::{EPOCH_MS, Usage};
use crate::json::{self, Object};
use crate::store::{API_MESSAGES, UI_MESSAGES};

/// A conversation file that is missing, empty or damaged.
#[derive(Debug)]
pub(crate) struct ConversationFlaw {
    pub file: &'static str,
    pub state: FileState,
}

impl ConversationFlaw {
    pub(crate) fn sentence(&self) -> String {
        format!("Its {} {}.", self.file, self.state.predicate())
    }
}

/// A request to start a child. It quotes the child's prompt, but not its id.
#[derive(Debug)]
pub(crate) struct Delegation {
    pub prompt: String,
    /// The result that came back.
    pub result: Option<String>,
}

/// What the conversation files say about their task. A damaged file is used up to the damage.
#[derive(Debug, Default)]
pub(crate) struct Conversation {
    /// The prompt, and the file that has it.
    pub prompt: Option<(String, &'static str)>,
    /// The first of the files that has a message.
    pub source: Option<&'static str>,
    /// Whether the last message shown to the user is the task's result.
    pub finished: bool,
    /// The last result that the task showed to the user.
    pub result: Option<String>,
    pub delegations: Vec<Delegation>,
    /// Whether the task has done nothing since its last delegation.
    pub ends_in_delegation: bool,
    /// Whether the last thing that the task did was to ask for leave to report to its parent.
    pub asks_to_finish: bool,
    pub made_requests: bool,
    /// Whether the model has answered, which must have cost something.
    pub has_replies: bool,
    /// Whether `source` is damaged after some messages, so that the last of them is not the last thing the task did.
    pub is_cut: bool,
    /// The project's folder, as the model was told it: with forward slashes on every system.
    pub workspace: Option<String>,
    pub flaws: Vec<ConversationFlaw>,
    spending: Spending,
    /// The last activity, in epoch milliseconds.
    pub ts: Option<u64>,
    mode: Option<String>,
    bytes: usize,
}

impl Conversation {
    pub(crate) fn read(folder: &Path) -> Self {
        let mut conversation = Self::default();
        conversation.read_file(folder, UI_MESSAGES, Self::shown);
        conversation.read_file(folder, API_MESSAGES, Self::sent);
        conversation.spending.close();
        if conversation.is_cut {
            (conversation.finished, conversation.asks_to_finish) = (false, false);
            conversation.ends_in_delegation = false;
        }
        if let (None, Some(file)) = (conversation.ts, conversation.source) {
            let written = folder.join(file).metadata().and_then(|file| file.modified()).ok();
            let written = written.and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
            conversation.ts = written.map(|since| since.as_millis() as u64);
        }
        conversation
    }

    /// Calls `take` with each message in the file, and with whether that message is the first.
    fn read_file(&mut self, folder: &Path, file: &'static str, take: fn(&mut Self, &Object, bool)) {
        let mut messages = 0;
        let outcome = match disk::read_file(&folder.join(file)) {
            Ok(None) => return,
            Ok(Some(bytes)) => {
                self.bytes += bytes.len();
                json::each_element(&json::decode(&bytes), |message| {
                    let Ok(message) = Object::parse(message) else { return };
                    take(self, &message, messages == 0);
                    messages += 1;
                })
            }
            Err(error) => Err(error.to_string()),
        };
        self.source = self.source.or((messages > 0).then_some(file));
        self.is_cut |= outcome.is_err() && self.source == Some(file);
        if outcome.is_err() || messages == 0 {
            let state = outcome.err().map_or(FileState::Empty, FileState::Damaged);
            self.flaws.push(ConversationFlaw { file, state });
        }
    }

    fn shown(&mut self, message: &Object, first: bool) {
        let [say, ask] = ["say", "ask"].map(|key| message.get::<String>(key).unwrap_or_default());
        if !first {
            self.spending.count(&say, message);
        } else if matches!(&*say, "text" | "task") {
            let text = message.get::<String>("text").unwrap_or_default();
            self.prompt = (!text.trim().is_empty()).then(|| (text.trim().to_owned(), UI_MESSAGES));
        }
        if !is_activity(message) {
            return;
        }
        self.ts = time(message).or(self.ts);
        self.finished = say == "completion_result" || ask == "completion_result";
        self.asks_to_finish = asks_to_finish(message);
        let prompt = tool_request(message, "newTask", "content");
        self.ends_in_delegation = prompt.is_some();
        // The extension takes one backslash off an escaped mention before it starts the child.
        let prompt = prompt.map(|prompt| prompt.trim().replace(r"\\@", r"\@"));
        self.delegations.extend(prompt.map(|prompt| Delegation { prompt, result: None }));
        match (&*say, self.delegations.last_mut()) {
            ("api_req_started", _) => self.made_requests = true,
            ("completion_result", _) => self.result = message.get("text"),
            ("subtask_result", Some(last)) => last.result = Some(message.get("text").unwrap_or_default()),
            _ => {}
        }
    }

    fn sent(&mut self, message: &Object, first: bool) {
        if self.source.is_none() {
            self.ts = time(message).or(self.ts);
        }
        let role = message.get::<String>("role").unwrap_or_default();
        self.has_replies |= role == "assistant";
        if role != "user" {
            return;
        }
        let Some(content) = message.raw("content") else { return };
        if first {
            let Opening { prompt, workspace } = Opening::of(content);
            self.prompt = self.prompt.take().or(prompt.map(|prompt| (prompt, API_MESSAGES)));
            self.workspace = workspace;
        }
        self.mode = opening::mode(content).or(self.mode.take());
    }

    pub(crate) fn usage(&self) -> Usage {
        self.spending.usage()
    }

    /// The record that the extension would build from this conversation, or `None` if there is no message. The record
    /// has no workspace, no links and no status.
    pub(crate) fn record(&self, id: &str) -> Option<Value> {
        self.source?;
        let Usage { usd, tokens_in, tokens_out, cache_reads, cache_writes } = self.usage();
        let prompt = self.prompt.as_ref().map_or("Task #1 (Incomplete)", |(prompt, _)| prompt);
        let mut record = json!({
            "id": id, "number": 1, "ts": self.ts, "task": prompt, "tokensIn": tokens_in, "tokensOut": tokens_out,
            "cacheWrites": cache_writes, "cacheReads": cache_reads, "totalCost": usd, "size": self.bytes,
            "mode": self.mode,
        });
        record.as_object_mut()?.retain(|_, value| !value.is_null());
        Some(record)
    }
}

/// Whether a message shows the task at work. Opening it from the history does not, nor does a checkpoint, which is
/// saved in the background.
fn is_activity(message: &Object) -> bool {
    let kind = message.get::<String>("ask").or_else(|| message.get("say")).unwrap_or_default();
    !matches!(&*kind, "resume_task" | "resume_completed_task" | "checkpoint_saved")
}

fn asks_to_finish(message: &Object) -> bool {
    tool_request(message, "finishTask", "tool").is_some()
}

/// The `field` of the request, if the message asks the user to approve `tool` and has arrived in full.
fn tool_request(message: &Object, tool: &str, field: &str) -> Option<String> {
    if message.get::<String>("ask")? != "tool" || message.get("partial") == Some(true) {
        return None;
    }
    let text: String = message.get("text")?;
    let request = Object::parse(&text).ok()?;
    request.get::<String>("tool").filter(|name| name == tool).and_then(|_| request.get(field))
}

fn time(message: &Object) -> Option<u64> {
    message.get::<f64>("ts").map(|ts| ts as u64).filter(|ts| EPOCH_MS.contains(ts))
}
