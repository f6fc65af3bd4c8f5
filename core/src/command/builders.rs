//! What the table of commands does not make: builders that add one entry, and fields as the log keeps them.

use super::{
    Annotate, Claim, Configure, Cost, Delegate, Limit, Prepare, Reconcile, Retry, Start, Step, Suspend,
};
use crate::{Limits, Name, Observation, ParentRecord, Usd};

macro_rules! labelled {
    ($($command:ident)*) => {$(
        impl $command {
            /// Sets one label.
            pub fn label(mut self, name: impl Into<Name>, value: impl Into<Name>) -> Self {
                self.labels.get_or_insert_default().insert(name.into(), Some(value.into()));
                self
            }

            /// Removes one label.
            pub fn forget_label(mut self, name: impl Into<Name>) -> Self {
                self.labels.get_or_insert_default().insert(name.into(), None);
                self
            }
        }
    )*};
}

macro_rules! limited {
    ($($command:ident)*) => {$(
        impl $command {
            pub(crate) fn limits(&self) -> Limits {
                Limits { timeout_ms: self.timeout_ms, idle_ms: self.idle_ms, max_usd: self.max_usd.and_then(Usd::new), max_tokens: self.max_tokens }
            }
        }
    )*};
}

labelled!(Start Delegate Prepare Annotate);
limited!(Start Delegate Prepare Limit Retry);

#[rustfmt::skip]
impl Prepare {
    /// The first step of a handoff that makes the same child as `delegate` would. A handoff has no `join`.
    #[doc(hidden)]
    pub fn of(delegate: Delegate, before: ParentRecord) -> Self {
        // Every field is named, so that a new one cannot be dropped here without a word.
        let Delegate {
            parent, child, title, data, join: _, mode, profile, catalog, timeout_ms, idle_ms, max_usd, max_tokens, labels, run, key,
        } = delegate;
        Self { parent, before, child, title, data, mode, profile, catalog, timeout_ms, idle_ms, max_usd, max_tokens, labels, run, key }
    }
}

impl Claim {
    /// Sees only tasks that have this label, too.
    pub fn label(mut self, name: impl Into<Name>, value: impl Into<Name>) -> Self {
        self.labels.get_or_insert_default().insert(name.into(), value.into());
        self
    }
}

impl Step {
    /// Adds one charge.
    pub fn charge(mut self, cost: Cost) -> Self {
        self.charges.get_or_insert_default().push(cost);
        self
    }
}

impl Suspend {
    /// Waits for the answer to this question, or to any named before.
    pub fn question(mut self, question: impl Into<Name>) -> Self {
        self.questions.get_or_insert_default().push(question.into());
        self
    }
}

impl Configure {
    /// Maps one mode to a profile.
    pub fn map_mode(mut self, mode: impl Into<Name>, profile: impl Into<Name>) -> Self {
        self.modes.get_or_insert_default().insert(mode.into(), Some(profile.into()));
        self
    }

    /// Forgets one mode's profile.
    pub fn forget_mode(mut self, mode: impl Into<Name>) -> Self {
        self.modes.get_or_insert_default().insert(mode.into(), None);
        self
    }
}

impl Reconcile {
    /// What was read from the store, as the log keeps it.
    #[doc(hidden)]
    pub fn observation(&self) -> Observation {
        let observed = self.observed.map(|record| record.into());
        Observation { observed, observed_child: self.observed_child.clone() }
    }
}
