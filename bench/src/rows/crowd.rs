//! What other hosts, other tasks and other queries cost a command that has nothing to do with them.

use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use batonlog::command::{Ack, Charge, Claim, Start};
use batonlog::{By, Command, Find, Ledger, Spend, Status};

use super::texts::{PARENT, write_results};
use super::writers::warmed_up;
use crate::bench::Bench;
use crate::measure::{Sample, Series, Unit, alternate};
use crate::table::{Metric, Target, count};
use crate::worker::{Stream, Worker};
use crate::workload;

pub fn run(bench: &Bench) -> Result<Vec<Metric>> {
    let mut lines = vec![idle_hosts(bench)?, empty_claim(bench)?, no_changes(bench)?];
    lines.extend(beside_long_answers(bench)?);
    lines.extend(scans(bench)?);
    Ok(lines)
}

fn idle_hosts(bench: &Bench) -> Result<Metric> {
    const HOSTS: usize = 200;
    let among = |hosts: usize| {
        let ledger = warmed_up(bench)?;
        let join = |_| ledger.another_host("idle").and_then(|host| host.send(Start::new()).map(|_| host));
        let _idle = (0..hosts).map(join).collect::<Result<Vec<_>, _>>()?;
        workload::time_each(&ledger, 200)
    };
    let [crowded, alone] = alternate(bench.rounds(5), [&|| among(HOSTS), &|| among(0)])?;
    let line = Metric::new(format!("a command among {HOSTS} idle hosts"), Series::medians(&crowded));
    Ok(line.beside("alone", Series::medians(&alone)).target(Target::AtMost(1.5)))
}

fn empty_claim(bench: &Bench) -> Result<Metric> {
    const READY: [usize; 2] = [50_000, 1000];
    let [many, few] = READY.map(|ready| {
        let ledger = Ledger::open(bench.folder()?)?;
        workload::send_all(
            &ledger,
            (0..ready).map(|_| Start::new().own(false).label("pool", "other").into()),
        )?;
        anyhow::Ok(ledger)
    });
    let claim = |ledger: &Ledger| {
        Sample::each(vec![Claim::new().roots(true).label("pool", "mine"); 500], |claim| {
            ensure!(ledger.send(claim)?.tasks.is_empty(), "the claim took a task");
            Ok(())
        })
    };
    let (many, few) = (many?, few?);
    let [many, few] = alternate(bench.rounds(5), [&|| claim(&many), &|| claim(&few)])?;
    let measure = format!("an empty `claim` among {} ready tasks with other labels", count(READY[0]));
    Ok(Metric::new(measure, Series::medians(&many))
        .beside(format!("among {}", count(READY[1])), Series::medians(&few))
        .target(Target::AtMost(1.5)))
}

fn no_changes(bench: &Bench) -> Result<Metric> {
    let piped = |second: Command| {
        let mut host = Worker::host(bench, &bench.folder()?)?;
        host.send_all(&[Start::new().task("P").into()])?;
        let pair = [Charge::new("P").usd(0.01).into(), second];
        let stream = Stream::of(&Vec::from_iter(pair.iter().cycle().take(20_000).cloned()));
        let (sample, replies) =
            Sample::with_result(stream.commands, || host.exchange(&stream.requests, stream.commands))?;
        stream.check(&replies).map(|()| sample)
    };
    let [mixed, changing] = alternate(
        bench.rounds(5),
        [&|| piped(Ack::new("P", 0).into()), &|| piped(Charge::new("P").usd(0.01).into())],
    )?;
    let line =
        Metric::new("a piped stream in which every second command changes nothing", Series::medians(&mixed));
    Ok(line.beside("in which each does", Series::medians(&changing)).target(Target::AtMost(1.5)))
}

fn beside_long_answers(bench: &Bench) -> Result<Vec<Metric>> {
    const TASKS: usize = 80_000;
    let (tasks, unread) = (bench.folder()?, bench.folder()?);
    workload::send_all(&Ledger::open(&tasks)?, workload::commands(TASKS / 2))?;
    write_results(&unread, 150, 1 << 20)?;
    bench.flush()?;
    let line = |measure: &str, folder: &Path, ask: &(dyn Fn(&Ledger) -> Result<bool> + Sync)| {
        let keeper = Ledger::open(folder)?;
        let asker = keeper.another_host("asker")?;
        workload::time_each(&keeper, 20)?;
        // Opening sled is no cost of the query.
        thread::sleep(super::erasing::SETTLING);
        let slowest = |ask: &(dyn Fn(&Ledger) -> Result<bool> + Sync)| {
            thread::scope(|scope| {
                let (asking, mut slowest) = (scope.spawn(|| ask(&asker)), 0.0);
                while !asking.is_finished() {
                    slowest = workload::time_each(&keeper, 1)?.seconds.into_iter().fold(slowest, f64::max);
                }
                ensure!(asking.join().map_err(|_| anyhow!("the query panicked"))??, "the answer is short");
                Ok(slowest)
            })
        };
        let lasted = Duration::from_secs_f64(Sample::whole(1, || ask(&asker).map(drop))?.seconds[0]);
        let sleep = |_: &Ledger| {
            thread::sleep(lasted);
            Ok(true)
        };
        let [slowest, quiet] = alternate(bench.rounds(5), [&|| slowest(ask), &|| slowest(&sleep)])?;
        anyhow::Ok([
            Metric::new(
                format!("the slowest command beside {measure}"),
                Series::plain(Unit::Seconds, slowest),
            )
            .target(Target::Under(0.005)),
            Metric::new("the slowest with no query, for as long", Series::plain(Unit::Seconds, quiet)),
        ])
    };
    let listing =
        line(&format!("`tasks` on {}", count(TASKS)), &tasks, &|host| Ok(host.tasks(None)?.len() >= TASKS))?;
    let reading =
        line("`task` with 150 MiB unread", &unread, &|host| Ok(host.task(PARENT)?.inbox.len() == 150))?;
    Ok(listing.into_iter().chain(reading).collect())
}

fn scans(bench: &Bench) -> Result<[Metric; 2]> {
    const TASKS: usize = 1500;
    let ledger = Ledger::open(bench.folder()?)?;
    for trip in workload::reserve(TASKS / 2).map(workload::RoundTrip::new) {
        let (charge, mut commands) =
            (Charge::new(&trip.child).usd(0.01).model("small"), Vec::from(trip.commands()));
        commands.insert(2, charge.into());
        workload::send_all(&ledger, commands)?;
    }
    let line = |name: &str, rows: &dyn Fn() -> batonlog::Result<usize>| {
        // Each query meets commits that are new to it.
        let turn = || {
            let each = |_| {
                workload::time_each(&ledger, 1)?;
                Sample::whole(1, || {
                    ensure!(rows()? > 0, "{name} found nothing");
                    Ok(())
                })
            };
            (0..21).map(each).collect::<Result<Vec<_>>>()
        };
        let measure = format!("a host's {name}, at {} tasks", count(TASKS));
        anyhow::Ok(Metric::new(measure, Series::medians(&turn()?)).target(Target::Under(0.001)))
    };
    Ok([
        line("`find` over finished tasks", &|| {
            Ok(ledger.find(Find::new().status([Status::Completed]))?.tasks.len())
        })?,
        line("`spend`", &|| Ok(ledger.spend(Spend::new().by([By::Model]))?.len()))?,
    ])
}
