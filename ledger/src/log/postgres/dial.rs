//! Tries an address's servers in turn, as libpq does, and keeps a writer off a session that others share.

use std::future::poll_fn;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::lookup_host;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_postgres::config::Host;
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{AsyncMessage, Client, Config, Row};

use super::address::{Address, READ_WRITE, ServerConfig, Target};
use super::socket::Socket;
use super::sql_error::explain;
use crate::threads::Signal;

/// How long the server gets to acknowledge the closing of a connection.
pub(super) const CLOSE_WAIT: Duration = Duration::from_millis(100);
/// How long a pooler gets to serve a second client, before its pool is taken to be full.
const POOL_WAIT: Duration = Duration::from_secs(1);
/// How often to test for a pooler. One round finds an idle pooler, and the rest guard against chance in a busy one.
const POOL_ROUNDS: usize = 4;

pub(super) const POOLER: &str = "a pooler in transaction or statement mode, such as PgBouncer with \
    `pool_mode = transaction`, shares this connection's session with other clients. Writing needs a session of its \
    own: connect directly, or pool by session";

/// What a connection is for.
pub(super) enum Purpose {
    /// A reader leaves nothing in its session, so a pooler may share the session.
    Read,
    /// A writer needs its own session and, of several servers, the one that accepts writes.
    Write,
    /// A listener connects as a writer does, and each notification wakes the signal's waiters.
    Listen(Arc<Signal>),
}

/// A client, and the task that carries its messages.
pub(super) struct RawConnection {
    pub client: Client,
    pub task: JoinHandle<()>,
}

pub(super) fn timeout_message(wait: Duration) -> String {
    format!("the database did not answer in {wait:?}")
}

pub(super) async fn dial(
    address: &Address,
    purpose: &Purpose,
    wait: Duration,
) -> Result<RawConnection, String> {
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
                match dialler.connect_to_target(&route, target).await {
                    Ok(raw) if writes && dialler.is_shared(&raw, &route).await? => {
                        raw.close().await;
                        reasons.push(POOLER.into());
                    }
                    Ok(raw) => return Ok(raw),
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
    /// The timeout of each step with each server, so that a server which hangs leaves time for the next.
    limit: Duration,
}

impl Dialler<'_> {
    /// A configuration for each IP address that the server's name stands for.
    async fn routes(&self, server: &ServerConfig) -> Result<Vec<Config>, String> {
        let Some(name) = &server.name else { return Ok(vec![server.config.clone()]) };
        let found =
            timeout(self.limit, lookup_host((&**name, 0))).await.map_err(|_| timeout_message(self.limit))?;
        let found = found.map_err(|error| error.to_string())?;
        Ok(found.map(|found| server.config.clone().hostaddr(found.ip()).clone()).collect())
    }

    async fn connect(&self, route: &Config, limit: Duration) -> Result<RawConnection, String> {
        let connect = async {
            let name = if let Some(Host::Tcp(name)) = route.get_hosts().first() { name } else { "" };
            let Ok(tls) = MakeTlsConnect::<Socket>::make_tls_connect(&mut self.address.tls.clone(), name);
            let socket = Socket::connect(route)
                .await
                .map_err(|error| format!("error connecting to server: {error}"))?;
            route.connect_raw(socket, tls).await.map_err(explain)
        };
        let (client, mut wire) = timeout(limit, connect).await.map_err(|_| timeout_message(limit))??;
        let bell = if let Purpose::Listen(bell) = self.purpose { Some(bell.clone()) } else { None };
        let task = tokio::spawn(async move {
            while let Some(Ok(message)) = poll_fn(|context| wire.poll_message(context)).await {
                if let (AsyncMessage::Notification(_), Some(bell)) = (message, &bell) {
                    bell.notify();
                }
            }
        });
        Ok(RawConnection { client, task })
    }

    async fn connect_to_target(&self, route: &Config, target: Target) -> Result<RawConnection, String> {
        let raw = self.connect(route, self.limit).await?;
        let Some((condition, otherwise)) = target else { return Ok(raw) };
        let reason = match raw.ask(&format!("SELECT {condition}"), self.limit).await {
            Ok(row) if row.get(0) => return Ok(raw),
            Ok(_) => format!("the server {otherwise}"),
            Err(reason) => reason,
        };
        raw.close().await;
        Err(reason)
    }

    /// Whether a pooler hands this connection's session to other clients between statements. The test only selects.
    async fn is_shared(&self, raw: &RawConnection, route: &Config) -> Result<bool, String> {
        // A pooler starts its sessions itself, and passes a client's name on with `SET`, if at all.
        let sql = "SELECT pg_backend_pid(), (SELECT setting FROM pg_settings
            WHERE name = 'application_name' AND source = 'client')";
        let row = raw.ask(sql, self.limit).await?;
        if row.get::<_, Option<&str>>(1) == route.get_application_name() {
            return Ok(false);
        }
        // With pooling by session, two clients each keep a server process. Otherwise they meet in one, or move to
        // another.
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
            shared |= raw.backend(self.limit).await? != ours;
        }
        if let Some(other) = other {
            other.close().await;
        }
        Ok(shared)
    }
}

impl RawConnection {
    async fn ask(&self, sql: &str, limit: Duration) -> Result<Row, String> {
        timeout(limit, self.client.query_typed_one(sql, &[]))
            .await
            .map_err(|_| timeout_message(limit))?
            .map_err(explain)
    }

    async fn backend(&self, limit: Duration) -> Result<i32, String> {
        Ok(self.ask("SELECT pg_backend_pid()", limit).await?.get(0))
    }

    async fn close(mut self) {
        drop(self.client);
        if timeout(CLOSE_WAIT, &mut self.task).await.is_err() {
            self.task.abort();
        }
    }
}
