//! The system's clock, held to the years that a [`Time`] has, so that one set before 1970 breaks nothing.

use std::ffi::OsString;
use std::sync::{LazyLock, Mutex};
use std::time::{SystemTime, UNIX_EPOCH};

use batonlog_core::{TaskId, Time};
use uuid::{ContextV7, Timestamp, Uuid};

/// The time now.
pub fn now() -> Time {
    of_a_test().unwrap_or_else(of_the_system)
}

/// A build with debug assertions reads the time, in microseconds, from the file that a test names and rewrites.
pub(crate) fn of_a_test() -> Option<Time> {
    static FILE: LazyLock<Option<OsString>> = LazyLock::new(|| std::env::var_os("BATONLOG_TEST_CLOCK"));
    let file = cfg!(debug_assertions).then(|| FILE.as_ref())??;
    std::fs::read_to_string(file).ok()?.parse().ok().map(Time::from_micros)
}

fn of_the_system() -> Time {
    let since = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    Time::from_micros(since.as_micros().try_into().unwrap_or(i64::MAX))
}

/// A new UUIDv7. The ids that one process makes are in rising order.
pub(crate) fn new_id() -> TaskId {
    static ORDER: Mutex<ContextV7> = Mutex::new(ContextV7::new());
    let micros = now().micros() as u64;
    let time = Timestamp::from_unix(&ORDER, micros / 1_000_000, (micros % 1_000_000) as u32 * 1000);
    Uuid::new_v7(time).to_string().into()
}
