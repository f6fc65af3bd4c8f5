//! A host's connection to the engine. It finds the engine, finds the next when a keeper ends, and makes each command
//! happen once. [`Connection::retry`] is the only place where a request is sent again.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};
use std::time::{Duration, Instant};

use batonlog_core::{Command, Head, Host, Position, Reply};

use crate::engine::Engine;
use crate::engine::request::{BATCH_MAX, Body, Changes, Done, Outcome, Request, Response, Settled, mismatch};
use crate::error::Fault;
use crate::threads::lock;
use crate::{Error, Result};

/// How often a request is sent again after a write that failed, or a keeper that died under it.
const RETRIES_MAX: usize = 8;
/// On PostgreSQL a host's death wakes nobody, so a watch asks again this often.
const WATCH_MAX: Duration = Duration::from_millis(50);
/// The pause before a request is sent again. It doubles from the start of this range to its end.
const PAUSE: Range<Duration> = Duration::from_micros(100)..Duration::from_millis(5);

/// Finds the engine. Dropping the connector ends the host's liveness.
pub(crate) trait Connector: Send + Sync {
    /// Makes one attempt, which does not wait for the engine.
    fn connect(&self) -> Result<Arc<dyn Route>, Fault>;

    /// Fails if the ledger at the host's place is no longer the one that it opened.
    fn check_in_place(&self) -> Result<()> {
        Ok(())
    }
}

/// Answers a request that changes nothing from the log, which must have the given commit.
pub(crate) type StandIn = Box<dyn Fn(&Host, Head, &Request) -> Result<Response> + Send + Sync>;

/// The way to one engine, in this process or behind the keeper's socket, for as long as that engine lasts.
pub(crate) trait Route: Send + Sync {
    fn call(&self, caller: &Host, request: &Request) -> Result<Response, Fault>;

    /// Like `call`, but gives None soon if the engine is silent. The route stays usable.
    fn call_briefly(&self, caller: &Host, request: &Request) -> Result<Option<Response>, Fault> {
        self.call(caller, request).map(Some)
    }

    /// Stops serving other hosts, if this host was their keeper.
    fn close(&self) -> Result<()> {
        Ok(())
    }
}

impl Route for Engine {
    fn call(&self, caller: &Host, request: &Request) -> Result<Response, Fault> {
        self.serve(caller, request)
    }
}

/// An engine in this process: a database host's own, or the one that the hosts of a ledger in memory share.
pub(crate) struct LocalEngine {
    pub engine: Arc<Engine>,
    pub ends_with_host: bool,
}

impl Connector for LocalEngine {
    fn connect(&self) -> Result<Arc<dyn Route>, Fault> {
        Ok(self.engine.clone())
    }
}

impl Drop for LocalEngine {
    fn drop(&mut self) {
        if self.ends_with_host {
            let _ = self.engine.close();
        }
    }
}

struct FoundRoute {
    route: Arc<dyn Route>,
    /// Whether its engine is known to have all that this host has seen.
    is_checked: AtomicBool,
}

pub(crate) struct Connection {
    pub host: Host,
    timeout: Duration,
    route: Mutex<Option<Arc<FoundRoute>>>,
    stand_in: StandIn,
    /// Held by each call and taken by `close`, so that no command follows the host's leaving.
    connector: RwLock<Option<Box<dyn Connector>>>,
    opened: bool,
    /// Why the host ended, if it did so without leaving.
    ended: OnceLock<Error>,
    /// The last commit that this host has heard of.
    seen: Mutex<Head>,
    next_request: AtomicU64,
}

impl Connection {
    pub fn open(
        host: Host,
        connector: Box<dyn Connector>,
        stand_in: StandIn,
        timeout: Duration,
    ) -> Result<Self> {
        let mut connection = Self {
            host,
            timeout,
            route: Mutex::default(),
            stand_in,
            connector: RwLock::new(Some(connector)),
            opened: false,
            ended: OnceLock::new(),
            seen: Mutex::default(),
            next_request: AtomicU64::new(1),
        };
        connection.shake_hands().inspect_err(|_| drop(connection.close()))?;
        connection.opened = true;
        Ok(connection)
    }

    /// Finds the engine and learns where the log ends, by settling no request.
    fn shake_hands(&self) -> Result<()> {
        self.settle(Head::default(), 0..0, "").map(drop)
    }

    /// Runs the commands in order, each at most once.
    pub fn submit(&self, mut unsent: impl ExactSizeIterator<Item = Command>) -> Vec<Result<Done<Reply>>> {
        let (count, mut results) = (unsent.len(), Vec::with_capacity(unsent.len()));
        let mut batch: Arc<[Command]> = unsent.by_ref().take(BATCH_MAX).collect();
        while results.len() < count {
            let before = results.len();
            match self.submit_batch(&batch) {
                Ok(outcomes) => results.extend(outcomes.into_iter().map(|outcome| Ok(outcome?))),
                Err(error) => results.extend(batch.iter().map(|_| Err(error.clone()))),
            }
            if results.len() < count {
                let unanswered = batch[results.len() - before..].iter().cloned();
                batch = unanswered.chain(&mut unsent).take(BATCH_MAX).collect();
            }
        }
        results
    }

    /// Runs the first one or more of the commands, and returns their outcomes.
    fn submit_batch(&self, commands: &Arc<[Command]>) -> Result<Vec<Outcome>> {
        let count = commands.len() as u64;
        let mut first = None;
        self.retry(|| {
            let number = *first.get_or_insert_with(|| self.next_request.fetch_add(count, Ordering::Relaxed));
            let seen = self.seen();
            let cause = match self.call(&Request::Submit { first: number, commands: commands.clone() }) {
                Err(Fault::InDoubt(cause)) => cause,
                response => return Ok(response?.outcomes(1..=commands.len())?),
            };
            tracing::warn!(%cause, request = number, "a commit is in doubt");
            // The log is about to record a verdict on these request numbers, so a retry takes new ones.
            first = None;
            match self
                .settle(seen, number..number + count, &cause)
                .and_then(|settled| self.outcomes_of(settled, commands))
            {
                Ok(happened) if happened.is_empty() => Err(Fault::InDoubt(cause)),
                Ok(happened) => Ok(happened),
                Err(error) => Err(Error::OutcomeUnknown(format!("{cause}; and then {error}")).into()),
            }
        })
    }

    /// Has the engine search the log for requests that are in doubt. Returns those that happened.
    fn settle(&self, seen: Head, requests: Range<u64>, error: &str) -> Result<Vec<Settled>> {
        let request = Request::Settle { seen, requests, error: error.into() };
        let mut storage_retries = 0..2;
        let response = self.retry(|| match self.call(&request) {
            // A disk that has just failed a commit may fail the search for it too, and work a moment later.
            Err(Fault::Failed(Error::Storage(cause))) if storage_retries.next().is_some() => {
                Err(Fault::InDoubt(cause))
            }
            response => response,
        });
        if let Body::Settled(settled) = response?.body { Ok(settled) } else { Err(mismatch()) }
    }

    /// The outcomes of the first commands, which have happened.
    fn outcomes_of(&self, settled: Vec<Settled>, commands: &[Command]) -> Result<Vec<Outcome>> {
        let unreplied = settled.iter().zip(commands).filter_map(|(settled, command)| match settled {
            Settled::Replied(_) => None,
            Settled::DecidedAfter(position) => Some((*position, command.clone())),
        });
        let mut recalled = match Vec::from_iter(unreplied) {
            none if none.is_empty() => Vec::new(),
            commands => self.ask(&Request::Recall { commands })?.outcomes(0..=BATCH_MAX)?,
        }
        .into_iter();
        let outcome = |settled| match settled {
            Settled::Replied(done) => Ok(Ok(done)),
            Settled::DecidedAfter(_) => recalled.next().ok_or_else(mismatch),
        };
        settled.into_iter().take(commands.len()).map(outcome).collect()
    }

    /// Sends a request that is harmless to repeat.
    pub fn ask(&self, request: &Request) -> Result<Response> {
        self.retry(|| self.call(request))
    }

    /// Answers a request that changes nothing from the log, without the engine.
    pub fn ask_the_log(&self, request: &Request) -> Result<Response> {
        (self.stand_in)(&self.host, self.seen(), request).inspect(|response| self.note(response.head))
    }

    fn note(&self, head: Head) {
        let mut seen = lock(&self.seen);
        *seen = std::cmp::max_by_key(*seen, head, |head| head.position);
    }

    /// Says what the commits after a position are about, and where the log ends. Waits a moment for the first.
    pub fn watch(&self, after: Position) -> Result<(Changes, Position)> {
        let wait_ms = WATCH_MAX.min(self.timeout / 2).as_millis() as u64;
        let Response { head, body } = self.ask(&Request::Watch { after, wait_ms })?;
        let Body::Changes(changes) = body else { return Err(mismatch()) };
        Ok((changes, head.position))
    }

    /// The last commit that this host has heard of.
    pub fn seen(&self) -> Head {
        *lock(&self.seen)
    }

    /// Repeats an attempt that did not happen, for as long as its [`Fault`] says that the next one may.
    fn retry<T>(&self, mut attempt: impl FnMut() -> Result<T, Fault>) -> Result<T> {
        let (mut deadline, mut retries, mut pause) =
            (Instant::now() + self.timeout, 0..RETRIES_MAX, PAUSE.start);
        loop {
            match attempt() {
                Err(Fault::Gone(_)) if Instant::now() < deadline => {}
                // The engine has answered, so the timeout starts anew. A rewrite may take any time.
                Err(Fault::Later) => deadline = Instant::now() + self.timeout,
                Err(Fault::InDoubt(_)) if retries.next().is_some() => {
                    deadline = Instant::now() + self.timeout;
                    continue;
                }
                done => return Ok(done?),
            }
            std::thread::sleep(pause);
            pause = PAUSE.end.min(2 * pause);
        }
    }

    /// Sends a request once. A response that the host cannot go on from ends the host.
    fn call(&self, request: &Request) -> Result<Response, Fault> {
        let connector = self.connector.read().unwrap_or_else(PoisonError::into_inner);
        let route = match (self.ended.get(), connector.as_deref()) {
            (None, Some(connector)) => self.route(connector),
            (ended, _) => Err(ended.cloned().unwrap_or_else(closed).into()),
        };
        // A watch changes nothing, so `close` need not wait for it.
        let held = (!matches!(request, Request::Watch { .. })).then_some(connector);
        let response = route.and_then(|route| self.call_by(&route, request));
        drop(held);
        let response = response.transpose().unwrap_or_else(|| {
            let connector = self.connector.read().unwrap_or_else(PoisonError::into_inner);
            connector.as_ref().ok_or_else(closed)?.check_in_place()?;
            drop(connector);
            Ok(self.ask_the_log(request)?)
        });
        match response {
            Err(Fault::Failed(ended @ Error::HostEnded(_))) => Err(self.end(ended).into()),
            Err(Fault::Failed(Error::Incompatible(why))) if self.opened => {
                Err(self.end(Error::HostEnded(why)).into())
            }
            response => response,
        }
    }

    /// None if the engine is silent, and the log can answer the request.
    fn call_by(&self, found: &Arc<FoundRoute>, request: &Request) -> Result<Option<Response>, Fault> {
        let send = |sent: &Request| match only_reads(request) {
            true => found.route.call_briefly(&self.host, sent),
            false => found.route.call(&self.host, sent).map(Some),
        };
        let forget = || drop(lock(&self.route).take_if(|current| Arc::ptr_eq(current, found)));
        if !found.is_checked.load(Ordering::Relaxed) {
            // A new keeper must have all that this host has seen. The caller's own request is not sent yet.
            match send(&Request::Settle { seen: self.seen(), requests: 0..0, error: String::new() }) {
                Ok(Some(_)) => found.is_checked.store(true, Ordering::Relaxed),
                Ok(None) => return Ok(None),
                Err(fault) => {
                    forget();
                    return Err(if let Fault::InDoubt(_) = fault { Fault::keeper_left() } else { fault });
                }
            }
        }
        let response = send(request);
        match &response {
            Ok(Some(response)) => self.note(response.head),
            Err(Fault::Gone(_)) => forget(),
            _ => {}
        }
        response
    }

    /// The route in use, or else a new one.
    fn route(&self, connector: &dyn Connector) -> Result<Arc<FoundRoute>, Fault> {
        let mut current = lock(&self.route);
        if let Some(found) = &*current {
            return Ok(found.clone());
        }
        let found = FoundRoute { route: connector.connect()?, is_checked: AtomicBool::new(false) };
        Ok(current.insert(Arc::new(found)).clone())
    }

    /// Leaves: this host's tasks lose their owner, and another host may become the keeper.
    pub fn close(&self) -> Result<()> {
        self.disconnect(|connector| {
            if self.next_request.load(Ordering::Relaxed) == 1 || self.ended.get().is_some() {
                return Ok(());
            }
            self.retry(|| self.call_by(&self.route(connector)?, &Request::Leave {})).map(drop)
        })
    }

    /// Ends the host without leaving, so that the others find it dead and free its tasks. Returns the first cause.
    pub fn end(&self, cause: Error) -> Error {
        // A call that comes after `close` must not turn the leaving into a death.
        if cause == closed() {
            return cause;
        }
        let cause = self.ended.get_or_init(|| cause).clone();
        if let Err(error) = self.disconnect(|_| Ok(())) {
            tracing::warn!(%error, "this host has ended, and could not close the ledger");
        }
        cause
    }

    /// Sends a last request, gives up the keeper's lock, and then the lock that shows this host to be alive.
    fn disconnect(&self, last_request: impl FnOnce(&dyn Connector) -> Result<()>) -> Result<()> {
        // The lock is held to the end, so that a second caller returns only once the host has gone.
        let mut held = self.connector.write().unwrap_or_else(PoisonError::into_inner);
        let Some(connector) = held.take() else { return Ok(()) };
        let sent = last_request(&*connector);
        let route = lock(&self.route).take();
        sent.and(route.map_or(Ok(()), |found| found.route.close()))
    }
}

fn only_reads(request: &Request) -> bool {
    matches!(request, Request::Ask(_) | Request::Insist(_) | Request::Read { .. } | Request::Watch { .. })
        || matches!(request, Request::Settle { requests, .. } if requests.is_empty())
}

/// The error of every call after `close`.
pub(crate) fn closed() -> Error {
    Error::HostEnded("it closed the ledger".into())
}

#[cfg(test)]
mod tests {
    use batonlog_core::HostId;
    use batonlog_core::command::Start;

    use super::*;
    use crate::log::MemoryStore;

    /// A list of keepers, which are found from the last to the first.
    impl Connector for Mutex<Vec<Arc<dyn Route>>> {
        fn connect(&self) -> Result<Arc<dyn Route>, Fault> {
            Ok(lock(self).pop().unwrap())
        }
    }

    /// A keeper that fails every request in one way.
    impl Route for Fault {
        fn call(&self, _caller: &Host, _request: &Request) -> Result<Response, Fault> {
            Err(self.clone())
        }
    }

    fn connect_after(failing: &[Fault]) -> Connection {
        let engine = Engine::start(Box::new(MemoryStore::default()), Arc::default());
        let mut keepers: Vec<Arc<dyn Route>> = vec![engine];
        keepers.extend(failing.iter().map(|fault| Arc::new(fault.clone()) as _));
        let host = Host::new(HostId::default(), "a".into(), 0);
        let stand_in = Box::new(|_: &Host, _, _: &Request| Err(mismatch()));
        Connection::open(host, Box::new(Mutex::new(keepers)), stand_in, Duration::from_secs(60)).unwrap()
    }

    #[test]
    fn a_keeper_that_ends_just_after_it_was_found_is_passed_over() {
        let connection = connect_after(&[Fault::keeper_left(), Fault::InDoubt("killed".into())]);
        assert!(connection.submit([Start::new().into()].into_iter())[0].is_ok());
    }

    #[test]
    fn a_host_whose_store_turns_out_to_be_newer_ends_and_lets_go() {
        let connection = connect_after(&[]);
        let route = Arc::new(Fault::Failed(Error::Incompatible("format 9".into())));
        *lock(&connection.route) = Some(Arc::new(FoundRoute { route, is_checked: true.into() }));
        assert_eq!(connection.ask(&Request::Mend {}).err(), Some(Error::HostEnded("format 9".into())));
        assert!(connection.connector.read().unwrap().is_none());
    }
}
