//! A host's way to the engine. It finds the keeper, outlives it, and makes each command happen once.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};
use std::time::{Duration, Instant};

use batonlog_core::{Command, Head, Host, Position};

use crate::engine::Engine;
use crate::engine::request::{
    Accepted, BATCH_MAX, Body, Changes, Outcome, Request, Response, Served, Trouble, mismatch,
};
use crate::threads::lock;
use crate::{Error, Result};

/// How often a request is sent again after a write that failed, or a keeper that died under it.
const ATTEMPTS_MAX: usize = 8;
/// A death rings no bell, so a watch looks again this often.
const WATCH_MAX: Duration = Duration::from_millis(100);
const ASK_AGAIN_MAX: Duration = Duration::from_millis(10);

/// Finds or becomes the keeper. Dropping it ends the host's liveness.
pub(crate) trait Connector: Send + Sync {
    fn connect(&self, deadline: Instant) -> Result<Arc<dyn Route>>;
}

/// One keeper, for as long as it lasts.
pub(crate) trait Route: Send + Sync {
    fn call(&self, caller: &Host, request: &Request) -> Served;

    /// Gives up whatever this host was keeping for the others.
    fn close(&self) -> Result<()> {
        Ok(())
    }
}

impl Route for Engine {
    fn call(&self, caller: &Host, request: &Request) -> Served {
        self.serve(caller, request)
    }
}

/// An engine in this process needs no finding.
impl Connector for Arc<Engine> {
    fn connect(&self, _deadline: Instant) -> Result<Arc<dyn Route>> {
        Ok(self.clone())
    }
}

/// An engine that serves one host, and ends with it.
#[cfg(feature = "postgres")]
pub(crate) struct OwnEngine(pub Arc<Engine>);

#[cfg(feature = "postgres")]
impl Connector for OwnEngine {
    fn connect(&self, deadline: Instant) -> Result<Arc<dyn Route>> {
        self.0.connect(deadline)
    }
}

#[cfg(feature = "postgres")]
impl Drop for OwnEngine {
    fn drop(&mut self) {
        let _ = self.0.close();
    }
}

pub(crate) struct Connection {
    pub host: Host,
    timeout: Duration,
    route: Mutex<Option<Arc<dyn Route>>>,
    /// Held by each call and taken by `close`, so that no command follows the host's leaving.
    connector: RwLock<Option<Box<dyn Connector>>>,
    opened: bool,
    ended: OnceLock<Error>,
    seen: Mutex<Head>,
    next_request: AtomicU64,
}

impl Connection {
    pub fn open(host: Host, connector: Box<dyn Connector>, timeout: Duration) -> Result<Self> {
        let mut connection = Self {
            host,
            timeout,
            route: Mutex::default(),
            connector: RwLock::new(Some(connector)),
            opened: false,
            ended: OnceLock::new(),
            seen: Mutex::default(),
            next_request: AtomicU64::new(1),
        };
        connection.settle(Head::default(), 0..0, String::new()).inspect_err(|_| drop(connection.close()))?;
        connection.opened = true;
        Ok(connection)
    }

    /// Runs the commands in order, each at most once.
    pub fn submit(&self, mut unsent: impl ExactSizeIterator<Item = Command>) -> Vec<Result<Accepted>> {
        let (count, mut results, mut attempts) = (unsent.len(), Vec::with_capacity(unsent.len()), 0);
        let mut batch: Arc<[Command]> = unsent.by_ref().take(BATCH_MAX).collect();
        while results.len() < count {
            let (before, outcomes) = (results.len(), self.submit_once(&batch));
            let outcomes = match outcomes {
                Err(Trouble::InDoubt(_)) if attempts < ATTEMPTS_MAX => {
                    attempts += 1;
                    continue;
                }
                outcomes => outcomes.map_err(Error::from),
            };
            attempts = 0;
            match outcomes {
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

    /// The outcomes of the first one or more. Here `InDoubt` means that none of them happened.
    fn submit_once(&self, commands: &Arc<[Command]>) -> Result<Vec<Outcome>, Trouble> {
        let first = self.next_request.fetch_add(commands.len() as u64, Ordering::Relaxed);
        let seen = self.seen();
        match self.call(&Request::Submit { first, commands: commands.clone() }) {
            Ok(Response { body: Body::Outcomes(outcomes), .. })
                if (1..=commands.len()).contains(&outcomes.len()) =>
            {
                Ok(outcomes)
            }
            Ok(_) => Err(mismatch().into()),
            Err(Trouble::InDoubt(cause)) => {
                tracing::warn!(%cause, request = first, "a commit is in doubt");
                match self.settle(seen, first..first + commands.len() as u64, cause.clone()) {
                    Ok(happened) if happened.is_empty() => Err(Trouble::InDoubt(cause)),
                    Ok(happened) => Ok(happened),
                    Err(error) => Err(Error::OutcomeUnknown(format!("{cause}; and then {error}")).into()),
                }
            }
            Err(trouble) => Err(trouble),
        }
    }

    fn settle(&self, seen: Head, requests: Range<u64>, error: String) -> Result<Vec<Outcome>> {
        let request = Request::Settle { seen, requests, error };
        // The disk that failed the commit may fail this too, and then work.
        let mut settled = self.ask(&request);
        for _ in 0..2 {
            if matches!(settled, Err(Error::Storage(_))) {
                settled = self.ask(&request);
            }
        }
        let Body::Outcomes(outcomes) = settled?.body else { return Err(mismatch()) };
        Ok(outcomes)
    }

    /// Sends a request that is harmless to repeat.
    pub fn ask(&self, request: &Request) -> Result<Response> {
        Ok(repeat(|| self.call(request))?)
    }

    /// What the commits after this one are about, and where the log ends. It waits a moment for the first.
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

    /// Waits for as long as a rewrite takes. Each asking has the timeout anew.
    fn call(&self, request: &Request) -> Served {
        let mut pause = Duration::from_micros(500);
        loop {
            match self.call_once(request) {
                Err(Trouble::Later) => std::thread::sleep(pause),
                served => return served,
            }
            pause = ASK_AGAIN_MAX.min(2 * pause);
        }
    }

    fn call_once(&self, request: &Request) -> Served {
        let served = self.outlive_keepers(|deadline| {
            let connector = self.connector.read().unwrap_or_else(PoisonError::into_inner);
            let route = match (self.ended.get(), connector.as_deref()) {
                (None, Some(connector)) => self.route(connector, deadline)?,
                (ended, _) => return Err(ended.cloned().unwrap_or_else(closed).into()),
            };
            // A watch changes nothing, so `close` need not wait for it.
            let _connector = (!matches!(request, Request::Watch { .. })).then_some(connector);
            self.call_by(&route, request)
        });
        let ended = match served {
            Err(Trouble::Failed(ended @ Error::HostEnded(_))) => ended,
            Err(Trouble::Failed(Error::Incompatible(why))) if self.opened => Error::HostEnded(why),
            served => return served,
        };
        Err(self.end(ended).into())
    }

    fn outlive_keepers(&self, call: impl Fn(Instant) -> Served) -> Served {
        let deadline = Instant::now() + self.timeout;
        loop {
            match call(deadline) {
                Err(Trouble::Gone) if Instant::now() < deadline => {
                    std::thread::sleep(Duration::from_micros(100))
                }
                served => return served,
            }
        }
    }

    fn call_by(&self, route: &Arc<dyn Route>, request: &Request) -> Served {
        let served = route.call(&self.host, request);
        match &served {
            Ok(response) => {
                let mut seen = lock(&self.seen);
                *seen = std::cmp::max_by_key(*seen, response.head, |head| head.position);
            }
            Err(Trouble::Gone) => drop(lock(&self.route).take_if(|current| Arc::ptr_eq(current, route))),
            Err(_) => {}
        }
        served
    }

    fn route(&self, connector: &dyn Connector, deadline: Instant) -> Result<Arc<dyn Route>, Trouble> {
        let mut current = lock(&self.route);
        if let Some(route) = &*current {
            return Ok(route.clone());
        }
        let route = connector.connect(deadline)?;
        // A new keeper must have all that this host has seen. The caller's own request is not sent yet.
        let settle = Request::Settle { seen: self.seen(), requests: 0..0, error: String::new() };
        match route.call(&self.host, &settle) {
            Ok(_) => Ok(current.insert(route).clone()),
            Err(Trouble::InDoubt(_)) => Err(Trouble::Gone),
            Err(trouble) => Err(trouble),
        }
    }

    /// Leaves: this host's tasks lose their owner, and another host may become the keeper.
    pub fn close(&self) -> Result<()> {
        self.let_go(|connector| {
            if self.next_request.load(Ordering::Relaxed) == 1 || self.ended.get().is_some() {
                return Ok(());
            }
            let leave = |deadline| self.call_by(&self.route(connector, deadline)?, &Request::Leave {});
            Ok(repeat(|| self.outlive_keepers(leave)).map(drop)?)
        })
    }

    /// Ends without a word, so that the others find this host dead and free its tasks. It gives the first cause.
    pub fn end(&self, cause: Error) -> Error {
        // A call that comes after `close` must not take the leaving away from it.
        if cause == closed() {
            return cause;
        }
        let cause = self.ended.get_or_init(|| cause).clone();
        if let Err(error) = self.let_go(|_| Ok(())) {
            tracing::warn!(%error, "this host has ended, and could not close the ledger");
        }
        cause
    }

    /// Gives up the keeper's lock, and then the one that shows this host to be alive.
    fn let_go(&self, last_words: impl FnOnce(&dyn Connector) -> Result<()>) -> Result<()> {
        // Held to the end, so that a second caller returns only once the host has gone.
        let mut held = self.connector.write().unwrap_or_else(PoisonError::into_inner);
        let Some(connector) = held.take() else { return Ok(()) };
        let said = last_words(&*connector);
        let route = lock(&self.route).take();
        said.and(route.map_or(Ok(()), |route| route.close()))
    }
}

fn repeat(call: impl Fn() -> Served) -> Served {
    let mut attempts = std::iter::repeat_with(&call).take(ATTEMPTS_MAX);
    attempts.find(|result| !matches!(result, Err(Trouble::InDoubt(_)))).unwrap_or_else(&call)
}

pub(crate) fn closed() -> Error {
    Error::HostEnded("it closed the ledger".into())
}

#[cfg(test)]
mod tests {
    use batonlog_core::HostId;
    use batonlog_core::command::Start;

    use super::*;
    use crate::log::MemoryStore;

    /// Keepers, last first.
    impl Connector for Mutex<Vec<Arc<dyn Route>>> {
        fn connect(&self, _deadline: Instant) -> Result<Arc<dyn Route>> {
            Ok(lock(self).pop().unwrap())
        }
    }

    /// A keeper that meets every request in one way.
    impl Route for Trouble {
        fn call(&self, _caller: &Host, _request: &Request) -> Served {
            Err(self.clone())
        }
    }

    #[test]
    fn a_keeper_that_ends_just_after_it_was_found_is_passed_over() {
        let engine = Engine::start(Box::new(MemoryStore::default()), Arc::default());
        let keepers: Vec<Arc<dyn Route>> =
            vec![engine, Arc::new(Trouble::Gone), Arc::new(Trouble::InDoubt("killed".into()))];
        let host = Host::new(HostId::default(), "a".into(), 0);
        let connection =
            Connection::open(host, Box::new(Mutex::new(keepers)), Duration::from_secs(60)).unwrap();
        assert!(connection.submit([Start::new().into()].into_iter())[0].is_ok());
    }

    #[test]
    fn a_host_whose_store_turns_out_to_be_newer_ends_and_lets_go() {
        let engine = Engine::start(Box::new(MemoryStore::default()), Arc::default());
        let host = Host::new(HostId::default(), "a".into(), 0);
        let connection = Connection::open(host, Box::new(engine), Duration::from_secs(60)).unwrap();
        *lock(&connection.route) = Some(Arc::new(Trouble::Failed(Error::Incompatible("format 9".into()))));
        assert_eq!(connection.ask(&Request::Mend {}).err(), Some(Error::HostEnded("format 9".into())));
        assert!(connection.connector.read().unwrap().is_none());
    }
}
