//! A task's two conversation files, from which the extension works out most of its record.
//!
//! The files are large, so they are read only for a task whose record has lost something, and are not kept in memory.

mod opening;
mod spending;

use std::path::Path;
use std::time::SystemTime;

use serde_json::{Value, json};

use self::opening::Opening;
use self::spending::Spending;
use crate::disk;
use crate::item::{EPOCH_MS, Usage};
use crate::json::{self, Object};
use crate::store::{API_MESSAGES, UI_MESSAGES};

/// A conversation file that exists, but is empty or damaged.
#[derive(Debug)]
pub(crate) struct ConversationFlaw {
    pub file: &'static str,
    /// Why the file cannot be read to its end, or `None` if the file is a valid list with no messages.
    pub damage: Option<String>,
}

impl ConversationFlaw {
    pub(crate) fn sentence(&self) -> String {
        match &self.damage {
            Some(reason) => format!("Its {} is damaged: {reason}.", self.file),
            None => format!("Its {} is empty.", self.file),
        }
    }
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
    pub flaws: Vec<ConversationFlaw>,
    spending: Spending,
    ts: Option<u64>,
    workspace: Option<String>,
    mode: Option<String>,
    bytes: usize,
}

impl Conversation {
    pub(crate) fn read(folder: &Path) -> Self {
        let mut conversation = Self::default();
        conversation.read_file(folder, UI_MESSAGES, Self::shown);
        conversation.read_file(folder, API_MESSAGES, Self::sent);
        conversation.spending.close();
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
        if outcome.is_err() || messages == 0 {
            self.flaws.push(ConversationFlaw { file, damage: outcome.err() });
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
        // Merely opening a task from the history is no activity.
        if !matches!(&*ask, "resume_task" | "resume_completed_task") {
            self.ts = time(message).or(self.ts);
            self.finished = say == "completion_result" || ask == "completion_result";
        }
    }

    fn sent(&mut self, message: &Object, first: bool) {
        if self.source.is_none() {
            self.ts = time(message).or(self.ts);
        }
        if message.get::<String>("role").is_none_or(|role| role != "user") {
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
    /// has no links and no status.
    pub(crate) fn record(&self, id: &str) -> Option<Value> {
        self.source?;
        let Usage { usd, tokens_in, tokens_out } = self.usage();
        let (cache_writes, cache_reads) = self.spending.cached();
        let prompt = self.prompt.as_ref().map_or("Task #1 (Incomplete)", |(prompt, _)| prompt);
        let mut record = json!({
            "id": id, "number": 1, "ts": self.ts, "task": prompt, "tokensIn": tokens_in, "tokensOut": tokens_out,
            "cacheWrites": cache_writes, "cacheReads": cache_reads, "totalCost": usd, "size": self.bytes,
            "workspace": self.workspace, "mode": self.mode,
        });
        record.as_object_mut()?.retain(|_, value| !value.is_null());
        Some(record)
    }
}

fn time(message: &Object) -> Option<u64> {
    message.get::<f64>("ts").map(|ts| ts as u64).filter(|ts| EPOCH_MS.contains(ts))
}
