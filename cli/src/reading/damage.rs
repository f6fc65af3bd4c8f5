//! Remembers the first error that stopped a read, so that a command can answer up to there and report the error
//! afterwards.

use std::cell::OnceCell;

use batonlog::{Error, Position};

/// The error, and the last position before it.
#[derive(Default)]
pub struct Damage(OnceCell<(Error, Position)>);

impl Damage {
    pub fn note(&self, error: Error, sound: Position) {
        self.0.get_or_init(|| (error, sound));
    }

    pub fn get(&self) -> Option<&(Error, Position)> {
        self.0.get()
    }

    pub fn is_found(&self) -> bool {
        self.0.get().is_some()
    }

    /// Whether the damage is just after this position.
    pub fn is_at(&self, position: Position) -> bool {
        self.0.get().is_some_and(|(_, sound)| *sound == position)
    }
}
