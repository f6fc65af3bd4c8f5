use serde_json::json;

use crate::failure::Failure;
use crate::reading::Reading;
use crate::ui::table::Column::{Left, Right};
use crate::ui::table::Table;
use crate::ui::text::age;
use crate::ui::{self, Line, Output, style};

/// List the live hosts, and how many tasks each owns
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, reading: &Reading, out: &mut Output) -> Result<(), Failure> {
    let standpoint = reading.standpoint()?;
    let hosts = standpoint.snapshot.hosts()?;
    if reading.globals.json {
        return out.json(&standpoint.answer(json!({ "hosts": hosts })));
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
            age(host.joined, standpoint.now).into(),
            host.tasks.to_string().into(),
            Line::new().styled(style::FAINT, host.id),
        ];
        table.row(cells, "");
    }
    out.lines(table.lines())
}
