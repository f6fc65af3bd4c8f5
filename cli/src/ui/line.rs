//! A line of coloured text. Control characters are escaped, so that users' text cannot control the terminal.

use std::fmt::{self, Display, Write};

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::style;

#[derive(Clone, Default)]
pub struct Line {
    ansi: String,
    width: usize,
}

/// Whether a terminal would act on the character: a control character, or a mark that reorders or breaks text.
pub(super) fn needs_escaping(char: char) -> bool {
    char.is_control()
        || matches!(char, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text, with every character that a terminal would act on written as an escape.
pub fn visible(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for char in text.chars() {
        if needs_escaping(char) { safe.extend(char.escape_default()) } else { safe.push(char) }
    }
    safe
}

impl Line {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn plain(self, text: impl Display) -> Self {
        self.styled(style::PLAIN, text)
    }

    pub fn styled(mut self, style: Style, text: impl Display) -> Self {
        let safe = visible(&text.to_string());
        self.width += safe.width();
        let _ = write!(self.ansi, "{style}{safe}{style:#}");
        self
    }

    /// Appends another line.
    pub fn then(mut self, other: &Self) -> Self {
        self.ansi += &other.ansi;
        self.width += other.width;
        self
    }

    /// Appends spaces to fill `width` columns.
    pub fn padded(self, width: usize) -> Self {
        let spaces = " ".repeat(width.saturating_sub(self.width));
        self.plain(spaces)
    }

    /// The line's width in terminal columns.
    pub fn width(&self) -> usize {
        self.width
    }
}

impl From<&str> for Line {
    fn from(text: &str) -> Self {
        Self::new().plain(text)
    }
}

impl From<String> for Line {
    fn from(text: String) -> Self {
        Self::new().plain(text)
    }
}

impl Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.ansi.trim_end_matches(' '))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_terminal_would_obey_is_shown() {
        let line = Line::from("\x1b[2J\r\n\u{9b}\u{202e}\"日本\\");
        assert_eq!(line.to_string(), r#"\u{1b}[2J\r\n\u{9b}\u{202e}"日本\"#);
        assert_eq!(line.width(), 33);
    }
}
