//! The enums that describe a task: its status, its link to its parent, its outcome, and why it has no owner.

words! {
    /// A task's status.
    Status {
        /// The task has ended, and has an outcome.
        Completed = "completed",
        /// The task waits on at least one child.
        Delegated = "delegated",
        /// A live host owns the task.
        Active = "active",
        /// The task waits for something outside the ledger, and needs no process meanwhile.
        Suspended = "suspended",
        /// Nobody is running the task.
        Interrupted = "interrupted",
    }
}

words! {
    /// How a child is linked to its parent.
    Link {
        /// The parent waits, and gets the result.
        Awaited = "awaited",
        /// The parent does not wait, but gets the result.
        Background = "background",
        /// The parent neither waits nor gets the result, and this is permanent. The result stays readable on the child.
        Detached = "detached",
    }
}

words! {
    /// How a new child relates to its parent's other children.
    Join {
        /// The child is the only one awaited. The command is refused while the parent's chain is running or held, and
        /// severs a dead chain.
        Exclusive = "exclusive",
        /// The parent awaits the child as well as the others.
        Parallel = "parallel",
        /// The parent does not await the child.
        Background = "background",
    }
}

words! {
    /// How a task, or a delegation to it, ended.
    Outcome {
        /// The task did its work.
        Success = "success",
        /// The task gave up.
        Failure = "failure",
        /// The task was cancelled.
        Cancelled = "cancelled",
        /// The task was imported as completed.
        Unknown = "unknown",
        /// Only in a delivery: the child was severed before it ended.
        Abandoned = "abandoned",
        /// The task's deadline passed.
        TimedOut = "timed-out",
    }
}

words! {
    /// The outcomes that a task may give itself.
    Ending {
        /// The task did its work.
        Success = "success",
        /// The task gave up.
        Failure = "failure",
    }
}

words! {
    /// Why an unfinished task has no owner.
    Cause {
        /// Someone interrupted the task.
        Interrupted = "interrupted",
        /// The task was reported dead with `kill`.
        Killed = "killed",
        /// The process of the task's host died.
        HostDied = "host-died",
        /// The task's host closed the ledger.
        HostLeft = "host-left",
        /// The task waited on a dead chain, which was severed.
        ChainDead = "chain-dead",
        /// The task has never been started: it was queued, retried or declined, or its handoff was rolled forward.
        NotStarted = "not-started",
        /// The task's handoff was degraded.
        Degraded = "degraded",
        /// The task was imported from another tool.
        Imported = "imported",
        /// The task's owner released it.
        Released = "released",
        /// The task's owner suspended it, to wait for something outside the ledger.
        Suspended = "suspended",
        /// The task showed no sign of life for its `idle_ms`.
        Stalled = "stalled",
    }
}

words! {
    /// The command by which a host took a task.
    #[derive(Default)]
    TakenBy {
        /// `resume`, or the command that made the task.
        #[default]
        Resume = "resume",
        /// `claim`.
        Claim = "claim",
        /// `claim` with `roots`, which makes the task's whole tree one worker's job.
        RootClaim = "root-claim",
    }
}
