//! A ledger in a folder: the journal, which is the commit point, and sled behind it.

pub(crate) mod disk;
pub(crate) mod index;
pub(crate) mod journal;
pub(crate) mod layout;
pub(crate) mod liveness;
pub(crate) mod mend;
mod open;
pub(crate) mod stamp;

use std::sync::Arc;

use batonlog_core::{Head, HostId, Position, TaskId};
use batonlog_projections::State;

use self::disk::Disk;
use self::journal::Journal;
use self::layout::Layout;
use self::liveness::Probes;
use self::open::Copies;
use crate::record::Record;
use crate::store::{Fault, Page, Store};
use crate::{Error, Result};

/// After this many rebuilds, a keeper goes on without sled rather than fill the disk with old copies.
const REBUILDS_MAX: usize = 8;

/// Only the holder of the keeper's lock may have one.
pub(crate) struct FolderStore {
    layout: Layout,
    disk: Arc<dyn Disk>,
    probes: Probes,
    open: Option<(Journal, Copies)>,
    rebuilds: usize,
}

impl FolderStore {
    pub fn new(layout: Layout, disk: Arc<dyn Disk>, keeper: Option<HostId>) -> Self {
        Self { probes: Probes::new(layout.clone(), keeper), layout, disk, open: None, rebuilds: 0 }
    }

    fn opened(&mut self) -> Result<&mut (Journal, Copies), Fault> {
        self.open.as_mut().ok_or_else(|| Fault::Unsound("the folder is not open".into()))
    }
}

impl Store for FolderStore {
    fn load(&mut self, thorough: bool) -> Result<(State, Head)> {
        if let Some((journal, copies)) = self.open.as_mut().filter(|_| !thorough)
            && let Ok(state) = copies.restore()
        {
            return Ok((state, journal.mark().head));
        }
        let reopening = self.open.take().is_some() || thorough;
        self.rebuilds += usize::from(reopening);
        let (journal, copies, state) =
            open::open(&self.layout, &*self.disk, reopening, self.rebuilds <= REBUILDS_MAX)?;
        let head = journal.mark().head;
        self.open = Some((journal, copies));
        self.probes.sweep();
        Ok((state, head))
    }

    fn news(&mut self, _head: Head) -> Result<Vec<Record>, Fault> {
        let (journal, copies) = self.opened()?;
        copies.check()?;
        let news = journal.settle().map_err(|error| match error {
            Error::Damaged { .. } => Fault::Unsound(error.to_string()),
            error => error.into(),
        })?;
        copies.extend(news.iter().cloned());
        Ok(news)
    }

    fn dead(&mut self, hosts: &mut dyn Iterator<Item = HostId>) -> Result<Vec<HostId>> {
        self.probes.dead(hosts)
    }

    fn append(&mut self, records: Vec<Record>) -> Result<(), Fault> {
        let (journal, copies) = self.opened()?;
        journal.append(&records)?;
        copies.extend(records);
        Ok(())
    }

    fn read(&mut self, after: Position, task: Option<&TaskId>) -> Result<Page, Fault> {
        Ok(self.opened()?.1.read(after, task)?)
    }

    fn checkpoint(&mut self, state: &mut State, quiet: bool) {
        // sled must never be ahead of what is durable.
        if let Some((journal, copies)) = self.open.as_mut().filter(|(journal, _)| journal.is_settled()) {
            copies.file(state, journal.mark(), quiet);
        }
    }

    fn close(&mut self) -> Result<()> {
        let Some((mut journal, copies)) = self.open.take() else { return Ok(()) };
        copies.close(journal.seal().is_ok().then(|| journal.mark().head));
        Ok(())
    }
}
