//! What the rules know of a task. Status is never stored; it follows from these fields.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    Allowance, Cause, Context, Host, HostId, Intent, Labels, Link, Mirror, Moment, Name, OpenQuestion,
    Outcome, Position, Queue, Source, Spent, Status, TakenBy, TaskId, TextRef, Time,
};

/// A task is owned, idle or ended, and never two of them.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Standing {
    /// A live host owns the task.
    Owned {
        /// The owner.
        host: Arc<Host>,
        /// The state of the owner's mirror, kept in this variant so that it cannot outlive the owner.
        mirror: Option<Mirror>,
    },
    /// The task is unfinished, and has no owner.
    Idle {
        /// Why the task has no owner.
        cause: Cause,
        /// The host that last owned the task.
        former: Option<Arc<Host>>,
        /// What the task waits for, if it is suspended.
        reason: Option<TextRef>,
        /// Whether the task was interrupted after it had lost its owner, so that no claim takes it.
        stopped: bool,
        /// What would wake the task, if it is suspended.
        awaited: Awaited,
    },
    /// The task is completed.
    Ended {
        /// How the task ended.
        outcome: Outcome,
        /// The task's result.
        result: Option<TextRef>,
        /// Why the task was cancelled.
        reason: Option<TextRef>,
    },
}

impl Standing {
    /// The standing of an unfinished task that never had an owner.
    pub fn idle(cause: Cause) -> Self {
        Self::Idle { cause, former: None, reason: None, stopped: false, awaited: Awaited::Mail }
    }
}

/// What a suspended task waits for.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Awaited {
    /// Any message or delivery.
    Mail,
    /// An answer to one of these questions.
    Answer(Box<[Name]>),
    /// Nothing more: one of the task's questions has its answer.
    Nothing,
}

/// A step that was begun and is not done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct BegunStep {
    /// The run that began the step.
    pub run: u64,
    /// When that run began it.
    pub time: Time,
}

/// The runs in a row that lost their owner without getting anywhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Crashes {
    /// How many runs.
    pub count: u64,
    /// When the first of them lost its owner.
    pub since: Time,
}

/// A child's parent, and how the child is linked to it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Parent {
    /// The parent's id.
    pub task: TaskId,
    /// How the child is linked to the parent.
    pub link: Link,
}

/// The tree that a task is in.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Tree {
    /// This task is a root.
    Root {
        /// The number of tasks in the tree, including the root.
        size: u64,
        /// The number of tasks in the tree that have a budget. With 0, a charge need not search its ancestors for one.
        budgets: u64,
        /// When the root became due for a worker, while it is.
        due_since: Option<Moment>,
        /// Whether a child in the tree has been stopped since a worker last took the root. The worker may not have
        /// heard of that, so the root is not parked.
        has_news: bool,
    },
    /// This task is a descendant of the root with this id.
    Under(TaskId),
}

/// A task, as the events so far have left it. Texts and lists are stored elsewhere, so that the row stays small.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Task {
    /// The task's id.
    pub id: TaskId,
    /// The task's number in the order of creation.
    pub serial: u64,
    /// The task's title.
    pub title: Option<TextRef>,
    /// The host's own data.
    pub data: Option<TextRef>,
    /// When the task was created.
    pub created: Moment,
    /// When the task last changed.
    pub changed: Moment,
    /// Whether the task is owned, idle or ended.
    pub standing: Standing,
    /// When `standing` began.
    pub since: Moment,
    /// How many times a host has taken the task.
    pub run: u64,
    /// The task's parent. A root has none.
    pub parent: Option<Parent>,
    /// The task's depth in its tree. A root has 0.
    pub depth: u64,
    /// The tree that the task is in.
    pub tree: Tree,
    /// How many children the task has had.
    pub children: u64,
    /// How many of the task's children are unfinished and attached.
    pub attached: u64,
    /// How many of the attached children [hold a place](Self::holds_a_place).
    pub places: u64,
    /// The task's unfinished awaited children, by serial. Checkpoints omit this, since the children's rows give it.
    #[serde(skip)]
    pub awaiting: BTreeMap<u64, TaskId>,
    /// The numbers of the task's last delivery and last acknowledged delivery.
    pub inbox: Queue,
    /// The numbers of the task's last message and last acknowledged message.
    pub messages: Queue,
    /// The task's labels.
    pub labels: Labels,
    /// The task's limits, boxed because most tasks have none.
    pub limits: Option<Box<Allowance>>,
    /// The task's last note of progress.
    pub note: Option<TextRef>,
    /// The time of the task's last sign of life, if it ever had an owner.
    pub seen: Option<Time>,
    /// The position of the last refusal of a command about the task.
    pub refused: Option<Position>,
    /// When the task became ready to be claimed, if it is ready now.
    pub ready_since: Option<Moment>,
    /// The mode and profile that the task runs under.
    pub context: Context,
    /// How the task's profile was chosen. An imported task has no source.
    pub source: Option<Source>,
    /// The intent with which the task's profile was chosen.
    pub intent: Option<Intent>,
    /// The child of the task's open handoff.
    pub handoff: Option<TaskId>,
    /// What the task itself has spent.
    pub spent: Spent,
    /// What the task and all its descendants have spent. In a tree with no budget, charges from very deep tasks may be
    /// added later.
    pub spent_tree: Spent,
    /// Whether only imports have changed the task.
    pub as_imported: bool,
    /// How many handoffs the task has prepared.
    pub handoffs: u64,
    /// Whether the task's texts have ever been erased.
    pub erased: bool,
    /// The task's open questions, in the order in which they were asked.
    pub questions: Vec<OpenQuestion>,
    /// How many steps the task has.
    pub steps: u64,
    /// The task's steps that were begun and are not done.
    pub begun: BTreeMap<Name, BegunStep>,
    /// The task's latest runs that crashed.
    pub crashes: Crashes,
    /// How the task was last taken.
    pub taken_by: TakenBy,
    /// When the task last became active.
    pub active_since: Time,
}

impl Task {
    /// The task's status, which follows from its standing and from whether it awaits any child.
    pub fn status(&self) -> Status {
        match self.standing {
            Standing::Ended { .. } => Status::Completed,
            _ if !self.awaiting.is_empty() => Status::Delegated,
            Standing::Owned { .. } => Status::Active,
            Standing::Idle { cause: Cause::Suspended, .. } => Status::Suspended,
            Standing::Idle { .. } => Status::Interrupted,
        }
    }

    /// Whether the task has ended.
    pub fn is_completed(&self) -> bool {
        matches!(self.standing, Standing::Ended { .. })
    }

    /// The live host that owns the task.
    pub fn owner(&self) -> Option<&Arc<Host>> {
        match &self.standing {
            Standing::Owned { host, .. } => Some(host),
            _ => None,
        }
    }

    /// Whether `host` owns the task.
    pub fn is_owned_by(&self, host: HostId) -> bool {
        self.owner().is_some_and(|owner| owner.id == host)
    }

    /// The state of the task's mirror, which only an owned task has.
    pub fn mirror(&self) -> Option<Mirror> {
        match self.standing {
            Standing::Owned { mirror, .. } => mirror,
            _ => None,
        }
    }

    /// Why the task has no owner, if it is unfinished.
    pub fn cause(&self) -> Option<Cause> {
        match self.standing {
            Standing::Idle { cause, .. } => Some(cause),
            _ => None,
        }
    }

    /// Whether the task was suspended. Its status is still `delegated` while it also awaits a child.
    pub fn is_suspended(&self) -> bool {
        self.cause() == Some(Cause::Suspended)
    }

    /// What the task waits for if it is suspended, or why it was cancelled.
    pub fn reason(&self) -> Option<TextRef> {
        match self.standing {
            Standing::Idle { reason, .. } | Standing::Ended { reason, .. } => reason,
            _ => None,
        }
    }

    /// Whether the task was interrupted after it had lost its owner, so that no claim takes it.
    pub fn is_stopped(&self) -> bool {
        matches!(self.standing, Standing::Idle { stopped: true, .. })
    }

    /// Whether the task lost its owner in a way that calls for a restart, such as its host's death, and was not
    /// stopped.
    pub fn is_left(&self) -> bool {
        use Cause::{HostDied, HostLeft, Killed, NotStarted, Released, Stalled};
        matches!(self.cause(), Some(HostDied | HostLeft | Killed | Released | Stalled | NotStarted))
            && !self.is_stopped()
    }

    /// Whether the task has a message or a delivery that it has not acknowledged.
    pub fn has_mail(&self) -> bool {
        !self.messages.is_empty() || !self.inbox.is_empty()
    }

    /// Whether `claim` would take the task.
    pub fn is_ready(&self) -> bool {
        self.link() != Some(Link::Detached) && self.awaiting.is_empty() && (self.is_left() || self.is_woken())
    }

    /// The task's limits.
    pub fn allowance(&self) -> Allowance {
        self.limits.as_deref().copied().unwrap_or_default()
    }

    /// When the task will stall, unless it shows a sign of life first.
    pub fn stalls(&self) -> Option<Time> {
        let (ms, set) =
            self.allowance().idle.filter(|_| self.status() == Status::Active && self.questions.is_empty())?;
        Some(self.seen?.max(set).plus_ms(ms))
    }

    /// When the task will stall or time out, whichever comes first.
    pub fn due(&self) -> Option<Time> {
        self.allowance().deadline.into_iter().chain(self.stalls()).min()
    }

    /// Whether the task has a budget of its own, and it and its descendants have spent that.
    pub fn is_over_budget(&self) -> bool {
        self.allowance().is_spent_by(self.spent_tree)
    }

    /// Whether the task is suspended, and has what it was suspended for.
    pub fn is_woken(&self) -> bool {
        match &self.standing {
            Standing::Idle { cause: Cause::Suspended, awaited: Awaited::Mail, .. } => self.has_mail(),
            Standing::Idle { cause: Cause::Suspended, awaited, .. } => *awaited == Awaited::Nothing,
            _ => false,
        }
    }

    /// Whether a host owns the task in this run.
    pub fn is_in_run(&self, run: u64) -> bool {
        self.owner().is_some() && self.run == run
    }

    /// The task's open question of this name.
    pub fn open_question(&self, name: &Name) -> Option<&OpenQuestion> {
        self.questions.iter().find(|question| question.name == *name)
    }

    /// The task's steps that were begun by a run which has since lost the task.
    pub fn steps_in_doubt(&self) -> impl Iterator<Item = (&Name, &BegunStep)> {
        self.begun.iter().filter(|(_, step)| !self.is_in_run(step.run))
    }

    /// Whether the task is a root that workers run: one that a claim took last, or that was never started.
    pub fn is_job(&self) -> bool {
        self.parent.is_none() && (self.taken_by != TakenBy::Resume || self.run == 0 && self.source.is_some())
    }

    /// Whether workers keep taking the task and losing it.
    pub fn is_crashing(&self) -> bool {
        self.taken_by != TakenBy::Resume && !self.is_stopped() && self.crashes.count >= 3
    }

    /// Whether the task is an unfinished root that a worker took as a job, so that its tree is not to be split.
    pub fn is_claimed_root(&self) -> bool {
        self.taken_by == TakenBy::RootClaim && !self.is_completed()
    }

    /// Whether the task is a child that counts towards its parent's `max_children`. One that a person stopped does not.
    pub fn holds_a_place(&self) -> bool {
        self.reports_to().is_some()
            && !self.is_completed()
            && !self.is_stopped()
            && self.cause() != Some(Cause::Interrupted)
    }

    /// Whether nothing more will happen to the task unasked: it is completed, or it was severed and nothing holds it.
    pub fn is_at_rest(&self) -> bool {
        let is_severed =
            self.link() == Some(Link::Detached) && self.owner().is_none() && self.handoff.is_none();
        self.is_completed() || is_severed && !self.is_suspended()
    }

    /// The task's outcome, once it has ended.
    pub fn outcome(&self) -> Option<Outcome> {
        match self.standing {
            Standing::Ended { outcome, .. } => Some(outcome),
            _ => None,
        }
    }

    /// The result that the task gave when it ended.
    pub fn result(&self) -> Option<TextRef> {
        match self.standing {
            Standing::Ended { result, .. } => result,
            _ => None,
        }
    }

    /// How the task is linked to its parent, unless it is a root.
    pub fn link(&self) -> Option<Link> {
        self.parent.as_ref().map(|parent| parent.link)
    }

    /// The parent that the task's result would be delivered to.
    pub fn reports_to(&self) -> Option<&TaskId> {
        self.parent.as_ref().filter(|parent| parent.link != Link::Detached).map(|parent| &parent.task)
    }

    /// The root of the task's tree.
    pub fn root(&self) -> &TaskId {
        match &self.tree {
            Tree::Root { .. } => &self.id,
            Tree::Under(root) => root,
        }
    }
}
