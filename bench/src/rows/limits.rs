//! What deadlines and budgets cost.

use std::cell::RefCell;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::bench::Bench;
use crate::measure::{Sample, Series, Unit, alternate};
use crate::system;
use crate::table::{Metric, Target, count};
use crate::worker::Worker;

const DEADLINES: usize = 100_000;
const DAY_MS: usize = 86_400_000;
const DEPTH: usize = 1000;
const TRIPS: usize = 400;

pub fn run(bench: &Bench) -> Result<Vec<Metric>> {
    let roots = |timed: bool| {
        (0..DEADLINES).map(move |n| json!({"op": "start", "timeout_ms": timed.then_some(DAY_MS + n)}))
    };
    let (timed, plain) = (host(bench, roots(true))?, host(bench, roots(false))?);
    let name = format!("{} deadlines", count(DEADLINES));
    let idle = Metric::new(
        format!("an idle host with {name}, CPU"),
        Series::plain(Unit::Share, [idle_share(timed.borrow().pid())?]),
    );
    let commands = |host: &RefCell<Worker>| host.borrow_mut().time_trips(TRIPS);
    let [beside, alone] = alternate(bench.rounds(7), [&|| commands(&timed), &|| commands(&plain)])?;
    let command = Metric::new(format!("median command beside {name}"), Series::medians(&beside));

    let top =
        [json!({"op": "configure", "max_depth": DEPTH}), json!({"op": "start", "task": "0", "max_usd": 1e6})];
    let child = |n: usize| json!({"op": "delegate", "parent": n.to_string(), "child": (n + 1).to_string()});
    let chain = host(bench, top.into_iter().chain((0..DEPTH).map(child)))?;
    let [deep, shallow] = alternate(bench.rounds(7), [&|| charges(&chain, DEPTH), &|| charges(&chain, 0)])?;
    let charge =
        Metric::new(format!("median charge {} levels under a budget", count(DEPTH)), Series::medians(&deep));
    Ok(vec![
        idle.target(Target::Under(0.001)),
        command.beside("the same tasks with none", Series::medians(&alone)).target(Target::AtMost(1.2)),
        charge.beside("one at the top", Series::medians(&shallow)).target(Target::AtMost(2.0)),
    ])
}

fn host(bench: &Bench, requests: impl Iterator<Item = Value>) -> Result<RefCell<Worker>> {
    let (mut host, requests) = (
        Worker::host(bench, &bench.folder()?)?,
        Vec::from_iter(requests.map(|request| format!("{request}\n"))),
    );
    let replies = host.exchange(&requests.concat(), requests.len())?;
    ensure!(!replies.contains(r#""ok":false"#), "a command was refused");
    Ok(host.into())
}

/// The share of one core that an idle host uses, over a period in which its deadline timer wakes at least once.
fn idle_share(pid: u32) -> Result<f64> {
    // Wait for the checkpoint that follows the last commit.
    sleep(Duration::from_secs(5));
    Ok(system::cpu_shares(&[pid], Duration::from_secs(11))?[0])
}

fn charges(host: &RefCell<Worker>, depth: usize) -> Result<Sample> {
    let (request, mut replies) =
        (format!("{}\n", json!({"op": "charge", "task": depth.to_string(), "usd": 0.01})), String::new());
    let sample = Sample::each(vec![&request; TRIPS], |request| host.borrow_mut().ask(request, &mut replies))?;
    ensure!(replies.matches(r#""remaining_usd":9"#).count() == TRIPS, "a charge did not see the budget");
    Ok(sample)
}
