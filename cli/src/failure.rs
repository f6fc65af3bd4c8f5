//! Why a command stopped, what to do about it, and the exit status that follows.

use std::fmt::Display;
use std::path::Path;
use std::process::ExitCode;

use batonlog::Refusal;

use crate::shell::quoted;

#[derive(Clone, Copy, Debug, PartialEq)]
enum FailureKind {
    /// The reader of standard output has closed the pipe, as `head` does.
    ClosedPipe,
    Problem,
    Usage,
}

#[derive(Debug)]
pub struct Failure {
    kind: FailureKind,
    pub message: Option<String>,
    pub hints: Vec<String>,
}

impl Failure {
    /// Something is wrong with the ledger or the store, or the ledger refused a command.
    pub fn problem(message: impl Display) -> Self {
        Self { message: Some(message.to_string()), ..Self::already_shown() }
    }

    /// The command line makes no sense.
    pub fn usage(message: impl Display) -> Self {
        Self { kind: FailureKind::Usage, ..Self::problem(message) }
    }

    /// A problem that the output has described, so that only the exit status is left to give.
    pub fn already_shown() -> Self {
        Self { kind: FailureKind::Problem, message: None, hints: Vec::new() }
    }

    /// A failed write to standard output.
    pub fn output(error: std::io::Error) -> Self {
        match is_closed_pipe(&error) {
            true => Self { kind: FailureKind::ClosedPipe, ..Self::already_shown() },
            false => Self::problem(format!("cannot write the output: {error}")),
        }
    }

    /// A failed write to the file that `-o` names.
    pub fn cannot_write(file: &Path, error: impl Display) -> Self {
        Self::problem(format!("cannot write {}: {error}", file.display()))
            .hint("Name a file in a folder that exists, has room, and may be written to.")
    }

    /// Adds a hint about what the user can do.
    pub fn hint(mut self, hint: impl Display) -> Self {
        self.hints.push(hint.to_string());
        self
    }

    pub fn exit_status(&self) -> ExitCode {
        ExitCode::from(match self.kind {
            FailureKind::ClosedPipe => 0,
            FailureKind::Problem => 1,
            FailureKind::Usage => 2,
        })
    }
}

pub fn is_closed_pipe(error: &std::io::Error) -> bool {
    // Windows has three errors for a closed pipe, and the standard library maps only the other two to `BrokenPipe`.
    const ERROR_PIPE_NOT_CONNECTED: i32 = 233;
    error.kind() == std::io::ErrorKind::BrokenPipe
        || cfg!(windows) && error.raw_os_error() == Some(ERROR_PIPE_NOT_CONNECTED)
}

/// What to do about an error in reading `place`. Only a folder has a second copy to mend damage from.
pub fn hint_for(error: &batonlog::Error, place: &Path) -> String {
    match (error, batonlog::Place::from(place).path()) {
        (batonlog::Error::Damaged { .. }, None) => "Restore the database from a backup.".into(),
        (batonlog::Error::Damaged { .. }, Some(file)) if file.is_file() => {
            "An export cannot be edited or cut. Export the ledger again, or fetch the whole file.".into()
        }
        (batonlog::Error::Damaged { .. }, Some(folder)) => {
            let folder = quoted(&folder.to_string_lossy());
            error.hint().replacen("batonlog recover", &format!("batonlog --ledger {folder} recover"), 2)
        }
        _ => error.hint().into(),
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self::problem(refusal.message).hint(refusal.hint)
    }
}

impl From<batonlog::Error> for Failure {
    fn from(error: batonlog::Error) -> Self {
        Self::problem(&error).hint(error.hint())
    }
}
