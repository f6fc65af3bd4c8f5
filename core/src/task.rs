//! What the rules know of a task. Status is never stored; it follows from these fields.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    Allowance, Balance, Cause, Context, Host, HostId, Intent, Labels, Link, Mirror, Moment, Outcome,
    Position, Queue, Source, Spent, Status, TaskId, TextRef, Time,
};

/// A task is owned, idle or ended, and never two of them.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Standing {
    /// A live host has it.
    Owned {
        /// That host.
        host: Arc<Host>,
        /// Kept here so that it cannot outlive its owner.
        mirror: Option<Mirror>,
    },
    /// Unfinished, with no owner.
    Idle {
        /// Why.
        cause: Cause,
        /// The host that had it last.
        former: Option<Arc<Host>>,
        /// What it waits for, if it is suspended.
        reason: Option<TextRef>,
        /// Whether someone interrupted it after it was left.
        stopped: bool,
    },
    /// Completed.
    Ended {
        /// How.
        outcome: Outcome,
        /// What it said.
        result: Option<TextRef>,
    },
}

impl Standing {
    /// Idle, and never owned.
    pub fn idle(cause: Cause) -> Self {
        Self::Idle { cause, former: None, reason: None, stopped: false }
    }
}

/// A child's tie to its parent.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Parent {
    /// The parent.
    pub task: TaskId,
    /// The tie.
    pub link: Link,
}

/// The tree that a task is in.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Tree {
    /// This task is a root.
    Root {
        /// Its tasks, itself included.
        size: u64,
        /// Those of them that have a budget. With none, nobody need look for one.
        budgets: u64,
    },
    /// This task is under that root.
    Under(TaskId),
}

/// One task, as the events so far have left it. Its texts and its lists are kept apart, so it stays small.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Task {
    /// Its id.
    pub id: TaskId,
    /// Its place in the order of creation.
    pub serial: u64,
    /// Its title.
    pub title: Option<TextRef>,
    /// The host's own data.
    pub data: Option<TextRef>,
    /// When it was made.
    pub created: Moment,
    /// When it last changed.
    pub changed: Moment,
    /// Owned, idle or ended.
    pub standing: Standing,
    /// When `standing` began.
    pub since: Moment,
    /// How often a host has taken it.
    pub run: u64,
    /// None for a root.
    pub parent: Option<Parent>,
    /// A root has 0.
    pub depth: u64,
    /// The tree that it is in.
    pub tree: Tree,
    /// How many children it has had.
    pub children: u64,
    /// How many of them are unfinished and attached.
    pub attached: u64,
    /// Its unfinished awaited children, by serial. It is not stored, since their own rows tell.
    #[serde(skip)]
    pub awaiting: BTreeMap<u64, TaskId>,
    /// How far its deliveries have come.
    pub inbox: Queue,
    /// How far its messages have come.
    pub messages: Queue,
    /// Its labels.
    pub labels: Labels,
    /// Its limits, which most tasks lack.
    pub limits: Option<Box<Allowance>>,
    /// Its last note of progress.
    pub note: Option<TextRef>,
    /// Its last sign of life, if it ever had an owner.
    pub seen: Option<Time>,
    /// The commit of the last refusal that it met.
    pub refused: Option<Position>,
    /// When it became ready, while it is.
    pub ready_since: Option<Moment>,
    /// What it runs under.
    pub context: Context,
    /// How that was chosen; none if it was imported.
    pub source: Option<Source>,
    /// The intent of that choice.
    pub intent: Option<Intent>,
    /// The child of its open handoff.
    pub handoff: Option<TaskId>,
    /// What it alone has spent.
    pub spent: Spent,
    /// What it and all its descendants have spent. In a tree with no budget, charges from far down may come late.
    pub spent_tree: Spent,
    /// Whether only imports have changed it.
    pub as_imported: bool,
    /// How many handoffs it has prepared.
    pub handoffs: u64,
    /// Whether its texts have ever been erased.
    pub erased: bool,
}

impl Task {
    /// The first match of the status table.
    pub fn status(&self) -> Status {
        match self.standing {
            Standing::Ended { .. } => Status::Completed,
            _ if !self.awaiting.is_empty() => Status::Delegated,
            Standing::Owned { .. } => Status::Active,
            Standing::Idle { cause: Cause::Suspended, .. } => Status::Suspended,
            Standing::Idle { .. } => Status::Interrupted,
        }
    }

    /// Whether it has an outcome.
    pub fn is_completed(&self) -> bool {
        matches!(self.standing, Standing::Ended { .. })
    }

    /// The live host that has it.
    pub fn owner(&self) -> Option<&Arc<Host>> {
        match &self.standing {
            Standing::Owned { host, .. } => Some(host),
            _ => None,
        }
    }

    /// Whether `host` has it.
    pub fn is_owned_by(&self, host: HostId) -> bool {
        self.owner().is_some_and(|owner| owner.id == host)
    }

    /// Its mirror, which only an owned task has.
    pub fn mirror(&self) -> Option<Mirror> {
        match self.standing {
            Standing::Owned { mirror, .. } => mirror,
            _ => None,
        }
    }

    /// Why it has no owner, if it is unfinished.
    pub fn cause(&self) -> Option<Cause> {
        match self.standing {
            Standing::Idle { cause, .. } => Some(cause),
            _ => None,
        }
    }

    /// Whether that is its cause. Its status says so only if it also awaits nothing.
    pub fn is_suspended(&self) -> bool {
        self.cause() == Some(Cause::Suspended)
    }

    /// What it waits for, if it is suspended.
    pub fn reason(&self) -> Option<TextRef> {
        match self.standing {
            Standing::Idle { reason, .. } => reason,
            _ => None,
        }
    }

    /// Whether someone interrupted it after it was left.
    pub fn is_stopped(&self) -> bool {
        matches!(self.standing, Standing::Idle { stopped: true, .. })
    }

    /// Whether it lost its owner in a way that invites a restart.
    pub fn is_left(&self) -> bool {
        use Cause::{HostDied, HostLeft, Killed, NotStarted, Released, Stalled};
        matches!(self.cause(), Some(HostDied | HostLeft | Killed | Released | Stalled | NotStarted))
            && !self.is_stopped()
    }

    /// Whether it has a message or a delivery that it has not acknowledged.
    pub fn has_mail(&self) -> bool {
        !self.messages.is_empty() || !self.inbox.is_empty()
    }

    /// Whether `claim` would take it.
    pub fn is_ready(&self) -> bool {
        self.link() != Some(Link::Detached)
            && self.awaiting.is_empty()
            && (self.is_left() || self.is_suspended() && self.has_mail())
    }

    /// Its limits.
    pub fn allowance(&self) -> Allowance {
        self.limits.as_deref().copied().unwrap_or_default()
    }

    /// When it stalls, unless it shows life first.
    pub fn stalls(&self) -> Option<Time> {
        let (ms, set) = self.allowance().idle.filter(|_| self.status() == Status::Active)?;
        Some(self.seen?.max(set).plus_ms(ms))
    }

    /// When it stalls or times out, whichever comes first.
    pub fn due(&self) -> Option<Time> {
        self.allowance().deadline.into_iter().chain(self.stalls()).min()
    }

    /// What is left of its own budget.
    pub fn remaining_usd(&self) -> Option<Balance> {
        self.allowance().max_usd.map(|budget| Balance::of(budget, self.spent_tree.usd))
    }

    /// How it ended.
    pub fn outcome(&self) -> Option<Outcome> {
        match self.standing {
            Standing::Ended { outcome, .. } => Some(outcome),
            _ => None,
        }
    }

    /// What it said.
    pub fn result(&self) -> Option<TextRef> {
        match self.standing {
            Standing::Ended { result, .. } => result,
            _ => None,
        }
    }

    /// Its link, unless it is a root.
    pub fn link(&self) -> Option<Link> {
        self.parent.as_ref().map(|parent| parent.link)
    }

    /// The parent that its result would reach.
    pub fn reports_to(&self) -> Option<&TaskId> {
        self.parent.as_ref().filter(|parent| parent.link != Link::Detached).map(|parent| &parent.task)
    }

    /// The root of its tree.
    pub fn root(&self) -> &TaskId {
        match &self.tree {
            Tree::Root { .. } => &self.id,
            Tree::Under(root) => root,
        }
    }
}
