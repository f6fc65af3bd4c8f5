//! The long history and large texts, on PostgreSQL.

use anyhow::Result;

use super::writers::joined;
use super::{reads, texts};
use crate::bench::{Bench, BuiltHistory};
use crate::server::Server;
use crate::table::{MIB, Metric, Target};

pub fn run(bench: &mut Bench) -> Result<Vec<Metric>> {
    let (long, server) = (bench.long_history()?, Server::start()?);
    let copy = |built: &BuiltHistory| {
        let url = format!("{}#trips-from-{}", server.url(), built.trips().start);
        Ok(batonlog::copy(&built.folder, &url).map(|_| url)?)
    };
    // Writing the two ledgers is not timed, so they are written in parallel.
    let (results, long_copy) = (server.url() + "#results", &*long);
    let (url, written) = std::thread::scope(|scope| {
        let url = scope.spawn(|| copy(long_copy));
        let written = texts::write_results(&results, 1100, 1 << 20);
        (joined(url.join()), written)
    });
    let url = written.and(url)?;
    let mut lines = vec![reads::visits(bench, copy)?];
    lines.extend(reads::commands(bench, &long, url.as_ref())?);

    let peak = texts::opening(bench, results.as_ref())?;
    let line = Metric::new("peak of memory of a host that opens 1,100 results of 1 MiB", peak);
    lines.push(line.target(Target::Under(150.0 * MIB)));
    Ok(lines)
}
