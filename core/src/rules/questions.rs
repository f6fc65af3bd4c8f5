//! The rules of questions. The first answer to a question stands for good.

use super::{RuleResult, Rules};
use crate::command::{Answer, Ask};
use crate::limits::QUESTIONS_MAX;
use crate::reply::{Applied, Asked};
use crate::{AskedQuestion, Code, Data, Event, Name, Refusal, Task, View};

impl<V: View> Rules<'_, V> {
    pub(super) fn ask(&mut self, command: &Ask) -> RuleResult<Asked> {
        let task = self.own(&command.task, command.run)?;
        let answer = self.view.answer(&task.id, &command.question)?;
        if answer.is_none() && task.open_question(&command.question).is_none() {
            if task.questions.len() >= QUESTIONS_MAX {
                let message =
                    format!("`question` would be open beside {QUESTIONS_MAX} others, which is the limit");
                return Err(
                    Refusal::bad_request(message, "Wait for some answers, or ask from a child.").into()
                );
            }
            self.events.push(Event::Asked {
                task: task.id.clone(),
                question: command.question.clone(),
                text: command.text.clone(),
                data: Data::given(&command.data),
                local: command.local == Some(true),
            });
        }
        Ok(Asked { answer })
    }

    pub(super) fn answer(&mut self, command: &Answer) -> RuleResult<Applied> {
        let (task, name, value) =
            (self.find(&command.task, None)?, &command.question, Data::given(&command.value));
        if let Some(first) = self.view.answer(&task.id, name)? {
            if first.value == value && !first.erased {
                return Ok(Applied { applied: false });
            }
            let by = first.by.map(|by| format!(", from {by}")).unwrap_or_default();
            let but = format!(", and its question {name} already has another answer{by}");
            let hint = "The first answer stands. Cancel the task if it must not act on that.";
            return Err(Refusal::about(Code::Answered, &task, but, hint).into());
        }
        check_can_be_answered(self.view, &task, name)?;
        if task.open_question(name).is_some_and(|question| question.local)
            && !task.is_owned_by(self.caller.id)
        {
            let but = format!(", and its question {name} is a prompt on its owner's own screen");
            return Err(Refusal::about(Code::NotOwner, &task, but, "Answer it in that host's window.").into());
        }
        let (task, question, by) = (task.id.clone(), name.clone(), command.by.clone());
        self.events.push(Event::Answered { task, question, value, by });
        Ok(Applied { applied: true })
    }

    /// Refuses questions that a suspended task could wait on for ever. A local question closes as its owner lets go.
    pub(super) fn check_can_suspend_for(&self, task: &Task, questions: &[Name]) -> RuleResult<()> {
        if questions.is_empty() {
            return Err(
                Refusal::bad_request("`questions` is empty", "Name a question, or leave it out.").into()
            );
        }
        for name in questions {
            check_can_be_answered(self.view, task, name)?;
            if task.open_question(name).is_some_and(|question| question.local) {
                let but = format!(", and its question {name} is local, so suspending would close it");
                return Err(
                    Refusal::about(Code::QuestionClosed, task, but, "Keep the task, and `wait`.").into()
                );
            }
        }
        Ok(())
    }
}

/// Refuses a question that is neither open nor answered.
pub fn check_can_be_answered(view: &impl View, task: &Task, name: &Name) -> RuleResult<()> {
    match view.question(&task.id, name)? {
        Some(AskedQuestion::Unanswered) if task.open_question(name).is_none() => {
            let but = format!(", and its question {name} has closed unanswered");
            Err(Refusal::about(Code::QuestionClosed, task, but, "Only its owner can ask it again.").into())
        }
        Some(_) => Ok(()),
        None => {
            let (but, hint) = (format!(", and has never asked {name}"), "`why` lists its open questions.");
            Err(Refusal::about(Code::UnknownQuestion, task, but, hint).into())
        }
    }
}
