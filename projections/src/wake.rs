//! Answers `wait`: whether a run of a task has reason to wake, and if not, which commits could give it one.

use std::collections::BTreeSet;

use batonlog_core::limits::QUESTIONS_MAX;
use batonlog_core::rules::{RuleResult, check_can_be_answered};
use batonlog_core::{
    Cause, Commit, Delivery, Event, Lookup, Message, Name, Outcome, Position, QuestionAnswer, Refusal, Spent,
    Standing, Status, Task, TaskId, View,
};
use serde::{Deserialize, Serialize};

use crate::State;

batonlog_core::words! {
    /// What may wake a wait, beside the task's end, its loss and the answers that the wait names.
    WakeOn {
        /// The task has a message.
        Message = "message",
        /// The task is active, and has a child's result.
        Woken = "woken",
        /// Nothing is running in the task's chain.
        Blocked = "blocked",
        /// A budget at or above the task is spent.
        OverBudget = "over-budget",
    }
}

/// What a run of a task waits for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct WaitFor {
    task: TaskId,
    run: u64,
    on: BTreeSet<WakeOn>,
    questions: Vec<Name>,
}

impl WaitFor {
    /// Waits for a message or a child's result, or for this run to be over.
    pub fn new(task: impl Into<TaskId>, run: u64) -> Self {
        Self { task: task.into(), run, on: [WakeOn::Message, WakeOn::Woken].into(), questions: Vec::new() }
    }

    /// Wakes on these in place of the default two. With none, only an answer or the end of the run wakes the wait.
    pub fn on(self, on: impl IntoIterator<Item = WakeOn>) -> Self {
        Self { on: on.into_iter().collect(), ..self }
    }

    /// Wakes on this too.
    pub fn also_on(mut self, on: WakeOn) -> Self {
        self.on.insert(on);
        self
    }

    /// Also wakes when one of these questions has an answer.
    pub fn questions(self, questions: impl IntoIterator<Item = impl Into<Name>>) -> Self {
        Self { questions: questions.into_iter().map(Into::into).collect(), ..self }
    }
}

/// Why a wait on a task ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "wake", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Wake {
    /// The task is active, and has deliveries that it has not acknowledged.
    #[non_exhaustive]
    Woken {
        /// The unacknowledged deliveries.
        inbox: Vec<Delivery>,
    },
    /// The run that was waiting is over: stop its work.
    #[non_exhaustive]
    Interrupted {
        /// Why the task has no owner. There is no cause if a host has taken the task again.
        cause: Option<Cause>,
    },
    /// The task was cancelled.
    Cancelled,
    /// The task ended, and was neither cancelled nor timed out.
    Completed,
    /// The task waits on a chain in which nothing is running. A wait ends for this reason only if it asked to.
    Blocked,
    /// The task's deadline passed.
    TimedOut,
    /// The task has messages that it has not acknowledged.
    #[non_exhaustive]
    Message {
        /// The unacknowledged messages.
        messages: Vec<Message>,
    },
    /// One of the questions that the wait names has an answer.
    #[non_exhaustive]
    Answered {
        /// The first such question.
        question: Name,
        /// That question's answer.
        answer: QuestionAnswer,
    },
    /// A budget is spent. A wait ends for this reason only if it asked to.
    #[non_exhaustive]
    OverBudget {
        /// The highest task at or above the waiting one whose budget is spent.
        over_budget: TaskId,
    },
}

/// Something that commits can be about. A wait sleeps until a commit has one of its topics.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Topic {
    /// An event about this task, or about a child of it.
    Task(TaskId),
    /// This task ended, or lost or changed its owner.
    RunOver(TaskId),
    /// A question of this task got its answer.
    Answer(TaskId),
    /// A budget in the tree with this root is spent.
    OverBudget(TaskId),
    /// There may be something new to claim.
    Claimable,
    /// An event of this kind.
    Kind(String),
    /// Every commit.
    AnyCommit,
}

/// Whether a wait has ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Waiting {
    /// The wait has ended, for this reason.
    Over(Wake),
    /// The wait goes on at least until a commit has one of these topics.
    On(Vec<Topic>),
}

impl State {
    /// Answers `wait`, with the first reason to wake that applies.
    pub fn waiting(&self, wait: &WaitFor) -> RuleResult<Waiting> {
        if wait.questions.len() > QUESTIONS_MAX {
            let message =
                format!("`questions` has {} entries, and the limit is {QUESTIONS_MAX}", wait.questions.len());
            return Err(Refusal::bad_request(message, "Name only questions that are open.").into());
        }
        let (task, on) = (self.find(&wait.task)?, |reason| wait.on.contains(&reason));
        if let Some(wake) = end_of_run(&task, wait.run) {
            return Ok(Waiting::Over(wake));
        }
        for name in &wait.questions {
            check_can_be_answered(self, &task, name)?;
            if let Some(answer) = self.answer(&task.id, name)? {
                return Ok(Waiting::Over(Wake::Answered { question: name.clone(), answer }));
            }
        }
        if on(WakeOn::Message) && !task.messages.is_empty() {
            return Ok(Waiting::Over(Wake::Message { messages: self.messages(&task)? }));
        }
        if on(WakeOn::Woken) && task.status() == Status::Active && !task.inbox.is_empty() {
            return Ok(Waiting::Over(Wake::Woken { inbox: self.inbox(&task)? }));
        }
        if on(WakeOn::OverBudget)
            && let Some(over) = self.over_budget(&task, Spent::default())?
        {
            return Ok(Waiting::Over(Wake::OverBudget { over_budget: over.id.clone() }));
        }
        let may_be_blocked = on(WakeOn::Blocked) && !task.awaiting.is_empty();
        let running = if may_be_blocked { self.path_to_running(&task)? } else { Vec::new() };
        if may_be_blocked && running.is_empty() {
            return Ok(Waiting::Over(Wake::Blocked));
        }
        let mut topics = match on(WakeOn::Message) || on(WakeOn::Woken) || on(WakeOn::Blocked) {
            true => vec![Topic::Task(task.id.clone())],
            false => vec![Topic::RunOver(task.id.clone())],
        };
        topics.extend(running.into_iter().map(Topic::Task));
        topics.extend(wait.questions.first().map(|_| Topic::Answer(task.id.clone())));
        topics.extend(on(WakeOn::OverBudget).then(|| Topic::OverBudget(task.root().clone())));
        Ok(Waiting::On(topics))
    }

    /// The path from the task's child down to the first running task of its chain, or nothing if none runs. The chain
    /// cannot become blocked until one of these tasks changes.
    fn path_to_running(&self, task: &Task) -> Lookup<Vec<TaskId>> {
        let mut path = Vec::new();
        for below in self.chain(task) {
            let below = below?;
            path.truncate((below.depth - task.depth - 1) as usize);
            path.push(below.id.clone());
            if self.is_running(&below)? {
                return Ok(path);
            }
        }
        Ok(Vec::new())
    }

    /// The topics of the commits that follow the position `after`. The state must have reached the last of them.
    pub fn topics_of(&self, after: Position, commits: &[Commit]) -> Lookup<BTreeSet<Topic>> {
        let events = || commits.iter().flat_map(|commit| &commit.events);
        let kinds = BTreeSet::from_iter(events().map(Event::kind));
        let mut topics = BTreeSet::from_iter(kinds.into_iter().map(|kind| Topic::Kind(kind.into())));
        topics.extend(commits.first().map(|_| Topic::AnyCommit));
        topics.extend((self.indexes.last_claimable > after).then_some(Topic::Claimable));
        for (event, id) in events().filter_map(|event| Some((event, event.task()?))) {
            let task = self.task(id)?;
            // An event that names only a child may change what its parent waits on.
            let parent = match &task {
                Some(task) => task.parent.as_ref().map(|parent| parent.task.clone()),
                None => self.handoff(id)?.map(|handoff| handoff.parent.clone()),
            };
            topics.extend(parent.into_iter().chain([id.clone()]).map(Topic::Task));
            topics.extend(match (event, task) {
                (
                    Event::Completed { .. }
                    | Event::Severed { .. }
                    | Event::Interrupted { .. }
                    | Event::Killed { .. }
                    | Event::Released { .. }
                    | Event::Suspended { .. }
                    | Event::Resumed { .. },
                    _,
                ) => Some(Topic::RunOver(id.clone())),
                (Event::Answered { .. }, _) => Some(Topic::Answer(id.clone())),
                (
                    Event::Charged { .. }
                    | Event::Limited { .. }
                    | Event::Retried { .. }
                    | Event::Imported { .. },
                    Some(task),
                ) => {
                    self.over_budget(&task, Spent::default())?.map(|_| Topic::OverBudget(task.root().clone()))
                }
                _ => None,
            });
        }
        Ok(topics)
    }
}

/// Why this run of the task is over, if it is.
fn end_of_run(task: &Task, run: u64) -> Option<Wake> {
    match task.standing {
        Standing::Ended { outcome: Outcome::Cancelled, .. } => Some(Wake::Cancelled),
        Standing::Ended { outcome: Outcome::TimedOut, .. } => Some(Wake::TimedOut),
        Standing::Ended { .. } => Some(Wake::Completed),
        _ => (!task.is_in_run(run)).then(|| Wake::Interrupted { cause: task.cause() }),
    }
}
