//! Erasing and trimming, each on its own copy of the long history.

use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use batonlog::command::{Erase, Trim};
use batonlog::{History, Ledger};

use crate::bench::{Bench, BuiltHistory};
use crate::measure::{Sample, Series, Unit, alternate};
use crate::system;
use crate::table::{MIB, Metric, Target, count};
use crate::workload::{self, RoundTrip};

const TOGETHER: usize = 1000;
/// Long enough for the second copy to have caught up.
pub const SETTLING: Duration = Duration::from_secs(1);

pub fn erase(bench: &mut Bench) -> Result<Vec<Metric>> {
    let (long, bench) = (bench.long_history()?, &*bench);
    let (trips, together) = (long.trips(), TOGETHER.min(long.trips().len()));
    let erase = |ledger: &Ledger, tasks: usize, offset: usize| {
        // Spread the erased tasks over the whole history.
        let trips = trips.clone().skip(offset).step_by(trips.len() / tasks).take(tasks);
        workload::send_all(ledger, trips.map(|number| Erase::new(RoundTrip::new(number).child).into()))
    };
    let turn = || {
        let ledger = Ledger::open(copy(bench, &long)?)?;
        let first = Sample::whole(1, || erase(&ledger, 1, 0))?.seconds[0];
        thread::sleep(SETTLING);
        let before = system::written_bytes()?;
        erase(&ledger, 1, 1)?;
        let written = system::written_bytes()? - before;
        let one = beside_commands(&ledger, || erase(&ledger, 1, trips.len() / 2))?;
        let many = beside_commands(&ledger, || erase(&ledger, together, 2))?;
        let erased = ledger.task(RoundTrip::new(long.trips().start).child)?;
        ensure!(erased.erased && erased.result.is_none(), "the first task has kept its result");
        ledger.close()?;
        bench.clean_up().map(|()| [one.seconds, one.slowest, written, first, many.seconds, many.slowest])
    };
    let [turns] = alternate(bench.rounds(3), [&turn])?;
    let series = |unit, at: usize| Series::plain(unit, turns.iter().map(|turn| turn[at]));
    let times = |at| series(Unit::Seconds, at);
    Ok(vec![
        Metric::new(format!("erasing one task, at {} events", count(bench.events)), times(0))
            .target(Target::Under(0.02)),
        Metric::new("the slowest command beside it", times(1)).target(Target::Under(0.01)),
        Metric::new("written for one erasure", series(Unit::Bytes, 2)).target(Target::Under(MIB)),
        Metric::new("an erasure as a host's first command, which opens sled", times(3)),
        Metric::new(format!("{} erasures together", count(together)), times(4)),
        Metric::new("the slowest command beside those", times(5)),
    ])
}

pub fn trim(bench: &mut Bench) -> Result<Vec<Metric>> {
    let long = bench.long_history()?;
    let folder = copy(bench, &long)?;
    let whole = system::bytes_on_disk(&folder)?;
    let ledger = Ledger::open(&folder)?;
    let before = ledger.head()?.position / 10 * 9;
    let timed = [beside_commands(&ledger, || Ok(ledger.send(Trim::new(before)).map(drop)?))?];
    ledger.close()?;
    // sled is built again in the background, and a folder that still lacks it would look smaller than it is.
    let ledger = Ledger::open(&folder)?;
    ledger.mend()?;
    ledger.close()?;
    ensure!(History::open(&folder)?.base()? + 1 == before, "the history does not start at {before}");
    let bytes = |bytes: u64| Series::plain(Unit::Bytes, [bytes as f64]);
    let measure = format!("trimming nine tenths of {} events", count(bench.events));
    Ok(vec![
        Metric::new(measure, Series::plain(Unit::Seconds, [timed[0].seconds])),
        Metric::new("the slowest command beside it", slowest(&timed)),
        Metric::new("the folder afterwards, with those commands", bytes(system::bytes_on_disk(&folder)?))
            .beside("before", bytes(whole))
            .target(Target::AtMost(0.2)),
    ])
}

struct Timed {
    seconds: f64,
    /// The duration of the slowest command that was sent meanwhile.
    slowest: f64,
}

fn slowest(turns: &[Timed]) -> Series {
    Series::plain(Unit::Seconds, turns.iter().map(|turn| turn.slowest))
}

/// Times the work, while this thread sends one command after another.
fn beside_commands(ledger: &Ledger, work: impl FnOnce() -> Result<()> + Send) -> Result<Timed> {
    // Warm up, so that the extra cost of a host's first command is not counted.
    workload::time_each(ledger, 1)?;
    thread::scope(|scope| {
        let (working, mut slowest) = (scope.spawn(|| Sample::whole(1, work)), None);
        while slowest.is_none() || !working.is_finished() {
            slowest = workload::time_each(ledger, 1)?.seconds.into_iter().chain(slowest).reduce(f64::max);
        }
        let sample = working.join().map_err(|_| anyhow!("the work panicked"))??;
        Ok(Timed { seconds: sample.seconds[0], slowest: slowest.unwrap_or_default() })
    })
}

fn copy(bench: &Bench, long: &BuiltHistory) -> Result<PathBuf> {
    let folder = bench.folder()?;
    batonlog::copy(&long.folder, &folder)?;
    bench.flush().map(|()| folder)
}
