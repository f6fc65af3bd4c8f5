//! What idle waits cost, and what they cost the commands beside them.

use std::cell::RefCell;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::bench::Bench;
use crate::measure::{Sample, Series, Unit, alternate};
use crate::system;
use crate::table::{Metric, Target, count};
use crate::worker::Worker;

const WAITS: usize = 10_000;
const TRIPS: usize = 400;

/// A host with one task for each wait, and the ledger's keeper if that is another process.
struct WaitingHost {
    host: RefCell<Worker>,
    keeper: Option<Worker>,
}

pub fn run(bench: &Bench) -> Result<Vec<Metric>> {
    let mut lines = Vec::new();
    for (whose, second) in [("the keeper", false), ("a second process", true)] {
        let (waiting, plain) = (WaitingHost::new(bench, second, WAITS)?, WaitingHost::new(bench, second, 0)?);
        let name = format!("{} idle waits of {whose}", count(WAITS));
        let cpu = Series::plain(Unit::Share, [waiting.idle_share()?]);
        lines.push(Metric::new(format!("{name}, CPU"), cpu).target(Target::Under(0.01)));
        let [beside, alone] = alternate(bench.rounds(7), [&|| waiting.commands(), &|| plain.commands()])?;
        let line = Metric::new(format!("median command beside {name}"), Series::medians(&beside));
        lines.push(line.beside("with no wait", Series::medians(&alone)).target(Target::AtMost(1.2)));
    }
    Ok(lines)
}

impl WaitingHost {
    fn new(bench: &Bench, second: bool, waits: usize) -> Result<Self> {
        let folder = bench.folder()?;
        let keeper = second.then(|| Worker::host(bench, &folder)).transpose()?;
        let mut host = Worker::host(bench, &folder)?;
        let start = |n| format!("{}\n", json!({"op": "start", "task": format!("t{n}")}));
        host.exchange(&String::from_iter((0..WAITS).map(start)), WAITS)?;
        let wait = |n| format!("{}\n", json!({"op": "wait", "task": format!("t{n}"), "run": 1, "id": n}));
        // The last wait times out only after all the others have begun. If one of those ended, its reply would come
        // first.
        let last = json!({"op": "wait", "task": "t0", "run": 1, "timeout_ms": 1, "id": "last"});
        let reply = host.exchange(&format!("{}{last}\n", String::from_iter((0..waits).map(wait))), 1)?;
        ensure!(reply.contains(r#""id":"last""#) && reply.contains(r#""wake":null"#), "a wait gave {reply}");
        Ok(Self { host: host.into(), keeper })
    }

    /// The share of one core that the idle host and its keeper use together.
    fn idle_share(&self) -> Result<f64> {
        // Wait for the checkpoint that follows the last commit.
        sleep(Duration::from_secs(2));
        let pids = Vec::from_iter(self.keeper.iter().map(Worker::pid).chain([self.host.borrow().pid()]));
        Ok(system::cpu_shares(&pids, Duration::from_secs(5))?.iter().sum())
    }

    /// Times commands that are sent one at a time by the host that has the waits.
    fn commands(&self) -> Result<Sample> {
        self.host.borrow_mut().time_trips(TRIPS)
    }
}
