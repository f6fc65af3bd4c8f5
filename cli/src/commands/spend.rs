use batonlog::{By, Spend, SpendRow, Spent};
use serde_json::json;

use crate::failure::Failure;
use crate::filters::{LabelFilter, RangeFilter};
use crate::reading::Reader;
use crate::ui::table::Column::{Left, Right};
use crate::ui::table::Table;
use crate::ui::text::cost;
use crate::ui::{Line, Output, style};

/// Add up what was spent, dearest first
///
/// `--since` and `--until` go by the time of each charge.
#[derive(clap::Args)]
pub struct Args {
    /// A row for each model, mode, profile, root, day or label:NAME; or several, separated by commas
    #[arg(long, value_delimiter = ',')]
    by: Vec<By>,
    #[command(flatten)]
    labelled: LabelFilter,
    #[command(flatten)]
    within: RangeFilter,
}

pub fn run(Args { by, labelled, within }: Args, reader: &Reader, out: &mut Output) -> Result<(), Failure> {
    let view = reader.view()?;
    let mut spend = labelled.narrow(Spend::new().by(by.clone()), Spend::label)?;
    spend = within.under(&view)?.into_iter().fold(spend, Spend::under);
    spend = within.since(reader)?.into_iter().fold(spend, Spend::since);
    spend = within.until(reader)?.into_iter().fold(spend, Spend::until);
    let rows = view.snapshot.spend(spend)?;
    reader.note_trim()?;
    if reader.globals.json {
        return out.json(&view.answer(json!({ "rows": rows })));
    }
    let mut table =
        Table::new([Right("COST"), Right("TOKENS IN"), Right("OUT"), Right("CACHED"), Left("BY")], "");
    let mut add = |spent: Spent, cached: u64, group: Line| {
        let count = |tokens: u64| Line::from(tokens.to_string());
        table.row(
            [cost(spent).into(), count(spent.tokens_in), count(spent.tokens_out), count(cached), group],
            "",
        );
    };
    let (mut total, mut cached) = (Spent::default(), 0_u64);
    for row in &rows {
        (total, cached) = (total.plus(row.spent()), cached.saturating_add(row.tokens_cached));
        add(row.spent(), row.tokens_cached, group(&by, row));
    }
    if rows.len() != 1 {
        add(total, cached, Line::new().styled(style::STRONG, "in all"));
    }
    out.lines(table.lines())
}

/// Names a row's group, such as "model opus, no mode", in the order of `--by`.
fn group(by: &[By], row: &SpendRow) -> Line {
    by.iter().enumerate().fold(Line::new(), |line, (place, by)| {
        let line = line.plain(if place == 0 { "" } else { ", " });
        let name = if let By::Label(name) = by { name.to_string() } else { by.to_string() };
        match &row.by[by] {
            Some(value) => line.styled(style::FAINT, name).plain(" ").styled(style::NAME, value),
            None => line.styled(style::FAINT, format!("no {name}")),
        }
    })
}
