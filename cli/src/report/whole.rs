//! Describes events and questions without the clipping that a terminal's lines need.

use batonlog::{Data, Event, Question};

use crate::describe::{event, task};
use crate::ui::text::{QUOTED_WIDTH_MAX, clipped};

/// An event's details. A title, a result, a reason or a note stays clipped, since the task's panel has it whole.
pub fn details(event: &Event) -> String {
    let texts = match event {
        Event::Sent { message, .. } => [message.text.as_deref(), None],
        Event::Asked { text, data, .. } => [text.as_deref(), data.as_ref().map(Data::as_json)],
        Event::Answered { value, .. } | Event::StepDone { value, .. } => {
            [value.as_ref().map(Data::as_json), None]
        }
        Event::CommitFailed { error, .. } | Event::AppendFailed { error, .. } => [Some(&**error), None],
        Event::Prepared { title, .. } => [title.as_deref(), None],
        _ => [None, None],
    };
    unclipped(event::details(event), texts)
}

pub fn question(question: &Question) -> String {
    unclipped(task::question(question), [question.text.as_deref(), question.data.as_ref().map(Data::as_json)])
}

fn unclipped(line: String, texts: [Option<&str>; 2]) -> String {
    texts.into_iter().flatten().fold(line, |line, text| match clipped(text, QUOTED_WIDTH_MAX) {
        start if start.ends_with('…') => line.replacen(&start, text, 1),
        _ => line,
    })
}
