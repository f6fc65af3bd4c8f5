//! The table of what `task` and `find` say about a task: each field, and how it is read from the state.

use batonlog_core::*;
use serde::{Deserialize, Serialize};

use crate::{State, TaskRow};

/// Defines one struct from rows of `name: Type = expression`, and its constructor.
macro_rules! task_struct {
    ($(#[$doc:meta])* $name:ident |$state:ident, $task:ident| $($(#[$field_doc:meta])* $field:ident: $type:ty = $value:expr,)*) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$field_doc])* pub $field: $type,)*
        }

        impl $name {
            pub(crate) fn of($state: &State, TaskRow($task): &TaskRow) -> Lookup<Self> {
                Ok(Self { $($field: $value,)* })
            }
        }
    };
}

/// The first group of rows is in both structs. The second can be long, so only `TaskInfo` has it.
macro_rules! task_structs {
    (|$state:ident, $task:ident| { $($short:tt)* } { $($long:tt)* }) => {
        task_struct! {
            /// Everything that the ledger knows about a task.
            TaskInfo |$state, $task| $($short)* $($long)*
        }
        task_struct! {
            /// A [`TaskInfo`] without its lists and its result, which can be long.
            TaskSummary |$state, $task| $($short)*
        }
    };
}

task_structs! { |state, task|
    {
        /// The task's id.
        task: TaskId = task.id.clone(),
        /// The task's title.
        title: Option<Text> = state.text(task.title)?,
        /// The host's own data.
        data: Option<Data> = state.data(task.data)?,
        /// When the task was created.
        created: Time = task.created.time,
        /// When the task last changed.
        changed: Time = task.changed.time,
        /// The task's status.
        status: Status = task.status(),
        /// The task's outcome, once it has ended.
        outcome: Option<Outcome> = task.outcome(),
        /// Why the task has no owner, if it is unfinished.
        cause: Option<Cause> = task.cause(),
        /// The name of the host that owns the task.
        owner: Option<Name> = task.owner().map(|host| host.name.clone()),
        /// The id of the host that owns the task.
        owner_id: Option<HostId> = task.owner().map(|host| host.id),
        /// How many times a host has taken the task.
        run: u64 = task.run,
        /// The task's parent. A root has none.
        parent: Option<TaskId> = task.parent.as_ref().map(|parent| parent.task.clone()),
        /// How the task is linked to its parent.
        link: Option<Link> = task.link(),
        /// The task's depth in its tree. A root has 0.
        depth: u64 = task.depth,
        /// The mode and profile that the task runs under.
        context: Context = task.context.clone(),
        /// How the task's profile was chosen. An imported task has no source.
        source: Option<Source> = task.source,
        /// The intent with which the task's profile was chosen.
        intent: Option<Intent> = task.intent.clone(),
        /// How far the task's owner has come in copying the intent into its global settings.
        mirror: Option<Mirror> = task.mirror(),
        /// The child of the task's open handoff.
        handoff: Option<TaskId> = task.handoff.clone(),
        /// What the task itself has spent.
        spent: Spent = task.spent,
        /// What the task and all its descendants have spent.
        spent_tree: Spent = task.spent_tree,
        /// What the task waits for while it is suspended, or why it was cancelled.
        reason: Option<Text> = state.text(task.reason())?,
        /// Whether the task was interrupted after it had lost its owner, so that no claim takes it.
        stopped: bool = task.is_stopped(),
        /// The task's labels.
        labels: Labels = task.labels.clone(),
        /// When the task times out.
        deadline: Option<Time> = task.allowance().deadline,
        /// How long the task may be active with no sign of life.
        idle_ms: Option<u64> = task.allowance().idle.map(|(ms, _)| ms),
        /// The budget for the task and all its descendants.
        max_usd: Option<Usd> = task.allowance().max_usd,
        /// The budget in tokens for the task and all its descendants.
        max_tokens: Option<u64> = task.allowance().max_tokens,
        /// The highest task at or above this one whose budget is spent.
        over_budget: Option<TaskId> = state.over_budget(task, Spent::default())?.map(|over| over.id.clone()),
        /// How many steps the task has.
        steps: u64 = task.steps,
        /// How many runs in a row lost their owner with no step, success or answer in the task's tree between them.
        crashes: u64 = task.crashes.count,
        /// The task's last note of progress.
        note: Option<Text> = state.text(task.note)?,
        /// The time of the task's last sign of life, if it ever had an owner.
        seen: Option<Time> = task.seen,
        /// Whether the task's texts have ever been erased.
        erased: bool = task.erased,
    }
    {
        /// The result that the task gave when it ended.
        result: Option<Text> = state.text(task.result())?,
        /// The task's children, in order of creation.
        children: Vec<TaskId> = state.children(task)?,
        /// The task's unfinished awaited children.
        awaiting: Vec<TaskId> = task.awaiting.values().cloned().collect(),
        /// The deliveries that the task has not acknowledged.
        inbox: Vec<Delivery> = state.inbox(task)?,
        /// The task's open questions, in the order in which they were asked.
        questions: Vec<Question> = state.open_questions(task)?,
        /// The messages that the task has not acknowledged.
        messages: Vec<Message> = state.messages(task)?,
    }
}

/// A question that is open.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Question {
    /// The question's name within its task.
    pub question: Name,
    /// The question, for a person.
    pub text: Option<Text>,
    /// The question's data.
    pub data: Option<Data>,
    /// Whether the question is a prompt on its owner's own screen, which only that owner can answer.
    pub local: bool,
    /// When the question was asked.
    pub asked: Time,
}

impl State {
    pub(crate) fn open_questions(&self, task: &Task) -> Lookup<Vec<Question>> {
        let question = |open: &OpenQuestion| {
            let (text, data) = (self.text(open.text)?, self.data(open.data)?);
            Ok(Question { question: open.name.clone(), text, data, local: open.local, asked: open.asked })
        };
        task.questions.iter().map(question).collect()
    }
}
