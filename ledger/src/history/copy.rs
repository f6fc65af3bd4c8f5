//! Makes a new ledger from the commits of another, hashes and all.

use std::path::Path;
use std::sync::Arc;

use batonlog_core::{Head, Position};

use super::reader::History;
use crate::log::folder::disk::{Disk, OsDisk};
use crate::log::folder::journal::FreshJournal;
use crate::log::folder::layout::Layout;
use crate::log::folder::{FolderStore, liveness, mend};
use crate::log::record::Feed;
use crate::log::{Log, Store, TrimmedLog};
use crate::place::Site;
use crate::{Error, Place, Result, checkpoint};

/// What a salvage saved.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Salvage {
    /// The new ledger's last commit.
    pub head: Head,
    /// The commits after `head` that are known to have existed.
    pub lost: Option<std::ops::RangeInclusive<Position>>,
    /// Whether there may have been later ones, which left no trace.
    pub more_may_be_lost: bool,
}

/// Copies a ledger to a place that holds nothing yet, and gives the head that the two then share.
///
/// A target that ends in `.jsonl` is an export. The copy appears whole or not at all, and no host is alive in it.
pub fn copy(from: impl Into<Place>, to: impl Into<Place>) -> Result<Head> {
    History::open(from)?.copy_to(to)
}

impl History {
    /// Like [`copy`], with this history as the source.
    pub fn copy_to(&self, to: impl Into<Place>) -> Result<Head> {
        let to = to.into();
        if let Some(file) = to.path().filter(|path| path.extension().is_some_and(|ending| ending == "jsonl"))
        {
            return self.archive(file);
        }
        let mut entries = self.read_whole();
        fill(&to, &mut |keep| {
            while let Some((record, _)) = entries.next_record()? {
                keep(record)?;
            }
            Ok(())
        })?;
        Ok(entries.head())
    }

    /// Writes an [export](Self::export) to a new file, which appears whole or not at all, and is durable on return.
    pub fn archive(&self, file: impl AsRef<Path>) -> Result<Head> {
        let file = file.as_ref();
        if file.exists() {
            return Err(Error::NotEmpty(file.display().to_string()));
        }
        let folder = file.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let mut draft = tempfile::NamedTempFile::new_in(folder).map_err(Error::io("write to", folder))?;
        let head = self.export(&mut draft)?;
        draft.as_file().sync_data().map_err(Error::io("write to", file))?;
        draft.persist_noclobber(file).map_err(Error::io("write to", file))?;
        OsDisk.sync_folder(folder).map_err(Error::io("write to", folder)).map(|()| head)
    }
}

/// Makes a new ledger from a damaged folder's commits, up to the first that both of its copies have lost.
///
/// The damaged folder is only read.
pub fn salvage(from: impl AsRef<Path>, to: impl Into<Place>) -> Result<Salvage> {
    let layout = Layout::new(from.as_ref())?;
    layout.expect_ledger()?;
    let mut salvage = Salvage { head: Head::default(), lost: None, more_may_be_lost: false };
    fill(&to.into(), &mut |keep| {
        let mend::Merged { head, loss, .. } = mend::rescue(&layout, keep)?;
        let lost = loss.as_ref().map(|loss| head.position + 1..=loss.through).filter(|lost| !lost.is_empty());
        salvage = Salvage { head, lost, more_may_be_lost: loss.is_some_and(|loss| loss.open_ended) };
        Ok(())
    })?;
    Ok(salvage)
}

fn fill(to: &Place, feed: Feed<'_>) -> Result<()> {
    match to.site()? {
        Site::Path(folder) => fill_folder(&Layout::new(folder)?, feed),
        #[cfg(feature = "postgres")]
        Site::Postgres(url) => crate::log::postgres::fill(url, feed).map(write_checkpoints),
        #[cfg(not(feature = "postgres"))]
        Site::Postgres(url) => Err(crate::place::no_postgres(url)),
    }
}

fn fill_folder(layout: &Layout, feed: Feed<'_>) -> Result<()> {
    let not_empty = || Error::NotEmpty(layout.folder().display().to_string());
    match layout.inspect() {
        Ok(false) => layout.prepare()?,
        Ok(true) | Err(Error::NotALedger(_)) => return Err(not_empty()),
        Err(error) => return Err(error),
    }
    let _keeping = liveness::try_keep(layout)?.filter(|_| !layout.has_history()).ok_or_else(not_empty)?;
    let disk: Arc<dyn Disk> = Arc::new(OsDisk);
    let mut journal = FreshJournal::begin(layout, &disk)?;
    feed(&mut |record| journal.push(record))?;
    journal.finish()?;

    // Builds sled and the checkpoints now, so that the copy has its own.
    let mut store = FolderStore::new(layout.clone(), disk, None);
    let log = store.open(true)?;
    let _ = store.new_commits(Head::default());
    write_checkpoints(log);
    store.close(&[])
}

/// A failure is only logged: the copy is whole without checkpoints, and its first host will write them.
fn write_checkpoints(log: Arc<dyn Log>) {
    if let Err(error) = TrimmedLog::of(log).and_then(|log| checkpoint::write_all(Arc::new(log))) {
        tracing::warn!(%error, "no checkpoint was written");
    }
}
