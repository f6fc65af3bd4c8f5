//! The CPU time of a command, in every thread and process that works on it. This figure does not depend on the disk's
//! speed.

use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use anyhow::Result;
use batonlog::{Command, Ledger};

use crate::bare::BareWriter;
use crate::bench::Bench;
use crate::measure::{Series, Unit, alternate};
use crate::server::Server;
use crate::sqlite::Sqlite;
use crate::system;
use crate::table::{Metric, Target};
use crate::worker::{Stream, Worker};
use crate::workload::{self, COMMANDS_PER_TRIP};

/// Enough round trips for two checkpoints to fall within each turn.
const TRIPS: usize = 800;
/// Roughly how many commands share a sync in a piped stream.
const BATCH: usize = 80;

pub fn run(bench: &Bench) -> Result<Vec<Metric>> {
    let server = Server::start()?;
    let sqlite = |trips, batch| {
        let (sqlite, commands) = (Sqlite::warmed_up(&bench.folder()?)?, workload::commands(trips));
        each(trips, move || commands.chunks(batch).try_for_each(|commands| sqlite.commit(commands)))
    };
    let bare = BareWriter::new(bench, TRIPS)?;
    let disk = || {
        let folder = bench.folder()?;
        each(TRIPS, || bare.buffered(&folder).map(drop))
    };
    let alone = || {
        let (folder, commands) = (bench.folder()?, workload::commands(TRIPS));
        each(TRIPS, || send(&folder, commands))
    };
    let second = || {
        let (folder, commands) = (bench.folder()?, workload::commands(TRIPS));
        let keeper = Worker::host(bench, &folder)?;
        each(TRIPS, || send(&folder, commands).and_then(|()| keeper.close()))
    };
    let database = || {
        let commands = workload::commands(TRIPS);
        let url = format!("{}#{}", server.url(), workload::reserve(1).start);
        let before = system::ended_childrens_seconds(server.pid()?)?;
        let ours = each(TRIPS, || send(url.as_ref(), commands))?;
        // The server's process for a connection ends soon after it.
        sleep(Duration::from_millis(100));
        let theirs = system::ended_childrens_seconds(server.pid()?)? - before;
        Ok(ours + theirs / (TRIPS * COMMANDS_PER_TRIP) as f64)
    };
    let piped = || {
        let (mut host, stream) = (Worker::host(bench, &bench.folder()?)?, Stream::new(5 * TRIPS));
        let mut replies = String::new();
        let seconds = each(5 * TRIPS, || {
            replies = host.exchange(&stream.requests, stream.commands)?;
            host.close()
        })?;
        stream.check(&replies).map(|()| seconds)
    };
    let [disk, single, alone, second, database, piped, batched] = alternate(
        bench.rounds(3),
        [&disk, &|| sqlite(TRIPS, 1), &alone, &second, &database, &piped, &|| sqlite(5 * TRIPS, BATCH)],
    )?
    .map(|seconds| Series::plain(Unit::Seconds, seconds));
    let line = |measure: &str, ours| Metric::new(format!("CPU for a command, {measure}"), ours);
    let own = |all: &Series| {
        Series::plain(Unit::Seconds, all.values.iter().zip(&disk.values).map(|(all, disk)| all - disk))
    };
    Ok(vec![
        line("of one writer", alone.clone()).beside("SQLite", single.clone()),
        Metric::new("CPU for a bare write and `fdatasync` of its bytes", disk.clone())
            .beside("SQLite", single.clone()),
        Metric::new("CPU for a command of one writer, less that", own(&alone))
            .beside("SQLite, less that", own(&single)),
        line("piped to `batonlog host`", piped)
            .beside(format!("SQLite, {BATCH} to a transaction"), batched)
            .target(Target::AtMost(0.65)),
        line("of a second process, with its keeper's", second).beside("SQLite", single.clone()),
        line("on PostgreSQL, with the server's", database).beside("SQLite", single),
    ])
}

/// Sends the commands one at a time, and closes the ledger, which waits for the work left to background threads.
fn send(place: &Path, commands: Vec<Command>) -> Result<()> {
    let ledger = Ledger::open(place)?;
    commands.into_iter().try_for_each(|command| ledger.send(command).map(drop))?;
    Ok(ledger.close()?)
}

/// Runs `work`, and returns the CPU seconds for each command, of this process and of the children that end meanwhile.
fn each(trips: usize, work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let before = system::spent_seconds();
    work()?;
    Ok((system::spent_seconds() - before) / (trips * COMMANDS_PER_TRIP) as f64)
}
