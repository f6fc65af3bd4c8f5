//! What the rows share: the programs to run, scratch folders on the disk, and a long history that is built once.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use batonlog::{History, Ledger};
use tempfile::TempDir;

use crate::measure::Sample;
use crate::workload::{self, EVENTS_PER_TRIP, RoundTrip};
use crate::{process, system};

pub struct Bench {
    /// The number of events in the long history.
    pub events: usize,
    /// Where `bench/run` puts the peers.
    pub installed: PathBuf,
    /// Overrides each row's own number of rounds.
    pub rounds: Option<usize>,
    cli: PathBuf,
    disk: TempDir,
    long_history: Option<Rc<BuiltHistory>>,
}

/// A closed ledger, written by one host.
pub struct BuiltHistory {
    pub folder: PathBuf,
    trips: Range<usize>,
    /// The mean time of a command while the history was written.
    pub writing: Sample,
    /// The number of events just after building. Rows add more later.
    pub events: usize,
    pub journal_bytes: u64,
    pub folder_bytes: u64,
}

impl Bench {
    pub fn new(disk: Option<PathBuf>, events: usize, rounds: Option<usize>) -> Result<Self> {
        let program = std::env::current_exe()?;
        let installed = program.ancestors().nth(2).context("the benchmark is not in target/")?.join("bench");
        let disk = disk.unwrap_or_else(|| installed.clone());
        let disk = fs::create_dir_all(&disk)
            .and_then(|()| TempDir::with_prefix_in("run-", &disk))
            .with_context(|| format!("cannot write to {}", disk.display()))?;
        let cli = program.with_file_name("batonlog");
        Ok(Self { events, installed, cli, rounds, disk, long_history: None })
    }

    pub fn disk(&self) -> &Path {
        self.disk.path()
    }

    pub fn rounds(&self, usual: usize) -> usize {
        self.rounds.unwrap_or(usual)
    }

    pub fn cli(&self) -> Command {
        Command::new(&self.cli)
    }

    /// Makes a new empty folder, which stays until the row ends so that no deletion is timed.
    pub fn folder(&self) -> Result<PathBuf> {
        let scratch = self.disk().join("scratch");
        fs::create_dir_all(&scratch)?;
        Ok(TempDir::new_in(scratch)?.keep())
    }

    /// Deletes a row's folders.
    pub fn clean_up(&self) -> Result<()> {
        self.folder()?.parent().map(fs::remove_dir_all).transpose()?;
        self.flush()
    }

    /// Writes out whatever the preparations left unwritten, which a timed sync would otherwise wait for.
    pub fn flush(&self) -> Result<()> {
        process::output(Command::new("sync").arg("--file-system").arg(self.disk())).map(drop)
    }

    pub fn long_history(&mut self) -> Result<Rc<BuiltHistory>> {
        if let Some(built) = &self.long_history {
            return Ok(built.clone());
        }
        let built = BuiltHistory::new(self.disk().join("long"), self.events)?;
        self.flush()?;
        Ok(self.long_history.insert(built.into()).clone())
    }
}

impl BuiltHistory {
    pub fn new(folder: PathBuf, events_min: usize) -> Result<Self> {
        let trips = workload::reserve(events_min.div_ceil(EVENTS_PER_TRIP));
        let ledger = Ledger::open(&folder)?;
        let commands = trips.clone().flat_map(|number| RoundTrip::new(number).commands());
        let count = trips.len() * workload::COMMANDS_PER_TRIP;
        let writing = Sample::whole(count, || workload::send_all(&ledger, commands))?;
        ledger.close()?;

        let entries = History::open(&folder)?.read();
        let events = entries.map(|entry| Ok(entry?.commit.events.len())).sum::<Result<usize>>()?;
        let besides = events.checked_sub(trips.len() * EVENTS_PER_TRIP);
        ensure!(matches!(besides, Some(..10)), "{} round trips made {events} events", trips.len());
        let journal_bytes = system::bytes_on_disk(&folder.join("journal"))?;
        let folder_bytes = system::bytes_on_disk(&folder)?;
        Ok(Self { folder, trips, writing, events, journal_bytes, folder_bytes })
    }

    pub fn trips(&self) -> Range<usize> {
        self.trips.clone()
    }

    pub fn first_task(&self) -> String {
        RoundTrip::new(self.trips.start).parent
    }
}
