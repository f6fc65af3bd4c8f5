//! Serves all of a host's waits with a single watch request to the engine.
//!
//! A wait polls the ledger, and parks under the topics that could change what it saw. One thread follows the log
//! for as long as any wait is parked, and wakes the waits that each commit concerns.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use batonlog_core::Position;
use batonlog_projections::Topic;

use crate::connection::Connection;
use crate::engine::request::Changes;
use crate::threads::{self, lock};
use crate::{Error, Result};

/// The pause after commits that woke nobody. Later commits then arrive in batches, which costs busy writers less.
const GATHER: Duration = Duration::from_millis(2);
/// How often the waits of a host that has ended poll. Only a subscription goes on waiting then.
const ENDED_POLL: Duration = Duration::from_millis(100);
/// How long the following thread stays alive after the last wait has ended.
const LINGER: Duration = Duration::from_secs(1);

/// Tells a wait to poll again, or gives it the error that keeps the log from being followed.
pub(crate) type WakeUp = Box<dyn FnOnce(Result<()>) + Send>;

/// The last commit that a wait is known to have no interest in. A trim may drop the commits up to there.
#[derive(Clone, Debug, Default)]
pub(crate) struct Passed(Arc<AtomicU64>);

impl Passed {
    pub fn get(&self) -> Position {
        self.0.load(Ordering::Relaxed)
    }
}

pub(super) struct Waiters {
    connection: Arc<Connection>,
    parked: Mutex<Parked>,
    first_parked: Condvar,
}

#[derive(Default)]
struct Parked {
    waits: HashMap<u64, (Vec<Topic>, Option<Passed>, WakeUp)>,
    by_topic: BTreeSet<(Topic, u64)>,
    last_number: u64,
    /// The last commit that the waits have been woken for, or `None` while the log is not being followed.
    through: Option<Position>,
    has_thread: bool,
}

/// Stands for a parked wait. Dropping the guard cancels the wait.
pub(crate) struct WaitGuard(Arc<Waiters>, u64);

impl Drop for WaitGuard {
    fn drop(&mut self) {
        lock(&self.0.parked).take(self.1);
    }
}

impl Waiters {
    pub fn new(connection: Arc<Connection>) -> Arc<Self> {
        Arc::new(Self { connection, parked: Mutex::default(), first_parked: Condvar::new() })
    }

    /// Calls `wake` once, when a commit after `seen` may be about one of the topics.
    pub fn park(
        self: &Arc<Self>,
        seen: Position,
        topics: Vec<Topic>,
        passed: Option<Passed>,
        wake: WakeUp,
    ) -> Result<WaitGuard> {
        let mut parked = lock(&self.parked);
        if !parked.has_thread {
            let waiters = self.clone();
            threads::spawn("follow", move || waiters.follow())?;
            parked.has_thread = true;
        }
        if parked.through.is_none() {
            self.first_parked.notify_one();
        }
        parked.last_number += 1;
        let number = parked.last_number;
        if *parked.through.get_or_insert(seen) > seen {
            // The thread has already passed commits that this wait has not seen, and kept no topics for them.
            drop(parked);
            wake(Ok(()));
        } else {
            parked.by_topic.extend(topics.iter().map(|topic| (topic.clone(), number)));
            parked.waits.insert(number, (topics, passed, wake));
        }
        Ok(WaitGuard(self.clone(), number))
    }

    fn follow(&self) {
        while let Some(after) = self.next_round() {
            let watched = self.connection.watch(after);
            let mut parked = lock(&self.parked);
            let (concerned, caught_up) = match &watched {
                // Deaths that a full disk keeps out of the log may concern anyone, and so may commits that were trimmed.
                Ok((changes, head)) if !changes.unrecorded && !changes.overtaken => {
                    (parked.concerned(changes), changes.through >= *head)
                }
                _ => (parked.waits.keys().copied().collect(), true),
            };
            let woken: Vec<_> = concerned.into_iter().filter_map(|number| parked.take(number)).collect();
            parked.through = watched.as_ref().ok().map(|(changes, _)| changes.through);
            drop(parked);
            if woken.is_empty() && caught_up {
                std::thread::sleep(GATHER);
            }
            // Each wait learns of the host's end from its own poll.
            let has_ended = matches!(watched, Err(Error::HostEnded(_)));
            let followed = if has_ended { Ok(()) } else { watched.map(drop) };
            woken.into_iter().for_each(|wake| wake(followed.clone()));
            if has_ended {
                std::thread::sleep(ENDED_POLL);
            }
        }
    }

    /// The position to follow from, or `None` if the thread should end because nobody has waited for a while.
    fn next_round(&self) -> Option<Position> {
        let mut parked = lock(&self.parked);
        if parked.waits.is_empty() {
            parked.through = None;
            let waited =
                self.first_parked.wait_timeout_while(parked, LINGER, |parked| parked.through.is_none());
            parked = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
        parked.has_thread = parked.through.is_some();
        parked.through
    }
}

impl Parked {
    fn concerned(&self, changes: &Changes) -> Vec<u64> {
        let under = |topic: &Topic| self.by_topic.range((topic.clone(), 0)..=(topic.clone(), u64::MAX));
        changes.topics.iter().flat_map(under).map(|(_, number)| *number).collect()
    }

    fn take(&mut self, number: u64) -> Option<WakeUp> {
        let (topics, passed, wake) = self.waits.remove(&number)?;
        if let Some((Passed(passed), through)) = passed.zip(self.through) {
            passed.fetch_max(through, Ordering::Relaxed);
        }
        for topic in topics {
            self.by_topic.remove(&(topic, number));
        }
        Some(wake)
    }
}

#[cfg(test)]
mod tests {
    use batonlog_core::command::{Kill, Start};

    use super::*;
    use crate::Ledger;

    #[test]
    fn a_commit_wakes_only_the_waits_that_it_concerns() {
        let (ledger, (wake, woken)) = (Ledger::in_memory(), std::sync::mpsc::channel());
        let seen = ["P", "Q"].map(|task| ledger.send(Start::new().task(task)).unwrap().position)[1];
        let topics = [Topic::Task("P".into()), Topic::Task("Q".into()), Topic::Kind("started".into())];
        let _guards = topics.clone().map(|topic| {
            let (wake, topics) = (wake.clone(), vec![topic.clone()]);
            ledger.0.waiters.park(
                seen,
                topics,
                None,
                Box::new(move |followed| drop(wake.send((topic, followed)))),
            )
        });
        let next = || woken.recv_timeout(Duration::from_secs(60)).unwrap();
        ledger.send(Kill::new("Q")).unwrap();
        assert_eq!(next(), (topics[1].clone(), Ok(())));
        ledger.send(Start::new()).unwrap();
        assert_eq!(next(), (topics[2].clone(), Ok(())));
        assert_eq!(lock(&ledger.0.waiters.parked).waits.len(), 1);
    }
}
