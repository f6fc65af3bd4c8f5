//! Times a full replay, which uses no checkpoint.

use anyhow::{Result, ensure};
use batonlog::{History, Status};

use crate::bench::BuiltHistory;
use crate::measure::Sample;
use crate::workload::RoundTrip;

/// Times a cursor from the first commit to the last, in a history or in a copy of it.
pub fn full(history: &History, built: &BuiltHistory) -> Result<Sample> {
    through(history, &RoundTrip::new(built.trips().end - 1).parent)
}

/// Times a full replay of any history, and checks that the task `last` is completed at its end.
pub fn through(history: &History, last: &str) -> Result<Sample> {
    let (sample, cursor) = Sample::with_result(1, || {
        let mut cursor = history.cursor(0)?;
        while cursor.step()?.is_some() {}
        Ok(cursor)
    })?;
    let last = cursor.snapshot().task(last)?;
    ensure!(last.status == Status::Completed, "the replay stopped short");
    Ok(sample)
}
