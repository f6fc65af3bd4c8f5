//! A host's handle on a ledger.

mod events;
mod options;
mod past;
mod queries;
mod subscription;
mod wait;
mod waiters;

use std::ops::Deref;
use std::sync::Arc;

use batonlog_core::{Command, Head, Host, Name, Operation, Position, Reply, TaskId};

pub use self::events::{EventFilter, EventPage, Logged};
pub use self::options::Options;
use self::options::Origin;
pub use self::queries::Resolve;
pub use self::subscription::Subscription;
pub(crate) use self::wait::Look;
pub(crate) use self::waiters::Ticket;
use self::waiters::Waiters;
use crate::connection::Connection;
use crate::engine::request::{Accepted, Body, Request, mismatch};
use crate::handoff::Parents;
use crate::log::Page;
use crate::query::{Answer, Query};
use crate::{Error, Place, Result};

/// One host's handle on a ledger. Its clones are the same host, and may be used from any thread.
///
/// The host leaves when it is [closed](Self::close), or when the last clone is dropped. Any number of processes
/// may open the same place.
#[derive(Clone)]
pub struct Ledger(Arc<Shared>);

struct Shared {
    connection: Arc<Connection>,
    waiters: Arc<Waiters>,
    origin: Origin,
    /// What `at` reads, once it has been asked.
    history: std::sync::Mutex<Option<crate::History>>,
    options: Options,
    parents: Parents,
}

impl Drop for Shared {
    fn drop(&mut self) {
        if let Err(error) = self.connection.close() {
            tracing::warn!(%error, "this host could not leave cleanly, and will be taken for dead");
        }
    }
}

/// An accepted command's reply, which it dereferences to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Done<R> {
    /// The reply.
    pub reply: R,
    /// Its commit; or the last one, if it had nothing to record.
    pub position: Position,
    /// Whether this is the first reply again, to a key that was used before. It then gives no ownership.
    pub replayed: bool,
}

impl Done<Reply> {
    pub(crate) fn erases(&self) -> bool {
        matches!(self.reply, Reply::Erased(_))
    }
}

impl<R> Deref for Done<R> {
    type Target = R;

    fn deref(&self) -> &R {
        &self.reply
    }
}

impl Ledger {
    /// Opens the ledger at a place, making it if need be. The host is named after the program.
    pub fn open(place: impl Into<Place>) -> Result<Self> {
        Self::options().open(place)
    }

    /// Starts the choice of a name, a timeout, and whether to make the ledger.
    pub fn options() -> Options {
        Options::default()
    }

    /// A new ledger that is never written to disk, for a host's own tests.
    ///
    /// ```
    /// # use batonlog::{Ledger, Status, command::Start};
    /// let first = Ledger::in_memory();
    /// let second = first.another_host("second window")?;
    /// first.send(Start::new().task("P"))?;
    /// first.close()?;
    /// assert_eq!(second.task("P")?.status, Status::Interrupted);
    /// # Ok::<(), batonlog::Error>(())
    /// ```
    pub fn in_memory() -> Self {
        Self::options().in_memory().expect("memory does not fail, and the default name is valid")
    }

    /// Opens the same ledger again, as a new host.
    pub fn another_host(&self, name: impl Into<Name>) -> Result<Self> {
        self.0.options.clone().name(name).create(false).enter(self.0.origin.clone())
    }

    /// This host's name and id.
    pub fn host(&self) -> &Host {
        &self.0.connection.host
    }

    /// Runs a command, and returns once it is durable.
    ///
    /// ```
    /// # use batonlog::{Code, Error, Ledger, command::{Delegate, Start}};
    /// # let ledger = Ledger::in_memory();
    /// ledger.send(Start::new().task("P"))?;
    /// ledger.send(Delegate::new("P").child("C"))?;
    /// match ledger.send(Delegate::new("P")) {
    ///     Err(Error::Refused(refusal)) => assert_eq!(refusal.code, Code::ChildRunning),
    ///     other => panic!("C is still running, yet {other:?}"),
    /// }
    /// # Ok::<(), Error>(())
    /// ```
    pub fn send<C: Operation>(&self, command: C) -> Result<Done<C::Reply>> {
        let Done { reply, position, replayed } =
            self.send_all([command.into()]).pop().ok_or_else(mismatch)??;
        Ok(Done { reply: reply.try_into().map_err(|_| mismatch())?, position, replayed })
    }

    /// Runs commands in order, sharing syncs between them. Each is a commit of its own and has its own result.
    pub fn send_all(&self, commands: impl IntoIterator<Item = Command>) -> Vec<Result<Done<Reply>>> {
        let results = self.commit_all(&mut commands.into_iter().collect());
        // The first wait serves for them all.
        let mut purged = None;
        let last = results.iter().flatten().filter(|done| done.erases()).map(|done| done.position).max();
        let mut purge = |done: Done<Reply>| match last.filter(|_| done.erases()) {
            Some(last) => purged.get_or_insert_with(|| self.await_purge(last)).clone().map(|()| done),
            None => Ok(done),
        };
        results.into_iter().map(|done| done.and_then(&mut purge)).collect()
    }

    /// Returns once the texts of every erasure up to this position are in no file or row.
    pub(crate) fn await_purge(&self, through: Position) -> Result<()> {
        self.0.connection.ask(&Request::Purged { through }).map(drop).map_err(|error| {
            Error::OutcomeUnknown(format!(
                "no answer shows the texts any more, but they may still be stored: {error}"
            ))
        })
    }

    /// The same as `send_all`, with no wait for erasures to be purged. It leaves their list empty.
    pub(crate) fn commit_all(&self, commands: &mut Vec<Command>) -> Vec<Result<Done<Reply>>> {
        let commands = commands.drain(..);
        commands.as_slice().iter().for_each(|command| self.wait_for_handoffs(command));
        let done = |Accepted { reply, position, replayed }| Done { reply, position, replayed };
        self.0.connection.submit(commands).into_iter().map(|accepted| accepted.map(done)).collect()
    }

    /// The last commit.
    pub fn head(&self) -> Result<Head> {
        Ok(self.read(Position::MAX, None)?.1)
    }

    /// Checks all of the log, mends a folder's journal from sled, and builds sled and the checkpoints anew.
    pub fn mend(&self) -> Result<()> {
        self.0.connection.ask(&Request::Mend {}).map(drop)
    }

    /// Leaves. This host's tasks are interrupted, and its clones get [`Error::HostEnded`].
    ///
    /// It first waits for handoffs on other threads. Called within a store's function or a parent's turn, it
    /// returns at once, and the host leaves as the last handoff ends.
    ///
    /// If the leaving cannot be recorded, the host has ended all the same, and the others take it for dead.
    pub fn close(&self) -> Result<()> {
        self.after_handoffs(|| self.0.connection.close())
    }

    /// Gives this host again for as long as it has a clone, and does not keep it from leaving.
    pub(crate) fn weak(&self) -> impl Fn() -> Option<Self> + Send + use<> {
        let shared = Arc::downgrade(&self.0);
        move || shared.upgrade().map(Self)
    }

    pub(crate) fn parents(&self) -> &Parents {
        &self.0.parents
    }

    pub(crate) fn connection(&self) -> &Connection {
        &self.0.connection
    }

    pub(crate) fn ask_at_head(&self, query: Query) -> Result<(Answer, Position)> {
        if query.scans() {
            // The keeper would hold up every command meanwhile. Any query has it record what is due.
            let (_, head) = self.ask_at_head(Query::Profiles {})?;
            return Ok((self.glance_at(head)?.ask(query)?, head));
        }
        let response = self.0.connection.ask(&Request::Ask(query))?;
        let Body::Answer(answer) = response.body else { return Err(mismatch()) };
        Ok((answer, response.head.position))
    }

    pub(crate) fn ask(&self, query: Query) -> Result<Answer> {
        Ok(self.ask_at_head(query)?.0)
    }

    fn read(&self, after: Position, task: Option<&TaskId>) -> Result<(Page, Head)> {
        let response = self.0.connection.ask(&Request::Read { after, task: task.cloned() })?;
        let Body::Page(page) = response.body else { return Err(mismatch()) };
        Ok((page, response.head))
    }
}

impl std::fmt::Debug for Ledger {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Ledger").field("host", self.host()).finish_non_exhaustive()
    }
}
