//! Through a real PgBouncer.

use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Stdio};

use batonlog::command::Start;
use batonlog::{History, Ledger, Status, copy};
use postgres::{Client, NoTls, SimpleQueryMessage};

use crate::postgres::eventually;
use crate::postgres::server::{Database, left_out, unprivileged};
use crate::support::process::batonlog;

struct Pooler {
    process: Child,
    url: String,
}

impl Pooler {
    fn start(database: &Database, mode: &str, size: usize, in_rotation: bool) -> Option<Self> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let folders = std::env::split_paths(&path).chain([PathBuf::from("/usr/sbin")]);
        let program = folders.map(|folder| folder.join("pgbouncer")).find(|program| program.exists());
        let program = program.or_else(|| left_out("PgBouncer"))?;
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let settings = format!(
            "[databases]\n* = host=127.0.0.1 port={} user=postgres\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
             listen_port = {port}\nunix_socket_dir =\nauth_type = any\npool_mode = {mode}\n\
             default_pool_size = {size}\nserver_round_robin = {}\n",
            database.port,
            u8::from(in_rotation)
        );
        let file = database.files.join(format!("pgbouncer-{port}.ini"));
        std::fs::write(&file, settings).unwrap();
        let process = unprivileged(program, &database.files).arg(file).stderr(Stdio::null()).spawn().unwrap();
        let pooler = Self { process, url: database.place_through(port, "").trim_end_matches('#').into() };
        eventually(|| TcpStream::connect(("127.0.0.1", port)).is_ok());
        Some(pooler)
    }

    fn place(&self, ledger: &str) -> String {
        format!("{}#{ledger}", self.url)
    }

    /// What another application finds in each of so many sessions.
    fn sessions(&self, count: usize) -> Vec<String> {
        let sql = "BEGIN; SELECT concat_ws(' ', pg_backend_pid(), current_setting('batonlog.format', true),
            (SELECT string_agg(name || '=' || setting, ' ' ORDER BY name) FROM pg_settings WHERE source <> 'default'),
            (SELECT count(*) FROM pg_prepared_statements),
            (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()))";
        // PgBouncer itself sets each client's name, and leaves the last for one that has none.
        let url = format!("{}&application_name=other", self.url);
        let mut clients: Vec<_> = (0..count).map(|_| Client::connect(&url, NoTls).unwrap()).collect();
        let answers = clients.iter_mut().flat_map(|client| client.simple_query(sql).unwrap());
        let mut found: Vec<String> = answers
            .filter_map(|answer| {
                if let SimpleQueryMessage::Row(row) = answer { row.get(0).map(Into::into) } else { None }
            })
            .collect();
        clients.iter_mut().for_each(|client| client.batch_execute("COMMIT").unwrap());
        found.sort();
        found
    }
}

impl Drop for Pooler {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

const POOLS: [(usize, bool); 3] = [(1, false), (3, false), (3, true)];

#[test]
fn a_writer_refuses_a_shared_session_and_leaves_nothing() {
    let (database, folder) = (database!(), tempfile::tempdir().unwrap());
    Ledger::open(folder.path()).unwrap().send(Start::new()).unwrap();
    for (mode, (size, in_rotation)) in
        POOLS.map(|pool| ("transaction", pool)).into_iter().chain([("statement", POOLS[1])])
    {
        let Some(pooler) = Pooler::start(&database, mode, size, in_rotation) else { return };
        let sessions = || (mode == "transaction").then(|| pooler.sessions(size));
        let before = sessions();
        for refused in [Ledger::open(pooler.place("a")).err(), copy(folder.path(), pooler.place("a")).err()] {
            let said = refused.unwrap().to_string();
            assert!(said.contains("PgBouncer") && said.contains("transaction"), "{said}");
        }
        assert_eq!(sessions(), before);
    }
    assert_eq!(database.number("SELECT count(*) FROM pg_namespace WHERE nspname = 'batonlog'"), 0);
}

#[test]
fn readers_share_sessions_and_leave_nothing() {
    let database = database!();
    let host = Ledger::open(database.place("a")).unwrap();
    host.send(Start::new().task("P")).unwrap();
    for (size, in_rotation) in POOLS {
        let Some(pooler) = Pooler::start(&database, "transaction", size, in_rotation) else { return };
        let before = pooler.sessions(size);
        let history = History::open(pooler.place("a")).unwrap();
        for line in ["tree", "why P", "log", "verify", "export"] {
            let output =
                batonlog().args(["--ledger", &pooler.place("a")]).args(line.split(' ')).output().unwrap();
            assert!(output.status.success(), "{line}: {output:?}");
            assert_eq!(history.snapshot().unwrap().task("P").unwrap().status, Status::Active);
        }
        assert_eq!(pooler.sessions(size), before);
    }
}

#[test]
fn hosts_work_through_a_pool_of_sessions_to_its_last() {
    let database = database!();
    let Some(pooler) = Pooler::start(&database, "session", 2, false) else { return };
    let [first, second] = ["P", "Q"].map(|task| {
        let host = Ledger::open(pooler.place("a")).unwrap();
        host.send(Start::new().task(task)).unwrap();
        host
    });
    assert_eq!(first.tasks(Some(Status::Active)).unwrap(), ["P", "Q"]);
    assert_eq!(second.tasks(Some(Status::Active)).unwrap(), ["P", "Q"]);
}
