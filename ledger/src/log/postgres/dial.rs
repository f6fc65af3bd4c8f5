//! Tries an address's servers in turn, as libpq does, and keeps a writer off a session that others share.

use std::future::poll_fn;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::lookup_host;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_postgres::{AsyncMessage, Client, Config, Row};

use super::address::{Address, READ_WRITE, Server, Target};
use super::sql_error::explain;
use crate::threads::Signal;

/// How long the server gets to take a goodbye.
pub(super) const GOODBYE: Duration = Duration::from_millis(100);
/// How long a pooler gets to serve a second client, before its pool is taken to be full.
const POOL_WAIT: Duration = Duration::from_secs(1);
/// One round unmasks a pooler that is otherwise idle. The rest are against coincidence in a busy one.
const POOL_ROUNDS: usize = 4;

pub(super) const POOLER: &str = "a pooler in transaction or statement mode, such as PgBouncer with \
    `pool_mode = transaction`, shares this connection's session with other clients. Writing needs a session of its \
    own: connect directly, or pool by session";

/// What a connection is for.
pub(super) enum Purpose {
    /// It leaves nothing in its session, so a pooler may share that.
    Read,
    /// Of several servers, it takes the one that accepts writes.
    Write,
    /// As for writing, and each notification rings the bell.
    Listen(Arc<Signal>),
}

/// A client, and the task that carries its messages.
pub(super) struct Line {
    pub client: Client,
    pub task: JoinHandle<()>,
}

pub(super) fn silence(wait: Duration) -> String {
    format!("the database did not answer in {wait:?}")
}

pub(super) async fn dial(address: &Address, purpose: &Purpose, wait: Duration) -> Result<Line, String> {
    let limit = address.servers[0]
        .config
        .get_connect_timeout()
        .copied()
        .unwrap_or(wait / address.servers.len() as u32);
    let dialler = Dialler { address, purpose, limit };
    let writes = !matches!(purpose, Purpose::Read);
    let targets = if writes && address.servers.len() > 1 { &[READ_WRITE] } else { address.targets };
    let mut reasons = Vec::new();
    for &target in targets {
        reasons.clear();
        for server in &address.servers {
            for route in
                dialler.routes(server).await.map_err(|reason| reasons.push(reason)).unwrap_or_default()
            {
                match dialler.reach(&route, target).await {
                    Ok(line) if writes && dialler.is_shared(&line, &route).await? => {
                        line.close().await;
                        reasons.push(POOLER.into());
                    }
                    Ok(line) => return Ok(line),
                    Err(reason) => reasons.push(reason),
                }
            }
        }
    }
    reasons.dedup();
    Err(reasons.join("; "))
}

struct Dialler<'a> {
    address: &'a Address,
    purpose: &'a Purpose,
    /// For each step with each server, so that one which hangs leaves time for the next.
    limit: Duration,
}

impl Dialler<'_> {
    /// One for each address that the server's name stands for.
    async fn routes(&self, server: &Server) -> Result<Vec<Config>, String> {
        let Some(name) = &server.name else { return Ok(vec![server.config.clone()]) };
        let found = timeout(self.limit, lookup_host((&**name, 0))).await.map_err(|_| silence(self.limit))?;
        let found = found.map_err(|error| error.to_string())?;
        Ok(found.map(|found| server.config.clone().hostaddr(found.ip()).clone()).collect())
    }

    async fn connect(&self, route: &Config, limit: Duration) -> Result<Line, String> {
        let connected = timeout(limit, route.connect(self.address.tls.clone())).await;
        let (client, mut wire) = connected.map_err(|_| silence(limit))?.map_err(explain)?;
        let bell = if let Purpose::Listen(bell) = self.purpose { Some(bell.clone()) } else { None };
        let task = tokio::spawn(async move {
            while let Some(Ok(message)) = poll_fn(|context| wire.poll_message(context)).await {
                if let (AsyncMessage::Notification(_), Some(bell)) = (message, &bell) {
                    bell.ring();
                }
            }
        });
        Ok(Line { client, task })
    }

    async fn reach(&self, route: &Config, target: Target) -> Result<Line, String> {
        let line = self.connect(route, self.limit).await?;
        let Some((condition, otherwise)) = target else { return Ok(line) };
        let reason = match line.ask(&format!("SELECT {condition}"), self.limit).await {
            Ok(row) if row.get(0) => return Ok(line),
            Ok(_) => format!("the server {otherwise}"),
            Err(reason) => reason,
        };
        line.close().await;
        Err(reason)
    }

    /// Whether a pooler hands this line's session to others between statements. It only selects.
    async fn is_shared(&self, line: &Line, route: &Config) -> Result<bool, String> {
        // A pooler starts its sessions itself, and passes a client's name on with `SET`, if at all.
        let sql = "SELECT pg_backend_pid(), (SELECT setting FROM pg_settings
            WHERE name = 'application_name' AND source = 'client')";
        let row = line.ask(sql, self.limit).await?;
        if row.get::<_, Option<&str>>(1) == route.get_application_name() {
            return Ok(false);
        }
        // By session, two clients each keep a process. Otherwise they meet in one, or move to another.
        let (ours, wait) = (row.get::<_, i32>(0), POOL_WAIT.min(self.limit));
        let other = self.connect(route, wait).await.ok();
        let (mut asked, mut theirs, mut shared) = (other.as_ref(), None, false);
        for _ in 0..POOL_ROUNDS {
            for _ in 0..2 {
                let Some(other) = asked else { break };
                match other.backend(wait).await {
                    Ok(backend) => shared |= backend == ours || backend != *theirs.get_or_insert(backend),
                    Err(_) => asked = None,
                }
            }
            shared |= line.backend(self.limit).await? != ours;
        }
        if let Some(other) = other {
            other.close().await;
        }
        Ok(shared)
    }
}

impl Line {
    async fn ask(&self, sql: &str, limit: Duration) -> Result<Row, String> {
        timeout(limit, self.client.query_typed_one(sql, &[]))
            .await
            .map_err(|_| silence(limit))?
            .map_err(explain)
    }

    async fn backend(&self, limit: Duration) -> Result<i32, String> {
        Ok(self.ask("SELECT pg_backend_pid()", limit).await?.get(0))
    }

    async fn close(mut self) {
        drop(self.client);
        if timeout(GOODBYE, &mut self.task).await.is_err() {
            self.task.abort();
        }
    }
}
