//! Runs purges and trims on a thread of their own, one at a time. Whoever waits for one asks again and again.
//!
//! So no request is held for long, no timeout applies, and a keeper that takes over is simply asked the same.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use batonlog_core::{Commit, Event, HostId, Position};
use batonlog_projections::State;
use batonlog_replay::{commit_of, decide};

use super::Engine;
use super::plans::{PlannedTrim, Planner};
use super::request::{Body, Done, Response};
use super::storage::Storage;
use super::submit::Submission;
use super::transactor::Transactor;
use crate::clock::new_id;
use crate::error::Fault;
use crate::log::{Purge, Rewrite};
use crate::threads::{self, catch_panic, lock};
use crate::{Error, Result};

/// A rewrite that fails may have met damage that the engine mends, or a journal that it has opened again.
const ATTEMPTS_MAX: usize = 3;
/// How long a planned trim, or a failure, waits for its caller to ask again.
const CALLER_WAIT: Duration = Duration::from_secs(2);
/// How long after a failure a purge that nobody waits for is tried again.
const RETRY_AFTER: Duration = Duration::from_secs(5);
/// How many erased tasks are looked up in one turn at the engine's lock.
const LOOKUPS_MAX: usize = 128;

#[derive(Clone, Copy, PartialEq)]
enum Job {
    Purge,
    Trim { before: Position },
}

#[derive(Default)]
pub(super) struct Rewriter {
    thread: Option<JoinHandle<()>>,
    closed: bool,
    ready: Option<Ready>,
    failure: Option<Failure>,
}

struct Ready {
    job: Job,
    planned: PlannedTrim,
    rewrite: Box<dyn Rewrite>,
    /// The thread ends when this is dropped, which is after the rewrite.
    _in_use: Sender<()>,
}

struct Failure {
    job: Job,
    /// The error, until a caller has been told of it.
    error: Option<Error>,
    when: Instant,
}

impl Engine {
    /// Answers once every erasure up to this position is purged.
    pub(super) fn purged(&self, through: Position) -> Result<Response, Fault> {
        let mut pending = false;
        let response = self.respond(|transactor| {
            pending = transactor.read(|state, storage| {
                Ok(storage.store.check_usable().map(|()| state.erasures().reach(through))?)
            })?;
            Ok(Body::Nothing)
        })?;
        if pending { Err(self.order(Job::Purge)) } else { Ok(response) }
    }

    /// Runs the trim that a submission starts with.
    pub(super) fn trim(&self, submission: Submission, before: Position) -> Result<Response, Fault> {
        let job = Job::Trim { before };
        let mut ready = lock(&self.rewriter).ready.take_if(|ready| ready.job == job);
        let served = match &mut ready {
            Some(ready) => self.respond(|transactor| ready.commit(transactor, &submission)),
            // The rules may refuse it, or find nothing to do.
            None => self.submissions.join(vec![submission]).pop().expect("each submission is answered"),
        };
        drop(ready);
        served.map_err(|fault| if matches!(fault, Fault::Later) { self.order(job) } else { fault })
    }

    /// Finishes a purge that has failed, or whose host has ended or given up waiting, even if nobody asks anything.
    pub(super) fn adopt_erasures(&self, transactor: &mut Transactor) {
        let Some(state) = transactor.state.as_ref().filter(|state| !state.erasures().is_empty()) else {
            return;
        };
        let is_overdue = state.overdue_purges(transactor.storage.now()).next().is_some();
        let mut rewriter = lock(&self.rewriter);
        let failed = rewriter.failure.as_ref().map(|failure| failure.when.elapsed());
        if failed.map_or(is_overdue, |since| since > RETRY_AFTER) {
            self.start_job(&mut rewriter, Job::Purge);
        }
        self.alarm.set(RETRY_AFTER);
    }

    /// Waits for the rewrite that is under way, and starts no other.
    pub(super) fn finish_rewriting(&self) {
        let mut rewriter = lock(&self.rewriter);
        rewriter.closed = true;
        let (thread, ready) = (rewriter.thread.take(), rewriter.ready.take());
        drop((rewriter, ready));
        let _ = thread.map(JoinHandle::join);
    }

    /// Returns the job's error if it has just failed. Otherwise starts the job, if need be, and returns `Later`.
    fn order(&self, job: Job) -> Fault {
        let mut rewriter = lock(&self.rewriter);
        let recent = |failure: &&mut Failure| failure.job == job && failure.when.elapsed() < CALLER_WAIT;
        if let Some(error) = rewriter.failure.as_mut().filter(recent).and_then(|failure| failure.error.take())
        {
            return error.into();
        }
        self.start_job(&mut rewriter, job);
        Fault::Later
    }

    fn start_job(&self, rewriter: &mut Rewriter, job: Job) {
        let idle = !rewriter.closed && rewriter.thread.as_ref().is_none_or(JoinHandle::is_finished);
        let Some(engine) = self.itself.upgrade().filter(|_| idle) else { return };
        let failure = move |error| Failure { job, error: Some(error), when: Instant::now() };
        let work = move || {
            let done = catch_panic(|| engine.work(job)).unwrap_or_else(|panic| Err(Error::Storage(panic)));
            lock(&engine.rewriter).failure = done.err().map(failure);
        };
        match threads::spawn("rewrite", work) {
            Ok(thread) => rewriter.thread = Some(thread),
            Err(error) => rewriter.failure = Some(failure(error)),
        }
    }

    fn work(&self, job: Job) -> Result<()> {
        let mut attempts = 1;
        loop {
            let done = self.purge().and_then(|()| match job {
                Job::Purge => Ok(()),
                Job::Trim { before } => self.plan_trim(job, before),
            });
            let Err(error) = done else { return Ok(()) };
            tracing::warn!(%error, "the log could not be rewritten");
            // A rewrite that was dropped may have left the store to be opened again.
            let damaged = matches!(error, Error::Damaged { .. });
            let _ = self.with_transactor(|transactor| {
                if damaged { transactor.mend() } else { transactor.read(|_, _| Ok(())) }
            });
            if attempts == ATTEMPTS_MAX || matches!(error, Error::OutcomeUnknown(_) | Error::HostEnded(_)) {
                return Err(error);
            }
            attempts += 1;
        }
    }

    /// Begins a rewrite, once no other host has one under way.
    fn begin(&self) -> Result<Box<dyn Rewrite>> {
        let mut rewrite = self.read(|_, storage| {
            storage.check_may_rewrite()?;
            storage.store.rewrite()
        })?;
        while !rewrite.begin()? {
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(rewrite)
    }

    fn read<T>(&self, read: impl FnMut(&State, &mut Storage) -> Result<T, Fault>) -> Result<T> {
        Ok(self.with_transactor(|transactor| transactor.read(read))?)
    }

    /// Takes out the texts of every erasure so far, and records `purged`.
    fn purge(&self) -> Result<()> {
        let _span = tracing::info_span!("purge").entered();
        if self.read(|state, _| Ok(state.erasures().is_empty()))? {
            return Ok(());
        }
        let mut rewrite = self.begin()?;
        let (erasures, through) =
            self.read(|state, storage| Ok((state.erasures().clone(), storage.head.position)))?;
        let mut among = BTreeSet::new();
        for tasks in Vec::from_iter(erasures.tasks()).chunks(LOOKUPS_MAX) {
            among.extend(self.read(|state, _| Ok(state.commits_naming(tasks)?))?);
        }
        rewrite.purge(&Purge { erasures, among })?;
        Ok(self.with_transactor(|transactor| {
            // Another host may have done the same meanwhile.
            transactor.transact(|draft, _| match draft.state()?.erasures().reach(through) {
                true => Ok(draft.push(Commit::new(
                    draft.next(),
                    HostId::default(),
                    vec![Event::purged(through)],
                ))?),
                false => Ok(()),
            })
        })?)
    }

    fn plan_trim(&self, job: Job, before: Position) -> Result<()> {
        let _span = tracing::info_span!("trim", before).entered();
        // While this is held, a command that would change a tree which the trim drops has to wait.
        let under_way = Arc::new(before);
        self.with_transactor(|transactor| {
            transactor.storage.trim = Arc::downgrade(&under_way);
            Ok(())
        })?;
        let offered = self.offer_trim(job, before);
        drop(under_way);
        let _ = self.with_transactor(|transactor| {
            transactor.read(|_, storage| {
                storage.clear_after_trim();
                Ok(())
            })
        });
        offered
    }

    /// Rewrites the log for a trim, and waits until its caller has committed it, or it is given up.
    fn offer_trim(&self, job: Job, before: Position) -> Result<()> {
        let mut rewrite = self.begin()?;
        let mut planner = Planner::new(self.read(|_, storage| Ok(storage.log()?))?)?;
        let Some(planned) = planner.trim(&mut *rewrite, before).map_err(|error| planner.blame(error))? else {
            return Ok(());
        };
        drop(planner);
        let (_in_use, done) = channel();
        let mut rewriter = lock(&self.rewriter);
        rewriter.ready = Some(Ready { job, planned, rewrite, _in_use }).filter(|_| !rewriter.closed);
        drop(rewriter);
        let _ = done.recv_timeout(CALLER_WAIT);
        let unclaimed = lock(&self.rewriter).ready.take();
        drop(unclaimed);
        let _ = done.recv();
        Ok(())
    }
}

impl Ready {
    /// A trim is committed by its caller's own request, so one that is in doubt is classified as any other.
    fn commit(&mut self, transactor: &mut Transactor, submission: &Submission) -> Result<Body, Fault> {
        let Self { planned, rewrite, .. } = self;
        let Submission { caller, first, commands } = submission;
        let outcome = transactor.finish_rewrite(&mut **rewrite, |state, storage, at| {
            let mut decision = decide(state, caller, &commands[0], &new_id).map_err(Error::from)?;
            let is_alive = !storage.is_dead_before_joining(state, caller.id)?;
            if !(is_alive && decision.trims() && planned.still_holds(storage.log()?)?) {
                return Err(Fault::Later);
            }
            planned.trimming.complete(&mut decision, planned.digest);
            let commit = commit_of(&mut decision, at, caller.id, *first).ok_or(Fault::Later)?;
            let accepted = |reply| Done { reply, position: at.position, replayed: false };
            Ok((commit, decision.outcome.map(accepted)))
        })?;
        Ok(Body::Outcomes(vec![outcome]))
    }
}
