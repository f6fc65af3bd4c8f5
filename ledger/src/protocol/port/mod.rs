//! All of a native binding but its language: JSON goes in and out through a [`Port`], and threads do the work.

mod call;
mod failure;
mod host;
mod lane;
mod ops;
mod outlet;
mod questions;
mod queue;
mod store;

use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex, OnceLock};

use serde_json::Value;

pub use self::call::Call;
pub use self::failure::{Answer, Failure};
pub use self::host::Extra;
use self::lane::Sent;
pub use self::outlet::Language;
use self::outlet::Outlet;
pub use self::questions::GONE;
use self::questions::Questions;
use super::Op;
use crate::threads::{catch_panic, lock};
use crate::{Error, Ledger, Place};

/// One host's way to its ledger. The first call that it is sent opens the ledger.
pub struct Port {
    outlet: Arc<Outlet>,
    questions: Arc<Questions>,
    lane: Mutex<Option<Sender<Sent>>>,
    ledger: Arc<OnceLock<Ledger>>,
}

impl Port {
    /// With `beside`, it opens the ledger that that port has.
    pub fn new(language: Arc<dyn Language>, beside: Option<&Self>, extra: Extra) -> std::io::Result<Self> {
        let name = format!("batonlog-{}", language.name());
        let outlet = Arc::new(Outlet::new(language));
        let (ledger, (lane, calls)) = (Arc::new(OnceLock::new()), channel());
        let (opened, beside) = (ledger.clone(), beside.and_then(|port| port.ledger.get().cloned()));
        let questions = Arc::new(Questions::new(outlet.clone()));
        let asked = questions.clone();
        std::thread::Builder::new()
            .name(name)
            .spawn(move || lane::serve(&calls, asked, &opened, beside, extra))?;
        Ok(Self { outlet, questions, lane: Mutex::new(Some(lane)), ledger })
    }

    /// Sends a call. One made `within` the answering of a question runs on the thread that asked.
    pub fn send(&self, id: i64, op: String, fields: String, within: Option<i64>) {
        let call = Call::new(self.outlet.clone(), id, op, fields);
        if let Some(call) = self.questions.divert(within, call) {
            // Dropped, a call answers that it broke off.
            self.enqueue(Sent::Call(call));
        }
    }

    /// Runs an op of the protocol on this thread, for a caller that would only block. It gives the message itself.
    pub fn run(&self, op: &str, fields: &str) -> Value {
        let run = || {
            let ledger = self.ledger.get().ok_or_else(|| Error::HostEnded("it never opened".into()))?;
            Op::new(op, self.outlet.language.rename(call::parse(op, fields)?))?.run(ledger)
        };
        let done = catch_panic(run).unwrap_or_else(|panic| Err(Error::OutcomeUnknown(panic)));
        call::outcome(0, done.map_err(Failure::from))
    }

    /// Answers a question, with `{"Ok": value}` or `{"Err": text}`.
    pub fn answer(&self, question: i64, answer: String) {
        self.questions.answer(question, answer);
    }

    /// Ends a call's wait.
    pub fn cancel(&self, id: i64) {
        self.outlet.forget(id);
        self.enqueue(Sent::Cancel(id));
    }

    /// Lets the threads go. No call gets a reply after this.
    pub fn release(&self) {
        self.outlet.forget_all();
        lock(&self.lane).take();
        self.questions.fail_all();
    }

    /// Releases the port, and ends a host that has not left as if its process had died.
    pub fn die(&self) {
        self.release();
        let _ = catch_panic(|| self.ledger.get().map(crate::Ledger::die));
    }

    fn enqueue(&self, sent: Sent) {
        // Not under the lock, since a call that is dropped calls the host.
        let lane = lock(&self.lane).clone();
        let _ = lane.map(|lane| lane.send(sent));
    }
}

/// A ledger is still open here only when its process or worker is ending.
impl Drop for Port {
    fn drop(&mut self) {
        // First, since closing waits for handoffs, and they may be waiting for the host.
        self.release();
        let _ = catch_panic(|| self.ledger.get().map(Ledger::close));
    }
}

/// The ports of a place's database servers, by which a forked process knows the connections that it must let go of.
///
/// None for a folder.
pub fn database_ports(place: impl Into<Place>) -> crate::Result<Option<Vec<u16>>> {
    Ok(match place.into().site()? {
        crate::place::Site::Path(_) => None,
        #[cfg(feature = "postgres")]
        crate::place::Site::Postgres(url) => Some(crate::log::postgres::Address::new(url)?.ports()),
        #[cfg(not(feature = "postgres"))]
        crate::place::Site::Postgres(url) => return Err(crate::place::no_postgres(url)),
    })
}
