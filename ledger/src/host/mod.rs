//! [`Ledger`], the handle through which a host sends commands, runs queries and waits for changes.

mod events;
mod options;
mod queries;
mod shared_reader;
mod subscription;
mod turns;
mod unreported;
mod wait;
mod waiters;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use batonlog_core::{Command, Head, Host, Name, Operation, Position, Reply, TaskId};

pub use self::events::{EventFilter, EventPage, Logged};
pub use self::options::Options;
pub use self::queries::Resolve;
use self::shared_reader::SharedReader;
pub use self::subscription::Subscription;
use self::turns::Turns;
use self::unreported::UnreportedHandoff;
pub(crate) use self::unreported::unless_refused;
pub(crate) use self::wait::Polled;
use self::waiters::Waiters;
pub(crate) use self::waiters::{Passed, WaitGuard};
use crate::connection::Connection;
use crate::engine::request::{Body, Done, Request, mismatch};
use crate::history::past_the_end;
use crate::log::Page;
use crate::origin::Origin;
use crate::query::{Answer, Query};
use crate::{Error, History, Place, Result, Snapshot};

/// A host's handle on a ledger. Clones of a handle are the same host, and may be used from any thread.
///
/// The host leaves when it is [closed](Self::close), or when the last clone is dropped. Any number of processes
/// may open the same place.
#[derive(Clone)]
pub struct Ledger(Arc<LedgerInner>);

struct LedgerInner {
    connection: Arc<Connection>,
    waiters: Arc<Waiters>,
    origin: Origin,
    reader: Arc<SharedReader>,
    options: Options,
    turns: Turns,
    /// The handoff of each parent that this host still has to report on.
    unreported: Mutex<HashMap<TaskId, UnreportedHandoff>>,
}

impl Drop for LedgerInner {
    fn drop(&mut self) {
        warn_if_not_closed(self.connection.close());
    }
}

fn warn_if_not_closed(closed: Result<()>) {
    if let Err(error) = closed {
        tracing::warn!(%error, "this host could not leave cleanly, and will be taken for dead");
    }
}

impl Ledger {
    /// Opens the ledger at a place, making it if need be. The host is named after the program.
    pub fn open(place: impl Into<Place>) -> Result<Self> {
        Self::options().open(place)
    }

    /// Options for opening a ledger: the host's name, a timeout, and whether to make the ledger.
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

    /// Runs commands in order, sharing syncs between them. Every command gets its own commit and its own result.
    pub fn send_all(&self, commands: impl IntoIterator<Item = Command>) -> Vec<Result<Done<Reply>>> {
        let (mut results, mut batch) = (Vec::new(), Vec::new());
        for command in commands {
            if command.max_wait().is_zero() {
                batch.push(command);
                continue;
            }
            results.extend(self.send_now(std::mem::take(&mut batch)));
            results.push(
                self.poll_until(command.max_wait(), || self.poll_command(command.clone()))
                    .map(|polled| polled.value),
            );
        }
        if results.is_empty() {
            return self.send_now(batch);
        }
        results.extend(self.send_now(batch));
        results
    }

    /// Like `send_all`, but a `claim` does not wait.
    fn send_now(&self, commands: impl IntoIterator<Item = Command>) -> Vec<Result<Done<Reply>>> {
        let results = self.commit_all(&mut commands.into_iter().collect());
        // Waiting once, for the last erasure's purge, covers all the erasures in the batch.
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

    /// Like `send_all`, but does not wait for erasures to be purged. `commands` is left empty, for reuse.
    pub(crate) fn commit_all(&self, commands: &mut Vec<Command>) -> Vec<Result<Done<Reply>>> {
        let commands = commands.drain(..);
        for command in commands.as_slice() {
            self.report_owed_handoff_first(command);
            self.wait_for_turn(command);
        }
        self.0.connection.submit(commands)
    }

    /// The last commit.
    pub fn head(&self) -> Result<Head> {
        Ok(self.read(Position::MAX, None)?.1)
    }

    /// Checks all of the log, mends a folder's journal from its second copy, and builds that copy and the checkpoints anew.
    pub fn mend(&self) -> Result<()> {
        self.0.connection.ask(&Request::Mend {}).map(drop)
    }

    /// Finishes any purge that is owed, and returns once no erased text is stored. `erase` does this by itself.
    pub fn purge(&self) -> Result<()> {
        self.await_purge(self.head()?.position)
    }

    /// Leaves the ledger. This host's tasks are interrupted, and clones of the handle get [`Error::HostEnded`].
    ///
    /// `close` first waits for handoffs on other threads. Called within a store's function or a parent's turn, it
    /// returns at once, and the host leaves as the last handoff ends.
    ///
    /// If the leaving cannot be recorded, the host has ended all the same, and the others take it for dead.
    pub fn close(&self) -> Result<()> {
        self.0.reader.close();
        if self.0.turns.begin_closing() { self.0.connection.close() } else { Ok(()) }
    }

    /// The ledger as it was at a position, replayed from the nearest checkpoint. Other hosts are not held up.
    ///
    /// ```
    /// # use batonlog::{Ledger, Status, command::{Complete, Start}};
    /// # let ledger = Ledger::in_memory();
    /// let started = ledger.send(Start::new().task("P"))?;
    /// ledger.send(Complete::new("P"))?;
    /// assert_eq!(ledger.at(started.position)?.task("P")?.status, Status::Active);
    /// # Ok::<(), batonlog::Error>(())
    /// ```
    pub fn at(&self, position: Position) -> Result<Snapshot> {
        self.history_to(position)?.at(position)
    }

    /// Runs a query on the ledger as it was at a position, on this thread.
    pub(crate) fn query_at(&self, position: Position, query: Query) -> Result<Answer> {
        let history = self.history_to(position)?.unpinned();
        history.across_trims(|| history.at(position)?.query(query.clone()))
    }

    /// A reader of this ledger, which must have reached the position.
    fn history_to(&self, position: Position) -> Result<History> {
        past_the_end(position, self.head()?.position)?;
        self.0.reader.history()
    }

    /// Ends this host without leaving, as if its process had died. A keeper still closes the ledger's files cleanly.
    pub fn die(&self) {
        self.0.reader.close();
        self.0.connection.end(Error::HostEnded("its program has gone".into()));
    }

    /// The last commit that this host has heard of. The keeper is not asked.
    pub(crate) fn last_seen(&self) -> Position {
        self.0.connection.seen().position
    }

    /// Runs a query on the ledger as it is now, and also gives the position that the answer is as of.
    pub(crate) fn query_at_head(&self, query: Query) -> Result<(Answer, Position)> {
        let request = Request::Ask(query);
        let mut response = self.0.connection.ask(&request)?;
        if let (Body::Heavy, Request::Ask(query)) = (&response.body, request) {
            // The engine has recorded any deaths and expiries that were due, so the log has all that it knows.
            if let Some(answered) = self.0.reader.query_from(response.head.position, query.clone()) {
                return Ok(answered);
            }
            response = self.0.connection.ask(&Request::Insist(query))?;
        }
        let Body::Answer(answer) = response.body else { return Err(mismatch()) };
        Ok((answer, response.head.position))
    }

    fn query(&self, query: Query) -> Result<Answer> {
        Ok(self.query_at_head(query)?.0)
    }

    fn read(&self, after: Position, task: Option<&TaskId>) -> Result<(Page, Head)> {
        let response = self.0.connection.ask(&Request::Read { after, task: task.cloned() })?;
        let Body::Page(page) = response.body else { return Err(mismatch()) };
        Ok((page, response.head))
    }
}

crate::debug::debug_summary!(Ledger, |this| host: this.host());
