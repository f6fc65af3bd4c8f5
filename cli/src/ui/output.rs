//! Standard output: buffered, and coloured only on a terminal.

use std::io::{self, BufWriter, Stdout, Write};

use anstream::AutoStream;
use serde::Serialize;
use serde_json::ser::Formatter;

use super::line::{Line, needs_escaping};
use crate::failure::Failure;

pub struct Output(BufWriter<AutoStream<Stdout>>);

impl Output {
    pub fn new() -> Self {
        Self(BufWriter::new(anstream::stdout()))
    }

    pub fn line(&mut self, line: impl Into<Line>) -> Result<(), Failure> {
        writeln!(self.0, "{}", line.into()).map_err(Failure::output)
    }

    pub fn lines(&mut self, lines: impl IntoIterator<Item = Line>) -> Result<(), Failure> {
        lines.into_iter().try_for_each(|line| self.line(line))
    }

    /// Prints a value as one line of JSON.
    pub fn json(&mut self, value: &impl Serialize) -> Result<(), Failure> {
        let mut serializer = serde_json::Serializer::with_formatter(&mut self.0, TerminalSafe);
        value.serialize(&mut serializer).map_err(|error| Failure::output(error.into()))?;
        self.line("")
    }

    /// Prints JSON that is already serialized. The JSON must be compact, so that control characters occur only in
    /// strings.
    pub fn json_text(&mut self, json: &str) -> Result<(), Failure> {
        TerminalSafe.write_string_fragment(&mut self.0, json).map_err(Failure::output)?;
        self.line("")
    }

    /// Flushes the buffer. Call this before waiting, or before a note that should follow what was printed.
    pub fn flush(&mut self) -> Result<(), Failure> {
        self.0.flush().map_err(Failure::output)
    }
}

/// A JSON formatter that escapes every character that a terminal acts on. JSON itself escapes only the first 32.
struct TerminalSafe;

impl Formatter for TerminalSafe {
    fn write_string_fragment<W: ?Sized + Write>(&mut self, to: &mut W, fragment: &str) -> io::Result<()> {
        for piece in fragment.split_inclusive(needs_escaping) {
            let mut chars = piece.chars();
            match chars.next_back().filter(|last| needs_escaping(*last)) {
                Some(last) => write!(to, "{}\\u{:04x}", chars.as_str(), u32::from(last))?,
                None => to.write_all(piece.as_bytes())?,
            }
        }
        Ok(())
    }
}
