//! Runs one editor window of the extension on a ledger, and keeps the store's records in step with that ledger.

mod calls;
mod deleting;
mod error;
mod guards;
mod owning;
mod profiles;
mod records;
mod recovery;
mod state;
mod switching;
mod unwaiting;

pub use self::calls::{Completion, Running};
pub use self::error::WindowError;
pub use self::profiles::Profiles;
pub use self::records::Untaken;
pub use self::recovery::{Approval, Recovered};
pub use self::state::Window;
pub use self::switching::Switched;
