//! A database as a source. It only selects, so a read-only role or a standby will do.

use std::sync::Arc;

use batonlog_core::{Head, HostId, Position};
use batonlog_projections::State;

use super::address::Address;
use super::archive::{Mark, Shelves};
use super::connection::{Connection, PATIENCE, Purpose};
use super::locks::lives;
use super::log::Log;
use super::schema;
use crate::history::{Records, Source};
use crate::record::Record;
use crate::{Error, History, Result, SecondCopy};

#[derive(Clone)]
pub(crate) struct Database {
    connection: Arc<Connection>,
    log: Log,
}

impl Database {
    pub fn open(url: &str) -> Result<Self> {
        let address = Address::new(url)?;
        let connection = Arc::new(Connection::open(&address, Purpose::Read, PATIENCE)?);
        Ok(Self { log: schema::find(&connection, &address)?, connection })
    }

    fn compare(&self, history: &History) -> Result<SecondCopy> {
        let (mark, live) = Mark::latest(&self.connection, self.log)?;
        if mark == Mark::default() {
            return Ok(SecondCopy::Absent);
        }
        let (mut entries, mut state) = (history.read(), State::default());
        entries
            .by_ref()
            .take(mark.head.position as usize)
            .try_for_each(|entry| Ok::<_, Error>(state.apply(&entry?.commit)?))?;
        let kept = State::restore(Shelves::new(self.connection.clone(), mark, live, None))?;
        if entries.head() != mark.head || kept.rows()? != state.rows()? {
            let how = format!("the checkpoint is not the state at commit {}", mark.head.position);
            return Ok(SecondCopy::Damaged(how));
        }
        Ok(SecondCopy::Sound)
    }
}

impl Source for Database {
    fn records(&self) -> Result<Box<dyn Records>> {
        Ok(Box::new(Pages { database: self.clone(), ready: Vec::new().into_iter(), read: 0, last: 0 }))
    }

    fn dead(&self, mut hosts: Vec<HostId>) -> Result<Vec<HostId>> {
        // A standby cannot see the primary's locks, so it knows only the deaths that are recorded.
        let sql = concat!("SELECT array(SELECT life FROM (", lives!(), ") AS lives), pg_is_in_recovery()");
        let row = self.connection.row(sql, &[])?;
        let (alive, standby): (Vec<i64>, bool) = (row.get(0), row.get(1));
        hosts.retain(|host| !standby && !alive.contains(&self.log.life(*host)));
        Ok(hosts)
    }

    fn audit(&self, history: &History) -> SecondCopy {
        self.compare(history).unwrap_or_else(|error| match self.connection.loss() {
            Some(loss) => SecondCopy::Unchecked(loss.into()),
            None => SecondCopy::Damaged(error.to_string()),
        })
    }
}

struct Pages {
    database: Database,
    ready: std::vec::IntoIter<Record>,
    read: Position,
    last: Position,
}

impl Records for Pages {
    fn next(&mut self, head: Head) -> Result<Option<Record>> {
        if self.ready.len() == 0 {
            let stretch = self.database.log.after(&self.database.connection, head.position)?;
            if let Some(verdict) = stretch.departs_from(head) {
                let reason = format_args!("the database is `{verdict}` from what was read of it");
                return Err(Error::damaged(head.position.max(1), reason));
            }
            (self.ready, self.last) = (stretch.records(head.position)?.into_iter(), stretch.last);
        }
        self.read = head.position + 1;
        Ok(self.ready.next())
    }

    fn progress(&self) -> (u64, u64) {
        (self.read.min(self.last), self.last)
    }
}
