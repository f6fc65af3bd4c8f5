//! Runs requests against one store: decide, append, sync, and only then answer.

mod alarm;
mod changes;
mod commands;
mod draft;
mod group;
mod plans;
mod projector;
mod rewriter;
mod settle;
mod storage;

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use batonlog_core::rules::{HostEnd, Stop};
use batonlog_core::{Host, Position};

use self::alarm::Alarm;
pub(crate) use self::commands::Submission;
use self::group::Group;
use self::projector::Projector;
use self::rewriter::Rewriter;
use crate::Result;
use crate::keeper::request::{Body, Request, Response, Served, Trouble};
use crate::log::Store;
use crate::threads::{Bell, lock};

/// The longest that a watch is held, whatever it asks for.
const WATCH_MAX: Duration = Duration::from_secs(1);

pub(crate) struct Engine {
    /// None once it is closed. Held through each sync, so that no query sees what is not yet durable.
    projector: Mutex<Option<Projector>>,
    submissions: Arc<Group<Submission, Served>>,
    bell: Arc<Bell>,
    alarm: Arc<Alarm>,
    rewriter: Mutex<Rewriter>,
    itself: Weak<Self>,
}

impl Engine {
    /// The bell is rung for each commit. A store that others write to rings it for theirs.
    pub fn start(store: Box<dyn Store>, bell: Arc<Bell>) -> Arc<Self> {
        let projector = Mutex::new(Some(Projector::new(store)));
        Arc::new_cyclic(|itself: &Weak<Self>| {
            let (engine, same, itself) = (itself.clone(), itself.clone(), itself.clone());
            let alarm = Alarm::new(move || engine.upgrade().is_none_or(|engine| engine.expire()));
            let submissions = Group::new(move |batch| {
                let engine = same.upgrade().ok_or(Trouble::Gone);
                let served =
                    engine.and_then(|engine| engine.with_log(|projector| Ok(projector.submit(batch))));
                served.unwrap_or_else(|trouble| batch.iter().map(|_| Err(trouble.clone())).collect())
            });
            Self { projector, submissions, bell, alarm, rewriter: Mutex::default(), itself }
        })
    }

    /// Records what is due though nobody asks, so that waiters wake.
    fn expire(&self) -> bool {
        self.with_log(|projector| projector.transact(|_, _| Ok(()))).is_ok()
    }

    pub fn serve(&self, caller: &Host, request: &Request) -> Served {
        match request {
            Request::Submit { first, commands } => {
                let submission =
                    Submission { caller: caller.clone(), first: *first, commands: commands.clone() };
                self.submit(vec![submission]).pop().expect("each submission is answered")
            }
            Request::Ask(query) => self.respond(|projector| {
                projector.look(|state, store| {
                    match store.vouch().map(|()| query.answer(state, caller, store.now()))? {
                        Ok(answer) => Ok(Body::Answer(answer)),
                        Err(Stop::Refused(refusal)) => Err(crate::Error::from(refusal).into()),
                        Err(Stop::Unavailable(unavailable)) => Err(unavailable.into()),
                    }
                })
            }),
            Request::Read { after, task } => self.respond(|projector| {
                projector.look(|state, store| {
                    store.vouch()?;
                    let mut page = store.read(*after, task.as_ref())?;
                    if !state.erasures().is_empty() {
                        page.records.iter_mut().for_each(|record| record.erase_if(state.erasures()));
                    }
                    Ok(Body::Page(page))
                })
            }),
            Request::Watch { after, wait_ms } => self.watch(*after, Duration::from_millis(*wait_ms)),
            Request::Settle { seen, requests, error } => self.respond(|projector| {
                projector.settle(caller.id, *seen, requests.clone(), error).map(Body::Outcomes)
            }),
            Request::Purged { through } => self.purged(*through),
            Request::Mend {} => self.respond(|projector| projector.mend().map(|()| Body::Nothing)),
            Request::Leave {} => self.respond(|projector| {
                projector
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
        let look = |projector: &mut Projector| {
            let (mut changes, supposed) = projector.look(|state, store| {
                store.vouch()?;
                store.listen();
                Ok((changes::after(after, state, store)?, state.now().position))
            })?;
            changes.unrecorded = supposed > projector.head().position;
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

    fn respond(&self, work: impl FnOnce(&mut Projector) -> Result<Body, Trouble>) -> Served {
        self.with_log(|projector| work(projector).map(|body| Response { head: projector.head(), body }))
    }

    fn with_log<T>(&self, work: impl FnOnce(&mut Projector) -> Result<T, Trouble>) -> Result<T, Trouble> {
        let mut guard = lock(&self.projector);
        let projector = guard.as_mut().ok_or(Trouble::Gone)?;
        let before = projector.head();
        let result = crate::threads::unpanicked(|| work(projector)).unwrap_or_else(|panic| {
            projector.distrust();
            Err(Trouble::InDoubt(panic))
        });
        projector.store().rest();
        if let Some(within) = projector.until_due() {
            self.alarm.set(within);
        }
        self.adopt_erasures(projector);
        let moved = projector.head() != before;
        drop(guard);
        if moved {
            self.bell.ring();
        }
        result
    }

    /// Whether its store has found that it is not the one that was opened.
    pub fn has_lost_its_store(&self) -> bool {
        lock(&self.projector).as_mut().is_some_and(|projector| projector.store().vouch().is_err())
    }

    /// Closes the store. Whoever asks after this is told that the keeper has gone.
    pub fn close(&self) -> Result<()> {
        self.finish_rewriting();
        let closed = lock(&self.projector).take().map_or(Ok(()), Projector::close);
        self.alarm.clear();
        self.bell.ring();
        closed
    }
}
