//! Unguessable salts for users' texts, from one seed of the system's randomness and no further calls.

use std::io::{BufReader, Read};

use uuid::Uuid;

pub(crate) type Salt = [u8; 16];

/// blake3 makes a kilobyte in little more time than one salt.
pub(crate) struct Salts(BufReader<blake3::OutputReader>);

impl Salts {
    pub fn new() -> Self {
        let mut seed = blake3::Hasher::new();
        seed.update(Uuid::new_v4().as_bytes()).update(Uuid::new_v4().as_bytes());
        Self(BufReader::with_capacity(1 << 10, seed.finalize_xof()))
    }

    pub fn draw(&mut self) -> Salt {
        let mut salt = Salt::default();
        self.0.read_exact(&mut salt).expect("blake3's output has no end");
        salt
    }
}
