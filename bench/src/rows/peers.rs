//! Compares round trips with those of other durable-execution libraries, each of which is a program in `bench/peers`.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use super::writers::warmed_up;
use crate::bench::Bench;
use crate::measure::{Sample, Series, alternate};
use crate::table::{Metric, Target};
use crate::worker::Worker;
use crate::workload::{self, RESULT_BYTES};

/// Enough round trips for SQLite's write-ahead log to reach its full length.
const WARM_UP_TRIPS: usize = 80;
const PEER_TRIPS: usize = 100;
const OWN_TRIPS: usize = 500;

pub fn dbos(bench: &Bench) -> Result<Vec<Metric>> {
    python(bench, "DBOS (Python)", "dbos_peer.py")
}

pub fn langgraph(bench: &Bench) -> Result<Vec<Metric>> {
    python(bench, "LangGraph (Python)", "langgraph_peer.py")
}

pub fn duroxide(bench: &Bench) -> Result<Vec<Metric>> {
    beside(bench, "duroxide", "duroxide/release/duroxide-peer", None)
}

fn python(bench: &Bench, name: &str, script: &str) -> Result<Vec<Metric>> {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("peers").join(script);
    beside(bench, name, "venv/bin/python", Some(&script))
}

fn beside(bench: &Bench, name: &str, program: &str, script: Option<&Path>) -> Result<Vec<Metric>> {
    let program = bench.installed.join(program);
    ensure!(program.exists(), "it is not installed; run `bench/run --install-peers`");
    let own = || {
        let (ledger, commands) = (warmed_up(bench)?, workload::commands(OWN_TRIPS));
        let send = |command| ledger.send(command).map(drop);
        Sample::whole(OWN_TRIPS, || Ok(commands.into_iter().try_for_each(send)?))
    };
    // Start a new process for each turn, because a peer that stayed alive would keep polling during batonlog's turn.
    let peer = || {
        let (database, result) = (bench.folder()?.join("peer.db"), "r".repeat(RESULT_BYTES));
        let mut command = Command::new(&program);
        // duroxide logs to its output, where the replies go.
        let mut peer = Worker::start(command.args(script).arg(database).arg(result).env("RUST_LOG", "off"))?;
        let mut make = |trips: usize| {
            let echo = peer.exchange(&format!("{trips}\n"), 1)?;
            ensure!(echo.trim_end() == trips.to_string(), "it answered {echo:?}");
            Ok(())
        };
        make(WARM_UP_TRIPS)?;
        Sample::whole(PEER_TRIPS, || make(PEER_TRIPS))
    };
    let [own, peer] = alternate(bench.rounds(5), [&own, &peer])?;
    let line = Metric::new("parent–child round trips", Series::rates(&own));
    Ok(vec![line.beside(name, Series::rates(&peer)).target(Target::AtLeast(5.0))])
}
