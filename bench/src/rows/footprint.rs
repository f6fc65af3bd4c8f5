//! The size of a ledger on disk, and the memory and CPU time of an idle host.

use std::thread::sleep;
use std::time::Duration;

use anyhow::Result;

use crate::bench::Bench;
use crate::measure::{Series, Unit};
use crate::system;
use crate::table::{Metric, Target, count};
use crate::worker::Worker;

pub fn size(bench: &mut Bench) -> Result<Vec<Metric>> {
    let (long, events) = (bench.long_history()?, count(bench.events));
    let each = |bytes: u64| Series::plain(Unit::Bytes, [bytes as f64 / long.events as f64]);
    Ok(vec![
        Metric::new(
            format!("on disk for each of {events} events, the whole folder"),
            each(long.folder_bytes),
        )
        .beside("the journal alone", each(long.journal_bytes))
        .target(Target::AtMost(3.0)),
        Metric::new("commands, in writing them with `send_all`", Series::rates([&long.writing])),
    ])
}

pub fn idle(bench: &mut Bench) -> Result<Vec<Metric>> {
    let (long, new) = (bench.long_history()?, bench.folder()?);
    let mut hosts = [
        ("an idle keeper of a new ledger".to_owned(), Worker::host(bench, &new)?),
        ("an idle second host".to_owned(), Worker::host(bench, &new)?),
        (format!("an idle keeper of {} events", count(bench.events)), Worker::host(bench, &long.folder)?),
    ];
    hosts.iter_mut().try_for_each(|(_, host)| host.make_trips(1))?;
    // Wait for the checkpoint that follows the last commit.
    sleep(Duration::from_secs(2));

    let shares = system::cpu_shares(&hosts.each_ref().map(|(_, host)| host.pid()), Duration::from_secs(5))?;

    let mut lines = Vec::new();
    for ((name, host), share) in hosts.iter().zip(shares) {
        let memory = Series::plain(Unit::Bytes, [system::resident_bytes(host.pid())?]);
        lines.push(Metric::new(format!("{name}, memory"), memory));
        lines.push(Metric::new(format!("{name}, CPU"), Series::plain(Unit::Share, [share])));
    }
    hosts.into_iter().try_for_each(|(_, host)| host.close())?;
    Ok(lines)
}
