//! The engine's store, at one round trip to a request.
//!
//! The store tells the engine that there are no new commits and that nobody has died, and has the database check both in the
//! statement that commits. Where either was wrong, that is a conflict, and the statement brings the truth back.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use batonlog_core::{Head, HostId, Position, Time};
use tokio_postgres::error::SqlState;

use super::address::Address;
use super::clock::ServerClock;
use super::commits::{Columns, NewCommits};
use super::database::Database;
use super::rewrite::{RowsRewrite, announced_trim, check_rights};
use super::session::Session;
use super::shared_connection::SharedConnection;
use super::signals::{Listener, Notifier};
use super::sql_error::SqlError;
use crate::log::record::Record;
use crate::log::{Entries, Log, Rewrite, TrimmedLog};
use crate::log::{Fault, SharedStore, Store};
use crate::threads::Signal;
use crate::{Error, Result};

pub(crate) struct PostgresStore {
    session: Session,
    clock: ServerClock,
    /// The last commit that the engine has been given, or has appended.
    head: Head,
    /// The next commits, fetched and not yet given.
    fetched: Vec<Record>,
    /// Where the log was last known to end.
    last: Position,
    dead: HashSet<i64>,
    /// Whether a commit's reply was lost, and the server has not been reached since.
    in_doubt: bool,
    /// Set for good when the host can do nothing more.
    ended: Option<Error>,
    request: PerRequest,
    shared: Arc<SharedConnection>,
    notifier: Option<Notifier>,
    listener: Option<Listener>,
    bell: Arc<Signal>,
}

/// What holds for one request only.
#[derive(Default)]
struct PerRequest {
    /// Whether the connection has been looked at.
    begun: bool,
    /// Whether to take the turn before deciding.
    reserved: bool,
    /// The locks of the hosts that the engine has been told are alive.
    presumed: BTreeSet<i64>,
    /// The locks that the database has checked. None until it has been asked.
    checked: Option<BTreeSet<i64>>,
    /// Why the engine's view may be stale.
    failure: Option<Error>,
}

impl PostgresStore {
    /// Makes the host alive, for as long as the store lasts.
    pub fn open(
        address: &Arc<Address>,
        host: HostId,
        create: bool,
        timeout: Duration,
        bell: Arc<Signal>,
    ) -> Result<Self> {
        let session = Session::begin(address, host, create, timeout)?;
        Ok(Self {
            clock: ServerClock::read(&session.connection)?,
            shared: Arc::new(SharedConnection::new(address.clone(), session.connection.clone(), false)),
            session,
            head: Head::default(),
            fetched: Vec::new(),
            last: 0,
            dead: HashSet::new(),
            in_doubt: false,
            ended: None,
            request: PerRequest::default(),
            notifier: None,
            listener: None,
            bell,
        })
    }

    /// Makes sure of a connection. After a loss the host is dead, and the new one only serves to say so.
    fn connect(&mut self) -> Result<()> {
        self.ended.clone().map_or(Ok(()), Err)?;
        if std::mem::replace(&mut self.request.begun, true) {
            return Ok(());
        }
        let Some(loss) = self.session.connection.loss().map(String::from) else { return Ok(()) };
        tracing::warn!(%loss, "this host has lost its lock");
        (self.notifier, self.listener) = (None, None);
        self.session.reconnect(loss, self.in_doubt).inspect_err(|error| self.ended = Some(error.clone()))?;
        self.shared.replace(self.session.connection.clone());
        self.dead.insert(self.session.log.host_lock_key(self.session.host));
        (self.in_doubt, self.request.checked) = (false, None);
        Ok(())
    }

    /// The fault for a statement that failed and wrote nothing.
    fn fault(&mut self, failure: SqlError) -> Fault {
        if matches!(failure, SqlError::Lost(_)) {
            self.request.begun = false;
            return Fault::Conflict;
        }
        self.request.failure.insert(failure.into()).clone().into()
    }

    fn log(&self) -> Arc<dyn Log> {
        Arc::new(Database::over(self.shared.clone(), self.session.log))
    }

    /// Stops the host if the log no longer has what it has seen. False if that is only because of a trim.
    fn continues(&mut self, news: &NewCommits) -> Result<bool> {
        let Some(verdict) = news.departs_from(self.head) else { return Ok(true) };
        if TrimmedLog::of(self.log())?.base() > self.head.position {
            return Ok(false);
        }
        let ended = Error::broken_history(verdict, self.head.position);
        if let Error::HostEnded(reason) = &ended {
            self.session.connection.hang_up(reason.clone());
        }
        Err(self.ended.insert(ended).clone())
    }

    fn take(&mut self, news: &NewCommits) -> Result<(), Fault> {
        if !self.continues(news)? {
            return Err(Fault::Unsound("the last commit that this host saw has been trimmed".into()));
        }
        (self.fetched, self.last) = (news.records(self.head.position)?, news.last);
        Ok(())
    }

    /// Appends the records, if any, provided that all that the engine was told is true. Returns whether it was.
    fn advance(&mut self, records: &[Record], queue: bool) -> Result<bool, Fault> {
        let lives: Vec<_> = self.request.presumed.iter().copied().collect();
        let advance = match self.session.advance(self.head, &lives, queue, &Columns::of(records)?) {
            Ok(advance) => advance,
            Err(SqlError::Lost(reason)) if !records.is_empty() => {
                (self.in_doubt, self.request.begun) = (true, false);
                self.request.failure = Some(Error::Storage(reason.clone()));
                return Err(Fault::InDoubt(reason));
            }
            // A writer that did not queue took the position.
            Err(SqlError::Refused(SqlState::UNIQUE_VIOLATION, _)) => {
                self.last = self.head.position + 1;
                return Ok(false);
            }
            Err(failure) => return Err(self.fault(failure)),
        };
        self.take(&advance.new_commits)?;
        let Some(dead) = advance.dead else { return Ok(false) };
        self.request.checked = Some(self.request.presumed.clone());
        if let Some(last) = records.last().filter(|_| advance.appended) {
            self.head = last.head();
        }
        if advance.heard {
            let start = || Notifier::start(self.session.connection.clone(), self.session.log);
            self.notifier.get_or_insert_with(start).notify();
        }
        let current = self.fetched.is_empty() && dead.is_empty();
        self.dead.extend(dead);
        Ok(if records.is_empty() { current } else { advance.appended })
    }
}

impl Store for PostgresStore {
    fn open(&mut self, thorough: bool) -> Result<Arc<dyn Log>> {
        // What made the state unsound may have been the loss of the connection.
        self.request.begun = false;
        self.connect()?;
        if self.head.position > 0 {
            self.continues(&self.session.log.after(&self.session.connection, self.head.position)?)?;
        }
        let log = self.log();
        // Checkpoints are not given up for a log that could not give them again.
        if thorough {
            Entries::new(Ok(log.clone()), Head::default(), None).try_for_each(|entry| entry.map(drop))?;
        }
        Ok(log)
    }

    fn new_commits(&mut self, head: Head) -> Result<Vec<Record>, Fault> {
        self.connect()?;
        self.request.presumed.clear();
        if !self.clock.is_fresh() {
            self.clock =
                ServerClock::read(&self.session.connection).map_err(|failure| self.fault(failure))?;
        }
        // The engine has loaded the log again, or has stopped at a commit that it could not take.
        if head != self.head {
            (self.head, self.fetched) = (head, Vec::new());
        }
        let caught_up = self.fetched.is_empty() && self.last <= head.position;
        if std::mem::take(&mut self.request.reserved) || (caught_up && self.session.is_next()) {
            self.advance(&[], true)?;
        }
        if self.fetched.is_empty() && self.last > head.position {
            let news = self.session.log.after(&self.session.connection, head.position);
            let news = news.map_err(|failure| self.fault(failure))?;
            self.take(&news)?;
        }
        self.head = self.fetched.last().map_or(head, Record::head);
        Ok(std::mem::take(&mut self.fetched))
    }

    fn dead_hosts(&mut self, hosts: &mut dyn Iterator<Item = HostId>) -> Result<Vec<HostId>> {
        let mut dead = Vec::new();
        for host in hosts {
            let life = self.session.log.host_lock_key(host);
            if self.dead.contains(&life) {
                dead.push(host);
            } else if host != self.session.host {
                self.request.presumed.insert(life);
            }
        }
        Ok(dead)
    }

    fn append(&mut self, records: Vec<Record>) -> Result<(), Fault> {
        self.advance(&records, true)?.then_some(()).ok_or(Fault::Conflict)
    }

    fn rewrite(&mut self) -> Result<Box<dyn Rewrite>, Fault> {
        Ok(Box::new(RowsRewrite::new(self.session.address.clone(), self.session.log)))
    }

    fn check_usable(&self) -> Result<()> {
        self.session.fenced.clone().map_or_else(|| self.check_current(), |why| Err(Error::HostEnded(why)))
    }

    fn shared(&mut self) -> Option<&mut dyn SharedStore> {
        Some(self)
    }
}

impl SharedStore for PostgresStore {
    fn now(&self) -> Time {
        self.clock.now()
    }

    fn check_may_rewrite(&self) -> Result<()> {
        check_rights(&self.session.connection)
    }

    fn trim_under_way(&mut self) -> Result<Option<Position>, Fault> {
        announced_trim(&self.session.connection, self.session.log).map_err(|failure| self.fault(failure))
    }

    fn confirm(&mut self) -> Result<(), Fault> {
        // One check during the request is enough, so busy writers cannot keep a query from its answer.
        let checked =
            self.request.checked.as_ref().is_some_and(|lives| lives.is_superset(&self.request.presumed));
        (checked || self.advance(&[], false)?).then_some(()).ok_or(Fault::Conflict)
    }

    fn read_failed(&mut self, error: Error) -> Fault {
        match self.session.connection.loss() {
            Some(loss) => self.fault(SqlError::Lost(loss.into())),
            None => error.into(),
        }
    }

    fn check_current(&self) -> Result<()> {
        self.request.failure.clone().map_or(Ok(()), Err)
    }

    fn reserve_turn(&mut self) {
        self.request.reserved = true;
    }

    fn listen(&mut self) {
        let Session { address, log, timeout, fenced, .. } = &self.session;
        if self.listener.is_none() && fenced.is_none() {
            self.listener = Some(Listener::start(address.clone(), *log, self.bell.clone(), *timeout));
        }
    }

    fn end_request(&mut self) {
        self.session.yield_turn();
        self.request = PerRequest::default();
    }
}
