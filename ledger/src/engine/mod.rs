//! Runs requests against one store: decide, append, sync, and only then answer.
//!
//! A command goes from [`Engine::serve`] through `group_commit`, which gathers the callers that wait together, to
//! `submit`, which decides each command inside one transaction of the `transactor`.

mod alarm;
mod changes;
mod draft;
mod group_commit;
mod plans;
pub(crate) mod request;
mod rewriter;
mod settle;
mod storage;
mod submit;
mod transactor;

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use batonlog_core::rules::{HostEnd, RuleError};
use batonlog_core::{Host, Position};

use self::alarm::Alarm;
use self::group_commit::GroupCommit;
use self::request::{Body, Request, Response};
use self::rewriter::Rewriter;
pub(crate) use self::submit::Submission;
use self::transactor::Transactor;
use crate::Result;
use crate::error::Fault;
use crate::log::Store;
use crate::threads::{Signal, lock};

/// The longest that a watch is held, whatever it asks for.
const WATCH_MAX: Duration = Duration::from_secs(1);

pub(crate) struct Engine {
    /// None once the engine is closed. The lock is held through each sync, so that no query sees what is not yet durable.
    transactor: Mutex<Option<Transactor>>,
    submissions: Arc<GroupCommit<Submission, Result<Response, Fault>>>,
    new_commit: Arc<Signal>,
    /// The count of `new_commit` before a watch last read the store.
    watched: Mutex<Option<u64>>,
    alarm: Arc<Alarm>,
    rewriter: Mutex<Rewriter>,
    itself: Weak<Self>,
}

impl Engine {
    /// The engine signals `new_commit` for each of its commits, and a shared store for those of other engines.
    pub fn start(store: Box<dyn Store>, new_commit: Arc<Signal>) -> Arc<Self> {
        let transactor = Mutex::new(Some(Transactor::new(store)));
        Arc::new_cyclic(|itself: &Weak<Self>| {
            let (for_alarm, for_group, itself) = (itself.clone(), itself.clone(), itself.clone());
            let alarm = Alarm::new(move || for_alarm.upgrade().is_none_or(|engine| engine.expire()));
            let submissions = GroupCommit::new(move |batch| {
                let engine = for_group.upgrade().ok_or(Fault::keeper_left());
                let served = engine
                    .and_then(|engine| engine.with_transactor(|transactor| Ok(transactor.submit(batch))));
                served.unwrap_or_else(|fault| batch.iter().map(|_| Err(fault.clone())).collect())
            });
            let (watched, rewriter) = Default::default();
            Self { transactor, submissions, new_commit, watched, alarm, rewriter, itself }
        })
    }

    /// Records what is due though nobody asks, so that waiters wake.
    fn expire(&self) -> bool {
        self.with_transactor(|transactor| transactor.transact(|_, _| Ok(()))).is_ok()
    }

    pub fn serve(&self, caller: &Host, request: &Request) -> Result<Response, Fault> {
        match request {
            Request::Submit { first, commands } => {
                let submission =
                    Submission { caller: caller.clone(), first: *first, commands: commands.clone() };
                self.submit(vec![submission]).pop().expect("each submission is answered")
            }
            Request::Ask(query) | Request::Insist(query) => self.respond(|transactor| {
                transactor.read(|state, storage| {
                    storage.store.check_usable()?;
                    if matches!(request, Request::Ask(_)) && query.is_heavy(state)? {
                        return Ok(Body::Heavy);
                    }
                    match query.answer(state, caller, storage.now()) {
                        Ok(answer) => Ok(Body::Answer(answer)),
                        Err(RuleError::Refused(refusal)) => Err(crate::Error::from(refusal).into()),
                        Err(RuleError::Unavailable(unavailable)) => Err(unavailable.into()),
                    }
                })
            }),
            Request::Read { after, task } => self.respond(|transactor| {
                transactor.read(|state, storage| {
                    storage.store.check_usable()?;
                    let mut page = storage.read(*after, task.as_ref())?;
                    if !state.erasures().is_empty() {
                        page.records.iter_mut().for_each(|record| record.erase_if(state.erasures()));
                    }
                    Ok(Body::Page(page))
                })
            }),
            Request::Watch { after, wait_ms } => self.watch(*after, Duration::from_millis(*wait_ms)),
            Request::Settle { seen, requests, error } => self.respond(|transactor| {
                transactor.settle(caller.id, *seen, requests.clone(), error).map(Body::Settled)
            }),
            Request::Recall { commands } => {
                self.respond(|transactor| transactor.recall(caller, commands).map(Body::Outcomes))
            }
            Request::Purged { through } => self.purged(*through),
            Request::Mend {} => self.respond(|transactor| transactor.mend().map(|()| Body::Nothing)),
            Request::Leave {} => self.respond(|transactor| {
                transactor
                    .transact(|draft, _| Ok(draft.end_host(caller.id, HostEnd::Left)?))
                    .map(|()| Body::Nothing)
            }),
        }
    }

    /// Runs the submissions in one sync, with any others that are waiting.
    pub fn submit(&self, submissions: Vec<Submission>) -> Vec<Result<Response, Fault>> {
        if submissions.iter().all(|submission| submission.trim().is_none()) {
            return self.submissions.join(submissions);
        }
        let alone = |submission: Submission| match submission.trim() {
            Some(before) => vec![self.trim(submission, before)],
            None => self.submissions.join(vec![submission]),
        };
        submissions.into_iter().flat_map(alone).collect()
    }

    /// Sums up the commits after a position, and waits for one if there is none yet.
    fn watch(&self, after: Position, wait: Duration) -> Result<Response, Fault> {
        let read_changes = |transactor: &mut Transactor| {
            let (mut changes, folded) = transactor.read(|state, storage| {
                storage.store.check_usable()?;
                storage.store.shared().into_iter().for_each(|shared| shared.listen());
                Ok((changes::after(after, state, storage)?, state.now().position))
            })?;
            changes.unrecorded = folded > transactor.head().position;
            Ok(Body::Changes(changes))
        };
        let read = || {
            let seen = self.new_commit.count();
            let response = self.respond(read_changes);
            *lock(&self.watched) = response.is_ok().then_some(seen);
            response
        };
        let seen = self.new_commit.count();
        let is_behind = lock(&self.transactor).as_ref().is_none_or(|it| it.head().position > after);
        // A read costs a shared store a round trip, and finds no commit unless one has been signalled since the last.
        if is_behind || *lock(&self.watched) != Some(seen) {
            let response = read()?;
            if response.head.position > after {
                return Ok(response);
            }
        }
        self.new_commit.wait(seen, wait.min(WATCH_MAX));
        read()
    }

    /// Has every watch read the store now, and so record the death of any host.
    pub fn wake_watches(&self) {
        self.new_commit.notify();
    }

    fn respond(&self, work: impl FnOnce(&mut Transactor) -> Result<Body, Fault>) -> Result<Response, Fault> {
        self.with_transactor(|transactor| {
            work(transactor).map(|body| Response { head: transactor.head(), body })
        })
    }

    /// Runs one request under the lock, and then sets the alarm and wakes those who wait for its commits.
    fn with_transactor<T>(&self, work: impl FnOnce(&mut Transactor) -> Result<T, Fault>) -> Result<T, Fault> {
        let mut guard = lock(&self.transactor);
        let transactor = guard.as_mut().ok_or(Fault::keeper_left())?;
        let before = transactor.head();
        let result = crate::threads::catch_panic(|| work(transactor)).unwrap_or_else(|panic| {
            transactor.distrust();
            Err(Fault::InDoubt(panic))
        });
        transactor.storage.end_request();
        if let Some(within) = transactor.until_due() {
            self.alarm.set(within);
        }
        self.adopt_erasures(transactor);
        let moved = transactor.head() != before;
        drop(guard);
        if moved {
            self.new_commit.notify();
        }
        result
    }

    /// Whether the folder has been replaced or deleted since the engine opened it.
    pub fn has_lost_its_store(&self) -> bool {
        lock(&self.transactor)
            .as_mut()
            .is_some_and(|transactor| transactor.storage.store.check_usable().is_err())
    }

    /// Closes the store. Whoever asks after this is told that the keeper has gone.
    pub fn close(&self) -> Result<()> {
        self.finish_rewriting();
        let closed = lock(&self.transactor).take().map_or(Ok(()), |it| it.storage.close(it.state));
        self.alarm.clear();
        self.new_commit.notify();
        closed
    }
}
