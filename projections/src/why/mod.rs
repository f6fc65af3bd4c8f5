//! Answers "why is my task stuck?": what the task waits on, whether that is still running, and what to do about it.

mod advice;
mod lines;

use std::sync::Arc;

use batonlog_core::rules::RuleResult;
use batonlog_core::{Data, Link, Lookup, Name, Task, TaskId, Text, Time, View};
use serde::{Deserialize, Serialize};

pub use self::advice::Remedy;
pub(crate) use self::lines::results;
use crate::indexes::Mark;
use crate::{Question, State};

/// The text describes this many tasks of a chain. The lists are always whole.
const LINES_MAX: usize = 20;

/// What a task waits on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Why {
    /// The tasks in the chain that are running.
    pub running: Vec<TaskId>,
    /// The whole chain, if no task in it is running or suspended.
    pub dead: Vec<TaskId>,
    /// The tasks in the chain that are suspended.
    pub suspended: Vec<TaskId>,
    /// The task's unfinished background children.
    pub background: Vec<TaskId>,
    /// The open questions of the task and of every attached task beneath it.
    pub questions: Vec<AskedBy>,
    /// The child of the task's open handoff.
    pub handoff: Option<TaskId>,
    /// Commands that would each get the task moving.
    pub remedies: Vec<Remedy>,
    /// The explanation and the advice, written for a person.
    pub text: String,
}

/// An open question, and the task that asks it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct AskedBy {
    /// The task that asks.
    pub task: TaskId,
    // `Question` is not flattened in, since serde would then read its binary form as if it were JSON.
    /// The question's name within its task.
    pub question: Name,
    /// The question, for a person.
    pub text: Option<Text>,
    /// The question's data.
    pub data: Option<Data>,
    /// Whether the question is a prompt on its owner's own screen, which only that owner can answer.
    pub local: bool,
    /// When the question was asked.
    pub asked: Time,
}

impl State {
    /// Answers `why`, as of the time `now`.
    pub fn why(&self, id: &TaskId, now: Time) -> RuleResult<Why> {
        let task = self.find(id)?;
        let chain: Vec<_> = self.chain(&task).collect::<Lookup<_>>()?;
        let mut running = Vec::new();
        for below in &chain {
            running.extend(self.is_running(below)?.then(|| below.id.clone()));
        }
        let suspended = ids(chain.iter().filter(|below| below.is_suspended()));
        let dead = if running.is_empty() && suspended.is_empty() { ids(&chain) } else { Vec::new() };
        let background = self.background(&task)?;

        let mut lines = Vec::new();
        for below in [&task].into_iter().chain(&chain).take(LINES_MAX) {
            let indent = "  ".repeat((below.depth - task.depth) as usize);
            lines.push(format!("{indent}{}", self.describe(below, now)?));
        }
        if let Some(more @ 1..) = (chain.len() + 1).checked_sub(LINES_MAX) {
            lines.push(format!("  and {more} more"));
            // Still describe suspended tasks, whose reasons the reader may need, and the task that the advice names.
            let leaf = chain.iter().find(|below| below.awaiting.is_empty()).map(|leaf| &leaf.id);
            let named = running.first().or(suspended.first()).or(leaf);
            let matters = |below: &&Arc<Task>| below.is_suspended() || Some(&below.id) == named;
            for below in chain[LINES_MAX - 1..].iter().filter(matters) {
                lines.push(format!("  among them, {}", self.describe(below, now)?));
            }
        }
        if let [first, others @ ..] = &background[..] {
            lines.push(format!(
                "It does not wait for {first}{}, in the background.",
                lines::and_more(others.len())
            ));
        }
        let questions = self.questions_under(&task)?;
        let advice = self.advise(&task, &chain, running.first(), &questions)?;
        lines.extend(advice.lines);
        let (handoff, text) = (task.handoff.clone(), lines.join("\n"));
        Ok(Why { running, dead, suspended, background, questions, handoff, remedies: advice.remedies, text })
    }

    fn questions_under(&self, top: &Task) -> Lookup<Vec<AskedBy>> {
        let mut asking = vec![self.linked(&top.id)?];
        for id in self.indexes.marked(top.root(), Mark::Asking).filter(|id| **id != top.id) {
            let mut above = self.linked(id)?;
            while let Some(parent) = above.parent.as_ref().filter(|_| above.depth > top.depth) {
                above = self.linked(&parent.task)?;
            }
            if above.id == top.id {
                asking.push(self.linked(id)?);
            }
        }
        let mut questions = Vec::new();
        for task in asking {
            for Question { question, text, data, local, asked } in self.open_questions(&task)? {
                questions.push(AskedBy { task: task.id.clone(), question, text, data, local, asked });
            }
        }
        Ok(questions)
    }

    fn background(&self, task: &Task) -> Lookup<Vec<TaskId>> {
        let count = task.attached as usize - task.awaiting.len();
        let mut found = Vec::new();
        // Search from the end: unfinished children tend to be the newest, and finished ones are slow to read.
        let mut children = if count == 0 { Vec::new() } else { self.children(task)? };
        while let Some(child) = children.pop().filter(|_| found.len() != count) {
            let child = self.linked(&child)?;
            found.extend((child.link() == Some(Link::Background) && !child.is_completed()).then_some(child));
        }
        Ok(ids(found.iter().rev()))
    }
}

fn ids<'a>(tasks: impl IntoIterator<Item = &'a Arc<Task>>) -> Vec<TaskId> {
    tasks.into_iter().map(|task| task.id.clone()).collect()
}
