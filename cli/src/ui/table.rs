//! Tables with aligned columns, and lists of labelled values.

use super::text::clipped;
use super::{Line, style};

/// A longer cell pushes its own row out of line, rather than every row off the screen.
const COLUMN_WIDTH_MAX: usize = 64;
/// The last column's width when there is no terminal.
const TEXT_WIDTH: usize = 60;
const TEXT_WIDTH_MIN: usize = 20;

pub enum Column {
    Left(&'static str),
    Right(&'static str),
}

/// Columns of short cells, and a last one of free text that is clipped to fit. Empty columns are left out.
pub struct Table<const N: usize> {
    columns: [Column; N],
    text_heading: &'static str,
    rows: Vec<([Line; N], String)>,
}

impl<const N: usize> Table<N> {
    pub fn new(columns: [Column; N], text_heading: &'static str) -> Self {
        Self { columns, text_heading, rows: Vec::new() }
    }

    pub fn row(&mut self, cells: [Line; N], text: &str) {
        const WIDEST_TERMINAL: usize = 300;
        self.rows.push((cells, clipped(text, WIDEST_TERMINAL)));
    }

    pub fn lines(self) -> impl Iterator<Item = Line> {
        let Self { columns, text_heading, rows } = self;
        let headings = columns.each_ref().map(|(Column::Left(heading) | Column::Right(heading))| *heading);
        let widths: [Option<usize>; N] = std::array::from_fn(|column| {
            let widest = rows.iter().map(|(cells, _)| cells[column].width()).max();
            widest
                .filter(|width| *width > 0)
                .map(|width| width.clamp(headings[column].len(), COLUMN_WIDTH_MAX))
        });
        let used: usize = widths.iter().flatten().map(|width| width + 2).sum();
        let width_max = terminal_size::terminal_size_of(std::io::stdout())
            .map_or(TEXT_WIDTH, |(width, _)| usize::from(width.0).saturating_sub(used).max(TEXT_WIDTH_MIN));
        let align = move |cells: [Line; N]| {
            cells.into_iter().zip(&columns).zip(widths).fold(Line::new(), |line, ((cell, column), width)| {
                match (column, width) {
                    (_, None) => line,
                    (Column::Left(_), Some(width)) => line.then(&cell.padded(width)).plain("  "),
                    (Column::Right(_), Some(width)) => {
                        line.plain(" ".repeat(width.saturating_sub(cell.width()))).then(&cell).plain("  ")
                    }
                }
            })
        };
        let mut heading = align(headings.map(|heading| Line::new().styled(style::FAINT, heading)));
        if rows.iter().any(|(_, text)| !text.is_empty()) {
            heading = heading.styled(style::FAINT, text_heading);
        }
        let heading = (!rows.is_empty()).then_some(heading);
        heading
            .into_iter()
            .chain(rows.into_iter().map(move |(cells, text)| align(cells).plain(clipped(&text, width_max))))
    }
}

/// Labels with their values. A value of several lines stays indented, so it cannot pass for another field.
#[derive(Default)]
pub struct FieldList(pub Vec<Line>);

impl FieldList {
    const LABEL_WIDTH: usize = 11;

    pub fn field(&mut self, label: &str, value: impl Into<Line>) {
        self.0.push(Line::new().styled(style::FAINT, label).padded(Self::LABEL_WIDTH).then(&value.into()));
    }

    /// Adds a labelled text, one row for each of its lines. Adds nothing if there is no text.
    pub fn text(&mut self, label: &str, text: Option<impl ToString>) {
        let text = text.map(|text| text.to_string()).unwrap_or_default();
        for (index, line) in text.lines().enumerate() {
            self.field(if index == 0 { label } else { "" }, line.replace('\t', "    "));
        }
    }
}
