//! Formats text about a store's tasks: shortens ids, adds titles, and wraps lines.

use batonlog::TaskId;
use batonlog_zoo::{History, Outline};

use crate::ids::Ids;
use crate::ui::text::clipped;
use crate::ui::{Line, style};

const UUID_BYTES: usize = 36;
/// The line width when there is no terminal, and the greatest width on a terminal.
const WIDTH: usize = 100;
const TITLE_WIDTH_MIN: usize = 20;

type Titles<'a> = Box<dyn Fn(&str) -> Option<String> + 'a>;

pub struct Names<'a> {
    title: Titles<'a>,
    ids: Ids,
}

impl<'a> Names<'a> {
    pub fn of(history: &'a History) -> Self {
        Self { title: Box::new(|task| history.title(task)), ids: history.ids().map(TaskId::from).collect() }
    }

    pub fn in_outline(outline: &'a Outline) -> Self {
        Self { title: Box::new(|task| outline.title(task)), ids: outline.ids().map(TaskId::from).collect() }
    }

    /// The text, with each UUID cut to a prefix that names no other task of the store.
    pub fn shorten(&self, text: &str) -> String {
        let is_in_id = |char: char| char.is_ascii_alphanumeric() || char == '-';
        let shorten = |piece: &str| {
            let (word, rest) = piece.split_at(piece.trim_end_matches(|char| !is_in_id(char)).len());
            match word.len() {
                UUID_BYTES => format!("{}{rest}", self.ids.short(&word.into())),
                _ => piece.into(),
            }
        };
        text.split_inclusive(|char| !is_in_id(char)).map(shorten).collect()
    }

    /// A line with `lead`, the task's id, and as much of its title as fits. The extension shows users only titles, not
    /// ids.
    pub fn heading(&self, lead: Line, task: &str) -> Line {
        let line = lead.styled(style::NAME, self.shorten(task));
        let width_max = width().saturating_sub(line.width() + 2).max(TITLE_WIDTH_MIN);
        match (self.title)(task) {
            Some(title) => line.plain("  ").styled(style::FAINT, clipped(&title, width_max)),
            None => line,
        }
    }
}

fn width() -> usize {
    terminal_size::terminal_size_of(std::io::stdout()).map_or(WIDTH, |(width, _)| WIDTH.min(width.0.into()))
}

/// The text, indented and broken at spaces. A command in backquotes stays on one line, to be copied.
pub fn paragraph(indent: usize, text: &str) -> Vec<Line> {
    let (width_max, mut in_command) = (width(), false);
    let words = text.split(|char| {
        in_command ^= char == '`';
        char == ' ' && !in_command
    });
    let mut lines: Vec<Line> = Vec::new();
    for word in words.map(Line::from) {
        let line = lines.pop_if(|line| line.width() + word.width() < width_max);
        lines.push(line.map_or_else(|| Line::new().padded(indent), |line| line.plain(" ")).then(&word));
    }
    lines
}
