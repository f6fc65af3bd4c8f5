//! Lets callers that wait together share one sync.
//!
//! There is no thread in between: one caller leads, and does the work of all who have queued. A lone caller
//! therefore pays for no switch of threads.

use std::sync::Mutex;
use std::sync::mpsc::{SyncSender, sync_channel};

use crate::threads::lock;

pub(super) struct Group<Job, Done>(Mutex<Queue<Job, Done>>);

struct Queue<Job, Done> {
    jobs: Vec<Job>,
    /// Each with the count of its jobs.
    callers: Vec<(SyncSender<Turn<Done>>, usize)>,
    led: bool,
}

enum Turn<Done> {
    Lead,
    Done(Vec<Done>),
}

impl<Job, Done> Default for Group<Job, Done> {
    fn default() -> Self {
        Self(Mutex::new(Queue { jobs: Vec::new(), callers: Vec::new(), led: false }))
    }
}

impl<Job, Done> Group<Job, Done> {
    /// Gets the jobs done, by this caller's `work` or another's. `work` answers each job, and does not panic.
    pub fn join(&self, jobs: Vec<Job>, work: impl Fn(&[Job]) -> Vec<Done>) -> Vec<Done> {
        let mut queue = lock(&self.0);
        if !std::mem::replace(&mut queue.led, true) {
            // Nobody leads, so nobody has queued.
            drop(queue);
            let done = work(&jobs);
            self.pass_the_lead();
            return done;
        }
        let (caller, turns) = sync_channel(1);
        queue.callers.push((caller, jobs.len()));
        queue.jobs.extend(jobs);
        drop(queue);
        loop {
            match turns.recv().expect("a leader answers every job that it takes") {
                Turn::Done(done) => return done,
                Turn::Lead => self.lead(&work),
            }
        }
    }

    fn lead(&self, work: impl Fn(&[Job]) -> Vec<Done>) {
        let mut queue = lock(&self.0);
        let (jobs, callers) = (std::mem::take(&mut queue.jobs), std::mem::take(&mut queue.callers));
        drop(queue);
        let mut done = work(&jobs).into_iter();
        // The next sync starts before these callers are woken.
        self.pass_the_lead();
        for (caller, count) in callers {
            let _ = caller.send(Turn::Done(done.by_ref().take(count).collect()));
        }
    }

    fn pass_the_lead(&self) {
        let mut queue = lock(&self.0);
        queue.led = queue.callers.first().is_some_and(|(next, _)| next.send(Turn::Lead).is_ok());
    }
}
