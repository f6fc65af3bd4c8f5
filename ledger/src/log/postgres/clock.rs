//! The server's clock, which all of a ledger's hosts share whatever their own say.

use std::time::{Duration, Instant, SystemTime};

use batonlog_core::Time;

use super::connection::SqlConnection;
use super::sql_error::SqlError;

/// How long one reading of the clock is used, so that a command still takes one round trip.
const FRESH: Duration = Duration::from_secs(10);

pub(super) struct ServerClock {
    read: Time,
    at: Instant,
    /// When the clock was read, by the system's time. An `Instant` may stand still while the machine sleeps.
    on_the_wall: SystemTime,
}

impl ServerClock {
    pub fn read(connection: &SqlConnection) -> Result<Self, SqlError> {
        let row = connection.row("SELECT (extract(epoch FROM clock_timestamp()) * 1e6)::bigint", &[])?;
        Ok(Self { read: Time::from_micros(row.get(0)), at: Instant::now(), on_the_wall: SystemTime::now() })
    }

    pub fn is_fresh(&self) -> bool {
        self.at.elapsed() < FRESH && self.on_the_wall.elapsed().is_ok_and(|elapsed| elapsed < FRESH)
    }

    /// The server's time. The estimate is behind by as long as the answer took to arrive, so nothing expires early.
    pub fn now(&self) -> Time {
        let carried_on = Time::from_micros(self.read.micros() + self.at.elapsed().as_micros() as i64);
        crate::clock::of_a_test().unwrap_or(carried_on)
    }
}
