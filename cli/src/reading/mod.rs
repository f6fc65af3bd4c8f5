//! The ledger as read-only commands see it: its commits up to `--at`, or up to any damage.

mod damage;
mod following;
mod reader;
mod scan;

pub use self::following::Following;
pub use self::reader::Reader;
