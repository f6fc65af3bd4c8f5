//! A connection to PostgreSQL, with blocking calls that each have a timeout.
//!
//! The caller's own thread drives the connection, so a command pays for no switch of threads.

use std::collections::HashMap;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use futures_util::future::{join, join3};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::task::{JoinHandle, yield_now};
use tokio::time::timeout;
use tokio_postgres::error::{Severity, SqlState};
use tokio_postgres::types::ToSql;
use tokio_postgres::{Client, Row, Statement};

use super::address::Address;
pub(super) use super::dial::Purpose;
use super::dial::{CLOSE_WAIT, POOLER, RawConnection, dial, timeout_message};
use super::sql_error::{SqlError, explain};
use super::values::Values;
use crate::threads::lock;
use crate::{Error, FORMAT};

/// The timeout of a statement on any connection but the one that keeps a host alive.
pub(super) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// Undoes, in a writer's session, the settings that would break a promise. A server ignores those that it lacks.
///
/// A statement is planned only once, so a plan that is made while a table is small must not scan the table. The
/// default compression would take most of the time of a commit with a long text.
const SETTINGS: &str = "
    SELECT set_config(name, wanted, false) FROM (VALUES
        ('default_transaction_isolation', 'read committed'), ('idle_session_timeout', '0'),
        ('tcp_keepalives_idle', '10'), ('tcp_keepalives_interval', '5'), ('tcp_keepalives_count', '3'),
        ('tcp_user_timeout', '25000'), ('jit', 'off'),
        ('enable_seqscan', 'off'), ('enable_bitmapscan', 'off'), ('plan_cache_mode', 'force_generic_plan'),
        ('synchronous_commit', regexp_replace(current_setting('synchronous_commit'), '^(off|local)$', 'on')),
        ('default_toast_compression', (SELECT CASE WHEN 'lz4' = ANY(enumvals) THEN 'lz4' ELSE setting END
            FROM pg_settings WHERE name = 'default_toast_compression'))
    ) AS settings (name, wanted)
    WHERE current_setting(name, true) IS NOT NULL";

/// A reader's settings, which end with each statement's transaction. Without them, a log that the server has no
/// statistics for may be sorted whole for each page.
const BEGIN_READING: &str = "BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY;
    SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL jit = off";

/// The errors that a pooler causes by handing a connection from session to session. `batonlog.advance` raises the last.
const POOLED: [SqlState; 3] =
    [SqlState::DUPLICATE_PSTATEMENT, SqlState::UNDEFINED_PSTATEMENT, SqlState::CONNECTION_DOES_NOT_EXIST];

pub(super) struct SqlConnection {
    /// The prepared statements. `None` for a reader, whose next statement may run in another session.
    statements: Option<Mutex<HashMap<&'static str, Statement>>>,
    client: Client,
    /// Declared after `client`, since dropping the client is what makes the driver close the connection.
    driver: Driver,
    pub timeout: Duration,
    lost: OnceLock<String>,
    /// Whether a reader's statements all run in one transaction.
    frozen: bool,
}

impl SqlConnection {
    pub fn open(address: &Address, purpose: Purpose, wait: Duration) -> Result<Self, Error> {
        let failed = |reason: String| Error::Storage(format!("cannot connect to {address}: {reason}"));
        let runtime = Builder::new_current_thread().enable_all().build();
        let mut driver =
            Driver { runtime: Some(runtime.map_err(|error| failed(error.to_string()))?), task: None };
        let RawConnection { client, task } =
            driver.block_on(dial(address, &purpose, wait)).map_err(failed)?;
        driver.task = Some(task);
        let statements = (!matches!(purpose, Purpose::Read)).then(Mutex::default);
        let connection =
            Self { statements, client, driver, timeout: wait, lost: OnceLock::new(), frozen: false };
        if connection.statements.is_some() {
            // `batonlog.check_format` takes a writer that names no format for one of format 1.
            let settings = format!("{SETTINGS}; SET batonlog.format = {FORMAT}");
            connection.script(&settings).map_err(|error| failed(Error::from(error).to_string()))?;
        }
        Ok(connection)
    }

    /// Begins a reader's transaction, in which every later statement sees the database as it is now.
    pub fn freeze(self) -> Result<Self, SqlError> {
        self.script(&format!("{}; SELECT", BEGIN_READING.replace("READ COMMITTED", "REPEATABLE READ")))?;
        Ok(Self { frozen: true, ..self })
    }

    /// Runs a statement in one round trip, but for a writer's first use of it, which prepares it.
    pub fn query(&self, sql: &'static str, values: Values<'_>) -> Result<Vec<Row>, SqlError> {
        if self.statements.is_none() {
            return self.once(sql, values);
        }
        let (statement, values) = self.prepare(sql, values)?;
        self.run(self.client.query(&statement, &values))
    }

    /// Runs two of a writer's statements in one round trip. Each is a transaction of its own, so the second sees
    /// whatever was committed while the first waited.
    pub fn query_both(
        &self,
        first: (&'static str, Values<'_>),
        second: (&'static str, Values<'_>),
    ) -> Result<(Vec<Row>, Vec<Row>), SqlError> {
        let (first, second) = (self.prepare(first.0, first.1)?, self.prepare(second.0, second.1)?);
        let both = join(self.client.query(&first.0, &first.1), self.client.query(&second.0, &second.1));
        self.run(async {
            let (first, second) = both.await;
            Ok((first?, second?))
        })
    }

    fn prepare<'a>(
        &self,
        sql: &'static str,
        values: Values<'a>,
    ) -> Result<(Statement, Vec<&'a (dyn ToSql + Sync)>), SqlError> {
        let (values, types): (Vec<_>, Vec<_>) = values.iter().map(|value| value.typed()).unzip();
        if let Some(known) = self.statements.as_ref().and_then(|known| lock(known).get(sql).cloned()) {
            return Ok((known, values));
        }
        let statement = self.run(self.client.prepare_typed(sql, &types))?;
        if let Some(known) = &self.statements {
            lock(known).insert(sql, statement.clone());
        }
        Ok((statement, values))
    }

    /// Runs a statement in one round trip, and does not keep it.
    pub fn once(&self, sql: &str, values: Values<'_>) -> Result<Vec<Row>, SqlError> {
        let values: Vec<_> = values.iter().map(|value| value.typed()).collect();
        let query = self.client.query_typed(sql, &values);
        if self.statements.is_some() || self.frozen {
            return self.run(query);
        }
        // All three are sent, in this order, before any answer is awaited.
        let all = join3(self.client.batch_execute(BEGIN_READING), query, self.client.batch_execute("COMMIT"));
        self.run(async {
            let (begun, rows, ended) = all.await;
            begun.and(rows).and_then(|rows| ended.map(|()| rows))
        })
    }

    /// Runs a statement that always gives one row.
    pub fn row(&self, sql: &'static str, values: Values<'_>) -> Result<Row, SqlError> {
        let none = || SqlError::Refused(SqlState::NO_DATA, "the database gave no answer".into());
        self.query(sql, values)?.pop().ok_or_else(none)
    }

    pub fn script(&self, sql: &str) -> Result<(), SqlError> {
        self.run(self.client.batch_execute(sql))
    }

    /// Blocks until `work` is done, and meanwhile handles whatever the server sends.
    pub fn drive<T: Send>(&self, work: impl Future<Output = T> + Send) -> T {
        self.driver.block_on(work)
    }

    /// Why the connection is lost, if it is. This polls the socket, and sends nothing.
    pub fn loss(&self) -> Option<&str> {
        self.drive(async {
            // The first turn learns that the socket is ready, and the second reads it.
            yield_now().await;
            yield_now().await;
        });
        if self.client.is_closed() {
            let _ = self.lost.set("the server closed the connection".into());
        }
        self.lost.get().map(String::as_str)
    }

    /// Closes the socket, so that the server lets go of this connection's locks.
    pub fn hang_up(&self, reason: String) -> SqlError {
        let reason = self.lost.get_or_init(|| reason).clone();
        self.driver.task.iter().for_each(JoinHandle::abort);
        self.drive(yield_now());
        SqlError::Lost(reason)
    }

    fn run<T: Send>(
        &self,
        call: impl Future<Output = Result<T, tokio_postgres::Error>> + Send,
    ) -> Result<T, SqlError> {
        if let Some(reason) = self.lost.get() {
            return Err(SqlError::Lost(reason.clone()));
        }
        // The wait is in two halves, so that a pause of this process uses up only one.
        let with_timeout = async {
            let mut call = std::pin::pin!(call);
            match timeout(self.timeout / 2, &mut call).await {
                Err(_) => timeout(self.timeout / 2, call).await,
                answered => answered,
            }
        };
        match self.drive(with_timeout) {
            Ok(Ok(done)) => Ok(done),
            Ok(Err(error)) => Err(match error.as_db_error() {
                Some(refusal) if POOLED.contains(refusal.code()) => self.hang_up(POOLER.into()),
                Some(refusal) if refusal.parsed_severity() == Some(Severity::Error) => SqlError::Refused(
                    refusal.code().clone(),
                    format!("the database said: {}", refusal.message()),
                ),
                _ => self.hang_up(format!("the connection to the database was lost: {}", explain(error))),
            }),
            Err(_) => Err(self.hang_up(timeout_message(self.timeout))),
        }
    }
}

struct Driver {
    /// `None` only while the driver is being dropped.
    runtime: Option<Runtime>,
    task: Option<JoinHandle<()>>,
}

impl Driver {
    fn block_on<T: Send>(&self, work: impl Future<Output = T> + Send) -> T {
        let runtime = self.runtime.as_ref().expect("it is taken only by drop");
        if Handle::try_current().is_err() {
            return runtime.block_on(work);
        }
        // tokio panics if a thread of the host's own runtime blocks on another.
        let done = std::thread::scope(|scope| scope.spawn(|| runtime.block_on(work)).join());
        done.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        if let Some(task) = self.task.take() {
            self.block_on(async { drop(timeout(CLOSE_WAIT, task).await) });
        }
        // A plain drop would wait for a look-up of a name that has timed out.
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
