//! What accepted commands answer.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Balance, Choice, Context, Data, HandoffState, Intent, QuestionAnswer, Source, StepState, TaskId, Verdict,
};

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
                serde_json::json!(self.fields())
            }

            /// The reply's fields, to be written with no `Value` in between.
            #[doc(hidden)]
            pub fn fields(&self) -> impl Serialize + use<'_> {
                #[derive(Serialize)]
                #[serde(untagged)]
                enum Untagged<'a> {
                    $($name(&'a $name),)*
                }
                match self {
                    $(Self::$name(reply) => Untagged::$name(reply),)*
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
        /// The balance in the stored reply to a charge of format 2. A later charge replies with [`Charged`].
        #[doc(hidden)]
        #[cfg_attr(feature = "schema", schemars(skip))]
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

    /// A report on a mirror, or an answer.
    Applied {
        /// Whether the command changed anything.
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

    /// A task's budgets after a charge.
    Charged {
        /// The least that is left of the `max_usd` of the task or any ancestor, if any has one.
        remaining_usd: Option<Balance>,
        /// The highest task at or above this one whose budget is spent.
        over_budget: Option<TaskId>,
    }

    /// A question that has been asked.
    Asked {
        /// The question's answer, if it has one.
        answer: Option<QuestionAnswer>,
    }

    /// A step, as the command found it.
    Stepped {
        /// Whether the command changed the step. After `begun`, only true allows the work to go ahead.
        applied: bool,
        /// The step's state before the command.
        state: StepState,
        /// The value of a step that was already done.
        value: Option<Data>,
        /// Whether that value has been erased.
        erased: bool,
        /// The highest task at or above this one whose budget is spent.
        over_budget: Option<TaskId>,
    }
}

impl Reply {
    /// Whether the reply repeats a value that an earlier commit has. Such a reply is never stored, since an erasure
    /// would miss the copy. Its command is safe to send again.
    #[doc(hidden)]
    pub fn quotes_a_value(&self) -> bool {
        matches!(
            self,
            Self::Asked(Asked { answer: Some(_) }) | Self::Stepped(Stepped { state: StepState::Done, .. })
        )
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
