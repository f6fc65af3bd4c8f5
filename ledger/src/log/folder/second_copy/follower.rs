//! The thread that writes the second copy behind the journal, off the commit's path.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use batonlog_core::{Head, Position};

use super::writer::{CopyWriter, FILING_BYTES};
use crate::threads::{self, lock};
use crate::{Error, Result};

/// How long sled is left alone after an opening or a commit. A host that lives for one question never opens it.
const QUIET: Duration = Duration::from_millis(500);
/// The longest wait between attempts, where sled keeps failing.
const RETRY_MAX: Duration = Duration::from_secs(300);
/// How long a closing keeper goes on with a rebuilding. The next one takes it up.
const REBUILD_WHILE_CLOSING: Duration = Duration::from_secs(1);

pub(crate) struct Follower {
    /// `None` once the copy is closed or deleted.
    writer: Mutex<Option<CopyWriter>>,
    signals: Mutex<Signals>,
    changed: Condvar,
    /// What the writer has found wrong with the journal.
    damage: OnceLock<Error>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

#[derive(Default)]
struct Signals {
    /// The copy must never be ahead of this. None until the journal's end is known to be durable.
    durable: Option<Head>,
    /// The bytes that have come since the last filing began. None if there is nothing to do.
    waiting: Option<usize>,
    is_stopped: bool,
}

impl Follower {
    pub fn start(writer: CopyWriter) -> Result<Arc<Self>> {
        let (signals, changed, damage, thread) = Default::default();
        let follower = Arc::new(Self { writer: Mutex::new(Some(writer)), signals, changed, damage, thread });
        let shared = follower.clone();
        *lock(&follower.thread) = Some(threads::spawn("sled", move || shared.run())?);
        Ok(follower)
    }

    /// Says that the journal is durable up to `head`, with this many new bytes.
    pub fn tell(&self, head: Head, bytes: usize) {
        let mut signals = lock(&self.signals);
        let before = signals.waiting;
        (signals.durable, signals.waiting) = (Some(head), Some(before.unwrap_or(0) + bytes));
        // Waking the thread would cost each commit a system call.
        if before.is_none_or(|before| before < FILING_BYTES && before + bytes >= FILING_BYTES) {
            self.changed.notify_one();
        }
    }

    pub fn damage(&self) -> Option<&Error> {
        self.damage.get()
    }

    pub fn is_stopped(&self) -> bool {
        lock(&self.signals).is_stopped
    }

    /// Erases the texts of these commits from the copy. The journal and the keeper's memory must be rid of them already.
    pub fn erase(&self, positions: &[Position]) -> Result<()> {
        let mut writer = lock(&self.writer);
        writer.as_mut().ok_or_else(reopened)?.erase(positions, self.durable().ok_or_else(reopened)?)
    }

    /// Writes what is left and closes the copy. With `patient`, that includes all of a rebuilding.
    pub fn close(&self, sealed: bool, patient: bool) {
        let Some(mut writer) = self.stop().take() else { return };
        let deadline = Instant::now() + REBUILD_WHILE_CLOSING;
        let is_whole = self.durable().is_some_and(|head| {
            if !writer.has_all(head) {
                self.note(writer.catch_up(head, &|| !patient && Instant::now() > deadline));
            }
            writer.has_all(head)
        });
        writer.close(sealed && is_whole);
    }

    /// Stops at once.
    pub fn abandon(&self) {
        self.stop().take().into_iter().for_each(|writer| writer.close(false));
    }

    /// Stops, and deletes the copy.
    pub fn discard(&self) -> Result<()> {
        let mut writer = self.stop();
        writer.take().ok_or_else(reopened)?.discard(self.durable().unwrap_or_default())
    }

    fn durable(&self) -> Option<Head> {
        lock(&self.signals).durable
    }

    fn stop(&self) -> MutexGuard<'_, Option<CopyWriter>> {
        lock(&self.signals).is_stopped = true;
        self.changed.notify_one();
        let _ = lock(&self.thread).take().map(JoinHandle::join);
        lock(&self.writer)
    }

    fn run(&self) {
        let mut failures = 0;
        while let Some(head) = self.await_work(failures) {
            let filed =
                lock(&self.writer).as_mut().map(|writer| writer.catch_up(head, &|| self.is_stopped()));
            failures = if filed.is_some_and(|filed| self.note(filed)) { 0 } else { failures + 1 };
        }
    }

    /// Keeps any damage for the engine to mend, and returns whether the filing went well.
    fn note(&self, filed: Result<()>) -> bool {
        if let Err(damage @ Error::Damaged { .. }) = &filed {
            let _ = self.damage.set(damage.clone());
        }
        filed.is_ok()
    }

    /// Waits until there is something to file, and then for a while, in case more comes. `None` once stopped.
    fn await_work(&self, failures: u32) -> Option<Head> {
        let idle = |signals: &mut Signals| signals.waiting.is_none() && !signals.is_stopped;
        let signals =
            self.changed.wait_while(lock(&self.signals), idle).unwrap_or_else(PoisonError::into_inner);
        let pause = RETRY_MAX.min(QUIET * (1 << failures.min(16)));
        let early = |signals: &mut Signals| {
            !signals.is_stopped && (failures > 0 || signals.waiting < Some(FILING_BYTES))
        };
        let (mut signals, _) =
            self.changed.wait_timeout_while(signals, pause, early).unwrap_or_else(PoisonError::into_inner);
        signals.waiting = None;
        signals.durable.filter(|_| !signals.is_stopped)
    }
}

fn reopened() -> Error {
    Error::Storage("the journal was opened again meanwhile".into())
}
