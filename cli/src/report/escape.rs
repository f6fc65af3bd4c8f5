//! Escapes and truncates users' text for the page.

use crate::ui::visible;

/// Ends a text that was cut. No escaped text has a tab, so the scripts cannot mistake one for it.
pub const CUT: char = '\t';
/// The marks that right-to-left text needs. The marks are harmless here, because the page isolates each text from the
/// next.
const DIRECTION_MARKS: [char; 3] = ['\u{61c}', '\u{200e}', '\u{200f}'];

/// Escapes a text's control characters, except line breaks and direction marks.
pub fn text(text: Option<&str>) -> String {
    let text = text.unwrap_or_default();
    let piece = |piece: &str| {
        let words = piece.trim_end_matches(DIRECTION_MARKS);
        visible(&words.replace('\t', "    ")) + &piece[words.len()..]
    };
    let lines: Vec<String> =
        text.lines().map(|line| line.split_inclusive(DIRECTION_MARKS).map(piece).collect()).collect();
    lines.join("\n")
}

/// The first `chars` characters of an escaped text, and [`CUT`] if that is not all.
pub fn cut(text: &str, chars: usize) -> Box<str> {
    match (text.len() > chars).then(|| text.char_indices().nth(chars)).flatten() {
        Some((at, _)) => format!("{}{CUT}", &text[..at]).into(),
        None => text.into(),
    }
}
