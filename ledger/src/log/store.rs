//! What the engine needs in order to write a log: appending, the order of commits, and which hosts are alive.

use std::sync::Arc;

use batonlog_core::{Head, HostId, Position, Time};

use super::record::Record;
use super::rewrite::Rewrite;
use super::traits::Log;
use crate::error::Fault;
use crate::{Error, Result};

/// The writing side of one ordered, durable log: a folder, a database or memory.
pub(crate) trait Store: Send {
    /// Opens the log for reading. With `thorough`, all of it is checked first, and mended if it can be.
    fn open(&mut self, thorough: bool) -> Result<Arc<dyn Log>>;

    /// The next durable commits after `head`: those of other writers, and those of an append that was in doubt.
    ///
    /// Once this returns none, no append that was in doubt can still land. After [`Error::Storage`], queries go
    /// on from `head`.
    fn new_commits(&mut self, head: Head) -> Result<Vec<Record>, Fault>;

    /// Returns the hosts, among those given, that are no longer alive.
    fn dead_hosts(&mut self, hosts: &mut dyn Iterator<Item = HostId>) -> Result<Vec<HostId>>;

    /// Makes all of the records durable, or none.
    fn append(&mut self, records: Vec<Record>) -> Result<(), Fault>;

    /// Prepares a purge or a trim. Once that is finished or dropped, the log must be opened again.
    fn rewrite(&mut self) -> Result<Box<dyn Rewrite>, Fault>;

    /// Fails if no request may be answered: the folder was replaced, the database is out of reach, or the host
    /// has been taken for dead.
    fn check_usable(&self) -> Result<()> {
        Ok(())
    }

    /// Closes the store. If it is no longer usable, the `joined` hosts must not go on with what took its place.
    fn close(&mut self, _joined: &[HostId]) -> Result<()> {
        Ok(())
    }

    /// The extra steps that a store needs if other engines write to it too.
    fn shared(&mut self) -> Option<&mut dyn SharedStore> {
        None
    }
}

/// A store that several engines write to, which is a database. A folder and memory have one engine each.
///
/// To save round trips, such a store answers `new_commits` and `dead_hosts` from memory. The database checks those
/// answers in `append` or `confirm`, which fail with [`Fault::Conflict`] if they were out of date.
pub(crate) trait SharedStore {
    /// The database's clock, which dates commits and decides expiries, so that all hosts agree.
    fn now(&self) -> Time;

    /// Takes the turn to write before the engine decides, because a conflict would undo several commits.
    fn reserve_turn(&mut self);

    /// Stands in for `append` in a request that has nothing to write.
    fn confirm(&mut self) -> Result<(), Fault>;

    /// Fails if the engine may lack commits. The classifier must not take such a log for the whole.
    fn check_current(&self) -> Result<()>;

    /// Fails if this host's database user may not erase or trim.
    fn check_may_rewrite(&self) -> Result<()>;

    /// The position that a trim of any host has [announced](Rewrite::announce_trim), if one is under way.
    fn trim_under_way(&mut self) -> Result<Option<Position>, Fault>;

    /// Tells a read that failed with the connection, and is worth another try, from any other failure.
    fn read_failed(&mut self, error: Error) -> Fault;

    /// Starts listening for other engines' commits, because a caller is about to wait for one.
    fn listen(&mut self);

    /// Gives up the turn, and forgets what was checked during the request.
    fn end_request(&mut self);
}
