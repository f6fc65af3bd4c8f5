//! What a command is about: its task, and the content that its key stands for.

use std::ops::Range;

use serde::Serialize;

use super::Command;
use crate::{Digest, TaskId, json};

impl Command {
    /// The task that it names, `parent` first.
    pub fn task(&self) -> Option<&TaskId> {
        match self {
            Self::Start(command) => command.task.as_ref(),
            Self::Delegate(command) => Some(&command.parent),
            Self::Prepare(command) => Some(&command.parent),
            Self::Import(command) => command.parent.as_ref().or(Some(&command.task)),
            Self::Complete(command) => Some(&command.task),
            Self::Ack(command) => Some(&command.task),
            Self::Switch(command) => Some(&command.task),
            Self::Interrupt(command) => Some(&command.task),
            Self::Kill(command) => Some(&command.task),
            Self::Decline(command) => Some(&command.task),
            Self::Resume(command) => Some(&command.task),
            Self::Abandon(command) => Some(&command.task),
            Self::Cancel(command) => Some(&command.task),
            Self::Annotate(command) => Some(&command.task),
            Self::Charge(command) => Some(&command.task),
            Self::Mirrored(command) => Some(&command.task),
            Self::CommitHandoff(command) => Some(&command.child),
            Self::CommitFailed(command) => Some(&command.child),
            Self::Abort(command) => Some(&command.child),
            Self::Reconcile(command) => Some(&command.child),
            Self::Discarded(command) => Some(&command.child),
            Self::Release(command) => Some(&command.task),
            Self::Suspend(command) => Some(&command.task),
            Self::SendMessage(command) => Some(&command.task),
            Self::Limit(command) => Some(&command.task),
            Self::Progress(command) => Some(&command.task),
            Self::Erase(command) => Some(&command.task),
            Self::Configure(_) | Self::Trim(_) | Self::Claim(_) => None,
        }
    }

    /// The digest that a key is compared by. It is stored, so it must stay the same in every release: it is of the
    /// sorted, compact JSON, where a field that is left out, or a word or a flag that is given its default, has no part.
    pub(crate) fn content(&self) -> Digest {
        let mut content =
            Content { command: self, json: Vec::with_capacity(1000), fields: Vec::with_capacity(8) };
        content.add("op", &self.op());
        self.add_fields(&mut content);
        content.digest()
    }
}

/// A command's fields, as they are added.
pub(super) struct Content<'a> {
    command: &'a Command,
    json: Vec<u8>,
    /// Each name, and where its value is.
    fields: Vec<(&'static str, Range<usize>)>,
}

impl Content<'_> {
    pub fn add(&mut self, name: &'static str, value: &impl Serialize) {
        let default = match name {
            // A restart changes these.
            "run" | "catalog" | "before" | "write_ended" => return,
            "join" if matches!(self.command, Command::Resume(_)) => r#""background""#,
            "join" => r#""exclusive""#,
            "outcome" => r#""success""#,
            "all" | "take" | "reopen" | "awaited" | "completed" | "amend" | "newer" => "false",
            "own" => "true",
            _ => "null",
        };
        let start = self.json.len();
        json::write(value, &mut self.json);
        if matches!(self.json[start], b'{' | b'[') {
            self.json.truncate(start);
            json::write_sorted(serde_json::json!(value), &mut self.json);
        }
        if self.json[start..] != *default.as_bytes() {
            self.fields.push((name, start..self.json.len()));
        }
    }

    fn digest(mut self) -> Digest {
        self.fields.sort_unstable_by_key(|(name, _)| *name);
        let start = self.json.len();
        for (name, value) in self.fields {
            self.json.extend(if self.json.len() == start { b"{\"" } else { b",\"" });
            self.json.extend(name.as_bytes());
            self.json.extend(b"\":");
            self.json.extend_from_within(value);
        }
        self.json.push(b'}');
        blake3::hash(&self.json[start..]).into()
    }
}
