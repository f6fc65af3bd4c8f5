//! An event-sourced delegation ledger for agent hosts.
//!
//! A task hands work to a child task. Each delegation, interruption, kill and commit failure is an event in a
//! durable, hash-chained log, and status is worked out from the events. So a crash or a second window cannot
//! leave a parent waiting on a dead child, or lose a result.
//!
//! ```
//! use batonlog::Ledger;
//! use batonlog::command::{Complete, Delegate, Start};
//!
//! # let folder = tempfile::tempdir()?;
//! let ledger = Ledger::open(folder.path())?;
//! let parent = ledger.send(Start::new().title("Ship the release"))?;
//! let child = ledger.send(Delegate::new(&parent.task).mode("code"))?;
//! ledger.send(Complete::new(&child.task).result("All tests pass"))?;
//!
//! assert_eq!(ledger.task(&parent.task)?.inbox[0].result.as_deref(), Some("All tests pass"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! - [`Ledger`] is a host's handle: it sends [commands](command) and answers queries.
//! - [`Ledger::hand_off`] and [`Ledger::recover`] are for a host that also keeps a [store](HostStore) of its own.
//! - [`ProfileQueue`] orders a host's writes to its shared profile settings.
//! - [`History`] reads a ledger without becoming a host.

mod checkpoint;
mod clock;
mod connection;
mod debug;
mod engine;
mod error;
mod handoff;
mod history;
mod host;
mod keeper;
mod log;
mod origin;
mod outages;
mod place;
mod profile_queue;
#[doc(hidden)]
pub mod protocol;
mod query;
#[doc(hidden)]
pub mod testing;
mod threads;

pub use batonlog_core::{
    Balance, Catalog, Cause, ChildRecord, Choice, Code, Command, Commit, Context, Data, Delivery, Digest,
    Earlier, Ending, Event, Evidence, HandoffState, Head, Host, HostId, Intent, Join, LabelChanges, Labels,
    LimitName, Limits, Link, Message, Mirror, MirrorReport, Moment, Name, Observation, Observed, Operation,
    Outcome, ParentRecord, Position, QuestionAnswer, Refusal, Reply, Settings, Source, Spent, Status,
    StepState, TakenBy, TaskId, Text, Time, Usd, Verdict, command, limits, reply,
};
pub use batonlog_projections::{
    AskedBy, By, Find, Found, Glance, HandoffInfo, HostInfo, Problem, ProblemKind, Question, Remedy, Spend,
    SpendRow, StepInfo, StepPage, Steps, Stuck, TaskInfo, TaskRow, TaskSummary, WaitFor, Wake, WakeOn, Why,
};
pub use batonlog_replay::{Change, DeadChain, Recovery, StepInDoubt, Unacknowledged};

pub use crate::clock::now;
pub use crate::engine::request::Done;
pub use crate::error::{Error, Result};
pub use crate::handoff::{Delegation, ExecutionContext, HandedOff, HandoffError, HostStore, TaskRecord};
pub use crate::history::{
    Cursor, History, Salvage, Sightings, Snapshot, Spared, TraceOptions, Traces, Verification, copy, salvage,
};
pub use crate::host::{EventFilter, EventPage, Ledger, Logged, Options, Resolve, Subscription};
#[doc(hidden)]
pub use crate::log::folder::in_use::retry_while_in_use;
pub use crate::log::{Entries, Entry, SecondCopy};
pub use crate::place::Place;
pub use crate::profile_queue::{Admission, MirrorOutcome, Mirroring, ProfileQueue, QueueError, Queued};

/// The version of the stored format that this release writes. It reads every earlier one.
pub const FORMAT: u32 = batonlog_core::stored::FORMAT;

/// Runs the manual's examples.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/embedding.md")]
#[doc = include_str!("../../docs/queries.md")]
struct Manual;
