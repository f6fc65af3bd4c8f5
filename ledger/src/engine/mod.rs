//! Runs requests against one store: decide, append, sync, and only then answer.

mod alarm;
mod changes;
mod commands;
mod draft;
mod group;
mod plans;
pub(crate) mod request;
mod rewriter;
mod settle;
mod storage;
mod transactor;

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use batonlog_core::rules::{HostEnd, Stop};
use batonlog_core::{Host, Position};

use self::alarm::Alarm;
pub(crate) use self::commands::Submission;
use self::group::Group;
use self::rewriter::Rewriter;
use self::transactor::Transactor;
use crate::Result;
use crate::engine::request::{Body, Request, Response, Served, Trouble};
use crate::log::Store;
use crate::threads::{Signal, lock};

/// The longest that a watch is held, whatever it asks for.
const WATCH_MAX: Duration = Duration::from_secs(1);

pub(crate) struct Engine {
    /// None once it is closed. Held through each sync, so that no query sees what is not yet durable.
    transactor: Mutex<Option<Transactor>>,
    submissions: Arc<Group<Submission, Served>>,
    bell: Arc<Signal>,
    alarm: Arc<Alarm>,
    rewriter: Mutex<Rewriter>,
    itself: Weak<Self>,
}

impl Engine {
    /// The bell is rung for each commit. A store that others write to rings it for theirs.
    pub fn start(store: Box<dyn Store>, bell: Arc<Signal>) -> Arc<Self> {
        let transactor = Mutex::new(Some(Transactor::new(store)));
        Arc::new_cyclic(|itself: &Weak<Self>| {
            let (engine, same, itself) = (itself.clone(), itself.clone(), itself.clone());
            let alarm = Alarm::new(move || engine.upgrade().is_none_or(|engine| engine.expire()));
            let submissions = Group::new(move |batch| {
                let engine = same.upgrade().ok_or(Trouble::Gone);
                let served =
                    engine.and_then(|engine| engine.with_log(|transactor| Ok(transactor.submit(batch))));
                served.unwrap_or_else(|trouble| batch.iter().map(|_| Err(trouble.clone())).collect())
            });
            Self { transactor, submissions, bell, alarm, rewriter: Mutex::default(), itself }
        })
    }

    /// Records what is due though nobody asks, so that waiters wake.
    fn expire(&self) -> bool {
        self.with_log(|transactor| transactor.transact(|_, _| Ok(()))).is_ok()
    }

    pub fn serve(&self, caller: &Host, request: &Request) -> Served {
        match request {
            Request::Submit { first, commands } => {
                let submission =
                    Submission { caller: caller.clone(), first: *first, commands: commands.clone() };
                self.submit(vec![submission]).pop().expect("each submission is answered")
            }
            Request::Ask(query) => self.respond(|transactor| {
                transactor.look(|state, store| {
                    match store.vouch().map(|()| query.answer(state, caller, store.now()))? {
                        Ok(answer) => Ok(Body::Answer(answer)),
                        Err(Stop::Refused(refusal)) => Err(crate::Error::from(refusal).into()),
                        Err(Stop::Unavailable(unavailable)) => Err(unavailable.into()),
                    }
                })
            }),
            Request::Read { after, task } => self.respond(|transactor| {
                transactor.look(|state, store| {
                    store.vouch()?;
                    let mut page = store.read(*after, task.as_ref())?;
                    if !state.erasures().is_empty() {
                        page.records.iter_mut().for_each(|record| record.erase_if(state.erasures()));
                    }
                    Ok(Body::Page(page))
                })
            }),
            Request::Watch { after, wait_ms } => self.watch(*after, Duration::from_millis(*wait_ms)),
            Request::Settle { seen, requests, error } => self.respond(|transactor| {
                transactor.settle(caller.id, *seen, requests.clone(), error).map(Body::Outcomes)
            }),
            Request::Purged { through } => self.purged(*through),
            Request::Mend {} => self.respond(|transactor| transactor.mend().map(|()| Body::Nothing)),
            Request::Leave {} => self.respond(|transactor| {
                transactor
                    .transact(|draft, _| Ok(draft.end(caller.id, HostEnd::Left)?))
                    .map(|()| Body::Nothing)
            }),
        }
    }

    /// Runs these in one sync, with any others that are waiting.
    pub fn submit(&self, submissions: Vec<Submission>) -> Vec<Served> {
        if submissions.iter().all(|submission| submission.trim().is_none()) {
            return self.submissions.join(submissions);
        }
        let alone = |submission: Submission| match submission.trim() {
            Some(before) => vec![self.trim(submission, before)],
            None => self.submissions.join(vec![submission]),
        };
        submissions.into_iter().flat_map(alone).collect()
    }

    fn watch(&self, after: Position, wait: Duration) -> Served {
        let look = |transactor: &mut Transactor| {
            let (mut changes, supposed) = transactor.look(|state, store| {
                store.vouch()?;
                store.listen();
                Ok((changes::after(after, state, store)?, state.now().position))
            })?;
            changes.unrecorded = supposed > transactor.head().position;
            Ok(Body::Changes(changes))
        };
        let heard = self.bell.rings();
        let response = self.respond(look)?;
        if response.head.position > after {
            return Ok(response);
        }
        self.bell.wait(heard, wait.min(WATCH_MAX));
        self.respond(look)
    }

    fn respond(&self, work: impl FnOnce(&mut Transactor) -> Result<Body, Trouble>) -> Served {
        self.with_log(|transactor| work(transactor).map(|body| Response { head: transactor.head(), body }))
    }

    fn with_log<T>(&self, work: impl FnOnce(&mut Transactor) -> Result<T, Trouble>) -> Result<T, Trouble> {
        let mut guard = lock(&self.transactor);
        let transactor = guard.as_mut().ok_or(Trouble::Gone)?;
        let before = transactor.head();
        let result = crate::threads::catch_panic(|| work(transactor)).unwrap_or_else(|panic| {
            transactor.distrust();
            Err(Trouble::InDoubt(panic))
        });
        transactor.store().rest();
        if let Some(within) = transactor.until_due() {
            self.alarm.set(within);
        }
        self.adopt_erasures(transactor);
        let moved = transactor.head() != before;
        drop(guard);
        if moved {
            self.bell.ring();
        }
        result
    }

    /// Whether its store has found that it is not the one that was opened.
    pub fn has_lost_its_store(&self) -> bool {
        lock(&self.transactor).as_mut().is_some_and(|transactor| transactor.store().vouch().is_err())
    }

    /// Closes the store. Whoever asks after this is told that the keeper has gone.
    pub fn close(&self) -> Result<()> {
        self.finish_rewriting();
        let closed = lock(&self.transactor).take().map_or(Ok(()), Transactor::close);
        self.alarm.clear();
        self.bell.ring();
        closed
    }
}
