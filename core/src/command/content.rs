//! What a command is about: its task, and the content that its key stands for.

use serde_json::Value;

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

    /// The digest that a key is compared by. It is stored, so it must stay the same in every release:
    /// a field that is left out, or a word or a flag that is given its default, is no part of it.
    pub(crate) fn content(&self) -> Digest {
        let mut fields = self.fields();
        fields.retain(|name, value| match *name {
            // A restart changes these.
            "run" | "catalog" | "before" | "write_ended" => false,
            _ if value.is_null() => false,
            "join" => value != if matches!(self, Self::Resume(_)) { "background" } else { "exclusive" },
            "outcome" => value != "success",
            "all" | "take" | "reopen" | "awaited" | "completed" | "amend" | "newer" => value != false,
            "own" => value != true,
            _ => true,
        });
        fields.insert("op", self.op().into());
        fields.values_mut().for_each(Value::sort_all_objects);
        json::digest_of_sorted(&fields)
    }
}
