//! Questions for the person at the terminal.

use std::io::{IsTerminal, Read, stdin};

use batonlog::limits::RESULT_BYTES_MAX;

use super::note;
use crate::failure::Failure;

/// Asks a question, and fails unless the answer is yes. `otherwise` is the hint for when there is no terminal.
pub fn confirm(question: &str, otherwise: &str) -> Result<(), Failure> {
    if !stdin().is_terminal() {
        return Err(
            Failure::usage("there is no terminal to confirm that on, so nothing has changed").hint(otherwise)
        );
    }
    note(format!("{question} [y/N]"));
    let mut answer = String::new();
    match stdin().read_line(&mut answer).map(|_| answer.trim().to_lowercase()).as_deref() {
        Ok("y" | "yes") => Ok(()),
        _ => Err(Failure::problem("that was not confirmed, so nothing has changed")),
    }
}

/// Reads a line without echo on a terminal, or else all of standard input without its last line break.
pub fn secret(prompt: &str) -> Result<String, Failure> {
    let unreadable = |error| Failure::usage(format!("cannot read the text from standard input: {error}"));
    if stdin().is_terminal() {
        let terminal =
            [console::Term::stderr(), console::Term::stdout()].into_iter().find(console::Term::is_term);
        let terminal = terminal
            .ok_or_else(|| Failure::usage("there is no terminal to ask on").hint("Pipe the text in."))?;
        return terminal.write_str(prompt).and_then(|()| terminal.read_secure_line()).map_err(unreadable);
    }
    // Read just enough to tell that the input is longer than any text in a ledger.
    let text = std::io::read_to_string(stdin().take(RESULT_BYTES_MAX as u64 + 3)).map_err(unreadable)?;
    Ok(text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(&text).into())
}
