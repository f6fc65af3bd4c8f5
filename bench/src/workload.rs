//! The commands that every row sends.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use batonlog::command::{Ack, Complete, Delegate, Start};
use batonlog::{Command, Ledger};
use fastrand::Rng;

use crate::measure::Sample;

pub const COMMANDS_PER_TRIP: usize = 5;
/// There is one more event than commands, because the child's completion also delivers its result.
pub const EVENTS_PER_TRIP: usize = 6;
pub const RESULT_BYTES: usize = 200;

/// A parent starts and delegates; its child completes; the parent acknowledges, and completes.
pub struct RoundTrip {
    pub parent: String,
    pub child: String,
    rng: Rng,
}

impl RoundTrip {
    pub fn new(number: usize) -> Self {
        let mut rng = Rng::with_seed(number as u64);
        Self { parent: id(2 * number, &mut rng), child: id(2 * number + 1, &mut rng), rng }
    }

    pub fn commands(self) -> [Command; COMMANDS_PER_TRIP] {
        let Self { parent, child, mut rng } = self;
        let (parent, child, rng) = (parent.as_str(), child.as_str(), &mut rng);
        [
            Start::new().task(parent).title("Ship the release").key(key(rng)).into(),
            Delegate::new(parent).child(child).title("Run the tests").key(key(rng)).into(),
            Complete::new(child).result(text(RESULT_BYTES, rng)).key(key(rng)).into(),
            Ack::new(parent, 1).key(key(rng)).into(),
            Complete::new(parent).result(text(RESULT_BYTES, rng)).key(key(rng)).into(),
        ]
    }
}

/// An id that looks like a UUIDv7 and, like a UUIDv7, sorts in order of creation.
pub fn id(number: usize, rng: &mut Rng) -> String {
    let (high, low) = (number >> 16, number & 0xFFFF);
    format!(
        "{high:08x}-{low:04x}-7{:03x}-8{:03x}-{:012x}",
        rng.u16(..4096),
        rng.u16(..4096),
        rng.u64(..1 << 48)
    )
}

/// A random idempotency key, like the id of a tool call.
pub fn key(rng: &mut Rng) -> String {
    format!("call_{}", text(24, rng))
}

pub fn text(bytes: usize, rng: &mut Rng) -> String {
    (0..bytes).map(|_| rng.alphanumeric()).collect()
}

/// The numbers of trips that no ledger has seen.
pub fn reserve(trips: usize) -> Range<usize> {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    let first = NEXT.fetch_add(trips, Ordering::Relaxed);
    first..first + trips
}

pub fn commands(trips: usize) -> Vec<Command> {
    reserve(trips).flat_map(|number| RoundTrip::new(number).commands()).collect()
}

/// Sends new trips a command at a time, and times each command.
pub fn time_each(ledger: &Ledger, trips: usize) -> Result<Sample> {
    Sample::each(commands(trips), |command| Ok(ledger.send(command)?))
}

/// Sends commands so that they share syncs, and fails if any is refused.
pub fn send_all(ledger: &Ledger, commands: impl IntoIterator<Item = Command>) -> Result<()> {
    let mut commands = commands.into_iter().peekable();
    while commands.peek().is_some() {
        ledger.send_all(commands.by_ref().take(4096)).into_iter().try_for_each(|done| done.map(drop))?;
    }
    Ok(())
}
