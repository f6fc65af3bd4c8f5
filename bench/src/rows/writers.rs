//! The speed of writing, from one thread, from many threads, and from a piped stream.

use std::sync::mpsc::{Receiver, SyncSender, channel, sync_channel};
use std::sync::{Barrier, Mutex};
use std::thread;

use anyhow::{Context, Result, anyhow};
use batonlog::{Command, Ledger};

use crate::bare::BareWriter;
use crate::bench::Bench;
use crate::measure::{Sample, Series, alternate};
use crate::sqlite::Sqlite;
use crate::table::{Metric, Target};
use crate::worker::{Stream, Worker};
use crate::workload::{self, COMMANDS_PER_TRIP};

const THREADS: usize = 64;

/// Opens a new ledger and sends its first commands. Dropping the ledger ends its background work before another side's
/// turn.
pub fn warmed_up(bench: &Bench) -> Result<Ledger> {
    let ledger = Ledger::open(bench.folder()?)?;
    workload::time_each(&ledger, 20)?;
    Ok(ledger)
}

pub fn one(bench: &Bench) -> Result<Vec<Metric>> {
    /// Enough round trips for a checkpoint to fall within each turn.
    const TRIPS: usize = 600;
    let bare = BareWriter::new(bench, TRIPS)?;
    let ledger = || workload::time_each(&warmed_up(bench)?, TRIPS);
    let sqlite = || {
        let sqlite = Sqlite::warmed_up(&bench.folder()?)?;
        Sample::each(workload::commands(TRIPS), |command| sqlite.commit([&command]))
    };
    let [disk, ledger, buffered, sqlite] = alternate(
        bench.rounds(7),
        [&|| bare.sample(bench), &ledger, &|| bare.buffered(&bench.folder()?), &sqlite],
    )?;
    let median = || Metric::new("one writer, median command", Series::medians(&ledger));
    // On a noisy disk the short trial can choose the slower form, which would flatter the ledger.
    let mut bares = [
        (bare.name(), Series::medians(&disk)),
        ("a bare write and `fdatasync`, buffered as the journal is".into(), Series::medians(&buffered)),
    ];
    bares.sort_by(|(_, a), (_, b)| a.median().total_cmp(&b.median()));
    let [faster, slower] = bares.map(|(name, series)| median().beside(name, series));
    Ok(vec![
        faster.target(Target::AtMost(1.25)),
        slower,
        median().beside("SQLite", Series::medians(&sqlite)).target(Target::Under(1.0)),
        Metric::new("one writer, p99", Series::p99s(&ledger))
            .beside("SQLite", Series::p99s(&sqlite))
            .target(Target::Under(1.0)),
    ])
}

pub fn many(bench: &Bench) -> Result<Vec<Metric>> {
    const TRIPS_EACH: usize = 100;
    let ledger = || {
        let ledger = warmed_up(bench)?;
        together(TRIPS_EACH, |command| Ok(ledger.send(command).map(drop)?))
    };
    let single = || {
        // A single connection behind a mutex is faster than a connection for each thread, because SQLite sleeps while
        // it waits for its own lock.
        let sqlite = Mutex::new(Sqlite::warmed_up(&bench.folder()?)?);
        together(TRIPS_EACH / 10, |command| {
            sqlite.lock().map_err(|_| anyhow!("a thread panicked"))?.commit([&command])
        })
    };
    let batched = || {
        let (sqlite, (queue, queued)) = (Sqlite::warmed_up(&bench.folder()?)?, channel());
        let writer = thread::spawn(move || commit_in_batches(&sqlite, &queued));
        let sample = together(TRIPS_EACH, move |command| {
            let (done, wait) = sync_channel(1);
            queue.send((command, done)).ok().and_then(|()| wait.recv().ok()).context("the writer has ended")
        });
        joined(writer.join()).and(sample)
    };
    let [single, ledger, batched] = alternate(bench.rounds(5), [&single, &ledger, &batched])?;
    let line = || Metric::new(format!("{THREADS} threads, commands"), Series::rates(&ledger));
    Ok(vec![
        line().beside("SQLite, a transaction for each", Series::rates(&single)).target(Target::AtLeast(10.0)),
        line()
            .beside("SQLite, one transaction for all that wait", Series::rates(&batched))
            .target(Target::AtLeast(4.0)),
    ])
}

fn commit_in_batches(sqlite: &Sqlite, queued: &Receiver<(Command, SyncSender<()>)>) -> Result<()> {
    for first in queued {
        let batch: Vec<_> = std::iter::once(first).chain(queued.try_iter()).collect();
        sqlite.commit(batch.iter().map(|(command, _)| command))?;
        batch.iter().try_for_each(|(_, done)| done.send(()))?;
    }
    Ok(())
}

/// Times many threads, each of which makes its own round trips and waits for every reply.
fn together(trips_each: usize, send: impl Fn(Command) -> Result<()> + Sync) -> Result<Sample> {
    let (start, send) = (&Barrier::new(THREADS + 1), &send);
    thread::scope(|scope| {
        let spawn = |_| {
            let commands = workload::commands(trips_each);
            scope.spawn(move || {
                start.wait();
                commands.into_iter().try_for_each(send)
            })
        };
        let threads: Vec<_> = (0..THREADS).map(spawn).collect();
        Sample::whole(THREADS * trips_each * COMMANDS_PER_TRIP, || {
            start.wait();
            threads.into_iter().try_for_each(|thread| joined(thread.join()))
        })
    })
}

pub fn joined<T>(result: thread::Result<T>) -> T {
    result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

pub fn stream(bench: &Bench) -> Result<Vec<Metric>> {
    let bare = BareWriter::new(bench, 400)?;
    let piped = || {
        let (mut host, stream) = (Worker::host(bench, &bench.folder()?)?, Stream::new(10_000));
        let (sample, replies) =
            Sample::with_result(stream.commands, || host.exchange(&stream.requests, stream.commands))?;
        stream.check(&replies).and(host.close()).map(|()| sample)
    };
    let [ours, disk] = alternate(bench.rounds(5), [&piped, &|| bare.sample(bench)])?;
    let line = Metric::new("commands piped to `batonlog host`", Series::rates(&ours));
    Ok(vec![line.beside(bare.name(), Series::rates(&disk)).target(Target::AtLeast(5.0))])
}
