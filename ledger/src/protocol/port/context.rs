//! The state that a port's calls share, and the opening of its ledger.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crate::protocol::runner::Runner;
use crate::{Ledger, Name, ProfileQueue};
use serde::Deserialize;
use serde_json::{Value, json};

use super::binding::Binding;
use super::call::Call;
use super::callbacks::Callbacks;
use super::error::{CallError, CallResult};
use crate::threads::{self, catch_panic};

/// Looks up the handler of an op that only one binding has.
pub type ExtraOps = Arc<dyn Fn(&str) -> Option<Box<dyn FnOnce(&Ledger, &Call) -> CallResult>> + Send + Sync>;

/// What a [`Port`](super::Port) shares with its threads.
pub(super) struct PortState {
    pub binding: Arc<Binding>,
    pub callbacks: Callbacks,
    pub extra: ExtraOps,
    /// Set once the port's first call has opened the ledger.
    pub ledger: OnceLock<Ledger>,
}

/// What a call needs in order to run on an open ledger.
#[derive(Clone)]
pub(super) struct PortContext {
    pub ledger: Ledger,
    pub runner: Runner,
    pub queue: ProfileQueue,
    pub port: Arc<PortState>,
    /// Runs the calls that the host makes from inside a callback.
    run: fn(&Self, Call),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Open {
    place: Option<String>,
    name: Option<Name>,
    create: Option<bool>,
    timeout_ms: Option<u64>,
    profile_queue: Option<QueueLimits>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct QueueLimits {
    waiting_max: usize,
    timeout_ms: u64,
}

impl PortContext {
    pub fn open(
        call: &Call,
        port: Arc<PortState>,
        beside: Option<Ledger>,
        run: fn(&Self, Call),
    ) -> Result<Self, CallError> {
        let Open { place, name, create, timeout_ms, profile_queue } = call.read()?;
        let mut options = Ledger::options().create(create.unwrap_or(true));
        if let Some(timeout_ms) = timeout_ms {
            options = options.timeout(Duration::from_millis(timeout_ms));
        }
        let name = name.unwrap_or_else(|| port.binding.language.name().into());
        let ledger = match (beside, place) {
            (Some(ledger), _) => ledger.another_host(name),
            (None, _) if call.op == "in_memory" => options.name(name).in_memory(),
            (None, place) => options.name(name).open(place.unwrap_or_default()),
        }?;
        let queue = profile_queue.map_or_else(ProfileQueue::default, |limits| {
            ProfileQueue::with_limits(limits.waiting_max, Duration::from_millis(limits.timeout_ms))
        });
        Ok(Self { runner: Runner::new(ledger.clone()), ledger, queue, port, run })
    }

    /// Calls one of the host's functions on behalf of a call, and gives its result or the text of its error.
    ///
    /// The calls that the function makes meanwhile run on this thread, which may hold a parent's turn.
    pub fn call_back(&self, call: i64, name: &str, input: Value) -> Result<Value, String> {
        let deliver = |callback| {
            self.port
                .binding
                .language
                .deliver(json!({"call": call, "question": callback, "name": name, "input": input}))
        };
        self.port.callbacks.invoke(deliver, |call| drop(catch_panic(|| (self.run)(self, call))))
    }

    pub fn spawn(&self, call: Call, work: impl FnOnce(&Self, Call) + Send + 'static) {
        let host = self.clone();
        // If no thread can be started, the call is dropped, and its `Drop` replies with an error.
        let _ = threads::spawn("call", move || work(&host, call));
    }
}
