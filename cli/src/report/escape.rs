//! Escapes and truncates users' text for the page.

use crate::ui::visible;

/// The most characters kept of a title, a result or an error.
const CHARS_MAX: usize = 2_000;
/// The marks that right-to-left text needs. The marks are harmless here, because the page isolates each text from the
/// next.
const DIRECTION_MARKS: [char; 3] = ['\u{61c}', '\u{200e}', '\u{200f}'];

/// Truncates a text and escapes its control characters, except line breaks and direction marks.
pub fn text(text: Option<&str>) -> String {
    let text = text.unwrap_or_default();
    let (kept, rest) = text.split_at(text.char_indices().nth(CHARS_MAX).map_or(text.len(), |(at, _)| at));
    let piece = |piece: &str| {
        let words = piece.trim_end_matches(DIRECTION_MARKS);
        visible(&words.replace('\t', "    ")) + &piece[words.len()..]
    };
    let lines: Vec<String> =
        kept.lines().map(|line| line.split_inclusive(DIRECTION_MARKS).map(piece).collect()).collect();
    lines.join("\n") + if rest.is_empty() { "" } else { "…" }
}
