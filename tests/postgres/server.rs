//! A server of the tests' own.

use std::fs::File;
use std::io::Write;
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use postgres::{Client, NoTls};
use rustix::process::{Pid, Signal, geteuid, kill_process};

use crate::postgres::eventually;

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

const ACCESS: &str = "
    local     guarded all               scram-sha-256
    host      guarded all 127.0.0.1/32  scram-sha-256
    local     all all                   trust
    hostssl   all secure  127.0.0.1/32  scram-sha-256
    host      all secure  127.0.0.1/32  reject
    hostssl   all holder  127.0.0.1/32  cert
    host      all all     127.0.0.1/32  trust";

/// A commit that is not flushed stays in the server's memory for long, where a kill would lose it.
const SETTINGS: &str = "
    listen_addresses = '127.0.0.1'
    unix_socket_directories = '.'
    fsync = off
    synchronous_commit = off
    wal_writer_delay = 10s
    default_transaction_isolation = serializable
    max_connections = 200
    ssl = on
    ssl_ca_file = 'holder.crt'
";

pub struct Server {
    programs: PathBuf,
    folder: PathBuf,
    port: u16,
    process: Option<Child>,
    /// Stops the server and removes the folder when its input closes, however the tests end.
    janitor: Child,
}

fn programs() -> Option<PathBuf> {
    let debian = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut folders = std::env::split_paths(&path).chain(debian.map(|version| version.path().join("bin")));
    folders.find(|folder| ["initdb", "postgres", "pg_ctl"].iter().all(|name| folder.join(name).exists()))
}

pub fn left_out<T>(program: &str) -> Option<T> {
    assert!(std::env::var("CI").as_deref() != Ok("true"), "CI must install {program}");
    // Not `eprintln`, which the harness hides when a test passes.
    let note = format!(
        "\nLEFT OUT: the tests that need {program} pass without running, since it is not installed.\n"
    );
    std::io::stderr().write_all(note.as_bytes()).unwrap();
    None
}

pub fn unprivileged(program: impl AsRef<Path>, folder: &Path) -> Command {
    let mut command = Command::new(program.as_ref());
    if geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command.current_dir(folder).env("LC_ALL", "C");
    command
}

fn run(command: &mut Command) {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}

impl Server {
    pub fn shared() -> Option<&'static Self> {
        static SHARED: OnceLock<Option<Server>> = OnceLock::new();
        SHARED.get_or_init(Self::new).as_ref()
    }

    pub fn new() -> Option<Self> {
        let programs = programs().or_else(|| left_out("PostgreSQL"))?;
        let folder = tempfile::Builder::new().prefix("batonlog-pg").tempdir_in("/tmp").unwrap().keep();
        if geteuid().is_root() {
            std::os::unix::fs::chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let janitor = unprivileged("sh", &folder)
            .args(["-c", r#"read _; "$0" stop -D data -m immediate -t 5; rm -rf "$1""#])
            .args([programs.join("pg_ctl"), folder.clone()])
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let initdb = "-D data -U postgres -E UTF8 --no-sync";
        run(unprivileged(programs.join("initdb"), &folder).args(initdb.split(' ')));
        let data = folder.join("data");
        for (name, subject) in [("server", "localhost"), ("holder", "holder")] {
            let request = format!(
                "req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -pkeyopt ec_param_enc:named_curve \
                 -keyout {name}.key -out {name}.crt -subj /CN={subject} -addext subjectAltName=DNS:{subject}"
            );
            run(unprivileged("openssl", &data).args(request.split_whitespace()));
        }
        run(unprivileged("chmod", &data).args(["600", "server.key"]));
        std::fs::write(data.join("pg_hba.conf"), ACCESS).unwrap();
        std::fs::write(data.join("postgresql.auto.conf"), SETTINGS).unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut server = Self { programs, folder, port, process: None, janitor };
        server.start();
        Some(server)
    }

    pub fn start(&mut self) {
        let log = self.folder.join("log");
        let spawn = || {
            let mut postgres = unprivileged(self.programs.join("postgres"), &self.folder);
            postgres
                .args(["-D", "data", "-p", &self.port.to_string()])
                .stdin(Stdio::null())
                .stdout(Stdio::null());
            postgres.stderr(File::create(&log).unwrap()).spawn().unwrap()
        };
        let (mut process, mut tries) = (spawn(), 0);
        eventually(|| {
            // The server does not start until the last processes of a killed server have gone.
            if process.try_wait().unwrap().is_some() {
                tries += 1;
                assert!(tries < 100, "{}", std::fs::read_to_string(&log).unwrap());
                std::thread::sleep(std::time::Duration::from_millis(100));
                process = spawn();
            }
            Client::connect(&url(self.port, "postgres"), NoTls).is_ok()
        });
        self.process = Some(process);
    }

    /// SIGKILL, to the server and to each of its processes.
    pub fn kill(&mut self) {
        let mut client = Client::connect(&url(self.port, "postgres"), NoTls).unwrap();
        let rows = client.query("SELECT pid FROM pg_stat_activity", &[]).unwrap();
        let mut process = self.process.take().unwrap();
        process.kill().unwrap();
        for row in rows {
            let _ = kill_process(Pid::from_raw(row.get(0)).unwrap(), Signal::KILL);
        }
        process.wait().unwrap();
    }

    pub fn database(&self) -> Database {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let name = format!("db{}", MADE.fetch_add(1, Ordering::Relaxed));
        let mut client = Client::connect(&url(self.port, "postgres"), NoTls).unwrap();
        client.batch_execute(&format!("CREATE DATABASE {name} TEMPLATE template0")).unwrap();
        Database { port: self.port, name, files: self.folder.join("data") }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = kill_process(Pid::from_child(&process), Signal::QUIT);
            let _ = process.wait();
        }
        let _ = self.janitor.wait();
    }
}

fn url(port: u16, database: &str) -> String {
    format!("postgres://postgres@127.0.0.1:{port}/{database}?sslmode=disable")
}

pub struct Database {
    pub port: u16,
    pub name: String,
    /// Where the certificates and the server's socket are.
    pub files: PathBuf,
}

impl Database {
    pub fn place(&self, ledger: &str) -> String {
        self.place_through(self.port, ledger)
    }

    pub fn place_through(&self, port: u16, ledger: &str) -> String {
        format!("{}#{ledger}", url(port, &self.name))
    }

    pub fn client(&self) -> Client {
        let options = "&options=-cdefault_transaction_isolation%3Dread%5C%20committed";
        Client::connect(&(url(self.port, &self.name) + options), NoTls).unwrap()
    }

    pub fn run(&self, sql: &str) {
        self.client().batch_execute(sql).unwrap();
    }

    pub fn number(&self, sql: &str) -> i64 {
        self.client().query_one(sql, &[]).unwrap().get(0)
    }

    pub fn texts(&self, sql: &str) -> Vec<String> {
        self.client().query(sql, &[]).unwrap().iter().map(|row| row.get(0)).collect()
    }

    /// How many of the ledger's connections to this database meet a condition on `pg_stat_activity`.
    pub fn connections(&self, condition: &str) -> i64 {
        self.number(&format!("SELECT count(*) {OURS} AND {condition}"))
    }

    /// Ends them all, as an operator or a failover would.
    pub fn disconnect_hosts(&self) {
        self.run(&format!("SELECT pg_terminate_backend(pid) {OURS}"));
        eventually(|| self.connections("true") == 0);
    }
}

const OURS: &str =
    "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'batonlog'";
