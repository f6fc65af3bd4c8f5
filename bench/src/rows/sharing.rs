//! The cost of sharing a ledger with another process: sending commands through the keeper, and taking over from it.

use anyhow::Result;
use batonlog::Ledger;
use batonlog::command::{Delegate, Start};

use super::writers::warmed_up;
use crate::bench::Bench;
use crate::measure::{Sample, Series, alternate};
use crate::table::{Metric, Target, count};
use crate::worker::Worker;
use crate::workload::{self, EVENTS_PER_TRIP};

pub fn second(bench: &Bench) -> Result<Vec<Metric>> {
    const TRIPS: usize = 400;
    let through = || {
        let folder = bench.folder()?;
        let keeper = Worker::host(bench, &folder)?;
        let ledger = Ledger::open(&folder)?;
        workload::time_each(&ledger, 20)?;
        let sample = workload::time_each(&ledger, TRIPS)?;
        ledger.close()?;
        keeper.close().map(|()| sample)
    };
    let own = || workload::time_each(&warmed_up(bench)?, TRIPS);
    let [through, own] = alternate(bench.rounds(7), [&through, &own])?;
    let line = Metric::new("a second process, median command", Series::medians(&through));
    Ok(vec![line.beside("the keeper's own", Series::medians(&own)).target(Target::AtMost(2.0))])
}

pub fn takeover(bench: &Bench) -> Result<Vec<Metric>> {
    const EVENTS: usize = 10_000;
    let after = |end: fn(Worker) -> Result<()>| {
        let folder = bench.folder()?;
        let mut keeper = Worker::host(bench, &folder)?;
        let ledger = Ledger::open(&folder)?;
        let parent = ledger.send(Start::new())?;
        keeper.make_trips(EVENTS.div_ceil(EVENTS_PER_TRIP))?;
        // Only a task's owner may delegate, so this also shows that the host kept its task.
        Sample::whole(1, || {
            end(keeper).and_then(|()| Ok(ledger.send(Delegate::new(&parent.task)).map(drop)?))
        })
    };
    let [killed, closed] = alternate(bench.rounds(9), [&|| after(Worker::kill), &|| after(Worker::close)])?;
    let line = |how, samples: &[Sample]| {
        Metric::new(format!("takeover at {} events, {how}", count(EVENTS)), Series::medians(samples))
            .target(Target::Under(0.1))
    };
    Ok(vec![line("after SIGKILL", &killed), line("after a clean close", &closed)])
}
