//! Questions that a task asks of the outside world, such as an approval, and their answers.

use serde::{Deserialize, Serialize};

use crate::{Data, Name, TextRef, Time};

/// A question that is open, as its task's row keeps it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct OpenQuestion {
    /// The question's name within its task.
    pub name: Name,
    /// The question, for a person.
    pub text: Option<TextRef>,
    /// The question's data.
    pub data: Option<TextRef>,
    /// Whether the question is a prompt on its owner's own screen.
    pub local: bool,
    /// When the question was asked.
    pub asked: Time,
}

/// What is kept of every question that was ever asked. One that is neither open nor answered has closed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AskedQuestion {
    /// The question has no answer.
    Unanswered,
    /// The question has its answer, for good.
    Answered {
        /// The answer's value, unless that is null.
        value: Option<TextRef>,
        /// Who gave the answer.
        by: Option<Name>,
    },
}

/// The answer to a question.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct QuestionAnswer {
    /// The answer's value, which is any JSON. It is null once it is erased.
    pub value: Option<Data>,
    /// The name that the answerer gave, which the ledger does not check.
    pub by: Option<Name>,
    /// Whether the value has been erased. An erased answer must not be taken for a null one.
    pub erased: bool,
}
