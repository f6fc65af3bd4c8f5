//! What the table of commands does not make: builders that add one entry, and fields as the log keeps them.

use super::{Ack, Annotate, Claim, Configure, Delegate, Limit, Prepare, Reconcile, Start};
use crate::{Limits, Name, Observation, TaskId, Usd};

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
                Limits { timeout_ms: self.timeout_ms, idle_ms: self.idle_ms, max_usd: self.max_usd.and_then(Usd::new) }
            }
        }
    )*};
}

labelled!(Start Delegate Prepare Annotate);
limited!(Start Delegate Prepare Limit);

impl Ack {
    /// An `ack` that drops messages up to `n`, and nothing from the inbox.
    pub fn of_messages(task: impl Into<TaskId>, n: u64) -> Self {
        Self::new(task, 0).messages(n)
    }
}

impl Claim {
    /// Sees only tasks that have this label, too.
    pub fn label(mut self, name: impl Into<Name>, value: impl Into<Name>) -> Self {
        self.labels.get_or_insert_default().insert(name.into(), value.into());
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
    /// What was read, as the log keeps it.
    #[doc(hidden)]
    pub fn observation(&self) -> Observation {
        let observed = self.observed.map(|record| record.into());
        Observation { observed, observed_child: self.observed_child.clone() }
    }
}
