//! Erasing and trimming, each on its own copy of the long history.

use std::path::PathBuf;
use std::thread;

use anyhow::{Result, anyhow, ensure};
use batonlog::command::{Erase, Trim};
use batonlog::{History, Ledger};

use crate::bench::{Bench, BuiltHistory};
use crate::measure::{Sample, Series, Unit, alternate};
use crate::system;
use crate::table::{Metric, Target, count};
use crate::workload::{self, RoundTrip};

const TOGETHER: usize = 1000;

pub fn erase(bench: &mut Bench) -> Result<Vec<Metric>> {
    let (long, bench) = (bench.long_history()?, &*bench);
    let together = TOGETHER.min(long.trips().len());
    let turn = |tasks: usize| {
        let folder = copy(bench, &long)?;
        let ledger = Ledger::open(&folder)?;
        // Spread the erased tasks over the whole history.
        let trips = long.trips().step_by(long.trips().len() / tasks).take(tasks);
        let commands: Vec<_> = trips.map(|number| Erase::new(RoundTrip::new(number).child).into()).collect();
        let timed = beside_commands(&ledger, || workload::send_all(&ledger, commands))?;
        let erased = ledger.task(RoundTrip::new(long.trips().start).child)?;
        ensure!(erased.erased && erased.result.is_none(), "the first task has kept its result");
        ledger.close()?;
        bench.clean_up().map(|()| timed)
    };
    let [one, many] = alternate(bench.rounds(3), [&|| turn(1), &|| turn(together)])?;
    let times = |turns: &[Timed]| Series::plain(Unit::Seconds, turns.iter().map(|turn| turn.seconds));
    Ok(vec![
        Metric::new(format!("erasing one task, at {} events", count(bench.events)), times(&one)),
        Metric::new("the slowest command beside it", slowest(&one)).target(Target::Under(0.05)),
        Metric::new(format!("{} erasures together", count(together)), times(&many))
            .beside("one", times(&one))
            .target(Target::AtMost(10.0)),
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
