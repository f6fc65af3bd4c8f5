//! The vocabulary and the rules of batonlog, with no I/O, clock or randomness.
//!
//! [`rules::decide`] turns a [`Command`] and a [`View`] of the state into [`Event`]s or a [`Refusal`].
//! Hosts depend on the `batonlog` crate, which re-exports the stable part of this one.

#[macro_use]
mod macros;

mod allowance;
#[macro_use]
pub mod command;
mod commit;
mod context;
mod erasures;
mod event;
mod evidence;
mod fields;
mod handoff;
mod ids;
pub mod json;
mod labels;
pub mod limits;
mod mail;
mod question;
mod refusal;
pub mod reply;
pub mod rules;
#[cfg(feature = "schema")]
#[doc(hidden)]
pub mod schema;
mod spending;
mod step;
pub mod stored;
mod task;
mod text;
mod time;
mod view;
mod words;

pub use allowance::{Allowance, LimitName, Limits};
pub use command::{Command, Operation};
pub use commit::{Commit, Head, Keyed, Receipt};
pub use context::{Catalog, Choice, Context, Intent, Mirror, MirrorReport, Settings, Source};
pub use erasures::Erasures;
pub use event::Event;
pub use evidence::{ChildRecord, Earlier, Evidence, Observation, Observed, ParentRecord};
pub use fields::Fields;
pub use handoff::{Handoff, HandoffState, Verdict};
pub use ids::{Digest, Host, HostId, Name, Position, TaskId};
pub use labels::{LabelChanges, Labels};
pub use mail::{Delivery, Message, Queue};
pub use question::{AskedQuestion, OpenQuestion, QuestionAnswer};
pub use refusal::{Code, Refusal};
pub use reply::Reply;
pub use spending::{Balance, Spent, Usd};
pub use step::{StepRow, StepState};
pub use task::{Awaited, BegunStep, Crashes, Parent, Standing, Task, Tree};
pub use text::{Data, Text, TextField, TextRef};
pub use time::{Moment, Time};
pub use view::{Lookup, Unavailable, View, Walk};
pub use words::{Cause, Ending, Join, Link, Outcome, Status, TakenBy};
