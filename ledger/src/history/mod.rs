//! Reads a ledger without becoming a host. A reader writes nothing, and takes no lock that a host waits on.

mod absences;
mod copy;
mod cursor;
mod fixed;
mod reader;
mod search;
mod snapshot;
mod stand_in;
mod taking;
mod times;
mod traces;
mod verify;

pub use self::copy::{Salvage, copy, salvage};
pub use self::cursor::Cursor;
pub use self::reader::History;
pub use self::search::{Sightings, Spared};
pub use self::snapshot::Snapshot;
pub(crate) use self::snapshot::past_the_end;
pub use self::traces::{TraceOptions, Traces};
pub use self::verify::Verification;
