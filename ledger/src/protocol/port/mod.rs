//! The part of a native binding that is the same in every language. JSON goes in and out through a [`Port`], and the
//! library's threads do the work.
//!
//! A *call* goes from the binding to the ledger. A *callback* goes the other way, to one of the host's own
//! functions, such as its store's `read`. The JSON messages name a callback's id `question`.

mod binding;
mod call;
mod callbacks;
mod context;
mod error;
mod queue;
mod store;
mod worker;

use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex, OnceLock};

use serde_json::Value;

use self::binding::Binding;
pub use self::binding::Language;
pub use self::call::Call;
pub use self::callbacks::GONE;
pub use self::context::ExtraOps;
use self::context::PortState;
pub use self::error::{CallError, CallResult};
use self::worker::WorkerMessage;
use super::Op;
use super::reply::ReplyBody;
use crate::threads::{catch_panic, lock};
use crate::{Error, Ledger};

/// Connects one host in another language to its ledger. The first call sent to a port opens the ledger.
pub struct Port {
    state: Arc<PortState>,
    worker: Mutex<Option<Sender<WorkerMessage>>>,
}

impl Port {
    /// Starts a port. With `beside`, the port opens the same ledger as that other port, as a new host.
    pub fn new(language: Arc<dyn Language>, beside: Option<&Self>, extra: ExtraOps) -> std::io::Result<Self> {
        let name = format!("batonlog-{}", language.name());
        let binding =
            Arc::new(Binding { language, pending: Mutex::default(), unconfirmed: Mutex::default() });
        let state =
            Arc::new(PortState { binding, callbacks: Default::default(), extra, ledger: OnceLock::new() });
        let beside = beside.and_then(|port| port.state.ledger.get().cloned());
        let (shared, (worker, calls)) = (state.clone(), channel());
        std::thread::Builder::new().name(name).spawn(move || worker::serve(&calls, shared, beside))?;
        Ok(Self { state, worker: Mutex::new(Some(worker)) })
    }

    /// Sends a call. A call made `within` a callback runs on the thread that waits for that callback.
    pub fn send(&self, id: i64, op: String, fields: String, within: Option<i64>) {
        let call = Call::new(self.state.binding.clone(), id, op, fields);
        if let Some(call) = self.state.callbacks.divert(within, call) {
            // If the worker has ended, the call is dropped, and its `Drop` replies with an error.
            self.enqueue(WorkerMessage::Call(call));
        }
    }

    /// Runs an op of the protocol on this thread, for a caller that would only block. Returns the reply message, and
    /// does not deliver it.
    pub fn run(&self, op: &str, fields: &str) -> Value {
        let run = || {
            let ledger = self.state.ledger.get().ok_or_else(|| Error::HostEnded("it never opened".into()))?;
            match Op::new(op, call::parse(&*self.state.binding.language, op, fields)?)? {
                // Polling would copy the command, with its texts, in case it had to be sent again.
                Op::Command(command) => ReplyBody::Accepted(ledger.send(*command)?).into_json(),
                op => op.run(ledger),
            }
        };
        let done = catch_panic(run).unwrap_or_else(|panic| Err(Error::OutcomeUnknown(panic)));
        call::outcome(0, done.map_err(CallError::from))
    }

    /// Gives a callback's result, as `{"Ok": value}` or `{"Err": text}`.
    pub fn finish_callback(&self, callback: i64, result: String) {
        self.state.callbacks.finish(callback, result);
    }

    /// Says that the caller of a `claim` has its reply. Every `claim` that is sent must be confirmed or cancelled.
    pub fn confirm(&self, id: i64) {
        lock(&self.state.binding.unconfirmed).remove(&id);
    }

    /// Ends a call's wait. What a `claim` took is given back, even if its reply has been delivered.
    pub fn cancel(&self, id: i64) {
        lock(&self.state.binding.pending).remove(&id);
        self.enqueue(WorkerMessage::Cancel(id));
    }

    /// Lets the threads go. No call gets a reply after this.
    pub fn release(&self) {
        lock(&self.state.binding.pending).clear();
        lock(&self.worker).take();
        self.state.callbacks.fail_all();
    }

    /// Releases the port, and ends a host that has not left as if its process had died.
    pub fn die(&self) {
        self.release();
        let _ = catch_panic(|| self.state.ledger.get().map(Ledger::die));
    }

    fn enqueue(&self, sent: WorkerMessage) {
        // Send outside the lock, because dropping a call that cannot be sent runs the host's code.
        let worker = lock(&self.worker).clone();
        let _ = worker.map(|worker| worker.send(sent));
    }
}

/// A ledger is still open here only when its process or worker is ending.
impl Drop for Port {
    fn drop(&mut self) {
        // Release first, because closing waits for handoffs, and they may be waiting for a callback.
        self.release();
        let _ = catch_panic(|| self.state.ledger.get().map(Ledger::close));
    }
}

/// The descriptors of this process's connections to databases, which a forked child must let go of. Takes no lock.
pub fn database_sockets() -> Vec<i32> {
    #[cfg(feature = "postgres")]
    return crate::log::postgres::open_sockets();
    #[cfg(not(feature = "postgres"))]
    Vec::new()
}
