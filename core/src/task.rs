//! What the rules know of a task. Status is never stored; it follows from these fields.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Context, Host, HostId, Intent, Mirror, Moment, Source, Spent, TaskId, Text, TextRef};

words! {
    /// Where a task stands.
    Status {
        /// It has an outcome.
        Completed = "completed",
        /// It waits on at least one child.
        Delegated = "delegated",
        /// A live host owns it.
        Active = "active",
        /// Nobody is running it.
        Interrupted = "interrupted",
    }
}

words! {
    /// How a child is tied to its parent.
    Link {
        /// The parent waits, and gets the result.
        Awaited = "awaited",
        /// The parent does not wait, but gets the result.
        Background = "background",
        /// Neither, for good. The result stays readable on the child.
        Detached = "detached",
    }
}

words! {
    /// How a new child stands beside the others.
    Join {
        /// Refused while the parent's chain runs, else severs it.
        Exclusive = "exclusive",
        /// Awaited beside the others.
        Parallel = "parallel",
        /// Not awaited.
        Background = "background",
    }
}

words! {
    /// How a task, or a delegation to it, ended.
    Outcome {
        /// It did its work.
        Success = "success",
        /// It gave up.
        Failure = "failure",
        /// It was cancelled.
        Cancelled = "cancelled",
        /// It was imported as completed.
        Unknown = "unknown",
        /// Only in a delivery: the child was severed before it ended.
        Abandoned = "abandoned",
    }
}

words! {
    /// The outcomes that a task may give itself.
    Ending {
        /// It did its work.
        Success = "success",
        /// It gave up.
        Failure = "failure",
    }
}

words! {
    /// Why an unfinished task has no owner.
    Cause {
        /// Someone interrupted it.
        Interrupted = "interrupted",
        /// It died without a word.
        Killed = "killed",
        /// Its host's process died.
        HostDied = "host-died",
        /// Its host closed the ledger.
        HostLeft = "host-left",
        /// It waited on a dead chain, which was severed.
        ChainDead = "chain-dead",
        /// Its handoff was rolled forward by a host that does not own its parent.
        NotStarted = "not-started",
        /// Its handoff was degraded.
        Degraded = "degraded",
        /// It came from another tool.
        Imported = "imported",
    }
}

/// A child's answer, kept until its parent acknowledges it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Delivery {
    /// Counts from 1 for each parent.
    pub n: u64,
    /// Who answered.
    pub child: TaskId,
    /// How it ended.
    pub outcome: Outcome,
    /// What it said.
    pub result: Option<Text>,
}

impl Delivery {
    #[doc(hidden)]
    pub fn new(n: u64, child: TaskId, outcome: Outcome, result: Option<Text>) -> Self {
        Self { n, child, outcome, result }
    }
}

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
    },
    /// Completed.
    Ended {
        /// How.
        outcome: Outcome,
        /// What it said.
        result: Option<TextRef>,
    },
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
    },
    /// This task is under that root.
    Under(TaskId),
}

/// Entries that are numbered from 1, and acknowledged in that order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Queue {
    /// The `n` of the last.
    pub last: u64,
    /// The `n` of the last that was acknowledged.
    pub acknowledged: u64,
}

impl Queue {
    /// How many are not acknowledged.
    pub fn len(self) -> u64 {
        self.last.saturating_sub(self.acknowledged)
    }

    /// Whether all are acknowledged.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }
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
    /// Its unfinished awaited children, by serial. It is not stored, since their own rows tell.
    #[serde(skip)]
    pub awaiting: BTreeMap<u64, TaskId>,
    /// How far its deliveries have come.
    pub inbox: Queue,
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
    /// What it and all its descendants have spent.
    pub spent_tree: Spent,
    /// Whether only imports have changed it.
    pub as_imported: bool,
}

impl Task {
    /// The first match of the status table.
    pub fn status(&self) -> Status {
        match self.standing {
            Standing::Ended { .. } => Status::Completed,
            _ if !self.awaiting.is_empty() => Status::Delegated,
            Standing::Owned { .. } => Status::Active,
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
