//! The names of things: tasks, hosts, commits and hashes.

use std::fmt;
use std::str::FromStr;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Time;

/// The place of a commit in its ledger. The first is 1, and 0 is the empty ledger.
pub type Position = u64;

shared_string! {
    /// Names a task: 1 to 256 bytes with no control characters. A command with any other is a bad request.
    TaskId
}

shared_string! {
    /// A key, or the name of a host, a mode or a profile, within the same limits as a [`TaskId`].
    Name
}

/// A fixed number of bytes that people read as hex.
macro_rules! hex_bytes {
    ($(#[$doc:meta])* $name:ident, $len:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name([u8; $len]);

        impl $name {
            /// Wraps these bytes.
            pub const fn from_bytes(bytes: [u8; $len]) -> Self {
                Self(bytes)
            }

            /// The bytes themselves.
            pub const fn as_bytes(&self) -> &[u8; $len] {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                // Formatting each byte would cost a keyed command a fiftieth of its time.
                let digits = self.0.map(|byte| [byte >> 4, byte & 15].map(|digit| b"0123456789abcdef"[digit as usize]));
                f.write_str(str::from_utf8(digits.as_flattened()).map_err(|_| fmt::Error)?)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }

        impl FromStr for $name {
            type Err = String;
            fn from_str(hex: &str) -> Result<Self, String> {
                hex::FromHex::from_hex(hex).map(Self).map_err(|_| format!("expected {} hex digits", 2 * $len))
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                if to.is_human_readable() { to.collect_str(self) } else { self.0.serialize(to) }
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                if from.is_human_readable() {
                    String::deserialize(from)?.parse().map_err(D::Error::custom)
                } else {
                    Deserialize::deserialize(from).map(Self)
                }
            }
        }
    };
}

hex_bytes! {
    /// The id of one open handle on a ledger. An id is never reused.
    HostId, 16
}

hex_bytes! {
    /// A blake3 hash.
    Digest, 32
}

impl From<blake3::Hash> for Digest {
    fn from(hash: blake3::Hash) -> Self {
        Self(hash.into())
    }
}

/// A host: one open handle on a ledger, normally one process.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Host {
    /// The host's id, which is never reused.
    pub id: HostId,
    /// The host's name, for people to read. Several hosts may have the same name.
    pub name: Name,
    /// The id of the host's process, on its own machine.
    pub pid: u32,
    /// The hostname of the host's machine, if it is known.
    pub machine: Option<Name>,
    /// The time of the host's first commit, once it has made one.
    pub joined: Option<Time>,
}

impl Host {
    #[doc(hidden)]
    pub fn new(id: HostId, name: Name, pid: u32) -> Self {
        Self { id, name, pid, machine: None, joined: None }
    }
}
