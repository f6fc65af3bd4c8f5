//! What the hosts have been told about questions, steps and jobs.
//!
//! The model keeps this from commands and replies alone, so that the invariants can hold the ledger to it.

use std::collections::{BTreeMap, BTreeSet};

use batonlog_core::{Command, Data, Name, Reply, StepState, Task, TaskId};

#[derive(Clone, Default, Hash)]
pub struct Promises {
    /// The first answer that was accepted for each question.
    pub answers: BTreeMap<(TaskId, Name), Option<Data>>,
    /// The questions that each suspended task named, if it named any.
    pub suspended_for: BTreeMap<TaskId, Vec<Name>>,
    pub steps: BTreeMap<(TaskId, Name), StepState>,
    /// The roots that were last taken by a `claim` with `roots`.
    pub jobs: BTreeSet<TaskId>,
    /// Those in which a child has been stopped since, other than by their worker's own `cancel`.
    pub jobs_with_news: BTreeSet<TaskId>,
}

impl Promises {
    /// Follows a task through a commit. A step falls in doubt as soon as its run loses the task.
    pub fn follow(&mut self, was: &Task, now: &Task) {
        if now.owner().is_none() || was.run != now.run {
            let begun = self.steps.iter_mut().filter(|((task, _), _)| *task == now.id);
            begun
                .filter(|(_, state)| **state == StepState::Begun)
                .for_each(|(_, state)| *state = StepState::InDoubt);
        }
        if was.run != now.run {
            self.jobs.remove(&now.id);
            self.jobs_with_news.remove(&now.id);
        }
        if !now.is_suspended() {
            self.suspended_for.remove(&now.id);
        }
    }

    /// Notes what a command that was committed has promised.
    pub fn note(&mut self, command: &Command, reply: &Reply) {
        match (command, reply) {
            (Command::Answer(answer), _) => {
                self.answers
                    .entry((answer.task.clone(), answer.question.clone()))
                    .or_insert(answer.value.clone());
            }
            (Command::Suspend(suspend), _) => {
                self.suspended_for
                    .extend(suspend.questions.clone().map(|names| (suspend.task.clone(), names)));
            }
            (Command::Step(step), Reply::Stepped(reply)) if reply.applied => {
                let state = if step.begun == Some(true) { StepState::Begun } else { StepState::Done };
                self.steps.insert((step.task.clone(), step.name.clone()), state);
            }
            (Command::Claim(claim), Reply::Claimed(reply)) if claim.roots == Some(true) => {
                self.jobs.extend(reply.tasks.iter().map(|claimed| claimed.task.clone()));
            }
            _ => {}
        }
    }

    pub fn answer(&self, task: &TaskId, question: &Name) -> Option<&Option<Data>> {
        self.answers.get(&(task.clone(), question.clone()))
    }

    pub fn step(&self, task: &TaskId, name: &Name) -> StepState {
        self.steps.get(&(task.clone(), name.clone())).copied().unwrap_or(StepState::New)
    }
}
