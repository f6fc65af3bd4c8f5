//! Limits on a task's time and money: as a command gives them, and as the task then has them.

use serde::{Deserialize, Serialize};

use crate::{Spent, Time, Usd};

words! {
    /// The name of one of a task's limits.
    LimitName {
        /// The task's deadline.
        TimeoutMs = "timeout_ms",
        /// How long the task may be active with no sign of life.
        IdleMs = "idle_ms",
        /// The task's budget in dollars.
        MaxUsd = "max_usd",
        /// The task's budget in tokens.
        MaxTokens = "max_tokens",
    }
}

/// The limits that a command gave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Limits {
    /// The task times out this long after the commit that creates it, or that sets this limit.
    pub timeout_ms: Option<u64>,
    /// The task stalls once it has been active for this long with no sign of life.
    pub idle_ms: Option<u64>,
    /// Nothing new starts at or beneath the task once it and its descendants have spent this much.
    pub max_usd: Option<Usd>,
    /// Nothing new starts at or beneath the task once it and its descendants have used this many tokens.
    #[serde(default)]
    pub max_tokens: Option<u64>,
}

/// The limits that a task has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Allowance {
    /// When the task times out.
    pub deadline: Option<Time>,
    /// How many milliseconds the task may be active with no sign of life, and when that limit was set.
    pub idle: Option<(u64, Time)>,
    /// The task's budget in dollars.
    pub max_usd: Option<Usd>,
    /// The task's budget in tokens.
    pub max_tokens: Option<u64>,
    /// When the task's budget was spent, while it is.
    pub spent_since: Option<Time>,
}

impl Allowance {
    /// Whether there is a budget, in dollars or in tokens.
    pub fn has_budget(self) -> bool {
        self.max_usd.is_some() || self.max_tokens.is_some()
    }

    /// Whether this much spending has reached either budget.
    pub fn is_spent_by(self, spent: Spent) -> bool {
        self.max_usd.is_some_and(|max| spent.usd >= max)
            || self.max_tokens.is_some_and(|max| spent.tokens() >= max)
    }

    /// Returns the allowance with the given limits set, counting their durations from `now`.
    #[must_use]
    pub fn with(self, limits: Limits, now: Time) -> Self {
        Self {
            deadline: limits.timeout_ms.map(|ms| now.plus_ms(ms)).or(self.deadline),
            idle: limits.idle_ms.map(|ms| (ms, now)).or(self.idle),
            max_usd: limits.max_usd.or(self.max_usd),
            max_tokens: limits.max_tokens.or(self.max_tokens),
            ..self
        }
    }

    /// Returns the allowance with the named limits removed.
    #[must_use]
    pub fn without(self, lifted: &[LimitName]) -> Self {
        Self {
            deadline: self.deadline.filter(|_| !lifted.contains(&LimitName::TimeoutMs)),
            idle: self.idle.filter(|_| !lifted.contains(&LimitName::IdleMs)),
            max_usd: self.max_usd.filter(|_| !lifted.contains(&LimitName::MaxUsd)),
            max_tokens: self.max_tokens.filter(|_| !lifted.contains(&LimitName::MaxTokens)),
            ..self
        }
    }
}
