//! What a keeper tells the thread that writes to sled, and when that thread wakes.

use std::sync::{Condvar, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use batonlog_core::Head;

use crate::Error;
use crate::threads::lock;

/// How long sled is left alone after an opening or a commit. A host that lives for one question never opens it.
const QUIET: Duration = Duration::from_millis(500);
/// Unless this much is waiting.
pub(super) const FILING_BYTES: usize = 1 << 20;
/// The longest wait between attempts, where sled keeps failing.
const RETRY_MAX: Duration = Duration::from_secs(300);

#[derive(Default)]
pub(super) struct SledWriterControl {
    pub signals: Mutex<Signals>,
    pub changed: Condvar,
    /// What it has found wrong with the journal.
    pub damage: OnceLock<Error>,
    pub discarded: OnceLock<Result<(), Error>>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Signals {
    /// sled must never be ahead of this. None until the journal's end is known to be durable.
    pub durable: Option<Head>,
    /// The bytes that have come since the last filing began. None if there is nothing to do.
    pub waiting: Option<usize>,
    pub ending: Option<Ending>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ending {
    /// It files what is left. A rebuilding stops at the deadline, if there is one.
    Close {
        sealed: bool,
        deadline: Option<Instant>,
    },
    Abandon,
    /// It deletes sled.
    Discard,
}

impl SledWriterControl {
    /// Waits until there is something to do, and then for a while, in case more comes.
    pub fn await_work(&self, failures: u32) -> Signals {
        let idle = |signals: &mut Signals| signals.waiting.is_none() && signals.ending.is_none();
        let signals =
            self.changed.wait_while(lock(&self.signals), idle).unwrap_or_else(PoisonError::into_inner);
        let pause = RETRY_MAX.min(QUIET * (1 << failures.min(16)));
        let early = |signals: &mut Signals| {
            signals.ending.is_none() && (failures > 0 || signals.waiting < Some(FILING_BYTES))
        };
        let (mut signals, _) =
            self.changed.wait_timeout_while(signals, pause, early).unwrap_or_else(PoisonError::into_inner);
        signals.waiting = None;
        *signals
    }
}
