//! Everything that knows the files of Zoo Code, and of Roo Code and Kilo Code, which share them.
//!
//! A [`Store`] is one `tasks/` folder. [`Store::read`] takes its [`History`] from all three generations of
//! storage, from what crashes left behind and from conversations, and changes nothing. A history can be diagnosed,
//! repaired, or imported into a ledger. A store is also a [`batonlog::HostStore`], so a handoff can run
//! over its files. A [`Window`] is all that the extension needs to run on a ledger.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! # std::fs::create_dir(folder.path().join("tasks"))?;
//! let history = batonlog_zoo::Store::open(folder.path())?.read()?;
//! for finding in history.diagnose().findings {
//!     println!("{}: {}", finding.kind.name(), finding.message);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod chains;
mod conversation;
mod discover;
mod disk;
mod doctor;
mod error;
mod extension;
mod global_state;
mod handoff;
mod history;
mod import;
mod item;
mod json;
mod ledger_view;
mod leftovers;
mod lock;
mod outline;
mod repair;
mod settings;
mod store;
mod task_file;
mod truncate;
mod window;

pub use discover::{discover, discover_with_data};
pub use doctor::{Diagnosis, Finding, Kind, Severity, Wait};
pub use error::Error;
pub use extension::Extension;
pub use history::History;
pub use import::{ImportNote, ImportPlan, ImportReport, Known};
pub use outline::Outline;
pub use repair::{Edit, Left, Repair, Skipped, Undone};
pub use settings::{Current, Selection, Settings};
pub use store::Store;
pub use window::{
    Approval, Completion, Profiles, Recovered, Running, Switched, Untaken, Window, WindowError,
};
