//! Runs one editor window of the extension on a ledger, and keeps the store's records in step with that ledger.

mod calls;
mod error;
mod owning;
mod records;
mod recovery;
mod state;

pub use self::calls::{Completion, Running};
pub use self::error::WindowError;
pub use self::records::Untaken;
pub use self::recovery::{Approval, Recovered};
pub use self::state::Window;
