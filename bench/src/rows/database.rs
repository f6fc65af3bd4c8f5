//! The long history and large texts, on PostgreSQL.

use anyhow::Result;

use super::{reads, texts};
use crate::bench::{Bench, Built};
use crate::server::Server;
use crate::table::{Line, MIB, Target};

pub fn run(bench: &mut Bench) -> Result<Vec<Line>> {
    let (long, server) = (bench.long_history()?, Server::start()?);
    let copy = |built: &Built| {
        let url = format!("{}#trips-from-{}", server.url(), built.trips().start);
        Ok(batonlog::copy(&built.folder, &url).map(|_| url)?)
    };
    let mut lines = vec![reads::visits(bench, copy)?];
    let url = copy(&long)?;
    bench.flush()?;
    lines.extend(reads::commands(bench, &long, url.as_ref())?);

    let url = server.url() + "#results";
    texts::write_results(&url, 1100, 1 << 20)?;
    let peak = texts::opening(bench, url.as_ref())?;
    let line = Line::new("peak of memory of a host that opens 1,100 results of 1 MiB", peak);
    lines.push(line.target(Target::Under(150.0 * MIB)));
    Ok(lines)
}
