//! Users' text as the page carries it.

use crate::ui::visible;

/// Of a title, a result or an error.
const CHARS_MAX: usize = 2_000;
/// Right-to-left text needs these. They do no harm on the page, where each text is set apart from the next.
const DIRECTION_MARKS: [char; 3] = ['\u{61c}', '\u{200e}', '\u{200f}'];

/// With its lines kept, and every other control written as an escape.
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
