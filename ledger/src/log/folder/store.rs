//! A folder as its keeper writes it.

use std::sync::Arc;

use batonlog_core::{Head, HostId};

use super::disk::Disk;
use super::layout::Layout;
use super::liveness::LivenessProbe;
use super::open::{OpenFolder, open};
use super::rewrite::FolderRewrite;
use crate::Result;
use crate::log::Log;
use crate::log::record::Record;
use crate::log::{Fault, Rewrite, Store};

/// Only the holder of the keeper's lock may have a `FolderStore`.
pub(crate) struct FolderStore {
    layout: Layout,
    disk: Arc<dyn Disk>,
    probe: LivenessProbe,
    opened: Option<OpenFolder>,
    /// Whether the journal is known to be in need of mending, or has been mended on request.
    thorough: bool,
}

impl FolderStore {
    pub fn new(layout: Layout, disk: Arc<dyn Disk>, keeper: Option<HostId>) -> Self {
        Self {
            probe: LivenessProbe::new(layout.clone(), keeper),
            layout,
            disk,
            opened: None,
            thorough: false,
        }
    }

    fn opened(&mut self) -> Result<&mut OpenFolder, Fault> {
        self.opened.as_mut().ok_or_else(|| Fault::Unsound("the folder is not open".into()))
    }
}

impl OpenFolder {
    /// Hands records that are durable in the journal on to sled.
    fn hand_to_sled(&mut self, records: Vec<Record>) {
        let bytes = records.iter().map(|record| record.bytes().len()).sum();
        self.copies.extend(records);
        self.follower.tell(self.journal.mark().head, bytes);
        self.settled = true;
    }
}

impl Store for FolderStore {
    fn open(&mut self, mut thorough: bool) -> Result<Arc<dyn Log>> {
        if let Some(opened) = &self.opened {
            let guard = opened.journal.guard();
            if guard.is_retired() { guard.as_last_checked() } else { opened.journal.check() }?;
            thorough |= opened.follower.damage().is_some();
            if !thorough && !guard.is_retired() {
                return Ok(opened.copies.clone());
            }
        }
        // A mending that failed is tried again.
        thorough |= self.opened.take().is_none() && self.thorough;
        self.thorough |= thorough;
        let copies = self.opened.insert(open(&self.layout, &self.disk, thorough)?).copies.clone();
        self.probe.sweep();
        Ok(copies)
    }

    fn new_commits(&mut self, _head: Head) -> Result<Vec<Record>, Fault> {
        let opened = self.opened()?;
        if opened.journal.guard().is_retired() {
            return Err(Fault::Unsound("a rewrite was given up".into()));
        }
        opened.journal.check()?;
        if let Some(damage) = opened.follower.damage() {
            return Err(Fault::Unsound(damage.to_string()));
        }
        let records = opened.journal.make_tail_durable().map_err(Fault::of_read)?;
        if !records.is_empty() || !opened.settled || opened.copies.second_has_failed() {
            opened.hand_to_sled(records.clone());
        }
        Ok(records)
    }

    fn dead_hosts(&mut self, hosts: &mut dyn Iterator<Item = HostId>) -> Result<Vec<HostId>> {
        self.probe.dead_of_many(hosts)
    }

    fn append(&mut self, records: Vec<Record>) -> Result<(), Fault> {
        let opened = self.opened()?;
        opened.journal.append(&records)?;
        opened.hand_to_sled(records);
        Ok(())
    }

    fn rewrite(&mut self) -> Result<Box<dyn Rewrite>, Fault> {
        let (layout, disk) = (self.layout.clone(), self.disk.clone());
        Ok(Box::new(FolderRewrite::new(layout, disk, self.opened()?)))
    }

    fn check_usable(&self) -> Result<()> {
        self.opened.as_ref().map_or(Ok(()), |opened| opened.journal.guard().as_last_checked())
    }

    fn close(&mut self, joined: &[HostId]) -> Result<()> {
        if self.check_usable().is_err() {
            // A restore in place leaves the hosts' lock files, and an idle host notices only the loss of its own.
            joined.iter().for_each(|host| drop(std::fs::remove_file(self.layout.host_lock(*host))));
        }
        while let Some(mut opened) = self.opened.take().filter(|opened| opened.journal.check().is_ok()) {
            let sealed = opened.journal.seal().is_ok();
            opened.follower.close(sealed, self.thorough);
            // A host that lives for one command may be the only one to learn of the damage.
            if opened.follower.damage().is_some() && !self.thorough {
                drop(opened);
                self.open(true)?;
                let _ = self.new_commits(Head::default());
            }
        }
        Ok(())
    }
}
