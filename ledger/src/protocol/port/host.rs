//! All that a port's calls share, once it has opened its ledger.

use std::sync::Arc;
use std::time::Duration;

use crate::protocol::Runner;
use crate::{Ledger, Name, ProfileQueue};
use serde::Deserialize;
use serde_json::Value;

use super::call::Call;
use super::failure::{Answer, Failure};
use super::questions::Questions;
use crate::threads::catch_panic;

/// Gives what an op does, if it is a binding's own.
pub type Extra = Arc<dyn Fn(&str) -> Option<Box<dyn FnOnce(&Ledger, &Call) -> Answer>> + Send + Sync>;

#[derive(Clone)]
pub struct Host {
    pub ledger: Ledger,
    pub runner: Runner<Call>,
    pub queue: ProfileQueue,
    pub extra: Extra,
    questions: Arc<Questions>,
    /// Runs the calls that the host makes while it answers a question.
    run: fn(&Self, Call),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Open {
    place: Option<String>,
    name: Option<Name>,
    create: Option<bool>,
    timeout_ms: Option<u64>,
    profile_queue: Option<Limits>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Limits {
    waiting_max: usize,
    timeout_ms: u64,
}

impl Host {
    pub fn open(
        call: &Call,
        beside: Option<Ledger>,
        questions: Arc<Questions>,
        run: fn(&Self, Call),
        extra: Extra,
    ) -> Result<Self, Failure> {
        let Open { place, name, create, timeout_ms, profile_queue } = call.read()?;
        let mut options = Ledger::options().create(create.unwrap_or(true));
        if let Some(timeout_ms) = timeout_ms {
            options = options.timeout(Duration::from_millis(timeout_ms));
        }
        let name = name.unwrap_or_else(|| call.language().name().into());
        let ledger = match (beside, place) {
            (Some(ledger), _) => ledger.another_host(name),
            (None, _) if call.op == "in_memory" => options.name(name).in_memory(),
            (None, place) => options.name(name).open(place.unwrap_or_default()),
        }?;
        let queue = profile_queue.map_or_else(ProfileQueue::default, |limits| {
            ProfileQueue::with_limits(limits.waiting_max, Duration::from_millis(limits.timeout_ms))
        });
        Ok(Self { runner: Runner::new(ledger.clone()), ledger, queue, extra, questions, run })
    }

    /// Runs one of a call's functions, and gives its result or the text of its error.
    ///
    /// The calls that it makes meanwhile run on this thread, which may hold a parent's turn.
    pub fn ask(&self, call: i64, name: &str, input: Value) -> Result<Value, String> {
        self.questions.ask(call, name, input, |call| drop(catch_panic(|| (self.run)(self, call))))
    }

    pub fn apart(&self, call: Call, work: impl FnOnce(&Self, Call) + Send + 'static) {
        let host = self.clone();
        // With no thread the call is dropped, and says so.
        let _ = std::thread::Builder::new().name("batonlog-call".into()).spawn(move || work(&host, call));
    }
}
