//! Commands on PostgreSQL, beside plain single-row `INSERT` transactions on the same server.

use std::sync::{Barrier, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use batonlog::Ledger;
use postgres::{Client, NoTls};

use super::writers::joined;
use crate::bench::Bench;
use crate::measure::{Sample, Series, Unit, alternate};
use crate::server::Server;
use crate::table::{Metric, Target};
use crate::workload::{self, RoundTrip};

const TURN: Duration = Duration::from_secs(2);
const HOSTS: usize = 16;
/// About the size of a commit's record in the workload.
const ROW_BYTES: usize = 280;

/// Does one durable write each time it is called.
type Writer = Box<dyn FnMut() -> Result<()> + Send>;

pub fn run(bench: &Bench) -> Result<Vec<Metric>> {
    let server = Server::start()?;
    let mut client = Client::connect(&server.url(), NoTls)?;
    client.batch_execute(
        "CREATE TABLE plain (writer integer, n bigint, body bytea, PRIMARY KEY (writer, n))",
    )?;
    let side = |count, writer: &dyn Fn(usize) -> Result<Writer>| {
        let writers = Mutex::new((0..count).map(writer).collect::<Result<Vec<_>>>()?);
        anyhow::Ok(move || turn(&mut writers.lock().map_err(|_| anyhow!("a thread panicked"))?))
    };
    let [insert, alone, together, separate, inserts] = alternate(
        bench.rounds(5),
        [
            &side(1, &|_| inserts(&server, HOSTS))?,
            &side(1, &|_| commands(&server, "alone"))?,
            &side(HOSTS, &|_| commands(&server, "shared"))?,
            &side(HOSTS, &|number| commands(&server, &format!("own-{number}")))?,
            &side(HOSTS, &|number| inserts(&server, number))?,
        ],
    )?;
    let rates = |turns: &[Sample]| {
        Series::plain(
            Unit::PerSecond,
            turns.iter().map(|turn| turn.seconds.len() as f64 / TURN.as_secs_f64()),
        )
    };
    // The server's syncs are not counted.
    let unsynced = |series| Series { syncs: None, ..series };
    let size = "SELECT pg_total_relation_size('batonlog.commits') / count(*) FROM batonlog.commits";
    let size: i64 = client.query_one(size, &[])?.get(0);
    Ok(vec![
        Metric::new("one host on PostgreSQL, median command", unsynced(Series::medians(&alone)))
            .beside("an `INSERT`", unsynced(Series::medians(&insert)))
            .target(Target::AtMost(2.0)),
        Metric::new(format!("{HOSTS} hosts on {HOSTS} ledgers, commands"), rates(&separate))
            .beside(format!("`INSERT`s on {HOSTS} connections"), rates(&inserts))
            .target(Target::AtLeast(0.5)),
        Metric::new(format!("{HOSTS} hosts on one ledger, commands"), rates(&together))
            .beside("one host", rates(&alone))
            .target(Target::AtLeast(0.8)),
        Metric::new("their p99", unsynced(Series::p99s(&together))),
        Metric::new("a commit in the table and its index", Series::plain(Unit::Bytes, [size as f64])),
    ])
}

/// Runs all the writers at once for one turn. A writer starts its next write when the last has finished.
fn turn(writers: &mut [Writer]) -> Result<Sample> {
    let together = Barrier::new(writers.len());
    let work = |write: &mut Writer| {
        together.wait();
        let (began, mut seconds) = (Instant::now(), Vec::new());
        while began.elapsed() < TURN {
            let sent = Instant::now();
            write()?;
            seconds.push(sent.elapsed().as_secs_f64());
        }
        Ok(seconds)
    };
    thread::scope(|scope| {
        let threads: Vec<_> = writers.iter_mut().map(|writer| scope.spawn(|| work(writer))).collect();
        let seconds = threads.into_iter().map(|thread| joined(thread.join())).collect::<Result<Vec<_>>>()?;
        Ok(Sample { seconds: seconds.concat(), syncs: 0.0 })
    })
}

fn inserts(server: &Server, writer: usize) -> Result<Writer> {
    let (mut client, mut n) = (Client::connect(&server.url(), NoTls)?, 0_i64);
    let insert = client.prepare("INSERT INTO plain VALUES ($1, $2, $3)")?;
    Ok(Box::new(move || {
        n += 1;
        Ok(client.execute(&insert, &[&(writer as i32), &n, &&[7_u8; ROW_BYTES][..]]).map(drop)?)
    }))
}

fn commands(server: &Server, ledger: &str) -> Result<Writer> {
    let host = Ledger::open(format!("{}#{ledger}", server.url()))?;
    let mut commands =
        std::iter::repeat_with(|| RoundTrip::new(workload::reserve(1).start).commands()).flatten();
    Ok(Box::new(move || commands.next().map_or(Ok(()), |command| Ok(host.send(command).map(drop)?))))
}
