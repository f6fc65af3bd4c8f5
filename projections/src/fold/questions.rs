//! Folds questions, their answers, and the suspensions that wait for them.

use batonlog_core::{AskedQuestion, Awaited, Lookup, Name, OpenQuestion, Standing, TaskId, TextRef, View};

use crate::state::State;
use crate::table::member_key;

impl State {
    pub(super) fn open_question(&mut self, task: &TaskId, question: OpenQuestion) -> Lookup<()> {
        self.questions.insert(
            member_key(task, &question.name),
            self.now().position,
            AskedQuestion::Unanswered,
        );
        self.change(task, |task, _| task.questions.push(question))
    }

    pub(super) fn record_answer(
        &mut self,
        task: &TaskId,
        name: &Name,
        value: Option<TextRef>,
        by: Option<Name>,
    ) -> Lookup<()> {
        self.questions.insert(
            member_key(task, name),
            self.now().position,
            AskedQuestion::Answered { value, by },
        );
        self.change(task, |task, now| {
            task.questions.retain(|question| question.name != *name);
            match &mut task.standing {
                // The time spent waiting for the answer was not idleness.
                Standing::Owned { .. } => task.seen = Some(now.time),
                Standing::Idle { awaited, .. } if matches!(&*awaited, Awaited::Answer(names) if names.contains(name)) => {
                    *awaited = Awaited::Nothing;
                }
                _ => {}
            }
        })?;
        self.clear_crashes(task)
    }

    /// What a task that is suspended for these questions waits for. An answer that came earlier counts.
    pub(super) fn awaited(&self, task: &TaskId, questions: &[Name]) -> Lookup<Awaited> {
        for name in questions {
            if let Some(AskedQuestion::Answered { .. }) = self.question(task, name)? {
                return Ok(Awaited::Nothing);
            }
        }
        Ok(if questions.is_empty() { Awaited::Mail } else { Awaited::Answer(questions.into()) })
    }
}
