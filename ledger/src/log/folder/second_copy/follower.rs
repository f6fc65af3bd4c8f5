//! A keeper's handle on the thread that writes to sled, off the commit's path.

use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use batonlog_core::Head;

use super::copies::Copies;
use super::signals::{Ending, FILING_BYTES, SledWriterControl};
use super::sled_writer::{SledWriter, Trust};
use crate::log::folder::journal::FolderGuard;
use crate::log::folder::layout::Layout;
use crate::log::folder::stamp::Sled;
use crate::threads::lock;
use crate::{Error, Result};

/// How long a closing keeper goes on with a rebuilding. The next one takes it up.
const REBUILD_WHILE_CLOSING: Duration = Duration::from_secs(1);

pub(crate) struct Follower {
    shared: Arc<SledWriterControl>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl Follower {
    /// `head` is where the journal ends, and `known` what the stamp promised.
    pub fn start(
        layout: &Layout,
        (copies, guard): (Arc<Copies>, Arc<FolderGuard>),
        boot: Option<String>,
        trust: Trust,
        (known, head): (Head, Head),
    ) -> Result<Self> {
        let shared = Arc::<SledWriterControl>::default();
        let filed = if trust == Trust::Whole { head } else { Head::default() };
        let mut sled_writer = SledWriter {
            layout: layout.clone(),
            copies,
            guard,
            shared: shared.clone(),
            boot,
            trust,
            known,
            opened_at: head,
            filed,
        };
        // Synced, or after a power cut the last keeper's stamp would say that no commit came after its close.
        let sled =
            if matches!(trust, Trust::Whole | Trust::Sound) { sled_writer.idle() } else { Sled::Unused };
        if let Err(error) = sled_writer
            .stamp(known, sled)
            .and_then(|file| file.sync_data().map_err(Error::io("sync", &layout.stamp())))
        {
            tracing::warn!(%error, "the stamp is out of date");
        }
        let thread =
            std::thread::Builder::new().name("batonlog-sled".into()).spawn(move || sled_writer.run());
        Ok(Self {
            shared,
            thread: Mutex::new(Some(thread.map_err(Error::io("start a thread for", &layout.sled()))?)),
        })
    }

    /// Says that the journal is durable up to `head`, with this many new bytes.
    pub fn tell(&self, head: Head, bytes: usize) {
        let mut signals = lock(&self.shared.signals);
        let before = signals.waiting;
        (signals.durable, signals.waiting) = (Some(head), Some(before.unwrap_or(0) + bytes));
        // Waking it would cost each commit a system call.
        if before.is_none_or(|before| before < FILING_BYTES && before + bytes >= FILING_BYTES) {
            self.shared.changed.notify_one();
        }
    }

    pub fn damage(&self) -> Option<&Error> {
        self.shared.damage.get()
    }

    /// Writes what is left and closes sled. With `patient`, that includes all of a rebuilding.
    pub fn close(&self, sealed: bool, patient: bool) {
        self.end(Ending::Close {
            sealed,
            deadline: (!patient).then(|| Instant::now() + REBUILD_WHILE_CLOSING),
        });
    }

    /// Stops at once.
    pub fn abandon(&self) {
        self.end(Ending::Abandon);
    }

    /// Stops, and deletes sled.
    pub fn discard(&self) -> Result<()> {
        self.end(Ending::Discard);
        let ended = || Err(Error::Storage("the journal was opened again meanwhile".into()));
        self.shared.discarded.get().cloned().unwrap_or_else(ended)
    }

    pub fn has_ended(&self) -> bool {
        lock(&self.shared.signals).ending.is_some()
    }

    /// The first ending counts, and every caller waits for it.
    fn end(&self, ending: Ending) {
        let mut thread = lock(&self.thread);
        lock(&self.shared.signals).ending.get_or_insert(ending);
        self.shared.changed.notify_one();
        let _ = thread.take().map(JoinHandle::join);
    }
}
