//! The ledger as read-only commands see it: its commits up to `--at`, or up to any damage.

mod damage;
mod ledger;
mod pass;

pub use self::ledger::Reading;
