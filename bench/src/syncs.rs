//! Reads the count that `bench/syncs` keeps for this process and all that it starts.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

const NOT_COUNTED: &str = "syncs are not being counted; start the benchmark with bench/run";

pub fn count() -> Result<u64> {
    let bytes = fs::read(std::env::var_os("BATONLOG_BENCH_SYNCS").context(NOT_COUNTED)?)?;
    // The file is empty until the first sync.
    Ok(bytes.first_chunk().map_or(0, |bytes| u64::from_ne_bytes(*bytes)))
}

/// Fails unless two syncs count as two.
pub fn check(folder: &Path) -> Result<()> {
    let (file, before) = (tempfile::tempfile_in(folder)?, count()?);
    file.sync_data().and_then(|()| file.sync_all())?;
    ensure!(count()? == before + 2, NOT_COUNTED);
    Ok(())
}

/// What `bench/syncs` was told to add to each sync, in microseconds.
pub fn slower_us() -> Result<Option<u64>> {
    let given = std::env::var("BATONLOG_BENCH_SLOWER_US").ok();
    given.map(|given| given.parse()).transpose().context("BATONLOG_BENCH_SLOWER_US must be a whole number")
}
