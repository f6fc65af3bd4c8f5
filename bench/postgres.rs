//! Commands on PostgreSQL, beside plain single-row `INSERT` transactions on the same server.
//!
//! It starts a server of its own with the default settings, in the temporary folder, which must be on a real disk.

#[cfg(unix)]
#[expect(dead_code, reason = "the other benchmark shares it")]
#[path = "src/server.rs"]
mod server;

fn main() {
    #[cfg(unix)]
    unix::main();
}

#[cfg(unix)]
mod unix {
    use std::sync::Barrier;
    use std::time::{Duration, Instant};

    use batonlog::Ledger;
    use batonlog::command::{Ack, Complete, Delegate, Start};
    use postgres::{Client, NoTls};

    use crate::server::Server;

    /// The cases take turns, so that a noisy moment falls on all of them.
    const ROUNDS: usize = 5;
    const ROUND: Duration = Duration::from_secs(2);
    const HOSTS: usize = 16;
    /// About the size of a commit's record in this workload.
    const ROW_BYTES: usize = 137;

    /// Does one durable write each time it is called.
    type Writer = Box<dyn FnMut() + Send>;

    pub fn main() {
        let server = Server::start().unwrap();
        let mut client = connect(&server);
        let table = "CREATE TABLE plain (writer integer, n bigint, body bytea, PRIMARY KEY (writer, n))";
        client.batch_execute(table).unwrap();
        let many = |writer: &dyn Fn(usize) -> Writer| (1..=HOSTS).map(writer).collect::<Vec<_>>();
        let mut cases = [
            ("INSERT, 1 connection", vec![inserts(&server, 0)]),
            ("1 host", vec![commands(&server, "alone", 0)]),
            ("INSERT, 16 connections", many(&|number| inserts(&server, number))),
            ("16 hosts, 16 ledgers", many(&|number| commands(&server, &format!("own-{number}"), number))),
            ("16 hosts, 1 ledger", many(&|number| commands(&server, "shared", number))),
        ]
        .map(|(name, writers)| (name, writers, Vec::new()));
        for _ in 0..ROUNDS {
            cases.iter_mut().for_each(|(_, writers, times)| times.extend(round(writers)));
        }

        let version: String = client.query_one("SHOW server_version", &[]).unwrap().get(0);
        println!("PostgreSQL {version}, {} cores\n", std::thread::available_parallelism().unwrap());
        println!("| case | a second | median µs | p99 µs |\n| --- | ---: | ---: | ---: |");
        let [insert, host, inserts, apart, together] = cases.map(|(name, _, mut times)| {
            times.sort();
            let micros = |percent: usize| times[times.len() * percent / 100].as_secs_f64() * 1e6;
            let rate = times.len() as f64 / (ROUND.as_secs_f64() * ROUNDS as f64);
            println!("| {name} | {rate:.0} | {:.0} | {:.0} |", micros(50), micros(99));
            (rate, micros(50))
        });
        println!("\none host's median, to an INSERT's: {:.2} (target: at most 2)", host.1 / insert.1);
        println!(
            "16 ledgers' throughput, to 16 connections': {:.2} (target: at least 0.5)",
            apart.0 / inserts.0
        );
        println!(
            "one shared ledger's throughput, to one host's: {:.2} (target: at least 1)",
            together.0 / host.0
        );

        let sizes =
            "SELECT pg_total_relation_size('batonlog.commits') / count(*), avg(length(record))::bigint
            FROM batonlog.commits";
        let sizes = client.query_one(sizes, &[]).unwrap();
        println!(
            "bytes a commit: {} stored, {} in its record",
            sizes.get::<_, i64>(0),
            sizes.get::<_, i64>(1)
        );
        let began = Instant::now();
        let ledger = Ledger::open(server.url() + "#alone").unwrap();
        println!("opening a ledger: {:.0?} at {} commits", began.elapsed(), ledger.head().unwrap().position);
    }

    /// How long each write took.
    fn round(writers: &mut [Writer]) -> Vec<Duration> {
        let together = Barrier::new(writers.len());
        let work = |write: &mut Writer| {
            together.wait();
            let (began, mut times) = (Instant::now(), Vec::new());
            while began.elapsed() < ROUND {
                let sent = Instant::now();
                write();
                times.push(sent.elapsed());
            }
            times
        };
        std::thread::scope(|scope| {
            let threads: Vec<_> = writers.iter_mut().map(|writer| scope.spawn(|| work(writer))).collect();
            threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
        })
    }

    fn inserts(server: &Server, writer: usize) -> Writer {
        let (mut client, mut n) = (connect(server), 0i64);
        let insert = client.prepare("INSERT INTO plain VALUES ($1, $2, $3)").unwrap();
        Box::new(move || {
            n += 1;
            client.execute(&insert, &[&(writer as i32), &n, &&[7u8; ROW_BYTES][..]]).unwrap();
        })
    }

    /// Each tree is a root and its child, from start to end.
    fn commands(server: &Server, ledger: &str, writer: usize) -> Writer {
        let (host, mut n) = (Ledger::open(format!("{}#{ledger}", server.url())).unwrap(), 0);
        Box::new(move || {
            let [root, child] = ["root", "child"].map(|kind| format!("{kind}-{writer}-{}", n / 5));
            let command: batonlog::Command = match n % 5 {
                0 => Start::new().task(root).title("Ship the release").into(),
                1 => Delegate::new(root).child(child).title("Run the tests").mode("code").into(),
                2 => Complete::new(child).result("All 412 tests pass").into(),
                3 => Ack::new(root, 1).into(),
                _ => Complete::new(root).result("Shipped").into(),
            };
            n += 1;
            host.send_all([command]).remove(0).unwrap();
        })
    }

    fn connect(server: &Server) -> Client {
        Client::connect(&server.url(), NoTls).unwrap()
    }
}
