use serde_json::json;

use crate::failure::Failure;
use crate::reading::Reader;
use crate::ui::table::Column::{Left, Right};
use crate::ui::table::Table;
use crate::ui::text::age;
use crate::ui::{self, Line, Output, style};

/// List the live hosts, and how many tasks each owns
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, reader: &Reader, out: &mut Output) -> Result<(), Failure> {
    let view = reader.view()?;
    let hosts = view.snapshot.hosts()?;
    if reader.globals.json {
        return out.json(&view.answer(json!({ "hosts": hosts })));
    }
    if hosts.is_empty() {
        ui::note("No live host has written to this ledger.");
    }
    let mut table = Table::new(
        [Left("HOST"), Left("MACHINE"), Right("PID"), Right("AGE"), Right("TASKS"), Left("ID")],
        "",
    );
    for host in hosts {
        let cells = [
            Line::new().styled(style::NAME, host.name),
            host.machine.as_deref().unwrap_or_default().into(),
            host.pid.to_string().into(),
            age(host.joined, view.now).into(),
            host.tasks.to_string().into(),
            Line::new().styled(style::FAINT, host.id),
        ];
        table.row(cells, "");
    }
    out.lines(table.lines())
}
