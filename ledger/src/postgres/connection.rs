//! One connection, with blocking calls that each end in time.
//!
//! The caller's own thread drives it, so a command pays for no switch of threads.

use std::collections::HashMap;
use std::future::poll_fn;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use batonlog_core::Unavailable;
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::task::{JoinHandle, yield_now};
use tokio::time::timeout;
use tokio_postgres::config::TargetSessionAttrs;
use tokio_postgres::error::{Severity, SqlState};
use tokio_postgres::types::ToSql;
use tokio_postgres::{AsyncMessage, Client, Row, Statement};

use super::Address;
use crate::Error;
use crate::threads::{Bell, lock};

/// Undoes the settings of a server or a role that would break a promise. A server ignores those that it lacks.
///
/// Each statement is planned once, so a plan that is made while a table is small must not scan it.
const SETTINGS: &str = "
    SELECT set_config(name, wanted, false) FROM (VALUES
        ('default_transaction_isolation', 'read committed'), ('idle_session_timeout', '0'),
        ('tcp_keepalives_idle', '10'), ('tcp_keepalives_interval', '5'), ('tcp_keepalives_count', '3'),
        ('tcp_user_timeout', '25000'), ('jit', 'off'),
        ('enable_seqscan', 'off'), ('enable_bitmapscan', 'off'), ('plan_cache_mode', 'force_generic_plan'),
        ('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'))
    ) AS settings (name, wanted)
    WHERE current_setting(name, true) IS NOT NULL";

/// What a pooler causes by handing a connection from session to session. `batonlog.advance` raises the last.
const POOLED: [SqlState; 3] =
    [SqlState::DUPLICATE_PSTATEMENT, SqlState::UNDEFINED_PSTATEMENT, SqlState::CONNECTION_DOES_NOT_EXIST];

pub(super) type Values<'a> = &'a [&'a (dyn ToSql + Sync)];

/// Why a statement gave no rows.
#[derive(Debug)]
pub(super) enum Failure {
    /// The server said no, and the statement had no effect.
    Refused(SqlState, String),
    /// The connection is gone, and the statement may have run or may still.
    Lost(String),
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        let (Failure::Refused(_, reason) | Failure::Lost(reason)) = failure;
        Self::Storage(reason)
    }
}

impl From<Failure> for Unavailable {
    fn from(failure: Failure) -> Self {
        Self(Error::from(failure).to_string())
    }
}

/// What a connection is for.
pub(super) enum Purpose {
    Read,
    /// Of several servers, it takes the one that accepts writes.
    Write,
    /// As for writing, and each notification rings the bell.
    Listen(Arc<Bell>),
}

pub(super) struct Connection {
    statements: Mutex<HashMap<&'static str, Statement>>,
    client: Client,
    /// After the client, whose end tells it to say goodbye.
    driver: Driver,
    timeout: Duration,
    lost: OnceLock<String>,
}

impl Connection {
    pub fn open(address: &Address, purpose: Purpose, wait: Duration) -> Result<Self, Error> {
        let failed = |reason: String| Error::Storage(format!("cannot connect to {address}: {reason}"));
        let runtime = Builder::new_current_thread().enable_all().build();
        let mut driver =
            Driver { runtime: Some(runtime.map_err(|error| failed(error.to_string()))?), task: None };
        let (mut config, limit) = (address.config.clone(), address.connect_timeout().unwrap_or(wait));
        config.connect_timeout(limit / address.servers());
        if address.servers() > 1 && !matches!(purpose, Purpose::Read) {
            config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        }
        let (client, task) = driver
            .block_on(async {
                let connecting = timeout(limit, config.connect(address.tls.clone())).await;
                let (client, mut wire) =
                    connecting.map_err(|_| silence(limit))?.map_err(|error| explain(&error))?;
                let task = tokio::spawn(async move {
                    while let Some(Ok(message)) = poll_fn(|context| wire.poll_message(context)).await {
                        if let (AsyncMessage::Notification(_), Purpose::Listen(bell)) = (message, &purpose) {
                            bell.ring();
                        }
                    }
                });
                Ok((client, task))
            })
            .map_err(failed)?;
        driver.task = Some(task);
        let connection =
            Self { statements: Mutex::default(), client, driver, timeout: wait, lost: OnceLock::new() };
        connection.script(SETTINGS).map_err(|failure| failed(Error::from(failure).to_string()))?;
        Ok(connection)
    }

    /// Runs a statement, which is prepared on its first use.
    pub fn query(&self, sql: &'static str, values: Values<'_>) -> Result<Vec<Row>, Failure> {
        let known = lock(&self.statements).get(sql).cloned();
        let statement = match known {
            Some(statement) => statement,
            None => {
                let statement = self.run(self.client.prepare(sql))?;
                lock(&self.statements).insert(sql, statement.clone());
                statement
            }
        };
        self.run(self.client.query(&statement, values))
    }

    /// Runs a statement that always gives one row.
    pub fn row(&self, sql: &'static str, values: Values<'_>) -> Result<Row, Failure> {
        let none = || Failure::Refused(SqlState::NO_DATA, "the database gave no answer".into());
        self.query(sql, values)?.pop().ok_or_else(none)
    }

    pub fn script(&self, sql: &str) -> Result<(), Failure> {
        self.run(self.client.batch_execute(sql))
    }

    /// Takes in whatever the server sends, until `work` is done.
    pub fn attend<T: Send>(&self, work: impl Future<Output = T> + Send) -> T {
        self.driver.block_on(work)
    }

    /// Why it is gone, if it is. It looks at the socket, and sends nothing.
    pub fn loss(&self) -> Option<&str> {
        self.attend(async {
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
    pub fn hang_up(&self, reason: String) -> Failure {
        let reason = self.lost.get_or_init(|| reason).clone();
        self.driver.task.iter().for_each(JoinHandle::abort);
        self.attend(yield_now());
        Failure::Lost(reason)
    }

    fn run<T: Send>(
        &self,
        call: impl Future<Output = Result<T, tokio_postgres::Error>> + Send,
    ) -> Result<T, Failure> {
        if let Some(reason) = self.lost.get() {
            return Err(Failure::Lost(reason.clone()));
        }
        // In two halves, so that a pause of this process uses up only one.
        let patiently = async {
            let mut call = std::pin::pin!(call);
            match timeout(self.timeout / 2, &mut call).await {
                Err(_) => timeout(self.timeout / 2, call).await,
                answered => answered,
            }
        };
        match self.attend(patiently) {
            Ok(Ok(done)) => Ok(done),
            Ok(Err(error)) => Err(match error.as_db_error() {
                Some(refusal) if POOLED.contains(refusal.code()) => self.hang_up(
"the server's session changed under this connection: connect directly, or pool by session".into()),
Some(refusal) if refusal.parsed_severity() == Some(Severity::Error) => Failure::Refused(
                    refusal.code().clone(),
                    format!("the database said: {}", refusal.message()),
                ),
                _ => self.hang_up(format!("the connection to the database was lost: {}", explain(&error))),
            }),
            Err(_) => Err(self.hang_up(silence(self.timeout))),
        }
    }
}

fn silence(wait: Duration) -> String {
    format!("the database did not answer in {wait:?}")
}

/// The error with its causes, which its own message leaves out.
pub(super) fn explain(error: &tokio_postgres::Error) -> String {
    if let Some(refusal) = error.as_db_error() {
        return refusal.message().into();
    }
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

struct Driver {
    /// None only while it is dropped.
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
            self.block_on(async { drop(timeout(Duration::from_millis(100), task).await) });
        }
        // A plain drop would wait for a look-up of a name that has timed out.
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
