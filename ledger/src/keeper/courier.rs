//! A host's way to the engine. It finds the keeper, outlives it, and makes each command happen once.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};
use std::time::{Duration, Instant};

use batonlog_core::{Command, Head, Host, Refusal};

use crate::engine::Engine;
use crate::keeper::request::{Accepted, BATCH_MAX, Body, Outcome, Request, Response, Trouble, mismatch};
use crate::threads::lock;
use crate::{Error, Result};

/// How often a request is sent again after a write that failed, or a keeper that died under it.
const ATTEMPTS_MAX: usize = 8;

/// Finds or becomes the keeper. Dropping it ends the host's liveness.
pub(crate) trait Connector: Send + Sync {
    fn connect(&self, deadline: Instant) -> Result<Arc<dyn Route>>;
}

/// One keeper, for as long as it lasts.
pub(crate) trait Route: Send + Sync {
    fn call(&self, caller: &Host, request: &Request) -> Result<Response, Trouble>;

    /// Gives up whatever this host was keeping for the others.
    fn close(&self) -> Result<()> {
        Ok(())
    }
}

impl Route for Engine {
    fn call(&self, caller: &Host, request: &Request) -> Result<Response, Trouble> {
        self.serve(caller, request)
    }
}

/// An engine in this process needs no finding.
impl Connector for Arc<Engine> {
    fn connect(&self, _deadline: Instant) -> Result<Arc<dyn Route>> {
        Ok(self.clone())
    }
}

pub(crate) struct Courier {
    pub host: Host,
    timeout: Duration,
    route: Mutex<Option<Arc<dyn Route>>>,
    /// Held by each call and taken by `close`, so that no command follows the host's leaving.
    connector: RwLock<Option<Box<dyn Connector>>>,
    ended: OnceLock<Error>,
    seen: Mutex<Head>,
    next_request: AtomicU64,
}

impl Courier {
    pub fn open(host: Host, connector: Box<dyn Connector>, timeout: Duration) -> Result<Self> {
        let courier = Self {
            host,
            timeout,
            route: Mutex::default(),
            connector: RwLock::new(Some(connector)),
            ended: OnceLock::new(),
            seen: Mutex::default(),
            next_request: AtomicU64::new(1),
        };
        courier.settle(Head::default(), 0..0, String::new())?;
        Ok(courier)
    }

    /// Runs the commands in order, each at most once.
    pub fn submit(&self, commands: &[Command]) -> Vec<Result<Accepted>> {
        let mut results = Vec::with_capacity(commands.len());
        let (mut size, mut attempts) = (BATCH_MAX, 0);
        while let rest @ [next, ..] = &commands[results.len()..] {
            let batch = &rest[..rest.len().min(size)];
            let outcomes = match self.submit_once(batch) {
                Ok(outcomes) => Ok(outcomes),
                Err(Trouble::TooLarge) if batch.len() > 1 => {
                    size = batch.len() / 2;
                    continue;
                }
                Err(Trouble::TooLarge) => Err(next.check().map_or_else(Error::from, |()| too_large())),
                Err(Trouble::InDoubt(_)) if attempts < ATTEMPTS_MAX => {
                    attempts += 1;
                    continue;
                }
                Err(trouble) => Err(self.give_up(trouble)),
            };
            attempts = 0;
            match outcomes {
                Ok(outcomes) => results.extend(outcomes.into_iter().map(|outcome| Ok(outcome?))),
                Err(error) => results.extend(batch.iter().map(|_| Err(error.clone()))),
            }
        }
        results
    }

    /// The outcomes of the first one or more. Here `InDoubt` means that none of them happened.
    fn submit_once(&self, commands: &[Command]) -> Result<Vec<Outcome>, Trouble> {
        let first = self.next_request.fetch_add(commands.len() as u64, Ordering::Relaxed);
        let seen = *lock(&self.seen);
        match self.call(&Request::Submit { first, commands: commands.into() }) {
            Ok(Response { body: Body::Outcomes(outcomes), .. })
                if (1..=commands.len()).contains(&outcomes.len()) =>
            {
                Ok(outcomes)
            }
            Ok(_) => Err(mismatch().into()),
            Err(Trouble::InDoubt(cause) | Trouble::Lost(cause)) => {
                tracing::warn!(%cause, request = first, "a commit is in doubt");
                match self.settle(seen, first..first + commands.len() as u64, cause.clone()) {
                    Ok(happened) if happened.is_empty() => Err(Trouble::InDoubt(cause)),
                    Ok(happened) => Ok(happened),
                    Err(error) => Err(Error::OutcomeUnknown(format!("{cause}; and then {error}")).into()),
                }
            }
            Err(Trouble::Silent(cause)) => Err(Error::OutcomeUnknown(cause).into()),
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
        repeat(|| self.call(request)).map_err(|trouble| self.give_up(trouble))
    }

    fn give_up(&self, trouble: Trouble) -> Error {
        match trouble {
            Trouble::Failed(ended @ Error::HostEnded(_)) => self.ended.get_or_init(|| ended).clone(),
            Trouble::Failed(error) => error,
            Trouble::InDoubt(cause) | Trouble::Lost(cause) => Error::Storage(cause),
            Trouble::Silent(cause) => Error::Timeout(cause),
            Trouble::Gone => Error::Storage("one keeper after another left before it could answer".into()),
            Trouble::TooLarge => too_large(),
        }
    }

    fn call(&self, request: &Request) -> Result<Response, Trouble> {
        let connector = self.connector.read().unwrap_or_else(PoisonError::into_inner);
        match (self.ended.get(), connector.as_deref()) {
            (None, Some(connector)) => self.call_through(connector, request),
            (ended, _) => Err(ended.cloned().unwrap_or_else(closed).into()),
        }
    }

    fn call_through(&self, connector: &dyn Connector, request: &Request) -> Result<Response, Trouble> {
        let deadline = Instant::now() + self.timeout;
        loop {
            let response = self.route(connector, deadline).and_then(|route| {
                route.call(&self.host, request).inspect_err(|trouble| {
                    if matches!(trouble, Trouble::Gone | Trouble::Lost(_)) {
                        lock(&self.route).take_if(|current| Arc::ptr_eq(current, &route));
                    }
                })
            });
            match response {
                Err(Trouble::Gone) if Instant::now() < deadline => std::thread::yield_now(),
                Ok(response) => {
                    let mut seen = lock(&self.seen);
                    *seen = std::cmp::max_by_key(*seen, response.head, |head| head.position);
                    return Ok(response);
                }
                Err(trouble) => return Err(trouble),
            }
        }
    }

    fn route(&self, connector: &dyn Connector, deadline: Instant) -> Result<Arc<dyn Route>, Trouble> {
        let mut current = lock(&self.route);
        if let Some(route) = &*current {
            return Ok(route.clone());
        }
        let route = connector.connect(deadline)?;
        // A new keeper must have all that this host has seen. The caller's own request is not sent yet.
        let seen = *lock(&self.seen);
        match route.call(&self.host, &Request::Settle { seen, requests: 0..0, error: String::new() }) {
            Ok(_) => Ok(current.insert(route).clone()),
            Err(Trouble::Lost(_) | Trouble::Gone) => Err(Trouble::Gone),
            Err(trouble) => Err(self.give_up(trouble).into()),
        }
    }

    /// Leaves: this host's tasks lose their owner, and another host may become the keeper.
    pub fn close(&self) -> Result<()> {
        let Some(connector) = self.connector.write().unwrap_or_else(PoisonError::into_inner).take() else {
            return Ok(());
        };
        let may_have_joined = self.next_request.load(Ordering::Relaxed) > 1 && self.ended.get().is_none();
        let left = may_have_joined.then(|| repeat(|| self.call_through(&*connector, &Request::Leave)));
        let closed = lock(&self.route).take().map_or(Ok(()), |route| route.close());
        left.transpose().map_err(|trouble| self.give_up(trouble)).and(closed)
    }
}

impl Drop for Courier {
    fn drop(&mut self) {
        if let Err(error) = self.close() {
            tracing::warn!(%error, "this host could not leave cleanly, and will be taken for dead");
        }
    }
}

fn repeat(call: impl Fn() -> Result<Response, Trouble>) -> Result<Response, Trouble> {
    let mut attempts = std::iter::repeat_with(&call).take(ATTEMPTS_MAX);
    attempts
        .find(|result| !matches!(result, Err(Trouble::InDoubt(_) | Trouble::Lost(_))))
        .unwrap_or_else(&call)
}

pub(crate) fn closed() -> Error {
    Error::HostEnded("it closed the ledger".into())
}

fn too_large() -> Error {
    Refusal::bad_request("the request is too large to send to the ledger's keeper", "Send a smaller one.")
        .into()
}

#[cfg(test)]
mod tests {
    use batonlog_core::HostId;
    use batonlog_core::command::Start;

    use super::*;
    use crate::store::MemoryStore;

    /// Keepers, last first.
    impl Connector for Mutex<Vec<Arc<dyn Route>>> {
        fn connect(&self, _deadline: Instant) -> Result<Arc<dyn Route>> {
            Ok(lock(self).pop().unwrap())
        }
    }

    /// A keeper that meets every request in one way.
    impl Route for Trouble {
        fn call(&self, _caller: &Host, _request: &Request) -> Result<Response, Trouble> {
            Err(self.clone())
        }
    }

    #[test]
    fn a_keeper_that_ends_just_after_it_was_found_is_passed_over() {
        let engine = Engine::start(Box::new(MemoryStore::default()), Arc::default());
        let keepers: Vec<Arc<dyn Route>> =
            vec![engine, Arc::new(Trouble::Gone), Arc::new(Trouble::Lost("killed".into()))];
        let host = Host::new(HostId::default(), "a".into(), 0);
        let courier = Courier::open(host, Box::new(Mutex::new(keepers)), Duration::from_secs(60)).unwrap();
        assert!(courier.submit(&[Start::new().into()])[0].is_ok());
    }
}
