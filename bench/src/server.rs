//! A PostgreSQL server of the benchmark's own, with the default settings, in the temporary folder.

use std::io::{Error, Result};
use std::net::TcpListener;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use tempfile::TempDir;

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

/// A running PostgreSQL server, which stops when dropped.
pub struct Server {
    programs: PathBuf,
    folder: TempDir,
    port: u16,
}

impl Server {
    pub fn start() -> Result<Self> {
        let debian = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let path = std::env::var_os("PATH").unwrap_or_default();
        let programs = std::env::split_paths(&path)
            .chain(debian.map(|version| version.path().join("bin")))
            .find(|folder| folder.join("initdb").exists())
            .ok_or_else(|| Error::other("it needs a PostgreSQL server, such as Debian's `postgresql`"))?;
        let folder = tempfile::tempdir()?;
        if folder.path().metadata()?.uid() == 0 {
            std::os::unix::fs::chown(&folder, Some(NOBODY), Some(NOBODY))?;
        }
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let server = Self { programs, folder, port };
        server.run("initdb", &["-U", "postgres", "-A", "trust", "-E", "UTF8"])?;
        server.run("pg_ctl", &["start", "-l", "log", "-o", &format!("-h 127.0.0.1 -p {port} -k .")])?;
        Ok(server)
    }

    pub fn url(&self) -> String {
        format!("postgres://postgres@127.0.0.1:{}/postgres?sslmode=disable", self.port)
    }

    /// The id of the server's main process, which starts a process for each connection.
    pub fn pid(&self) -> Result<u32> {
        let file = std::fs::read_to_string(self.folder.path().join("data/postmaster.pid"))?;
        file.lines().next().unwrap_or_default().parse().map_err(Error::other)
    }

    fn run(&self, program: &str, arguments: &[&str]) -> Result<()> {
        let (mut command, owner) =
            (Command::new(self.programs.join(program)), self.folder.path().metadata()?);
        command.args(["-D", "data"]).args(arguments).current_dir(&self.folder).stdout(Stdio::null());
        command.uid(owner.uid()).gid(owner.gid()).env("LC_ALL", "C").env_remove("LD_PRELOAD");
        let status = command.status()?;
        status.success().then_some(()).ok_or_else(|| Error::other(format!("{program} ended with {status}")))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.run("pg_ctl", &["stop", "-m", "immediate"]);
    }
}
