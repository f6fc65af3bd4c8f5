//! Commands on PostgreSQL, beside plain single-row `INSERT` transactions on the same server.
//!
//! It starts a server of its own with the default settings, in the temporary folder, which must be on a real disk.

fn main() {
    #[cfg(unix)]
    unix::main();
}

#[cfg(unix)]
mod unix {
    use std::net::TcpListener;
    use std::os::unix::process::CommandExt;
    use std::path::PathBuf;
    use std::process::{Child, Command, Stdio};
    use std::sync::Barrier;
    use std::time::{Duration, Instant};

    use batonlog::Ledger;
    use batonlog::command::{Ack, Complete, Delegate, Start};
    use postgres::{Client, NoTls};
    use rustix::process::{Pid, Signal, geteuid, kill_process};

    /// The cases take turns, so that a noisy moment falls on all of them.
    const ROUNDS: usize = 5;
    const ROUND: Duration = Duration::from_secs(2);
    const HOSTS: usize = 16;
    /// About the size of a commit's record in this workload.
    const ROW_BYTES: usize = 137;
    /// PostgreSQL refuses to run as root.
    const NOBODY: u32 = 65534;

    /// Does one durable write each time it is called.
    type Writer = Box<dyn FnMut() + Send>;

    pub fn main() {
        let server = Server::start();
        let mut client = server.client();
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
        println!("one shared ledger's throughput, to 16 connections': {:.2}", together.0 / inserts.0);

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
        let (mut client, mut n) = (server.client(), 0i64);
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

    struct Server {
        process: Child,
        port: u16,
        _folder: tempfile::TempDir,
    }

    impl Server {
        fn start() -> Self {
            let debian = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
            let path = std::env::var_os("PATH").unwrap_or_default();
            let programs: PathBuf = std::env::split_paths(&path)
                .chain(debian.map(|version| version.path().join("bin")))
                .find(|folder| folder.join("initdb").exists())
                .expect("this benchmark needs a PostgreSQL server installed, such as Debian's `postgresql`");
            let folder = tempfile::tempdir().unwrap();
            let program = |name: &str, arguments: &str| {
                let mut command = Command::new(programs.join(name));
                if geteuid().is_root() {
                    std::os::unix::fs::chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
                    command.uid(NOBODY).gid(NOBODY);
                }
                command
                    .args(arguments.split(' '))
                    .current_dir(&folder)
                    .env("LC_ALL", "C")
                    .stdout(Stdio::null());
                command
            };
            assert!(program("initdb", "-D data -U postgres -A trust -E UTF8").status().unwrap().success());
            let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
            let arguments = format!("-D data -h 127.0.0.1 -p {port} -k . -c log_min_messages=panic");
            let mut server =
                Self { process: program("postgres", &arguments).spawn().unwrap(), port, _folder: folder };
            while Client::connect(&server.url(), NoTls).is_err() {
                assert!(server.process.try_wait().unwrap().is_none(), "the server did not start");
                std::thread::sleep(Duration::from_millis(20));
            }
            server
        }

        fn url(&self) -> String {
            format!("postgres://postgres@127.0.0.1:{}/postgres?sslmode=disable", self.port)
        }

        fn client(&self) -> Client {
            Client::connect(&self.url(), NoTls).unwrap()
        }
    }

    impl Drop for Server {
        fn drop(&mut self) {
            let _ = kill_process(Pid::from_child(&self.process), Signal::INT);
            let _ = self.process.wait();
        }
    }
}
