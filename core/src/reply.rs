//! What accepted commands answer.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Balance, Choice, Context, HandoffState, Intent, Source, TaskId, Verdict};

macro_rules! replies {
    ($($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* })*) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
            #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
            #[non_exhaustive]
            pub struct $name {
                $($(#[$field_doc])* pub $field: $type,)*
            }
        )*
        replies!(@any Choice $($name)*);
    };
    (@any $($name:ident)*) => {
        /// The reply to any command.
        #[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "lowercase")]
        #[non_exhaustive]
        pub enum Reply {
            $(#[doc = concat!("See [`", stringify!($name), "`].")] $name($name),)*
        }

        impl Reply {
            /// The reply's fields, as the protocol gives them.
            pub fn to_json(&self) -> Value {
                serde_json::json!(self.fields_for(""))
            }

            /// The same for the reply to this `op`, with null for each field that only that op has.
            #[doc(hidden)]
            pub fn fields_for(&self, op: &str) -> impl Serialize + use<'_> {
                #[derive(Serialize)]
                #[serde(untagged)]
                enum Fields<'a> {
                    Charged { remaining_usd: Option<Balance> },
                    $($name(&'a $name),)*
                }
                match self {
                    Self::Accepted(reply) if op == "charge" => Fields::Charged { remaining_usd: reply.remaining_usd },
                    $(Self::$name(reply) => Fields::$name(reply),)*
                }
            }
        }

        $(
            impl From<$name> for Reply {
                fn from(reply: $name) -> Self {
                    Self::$name(reply)
                }
            }

            impl TryFrom<Reply> for $name {
                type Error = Reply;
                fn try_from(reply: Reply) -> Result<Self, Reply> {
                    match reply {
                        Reply::$name(reply) => Ok(reply),
                        other => Err(other),
                    }
                }
            }
        )*
    };
}

replies! {
    /// The reply of a command that has nothing more to say.
    Accepted {
        /// After a charge, the least that is left to the task or any ancestor, if any has a budget.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        remaining_usd: Option<Balance>,
    }

    /// A new root.
    Started {
        /// The task's id.
        task: TaskId,
        /// The task's run.
        run: u64,
        /// The mode and profile that the task runs under.
        context: Context,
        /// Why the task has that profile.
        source: Source,
        /// What the host may mirror.
        intent: Intent,
    }

    /// A new child.
    Delegated {
        /// The task's id.
        task: TaskId,
        /// The task's run.
        run: u64,
        /// The dead chain that the child replaced.
        severed: Vec<TaskId>,
        /// The mode and profile that the task runs under.
        context: Context,
        /// Why the task has that profile.
        source: Source,
        /// What the host may mirror.
        intent: Intent,
    }

    /// A task that has ended.
    Completed {
        /// Whether the task's result reached a parent's inbox.
        delivered: bool,
        /// The dead chain that the task left behind.
        severed: Vec<TaskId>,
    }

    /// A task that the caller now owns.
    Resumed {
        /// The task's run.
        run: u64,
        /// The dead chain that the task replaced, if its parent waits for it again.
        #[serde(default)]
        severed: Vec<TaskId>,
    }

    /// Tasks that were detached.
    Severed {
        /// The tasks' ids, parent first.
        severed: Vec<TaskId>,
    }

    /// Tasks that were cancelled.
    Cancelled {
        /// The tasks' ids, parent first.
        cancelled: Vec<TaskId>,
        /// The unfinished background tasks beneath, which go on.
        #[serde(default)]
        background: Vec<TaskId>,
    }

    /// A handoff that waits for the host's write.
    Prepared {
        /// The id reserved for the child.
        task: TaskId,
        /// The dead chain that a commit will sever, parent first. It spares what has come back to life by then.
        #[serde(default)]
        severs: Vec<TaskId>,
        /// What the child will run under.
        context: Context,
        /// Why the child will have that profile.
        source: Source,
        /// What the host may mirror.
        intent: Intent,
    }

    /// A settled handoff.
    Reconciled {
        /// The verdict, unless the handoff was settled without being classified.
        verdict: Option<Verdict>,
        /// The handoff's final state.
        state: HandoffState,
        /// The dead chain that this command severed.
        #[serde(default)]
        severed: Vec<TaskId>,
    }

    /// A report on a mirror.
    Applied {
        /// Whether the report counted.
        applied: bool,
    }

    /// A task that another tool knows.
    Imported {
        /// What the import did about the task.
        change: ImportChange,
    }

    /// A message that waits for its task.
    Sent {
        /// The message's number, which counts from 1 for each task.
        n: u64,
    }

    /// Work that the caller has taken over.
    Claimed {
        /// Tasks of one tree, in order of creation; none if nothing is ready.
        tasks: Vec<ClaimedTask>,
    }

    /// Tasks whose texts are gone.
    Erased {
        /// The tasks' ids, parent first.
        erased: Vec<TaskId>,
    }

    /// History that is gone.
    Trimmed {
        /// How many tasks were dropped.
        tasks: u64,
    }
}

impl Accepted {
    pub(crate) const PLAIN: Self = Self { remaining_usd: None };
}

/// A task that the caller now owns, by a claim.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ClaimedTask {
    /// The task's id.
    pub task: TaskId,
    /// The task's run.
    pub run: u64,
    /// The child of the task's handoff in doubt, which the caller must reconcile first.
    pub handoff: Option<TaskId>,
}

words! {
    /// What an import did about a task.
    ImportChange {
        /// The task is new to the ledger.
        Created = "created",
        /// The task has changed in the other tool.
        Updated = "updated",
        /// The task is the same in both.
        Unchanged = "unchanged",
        /// A host has changed the task since, or work beneath it is running or suspended.
        LeftAlone = "left-alone",
    }
}
