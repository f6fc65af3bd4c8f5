//! The types that describe a problem in a store: its kind, its severity and its message.

use serde::{Serialize, Serializer};

/// How much a finding matters. The worst sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// The problem blocks a task or hides one.
    Error,
    /// Something was lost or is inconsistent, but work can go on.
    Warning,
    /// A harmless leftover.
    Info,
}

/// The kind of problem that was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// A task waits on a child that waits in turn, down to an interrupted task or by way of an active one.
    DeadChain,
    /// A task's record is gone, and only leftovers, an entry in a list or its conversation remain.
    Vanished,
    /// A record, a list of records, or an entry of one cannot be read.
    Unreadable,
    /// A task has made requests, but the file of messages from which it is resumed is missing, empty or damaged.
    Unresumable,
    /// Tasks wait on each other, or are each other's parents.
    Cycle,
    /// A delegated task names no child, or one that has no record.
    AwaitingMissing,
    /// A delegated task waits on a child that has finished.
    AwaitingCompleted,
    /// An unfinished child that its parent does not wait for.
    Orphan,
    /// A child whose parent has no record.
    MissingParent,
    /// A record has lost the cost and tokens that an older list or its conversation still has.
    WipedUsage,
    /// A lock that its holder has stopped touching.
    StaleLock,
    /// The extension began a repair of its own, which its next start finishes.
    RepairPending,
    /// A field has a value that the extension never writes.
    OddField,
    /// `childIds` names tasks that have no record.
    DeletedChildren,
    /// An older list names tasks that have been deleted.
    DeletedEntries,
    /// The prompt was replaced by a placeholder.
    PlaceholderTitle,
    /// A task that may have done work shows no usage, and nothing else has any.
    ZeroUsage,
    /// A task that does not wait for a child still points at it.
    StalePointer,
    /// A task's folder has no record, nor any trace of one.
    EmptyFolder,
    /// Temporary files of writes that never ended.
    TempFiles,
    /// The record was being written as it was read.
    BeingWritten,
    /// Roo Code's index disagrees with a task's own file, and Roo Code believes the index.
    StaleIndex,
    /// A task's result awaits the user's approval.
    PendingFinish,
    /// An interrupted task has a delegation pending, which fails and is tried again whenever it is resumed.
    PendingDelegation,
    /// A backup is all that is left of a task's record, so the task was probably deleted.
    LoneBackup,
    /// A conversation file is missing, empty or damaged.
    BadConversation,
    /// The extension no longer uses these files, so its newer tasks are not in them.
    OlderHistory,
    /// The ledger has a child's result, which its parent has not taken.
    UntakenResult,
    /// The ledger beside the store cannot be read.
    UnreadableLedger,
    /// Tasks that lost their records have delegations whose children cannot be told.
    UnlinkedDelegations,
}

impl Kind {
    /// The name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::DeadChain => "dead-chain",
            Self::Vanished => "vanished",
            Self::Unreadable => "unreadable",
            Self::Unresumable => "unresumable",
            Self::UnlinkedDelegations => "unlinked-delegations",
            Self::Cycle => "cycle",
            Self::AwaitingMissing => "awaiting-missing",
            Self::AwaitingCompleted => "awaiting-completed",
            Self::Orphan => "orphan",
            Self::MissingParent => "missing-parent",
            Self::WipedUsage => "wiped-usage",
            Self::StaleLock => "stale-lock",
            Self::RepairPending => "repair-pending",
            Self::OddField => "odd-field",
            Self::DeletedChildren => "deleted-children",
            Self::DeletedEntries => "deleted-entries",
            Self::PlaceholderTitle => "placeholder-title",
            Self::ZeroUsage => "zero-usage",
            Self::StalePointer => "stale-pointer",
            Self::EmptyFolder => "empty-folder",
            Self::TempFiles => "temp-files",
            Self::BeingWritten => "being-written",
            Self::StaleIndex => "stale-index",
            Self::PendingFinish => "pending-finish",
            Self::PendingDelegation => "pending-delegation",
            Self::LoneBackup => "lone-backup",
            Self::BadConversation => "bad-conversation",
            Self::OlderHistory => "older-history",
            Self::UntakenResult => "untaken-result",
            Self::UnreadableLedger => "unreadable-ledger",
        }
    }

    fn severity(self) -> Severity {
        use Kind::*;
        match self {
            DeadChain | Vanished | Unreadable | Cycle | AwaitingMissing | AwaitingCompleted | StaleIndex
            | UnreadableLedger | Unresumable => Severity::Error,
            Orphan | MissingParent | WipedUsage | StaleLock | RepairPending | OddField | PendingFinish
            | PendingDelegation | LoneBackup | BadConversation | OlderHistory | UntakenResult
            | UnlinkedDelegations => Severity::Warning,
            DeletedChildren | DeletedEntries | PlaceholderTitle | ZeroUsage | StalePointer | EmptyFolder
            | TempFiles | BeingWritten => Severity::Info,
        }
    }
}

impl Serialize for Kind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// A problem in a store. The texts hold ids exactly as the store has them, so escape them for display.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The kind of problem.
    pub kind: Kind,
    /// The affected task, or `None` for the store as a whole.
    pub task: Option<String>,
    /// How much the problem matters.
    pub severity: Severity,
    /// What is wrong, for a person.
    pub message: String,
    /// What to do about the problem, if anything. `STORE` stands for the store's path, `LEDGER` for its ledger's,
    /// and `TASK` for the task's id.
    pub hint: Option<&'static str>,
    /// The other tasks, or the files, that are involved. A chain is listed from the top.
    pub related: Vec<String>,
}

impl Finding {
    pub(super) fn new(kind: Kind, task: Option<&str>, message: impl Into<String>) -> Self {
        let (task, message) = (task.map(str::to_owned), message.into());
        Self { kind, task, severity: kind.severity(), message, hint: None, related: Vec::new() }
    }

    /// Makes the finding a warning, for a case in which the problem blocks and hides nothing.
    pub(super) fn downgraded(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    pub(super) fn hint(self, hint: &'static str) -> Self {
        Self { hint: Some(hint), ..self }
    }

    pub(super) fn related<T: Into<String>>(self, related: impl IntoIterator<Item = T>) -> Self {
        Self { related: related.into_iter().map(Into::into).collect(), ..self }
    }
}
