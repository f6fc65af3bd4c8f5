//! Commits that have been decided and are not yet durable.

use batonlog_core::rules::HostEnd;
use batonlog_core::{Commit, Head, HostId, Lookup, Moment, Time};
use batonlog_projections::State;

use crate::log::record::Record;
use crate::log::salts::Salts;
use crate::outages::Outages;

pub(super) struct Draft<'a> {
    state: &'a mut State,
    salts: &'a mut Salts,
    outages: &'a Outages,
    pub head: Head,
    /// All the draft's commits have this time, so that none is dated after a deadline that it did not see.
    now: Time,
    pub records: Vec<Record>,
    bytes: usize,
    /// The last commit is folded only when something must see it, so a lone one that fails needs no undoing.
    unfolded: Option<Commit>,
}

impl<'a> Draft<'a> {
    pub fn new(
        state: &'a mut State,
        head: Head,
        now: Time,
        salts: &'a mut Salts,
        outages: &'a Outages,
    ) -> Self {
        Self { state, salts, outages, head, now, records: Vec::new(), bytes: 0, unfolded: None }
    }

    /// The state after every commit so far.
    pub fn state(&mut self) -> Lookup<&State> {
        self.unfolded.take().map_or(Ok(()), |commit| self.state.apply_unlogged(commit))?;
        Ok(self.state)
    }

    /// The moment of the next commit.
    pub fn next(&self) -> Moment {
        Moment { position: self.head.position + 1, time: self.now }
    }

    /// Whether the draft should take no more commits than it must. An append is read back whole, so this bounds a reader's memory.
    pub fn is_full(&self) -> bool {
        self.bytes >= 2 << 20
    }

    pub fn push(&mut self, commit: Commit) -> Lookup<()> {
        self.state()?;
        let record = Record::seal(&commit, self.head, || self.salts.draw());
        (self.head, self.bytes) = (record.head(), self.bytes + record.bytes().len());
        self.records.push(record);
        self.unfolded = Some(commit);
        Ok(())
    }

    /// Records the first expiry that is due, and returns whether there was one.
    pub fn expire(&mut self) -> Lookup<bool> {
        let (at, outages) = (self.next(), self.outages);
        let Some(commit) = outages.expiry_of(self.state()?, at)? else { return Ok(false) };
        self.push(commit).map(|()| true)
    }

    /// Records a host's end, unless it never joined or has already ended.
    pub fn end_host(&mut self, host: HostId, end: HostEnd) -> Lookup<()> {
        let at = self.next();
        batonlog_replay::end_of(self.state()?, host, end, at)?.map_or(Ok(()), |commit| self.push(commit))
    }
}
