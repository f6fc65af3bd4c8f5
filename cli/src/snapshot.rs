//! The projections at one position, which is what most commands answer from.

use std::sync::Arc;

use batonlog_core::{Position, Task, Time, View};
use batonlog_projections::State;
use serde::Serialize;

use crate::failure::Failure;
use crate::ids::Ids;

pub struct Snapshot {
    pub state: State,
    /// The last recorded commit. The state is past it if a host has died unrecorded.
    pub position: Position,
    /// What ages count from: the clock, or in the past, that commit's time.
    pub now: Time,
    pub ids: Ids,
}

impl Snapshot {
    /// The task that an id or a prefix names.
    pub fn task(&self, typed: &str) -> Result<Arc<Task>, Failure> {
        let id = self.ids.resolve(typed)?;
        self.state.task(&id)?.ok_or_else(|| {
            Failure::problem(format!("{id} names a handoff that has made no task"))
                .hint(format!("`batonlog handoffs {}` shows it.", crate::ui::quoted(&id)))
        })
    }

    /// The shared settings.
    pub fn profiles(&self) -> Result<batonlog::Settings, Failure> {
        Ok(self.state.settings().clone())
    }

    /// An answer's JSON, with the position that it is as of.
    pub fn answer<T: Serialize>(&self, answer: T) -> impl Serialize + use<T> {
        #[derive(Serialize)]
        struct Answer<T> {
            position: Position,
            #[serde(flatten)]
            answer: T,
        }
        Answer { position: self.position, answer }
    }
}
