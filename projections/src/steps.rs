//! Answers `steps`: what a task has done so far, a page at a time.

use batonlog_core::limits::ROWS_MAX;
use batonlog_core::rules::RuleResult;
use batonlog_core::{Data, Lookup, Name, Refusal, StepRow, StepState, Task, TaskId, View};
use serde::{Deserialize, Serialize};

use crate::state::State;

const LIMIT_DEFAULT: usize = 100;
/// A page takes no more steps once their values have this many bytes, so that no answer is huge.
const PAGE_BYTES: usize = 4 << 20;

/// Which of a task's steps to list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Steps {
    task: TaskId,
    name: Option<Name>,
    after: Option<u64>,
    limit: Option<usize>,
}

impl Steps {
    /// The first page of a task's steps.
    pub fn new(task: impl Into<TaskId>) -> Self {
        Self { task: task.into(), name: None, after: None, limit: None }
    }

    /// Lists only the step of this name.
    pub fn name(self, name: impl Into<Name>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Goes on from a page's [`next`](StepPage::next).
    pub fn after(self, next: u64) -> Self {
        Self { after: Some(next), ..self }
    }

    /// The most steps on a page: 100 unless given, and at most 10,000. A page of large values has fewer.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit: Some(limit), ..self }
    }
}

/// One step of a task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct StepInfo {
    /// The step's name within its task.
    pub name: Name,
    /// Whether the step is done, under way or in doubt.
    pub state: StepState,
    /// The value of a step that is done.
    pub value: Option<Data>,
    /// The run that finished the step or, until then, the run that last began it.
    pub run: u64,
    /// Whether the value has been erased. An erased value must not be taken for a null one.
    pub erased: bool,
}

/// A page of a task's steps.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct StepPage {
    /// The steps, in the order in which they were first recorded.
    pub steps: Vec<StepInfo>,
    /// The `after` of the next page, if there is one.
    pub next: Option<u64>,
}

impl State {
    /// Answers `steps`.
    pub fn step_page(&self, query: &Steps) -> RuleResult<StepPage> {
        let (task, limit) = (self.find(&query.task)?, query.limit.unwrap_or(LIMIT_DEFAULT));
        if !(1..=ROWS_MAX).contains(&limit) {
            let hint = format!("Give 1 to {ROWS_MAX}, and pass each `next` as the `after` of another page.");
            return Err(Refusal::bad_request(format!("`limit` is {limit}"), hint).into());
        }
        let (mut page, mut bytes) = (StepPage::default(), 0);
        if let Some(name) = &query.name {
            page.steps
                .extend(self.step(&task.id, name)?.map(|step| self.step_info(&task, step)).transpose()?);
            return Ok(page);
        }
        for before in query.after.unwrap_or(0)..task.steps {
            if page.steps.len() == limit || bytes >= PAGE_BYTES {
                page.next = Some(before);
                break;
            }
            let step = self.step_info(&task, self.numbered_step(&task.id, before + 1)?)?;
            bytes += step.value.as_ref().map_or(0, |value| value.as_json().len());
            page.steps.push(step);
        }
        Ok(page)
    }

    fn step_info(&self, task: &Task, step: StepRow) -> Lookup<StepInfo> {
        let (state, (value, erased)) = (step.state(task), self.erasable(step.value)?);
        Ok(StepInfo { name: step.name, state, value, run: step.run, erased })
    }
}
