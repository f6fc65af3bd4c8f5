//! sled, and the thread that brings it up to the journal off the commit's path.

mod blocks;
mod db;
mod locator;
mod shelves;
mod spare;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;

use batonlog_core::{Head, Lookup, Position, Unavailable};

pub(crate) use self::shelves::{Filing, Shelves};
pub(crate) use self::spare::Spare;
use super::journal::Mark;
use super::layout::Layout;
use super::stamp::{Sled, Stamp, outline};

pub(crate) struct Index {
    shared: Arc<Shared>,
    follower: Option<(SyncSender<Job>, JoinHandle<()>)>,
}

enum Job {
    File(Box<Filing>),
    /// Dropped when its turn comes.
    Drain(SyncSender<()>),
}

struct Shared {
    shelves: Arc<Shelves>,
    stamper: Stamper,
    filed: AtomicU64,
    failure: OnceLock<Unavailable>,
}

#[derive(Clone)]
struct Stamper {
    layout: Layout,
    boot: Option<String>,
    /// What an earlier stamp promised, which a rebuild must not take back.
    known: Head,
}

impl Stamper {
    fn write(&self, head: Head, sled: Sled) -> std::io::Result<std::fs::File> {
        let head = std::cmp::max_by_key(self.known, head, |head| head.position);
        Stamp { head, sled }.write(&self.layout)
    }

    fn writing(&self, head: Head) -> std::io::Result<std::fs::File> {
        self.write(head, Sled::Writing { boot: self.boot.clone() })
    }

    fn idle(&self, head: Head) {
        // If this fails, the stamp still says `Writing`, which is safe.
        if let Ok(files) = outline(&self.layout.sled(), true) {
            let _ = self.write(head, Sled::Idle { boot: self.boot.clone(), files });
        }
    }
}

fn unavailable(error: std::io::Error) -> Unavailable {
    Unavailable(format!("cannot keep sled up to date: {error}"))
}

impl Index {
    /// Opens sled, or makes it, and says where in the journal it stands.
    pub fn open(layout: &Layout, boot: Option<String>, known: Head) -> Lookup<(Self, Mark)> {
        let stamper = Stamper { layout: layout.clone(), boot, known };
        // Synced, or after a power cut an older stamp would vouch for what sled was writing.
        stamper.writing(known).and_then(|file| file.sync_data()).map_err(unavailable)?;
        let shelves = Arc::new(Shelves::open(&layout.sled())?);
        let (mark, usable) = shelves.mark()?;
        if !usable {
            return Err(Unavailable("another version of batonlog laid sled out".into()));
        }
        shelves.flush()?;
        stamper.idle(mark.head);

        let filed = AtomicU64::new(mark.head.position);
        let shared = Arc::new(Shared { shelves, stamper, filed, failure: OnceLock::new() });
        // One filing may wait. Past that, writers wait too, so that memory stays bounded.
        let (jobs, queue) = sync_channel(1);
        let follower = shared.clone();
        let follow = move || queue.into_iter().for_each(|job| follower.run(job));
        let thread =
            std::thread::Builder::new().name("batonlog-sled".into()).spawn(follow).map_err(unavailable)?;
        Ok((Self { shared, follower: Some((jobs, thread)) }, mark))
    }

    pub fn shelves(&self) -> &Arc<Shelves> {
        &self.shared.shelves
    }

    /// The last position that sled has.
    pub fn filed(&self) -> Position {
        self.shared.filed.load(Ordering::Acquire)
    }

    /// Fails once any filing has.
    pub fn check(&self) -> Lookup<()> {
        self.shared.failure.get().cloned().map_or(Ok(()), Err)
    }

    pub fn file(&self, filing: Filing) {
        self.send(Job::File(filing.into()));
    }

    /// Waits for every filing so far.
    pub fn drain(&self) -> Lookup<()> {
        let (done, wait) = sync_channel(0);
        self.send(Job::Drain(done));
        let _ = wait.recv();
        self.check()
    }

    fn send(&self, job: Job) {
        if self.follower.as_ref().is_none_or(|(jobs, _)| jobs.send(job).is_err()) {
            let _ = self.shared.failure.set(Unavailable("the thread that writes to sled has ended".into()));
        }
    }

    /// Closes sled and, if the journal was `sealed` at a head that sled has too, says so in the stamp.
    pub fn close(self, sealed: Option<Head>) {
        let sealed = sealed.filter(|head| self.drain().is_ok() && self.filed() == head.position);
        let stamper = self.shared.stamper.clone();
        drop(self);
        let outlines = [stamper.layout.sled(), stamper.layout.journal()].map(|path| outline(&path, true));
        if let (Some(head), [Ok(files), Ok(journal)]) = (sealed, outlines) {
            let _ = stamper.write(head, Sled::Closed { files, journal });
        }
    }
}

impl Shared {
    fn run(&self, job: Job) {
        match job {
            // A checkpoint holds only what changed, so none can follow one that failed.
            Job::File(filing) if self.failure.get().is_none() => {
                if let Err(failure) = self.file(&filing) {
                    let _ = self.stamper.write(filing.mark.head, Sled::Unused);
                    let _ = self.failure.set(failure);
                }
            }
            Job::File(_) => {}
            Job::Drain(done) => drop(done),
        }
    }

    fn file(&self, filing: &Filing) -> Lookup<()> {
        let head = filing.mark.head;
        let _span = tracing::debug_span!("checkpoint", position = head.position).entered();
        self.stamper.writing(head).map_err(unavailable)?;
        self.shelves.file(filing)?;
        self.shelves.flush()?;
        self.stamper.idle(head);
        self.filed.store(head.position, Ordering::Release);
        Ok(())
    }
}

impl Drop for Index {
    fn drop(&mut self) {
        if let Some((jobs, thread)) = self.follower.take() {
            drop(jobs);
            let _ = thread.join();
        }
    }
}
