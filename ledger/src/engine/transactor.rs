//! Runs each request as a transaction: catch up with the log, decide, append, and fold the new commits.
//!
//! [`Transactor::retry`] runs a request again after a conflict with another writer, or after loading a state that could
//! not be trusted. The last commit of a rewrite is not a request, so [`Transactor::finish_rewrite`] has its own loop.

use std::time::Duration;

use batonlog_core::rules::HostEnd;
use batonlog_core::{Commit, Event, Head, HostId, Moment, Time, View};
use batonlog_projections::State;

use super::Engine;
use super::draft::Draft;
use super::storage::Storage;
use crate::error::Fault;
use crate::log::record::Record;
use crate::log::salts::Salts;
use crate::log::{Rewrite, Store};
use crate::outages::{Outages, TICK};
use crate::threads::lock;
use crate::{Error, Result};

/// How often one request may load the state again. Every load after the first checks the whole log.
const RELOADS_MAX: usize = 2;
/// The longest that a database goes without a query, since some providers close one after five idle minutes.
const QUIET_MAX: Duration = Duration::from_secs(60);
/// The same while a task has a time limit, since the database's clock may be set forward.
const QUIET_WITH_A_LIMIT_MAX: Duration = Duration::from_secs(10);

impl Engine {
    /// Tells a new engine that the keeper before it died, and may have been paused for long before that.
    pub fn succeed_a_dead_keeper(&self) {
        lock(&self.transactor).iter_mut().for_each(|it| it.outages = Outages::since_the_last_commit());
    }
}

pub(super) struct Transactor {
    pub storage: Storage,
    /// The state as of the storage's head. None when it must be loaded again, which also undoes a failed append.
    pub state: Option<State>,
    /// Whether the next load must check the whole log, and trust no checkpoint.
    distrusted: bool,
    salts: Salts,
    outages: Outages,
    /// Verdicts on ambiguous commits, which go in with the next append that works.
    pub pending_verdicts: Vec<(HostId, Vec<Event>)>,
}

impl Transactor {
    pub fn new(store: Box<dyn Store>) -> Self {
        let storage = Storage::new(store);
        Self {
            storage,
            state: None,
            distrusted: false,
            salts: Salts::new(),
            outages: Outages::default(),
            pending_verdicts: Vec::new(),
        }
    }

    pub fn head(&self) -> Head {
        self.storage.head
    }

    /// Drops the state, and has the next load check the whole log.
    pub fn distrust(&mut self) {
        (self.state, self.distrusted) = (None, true);
    }

    /// Checks the whole log, mends it if it can, and loads the state again.
    pub fn mend(&mut self) -> Result<(), Fault> {
        self.distrust();
        self.read(|_, _| Ok(()))
    }

    /// Appends the commits that `stage` drafts, after any deaths and expiries. `stage` may run again on a newer state.
    pub fn transact<T>(
        &mut self,
        mut stage: impl FnMut(&mut Draft<'_>, &mut Storage) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        self.retry(|transactor| transactor.try_transact(&mut stage))
    }

    /// Reads the state and the log, after recording any deaths and expiries.
    ///
    /// If those cannot be written, as on a full disk, `read` gets a copy of the state that has them all the same.
    pub fn read<T>(
        &mut self,
        mut read: impl FnMut(&State, &mut Storage) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        self.retry(|transactor| {
            let recorded = transactor.try_transact(&mut |_, _| Ok(()));
            match recorded {
                Ok(()) | Err(Fault::InDoubt(_) | Fault::Failed(Error::Storage(_))) => {}
                Err(fault) => return Err(fault),
            }
            let Self { state, storage, distrusted, salts, outages, .. } = transactor;
            let state = load(state, storage, distrusted)?;
            if recorded.is_ok() {
                return read(state, storage);
            }
            let mut copy = state.clone();
            let mut draft = Draft::new(&mut copy, storage.head, storage.now(), salts, outages);
            record_deaths(&mut draft, storage)?;
            while draft.expire()? {}
            read(draft.state()?, storage)
        })
    }

    /// Finishes a rewrite with the commit that `last` makes, and loads the log as that leaves it.
    pub fn finish_rewrite<T>(
        &mut self,
        rewrite: &mut dyn Rewrite,
        mut last: impl FnMut(&State, &mut Storage, Moment) -> Result<(Commit, T), Fault>,
    ) -> Result<T, Fault> {
        loop {
            // Each try is a request of its own, or a shared store would take itself to be current after a conflict.
            self.storage.end_request();
            self.transact(|_, storage| Ok(storage.store.check_usable()?))?;
            let Some(state) = &self.state else { continue };
            let at = Moment { position: self.head().position + 1, time: self.storage.now() };
            let (commit, done) = last(state, &mut self.storage, at)?;
            let record = Record::seal(&commit, self.head(), || self.salts.draw());
            let finished = match rewrite.finish(&record) {
                Err(Fault::Conflict) => continue,
                finished => finished.map(|()| self.storage.head = record.head()),
            };
            self.state = None;
            // If this load fails, the next request tries it again.
            let _ = self.read(|_, _| Ok(()));
            return finished.map(|()| done);
        }
    }

    fn retry<T>(&mut self, mut attempt: impl FnMut(&mut Self) -> Result<T, Fault>) -> Result<T, Fault> {
        let mut reloads = 0;
        loop {
            match attempt(self) {
                // Conflicts need no limit: each means that another writer has committed, so the ledger has moved on.
                Err(Fault::Conflict) => {}
                Err(Fault::Unsound(reason)) => {
                    tracing::warn!(%reason, "loading the projections again");
                    self.state = None;
                    if reloads == RELOADS_MAX {
                        return Err(Error::Storage(reason).into());
                    }
                    self.distrusted |= reloads > 0;
                    reloads += 1;
                }
                done => return done,
            }
        }
    }

    fn try_transact<T>(
        &mut self,
        stage: &mut impl FnMut(&mut Draft<'_>, &mut Storage) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let Self { state, storage, distrusted, salts, outages, pending_verdicts } = self;
        let state = load(state, storage, distrusted)?;
        storage.catch_up(state, |commit| {
            pending_verdicts.retain(|(host, events)| (host, events) != (&commit.host, &commit.events));
        })?;
        let now = look_at_the_clock(state, storage, outages);
        let mut draft = Draft::new(state, storage.head, now, salts, outages);
        let staged = stage_all(&mut draft, storage, pending_verdicts, stage)
            .and_then(|staged| storage.append(std::mem::take(&mut draft.records)).map(|()| staged));
        let staged = match staged {
            Ok(staged) => staged,
            Err(fault) => {
                if state.now().position != storage.head.position {
                    self.state = None;
                }
                return Err(fault);
            }
        };
        if staged.is_some() {
            pending_verdicts.clear();
        }
        // The commits are durable, so trouble in folding them must not make them run again.
        if draft.state().is_ok() {
            state.mark_logged();
            storage.checkpoint_if_due(state);
        } else {
            self.state = None;
        }
        // A draft that expiries filled had no room for the request, which starts again as it does after a conflict.
        staged.ok_or(Fault::Conflict)
    }

    /// How soon the engine must run again, though nobody asks it anything.
    pub fn until_due(&mut self) -> Option<Duration> {
        let Self { state, storage, outages, .. } = self;
        let due = state.as_ref().and_then(|state| {
            let now = look_at_the_clock(state, storage, outages);
            state.first_due().map(|(due, _)| due.since(now))
        });
        longest_sleep(due, storage.store.shared().is_some())
    }
}

fn longest_sleep(until_due: Option<Duration>, is_database: bool) -> Option<Duration> {
    match is_database {
        true => Some(until_due.map_or(QUIET_MAX, |left| left.min(QUIET_WITH_A_LIMIT_MAX))),
        false => until_due.map(|left| left.min(TICK)),
    }
}

/// The time now. A database goes on listening while one of its hosts is paused, so only a keeper has outages.
fn look_at_the_clock(state: &State, storage: &mut Storage, outages: &mut Outages) -> Time {
    let now = storage.now();
    if storage.store.shared().is_none() {
        outages.look(now, state.now().time, state.first_due().map(|(due, _)| due));
    }
    now
}

/// The state, which is loaded first if need be.
fn load<'a>(
    state: &'a mut Option<State>,
    storage: &mut Storage,
    distrusted: &mut bool,
) -> Result<&'a mut State> {
    if let Some(state) = state {
        return Ok(state);
    }
    let thorough = std::mem::take(distrusted);
    Ok(state.insert(match storage.load(thorough) {
        // A thorough load mends the damage from the second copy, if that has the commit.
        Err(Error::Damaged { .. }) if !thorough => storage.load(true)?,
        loaded => loaded?,
    }))
}

/// Drafts what the ledger owes and then the request's own commits. None if expiries alone have filled the draft:
/// they are then appended by themselves, and the request begins again.
fn stage_all<T>(
    draft: &mut Draft<'_>,
    storage: &mut Storage,
    verdicts: &[(HostId, Vec<Event>)],
    stage: &mut impl FnMut(&mut Draft<'_>, &mut Storage) -> Result<T, Fault>,
) -> Result<Option<T>, Fault> {
    record_deaths(draft, storage)?;
    while draft.expire()? {
        if draft.is_full() {
            return Ok(None);
        }
    }
    for (host, events) in verdicts {
        draft.push(Commit::new(draft.next(), *host, events.clone()))?;
    }
    stage(draft, storage).map(Some)
}

fn record_deaths(draft: &mut Draft<'_>, storage: &mut Storage) -> Result<(), Fault> {
    let dead = storage.store.dead_hosts(&mut draft.state()?.hosts().map(|host| host.id))?;
    Ok(dead.into_iter().try_for_each(|host| draft.end_host(host, HostEnd::Died))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quiet_host_wakes_each_minute_for_a_database_and_never_for_a_folder() {
        assert_eq!(longest_sleep(None, true), Some(Duration::from_secs(60)));
        assert_eq!(longest_sleep(None, false), None);
    }
}
