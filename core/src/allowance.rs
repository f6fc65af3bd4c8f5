//! Limits on a task's time and money: as a command gives them, and as the task then has them.

use serde::{Deserialize, Serialize};

use crate::{Time, Usd};

words! {
    /// One of a task's limits.
    LimitName {
        /// Its deadline.
        TimeoutMs = "timeout_ms",
        /// How long it may be silent.
        IdleMs = "idle_ms",
        /// Its budget.
        MaxUsd = "max_usd",
    }
}

/// The limits that a command gave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Limits {
    /// The task times out this long after the commit that makes it, or that sets this.
    pub timeout_ms: Option<u64>,
    /// It stalls once it has been active for this long with no sign of life.
    pub idle_ms: Option<u64>,
    /// Nothing new starts at or beneath it once it and its descendants have spent this.
    pub max_usd: Option<Usd>,
}

/// The limits that a task has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Allowance {
    /// When it times out.
    pub deadline: Option<Time>,
    /// How long it may be silent, and when that was set.
    pub idle: Option<(u64, Time)>,
    /// Its budget.
    pub max_usd: Option<Usd>,
}

impl Allowance {
    /// With these limits, set now.
    #[must_use]
    pub fn with(self, limits: Limits, now: Time) -> Self {
        Self {
            deadline: limits.timeout_ms.map(|ms| now.plus_ms(ms)).or(self.deadline),
            idle: limits.idle_ms.map(|ms| (ms, now)).or(self.idle),
            max_usd: limits.max_usd.or(self.max_usd),
        }
    }

    /// Without these.
    #[must_use]
    pub fn without(self, lifted: &[LimitName]) -> Self {
        Self {
            deadline: self.deadline.filter(|_| !lifted.contains(&LimitName::TimeoutMs)),
            idle: self.idle.filter(|_| !lifted.contains(&LimitName::IdleMs)),
            max_usd: self.max_usd.filter(|_| !lifted.contains(&LimitName::MaxUsd)),
        }
    }
}
