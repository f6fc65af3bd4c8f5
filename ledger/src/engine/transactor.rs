//! Keeps the projections in step with the store, through conflicts, failed writes and damaged checkpoints.

use std::time::Duration;

use batonlog_core::rules::HostEnd;
use batonlog_core::{Commit, Event, Head, HostId, Moment, View};
use batonlog_projections::State;

use super::draft::Draft;
use super::storage::Storage;
use crate::engine::request::Trouble;
use crate::log::record::Record;
use crate::log::salts::Salts;
use crate::log::{Fault, Rewrite, Store};
use crate::{Error, Result};

/// Loads that one request may cause. All but the first are thorough.
const REPAIRS_MAX: usize = 2;

pub(super) struct Transactor {
    store: Storage,
    /// As of the store's head. None when it must be loaded again, which is also how a failed append is undone.
    state: Option<State>,
    distrusted: bool,
    salts: Salts,
    /// Verdicts on ambiguous commits, which go in with the next append that works.
    pub unrecorded: Vec<(HostId, Vec<Event>)>,
}

impl Transactor {
    pub fn new(store: Box<dyn Store>) -> Self {
        Self {
            store: Storage::new(store),
            state: None,
            distrusted: false,
            salts: Salts::new(),
            unrecorded: Vec::new(),
        }
    }

    pub fn head(&self) -> Head {
        self.store.head
    }

    /// None unless it is loaded.
    pub fn state(&self) -> Option<&State> {
        self.state.as_ref()
    }

    pub fn store(&mut self) -> &mut Storage {
        &mut self.store
    }

    pub fn distrust(&mut self) {
        (self.state, self.distrusted) = (None, true);
    }

    pub fn mend(&mut self) -> Result<(), Trouble> {
        self.distrust();
        self.look(|_, _| Ok(()))
    }

    /// Appends what `stage` drafts, after any deaths and expiries. `stage` may run again, on a newer state.
    pub fn transact<T>(
        &mut self,
        mut stage: impl FnMut(&mut Draft<'_>, &mut dyn Store) -> Result<T, Fault>,
    ) -> Result<T, Trouble> {
        self.persist(|transactor| {
            transactor.catch_up()?;
            transactor.append(&mut stage)
        })
    }

    /// Reads the state and the store. Deaths and expiries are recorded first or, if they cannot be, supposed.
    pub fn look<T>(
        &mut self,
        mut read: impl FnMut(&State, &mut Storage) -> Result<T, Fault>,
    ) -> Result<T, Trouble> {
        self.persist(|transactor| {
            let recorded = transactor.catch_up().and_then(|()| transactor.append(&mut |_, _| Ok(())));
            match recorded {
                Ok(()) | Err(Fault::InDoubt(_) | Fault::Failed(Error::Storage(_))) => transactor.load()?,
                Err(fault) => return Err(fault),
            }
            let Self { state: Some(state), store, salts, .. } = transactor else { return Err(unloaded()) };
            if recorded.is_ok() {
                return read(state, store);
            }
            let mut supposed = state.clone();
            let mut draft = Draft::new(&mut supposed, store.head, store.now(), salts);
            record_deaths(&mut draft, &mut **store)?;
            while draft.expire()? {}
            read(draft.state()?, store)
        })
    }

    /// Finishes a rewrite with the commit that `last` makes, and loads the log as that leaves it.
    pub fn switch<T>(
        &mut self,
        rewrite: &mut dyn Rewrite,
        mut last: impl FnMut(&State, &mut Storage, Moment) -> Result<(Commit, T), Trouble>,
    ) -> Result<T, Trouble> {
        loop {
            // As a request of its own, or the store would take itself to be current after a conflict.
            self.store.rest();
            self.transact(|_, store| Ok(store.vouch()?))?;
            let Some(state) = &self.state else { continue };
            let at = Moment { position: self.head().position + 1, time: self.store.now() };
            let (commit, done) = last(state, &mut self.store, at)?;
            let record = Record::seal(&commit, self.head(), || self.salts.draw());
            let finished = match rewrite.finish(&record) {
                Err(Fault::Conflict) => continue,
                Err(Fault::InDoubt(reason)) => Err(Trouble::InDoubt(reason)),
                Err(Fault::Unsound(reason)) => Err(Error::Storage(reason).into()),
                Err(Fault::Failed(error)) => Err(error.into()),
                Ok(()) => {
                    self.store.head = record.head();
                    Ok(done)
                }
            };
            self.state = None;
            // If this fails, the next request loads it.
            let _ = self.look(|_, _| Ok(()));
            return finished;
        }
    }

    fn persist<T>(&mut self, mut attempt: impl FnMut(&mut Self) -> Result<T, Fault>) -> Result<T, Trouble> {
        let mut repairs = 0;
        loop {
            match attempt(self) {
                Ok(done) => return Ok(done),
                // Another writer got on, so the ledger as a whole never stands still here.
                Err(Fault::Conflict) => {}
                Err(Fault::Unsound(reason)) => {
                    tracing::warn!(%reason, "loading the projections again");
                    self.state = None;
                    if repairs == REPAIRS_MAX {
                        return Err(Error::Storage(reason).into());
                    }
                    self.distrusted |= repairs > 0;
                    repairs += 1;
                }
                Err(Fault::InDoubt(reason)) => return Err(Trouble::InDoubt(reason)),
                Err(Fault::Failed(error)) => return Err(error.into()),
            }
        }
    }

    fn load(&mut self) -> Result<()> {
        if self.state.is_none() {
            let thorough = std::mem::take(&mut self.distrusted);
            self.state = Some(match self.store.load(thorough) {
                // A second copy may have what is damaged.
                Err(Error::Damaged { .. }) if !thorough => self.store.load(true)?,
                loaded => loaded?,
            });
        }
        Ok(())
    }

    fn catch_up(&mut self) -> Result<(), Fault> {
        self.load()?;
        let Some(state) = &mut self.state else { return Err(unloaded()) };
        loop {
            let head = self.store.head;
            let news = self.store.news(head)?;
            if news.is_empty() {
                return Ok(());
            }
            for record in news {
                let commit = record.commit_after(self.store.head)?;
                if commit.remnant().is_some() {
                    return Err(Fault::Unsound("the log has been trimmed".into()));
                }
                batonlog_replay::replay(state, &commit)?;
                self.store.head = record.head();
                self.unrecorded.retain(|(host, events)| (host, events) != (&commit.host, &commit.events));
            }
        }
    }

    fn append<T>(
        &mut self,
        stage: &mut impl FnMut(&mut Draft<'_>, &mut dyn Store) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let Self { state: Some(state), store, salts, unrecorded, .. } = self else {
            return Err(unloaded());
        };
        let mut draft = Draft::new(state, store.head, store.now(), salts);
        let mut attempt = || {
            record_deaths(&mut draft, &mut **store)?;
            while draft.expire()? {
                if draft.is_full() {
                    // These go in by themselves, and the request begins again.
                    return store.append(std::mem::take(&mut draft.records)).map(|()| None);
                }
            }
            for (host, events) in unrecorded.iter() {
                draft.push(Commit::new(draft.next(), *host, events.clone()))?;
            }
            let staged = stage(&mut draft, &mut **store)?;
            if draft.records.is_empty() {
                store.confirm()?;
            } else {
                let _span = tracing::debug_span!("commit", through = draft.head.position).entered();
                store.append(std::mem::take(&mut draft.records))?;
            }
            Ok(Some(staged))
        };
        let staged = attempt();
        let staged = match staged {
            Ok(staged) => staged,
            Err(fault) => {
                if state.now().position != store.head.position {
                    self.state = None;
                }
                return Err(fault);
            }
        };
        if staged.is_some() {
            unrecorded.clear();
        }
        store.head = draft.head;
        // The commits are durable, so trouble in folding them must not make them run again.
        if draft.state().is_ok() {
            state.confirm();
            store.offer(state);
        } else {
            self.state = None;
        }
        staged.ok_or(Fault::Conflict)
    }

    /// How long it is until a task stalls or times out, if any can.
    pub fn until_due(&self) -> Option<Duration> {
        self.state.as_ref()?.first_due().map(|(due, _)| due.since(self.store.now()))
    }

    pub fn close(self) -> Result<()> {
        self.store.close(self.state)
    }
}

fn record_deaths(draft: &mut Draft<'_>, store: &mut dyn Store) -> Result<(), Fault> {
    let dead = store.dead(&mut draft.state()?.hosts().map(|host| host.id))?;
    Ok(dead.into_iter().try_for_each(|host| draft.end(host, HostEnd::Died))?)
}

fn unloaded() -> Fault {
    Fault::Unsound("the projections are not loaded".into())
}
