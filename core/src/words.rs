//! The words for where a task stands.

words! {
    /// Where a task stands.
    Status {
        /// It has an outcome.
        Completed = "completed",
        /// It waits on at least one child.
        Delegated = "delegated",
        /// A live host owns it.
        Active = "active",
        /// It waits for something outside, and needs no process meanwhile.
        Suspended = "suspended",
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
        /// Its deadline passed.
        TimedOut = "timed-out",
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
        /// Its owner let go of it, in good order.
        Released = "released",
        /// Its owner let go of it, to wait for something outside.
        Suspended = "suspended",
        /// It showed no sign of life for its `idle_ms`.
        Stalled = "stalled",
    }
}
