//! Keeps the projections in step with the store, through conflicts, failed writes and a damaged index.

use batonlog_core::rules::HostEnd;
use batonlog_core::{Commit, Event, Head, HostId};
use batonlog_projections::State;

use super::draft::Draft;
use crate::keeper::request::Trouble;
use crate::record::Salts;
use crate::store::{Fault, Store};
use crate::{Error, Result};

/// Thorough loads that one request may cause.
const REPAIRS_MAX: usize = 2;

pub(super) struct Log {
    store: Box<dyn Store>,
    /// As of `head`. None when it must be loaded again, which is also how a failed append is undone.
    state: Option<State>,
    head: Head,
    distrusted: bool,
    salts: Salts,
    /// Verdicts on ambiguous commits, which go in with the next append that works.
    pub unrecorded: Vec<(HostId, Vec<Event>)>,
}

impl Log {
    pub fn new(store: Box<dyn Store>) -> Self {
        let (head, salts) = (Head::default(), Salts::new());
        Self { store, state: None, head, distrusted: false, salts, unrecorded: Vec::new() }
    }

    pub fn head(&self) -> Head {
        self.head
    }

    pub fn store(&mut self) -> &mut dyn Store {
        &mut *self.store
    }

    pub fn distrust(&mut self) {
        (self.state, self.distrusted) = (None, true);
    }

    pub fn mend(&mut self) -> Result<(), Trouble> {
        self.distrust();
        self.look(|_, _| Ok(()))
    }

    /// Appends what `stage` drafts, after any deaths. `stage` may run again, on a newer state.
    pub fn transact<T>(
        &mut self,
        mut stage: impl FnMut(&mut Draft<'_>, &mut dyn Store) -> Result<T, Fault>,
    ) -> Result<T, Trouble> {
        self.persist(|log| {
            log.catch_up()?;
            log.append(&mut stage)
        })
    }

    /// Reads the state and the store. Deaths are recorded first or, if they cannot be, supposed.
    pub fn look<T>(
        &mut self,
        mut read: impl FnMut(&State, &mut dyn Store) -> Result<T, Fault>,
    ) -> Result<T, Trouble> {
        self.persist(|log| {
            let recorded = log.catch_up().and_then(|()| log.append(&mut |_, _| Ok(())));
            match recorded {
                Ok(()) | Err(Fault::InDoubt(_) | Fault::Failed(Error::Storage(_))) => log.load()?,
                Err(fault) => return Err(fault),
            }
            let Self { state: Some(state), store, head, salts, .. } = log else { return Err(unloaded()) };
            if recorded.is_ok() {
                return read(state, &mut **store);
            }
            let mut supposed = state.clone();
            let mut draft = Draft::new(&mut supposed, *head, salts);
            record_deaths(&mut draft, &mut **store)?;
            read(draft.state()?, &mut **store)
        })
    }

    fn persist<T>(&mut self, mut attempt: impl FnMut(&mut Self) -> Result<T, Fault>) -> Result<T, Trouble> {
        let mut repairs = 0;
        loop {
            match attempt(self) {
                Ok(done) => return Ok(done),
                // Another writer got on, so the ledger as a whole never stands still here.
                Err(Fault::Conflict) => {}
                Err(Fault::Unsound(reason)) => {
                    tracing::warn!(%reason, "rebuilding the projections from the log");
                    self.distrust();
                    repairs += 1;
                    if repairs > REPAIRS_MAX {
                        return Err(Error::Storage(reason).into());
                    }
                }
                Err(Fault::InDoubt(reason)) => return Err(Trouble::InDoubt(reason)),
                Err(Fault::Failed(error)) => return Err(error.into()),
            }
        }
    }

    fn load(&mut self) -> Result<()> {
        if self.state.is_none() {
            let (state, head) = self.store.load(self.distrusted)?;
            (self.state, self.head, self.distrusted) = (Some(state), head, false);
        }
        Ok(())
    }

    fn catch_up(&mut self) -> Result<(), Fault> {
        self.load()?;
        let Some(state) = &mut self.state else { return Err(unloaded()) };
        loop {
            let news = self.store.news(self.head)?;
            if news.is_empty() {
                return Ok(());
            }
            for record in news {
                let commit = record.commit_after(self.head)?;
                state.apply(&commit)?;
                self.head = record.head();
                self.unrecorded.retain(|(host, events)| (host, events) != (&commit.host, &commit.events));
            }
        }
    }

    fn append<T>(
        &mut self,
        stage: &mut impl FnMut(&mut Draft<'_>, &mut dyn Store) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let Self { state: Some(state), store, head, salts, unrecorded, .. } = self else {
            return Err(unloaded());
        };
        let mut draft = Draft::new(state, *head, salts);
        let mut attempt = || {
            record_deaths(&mut draft, &mut **store)?;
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
            Ok(staged)
        };
        let staged = attempt();
        if staged.is_err() {
            if state.now().position != head.position {
                self.state = None;
            }
            return staged;
        }
        unrecorded.clear();
        let moved = std::mem::replace(head, draft.head) != draft.head;
        // The commits are durable, so trouble in folding them must not make them run again.
        match draft.state() {
            Ok(_) if moved => self.checkpoint(false),
            Ok(_) => {}
            Err(_) => self.distrust(),
        }
        staged
    }

    pub fn checkpoint(&mut self, quiet: bool) {
        self.state.iter_mut().for_each(|state| self.store.checkpoint(state, quiet));
    }

    pub fn close(mut self) -> Result<()> {
        self.checkpoint(true);
        self.state = None;
        self.store.close()
    }
}

fn record_deaths(draft: &mut Draft<'_>, store: &mut dyn Store) -> Result<(), Fault> {
    let dead = store.dead(&mut draft.state()?.hosts().map(|host| host.id))?;
    Ok(dead.into_iter().try_for_each(|host| draft.end(host, HostEnd::Died))?)
}

fn unloaded() -> Fault {
    Fault::Unsound("the projections are not loaded".into())
}
