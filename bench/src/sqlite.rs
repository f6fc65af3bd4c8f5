//! What a host's author would write instead: the same commands on SQLite, as durable and with the same guards.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use batonlog::Command;
use batonlog::command::{Ack, Complete, Delegate, Start};
use rusqlite::{Connection, OptionalExtension, Params};

use crate::workload;

const SCHEMA: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    CREATE TABLE events (position INTEGER PRIMARY KEY, time REAL, kind TEXT, task TEXT, detail TEXT);
    CREATE TABLE keys (key TEXT PRIMARY KEY, position INTEGER) WITHOUT ROWID;
    CREATE TABLE tasks (
        id TEXT PRIMARY KEY, parent TEXT, title TEXT, status TEXT, result TEXT, inbox TEXT
    ) WITHOUT ROWID;";

/// Enough round trips to pass the first checkpoint. From then on the log is written in place, which syncs faster.
const WARM_UP_TRIPS: usize = 80;

pub struct Sqlite(Connection);

impl Sqlite {
    pub fn warmed_up(folder: &Path) -> Result<Self> {
        let sqlite = Self::new(Connection::open(folder.join("tasks.db"))?)?;
        let mode: String = sqlite.0.query_row("PRAGMA journal_mode", [], |row| row.get(0))?;
        ensure!(mode == "wal", "SQLite has no write-ahead log on this disk");
        workload::commands(WARM_UP_TRIPS).iter().try_for_each(|command| sqlite.commit([command]))?;
        Ok(sqlite)
    }

    fn new(connection: Connection) -> Result<Self> {
        connection.execute_batch(SCHEMA)?;
        Ok(Self(connection))
    }

    /// Runs commands in one transaction.
    pub fn commit<'a>(&self, commands: impl IntoIterator<Item = &'a Command>) -> Result<()> {
        self.execute("BEGIN IMMEDIATE", [])?;
        let applied = commands.into_iter().try_for_each(|command| self.apply(command));
        self.execute(if applied.is_ok() { "COMMIT" } else { "ROLLBACK" }, [])?;
        applied
    }

    fn apply(&self, command: &Command) -> Result<()> {
        let key = command.key().map(|key| &**key);
        if self.0.prepare_cached("SELECT 1 FROM keys WHERE key = ?")?.exists([key])? {
            return Ok(());
        }
        let (task, detail): (Option<&str>, Option<&str>) = match command {
            Command::Start(Start { task, title, .. }) => {
                self.insert(task.as_deref(), None, title.as_deref())?;
                (task.as_deref(), title.as_deref())
            }
            Command::Delegate(Delegate { parent, child, title, .. }) => {
                self.guard(parent)?;
                self.insert(child.as_deref(), Some(parent), title.as_deref())?;
                self.execute("UPDATE tasks SET status = 'delegated' WHERE id = ?", [&**parent])?;
                (child.as_deref(), title.as_deref())
            }
            Command::Complete(Complete { task, result, .. }) => {
                let (parent, ended) = (self.guard(task)?, (result.as_deref(), &**task));
                self.execute("UPDATE tasks SET status = 'completed', result = ? WHERE id = ?", ended)?;
                if let Some(parent) = parent {
                    let delivery = (&**task, parent);
                    self.execute("UPDATE tasks SET status = 'active', inbox = ? WHERE id = ?", delivery)?;
                }
                (Some(task), result.as_deref())
            }
            Command::Ack(Ack { task, .. }) => {
                self.guard(task)?;
                self.execute("UPDATE tasks SET inbox = NULL WHERE id = ?", [&**task])?;
                (Some(task), None)
            }
            other => bail!("the workload has no `{}`", other.op()),
        };
        let event = (command.op(), task, detail);
        self.execute("INSERT INTO events VALUES (NULL, unixepoch('subsec'), ?, ?, ?)", event)?;
        self.execute("INSERT INTO keys VALUES (?, last_insert_rowid())", [key])
    }

    /// Fails unless the task is active. Gives its parent.
    fn guard(&self, task: &str) -> Result<Option<String>> {
        let mut query =
            self.0.prepare_cached("SELECT parent FROM tasks WHERE id = ? AND status = 'active'")?;
        query.query_row([task], |row| row.get(0)).optional()?.with_context(|| format!("{task} is not active"))
    }

    fn insert(&self, task: Option<&str>, parent: Option<&str>, title: Option<&str>) -> Result<()> {
        self.execute("INSERT INTO tasks VALUES (?, ?, ?, 'active', NULL, NULL)", (task, parent, title))
    }

    fn execute(&self, statement: &str, parameters: impl Params) -> Result<()> {
        Ok(self.0.prepare_cached(statement)?.execute(parameters).map(drop)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workload::RoundTrip;

    #[test]
    fn it_does_the_job() {
        let sqlite = Sqlite::new(Connection::open_in_memory().unwrap()).unwrap();
        let count = |rows: &str| -> i64 {
            sqlite.0.query_row(&format!("SELECT count(*) FROM {rows}"), [], |row| row.get(0)).unwrap()
        };
        let commands = RoundTrip::new(0).commands();
        sqlite.commit(&commands[..2]).unwrap();
        assert!(sqlite.commit(&commands[4..]).is_err(), "the parent still waits");
        // The first two commands are retries.
        sqlite.commit(&commands).unwrap();
        assert_eq!(
            ["events", "keys", "tasks WHERE length(result) = 200 AND inbox IS NULL"].map(count),
            [5, 5, 2]
        );
    }
}
