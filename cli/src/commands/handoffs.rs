use batonlog_core::{Handoff, HandoffState, Refusal, View};
use serde_json::json;

use crate::describe::{self, evidence};
use crate::failure::Failure;
use crate::snapshot::Snapshot;
use crate::source::Source;
use crate::ui::table::{Column, Sheet, Table};
use crate::ui::text::{age, clock};
use crate::ui::{self, Line, Output, style};
use crate::words::one_of;

/// List the handoffs, or show one with its evidence
#[derive(clap::Args)]
pub struct Args {
    /// The child that names a handoff: its id, or a unique prefix
    child: Option<String>,
    /// Only those in this state
    #[arg(long, conflicts_with = "child", value_parser = one_of(HandoffState::ALL, HandoffState::as_str))]
    state: Option<HandoffState>,
}

pub fn run(args: Args, source: &Source, out: &mut Output) -> Result<(), Failure> {
    let snapshot = source.snapshot()?;
    let Some(typed) = args.child else {
        return match source.globals.json {
            true => {
                out.json(&snapshot.answer(json!({ "handoffs": snapshot.state.handoff_ids(args.state)? })))
            }
            false => list(&snapshot, args.state, out),
        };
    };
    let child = snapshot.ids.resolve(&typed)?;
    if source.globals.json {
        return out.json(&snapshot.answer(snapshot.state.handoff_info(&child)?));
    }
    let handoff = snapshot.state.handoff(&child)?.ok_or_else(|| Refusal::unknown_handoff(&child))?;
    show(&handoff, out)
}

fn list(snapshot: &Snapshot, wanted: Option<HandoffState>, out: &mut Output) -> Result<(), Failure> {
    use Column::{Left, Right};
    let mut handoffs = snapshot.state.all_handoffs()?;
    handoffs.retain(|handoff| wanted.is_none_or(|state| handoff.state == state));
    if handoffs.is_empty() {
        ui::note(wanted.map_or("There are no handoffs.".into(), |state| format!("No handoff is {state}.")));
    }
    let mut table =
        Table::new([Left("CHILD"), Left("PARENT"), Left("STATE"), Left("VERDICT"), Right("AGE")], "ERROR");
    for handoff in &handoffs {
        let cells = [
            Line::new().styled(style::NAME, snapshot.ids.short(&handoff.child)),
            snapshot.ids.short(&handoff.parent).into(),
            state(handoff),
            handoff.finding.as_ref().map_or("", |(verdict, _)| verdict.as_str()).into(),
            age(handoff.prepared.time, snapshot.now).into(),
        ];
        table.row(cells, handoff.error.as_deref().unwrap_or_default());
    }
    out.lines(table.lines())
}

fn show(handoff: &Handoff, out: &mut Output) -> Result<(), Failure> {
    let mut sheet = Sheet::default();
    sheet.field("child", Line::new().styled(style::NAME, &handoff.child));
    sheet.field("parent", handoff.parent.as_str());
    sheet.text("title", handoff.title.as_ref());
    sheet.field("prepared", format!("#{} {}", handoff.prepared.position, clock(handoff.prepared.time)));
    sheet.field("state", state(handoff));
    sheet.text("context", Some(describe::task::context(&handoff.choice.context)));
    sheet.text("error", handoff.error.as_ref());
    sheet.text(
        "verdict",
        handoff.finding.as_ref().map(|(verdict, _)| evidence::finding(*verdict, handoff.state)),
    );
    out.lines(sheet.0)?;
    out.line("")?;
    out.lines(evidence::lines(handoff))
}

fn state(handoff: &Handoff) -> Line {
    let colour = match handoff.state {
        HandoffState::Prepared => style::WAITING,
        HandoffState::InDoubt => style::BAD,
        HandoffState::Degraded => style::WARNING,
        _ => style::PLAIN,
    };
    Line::new().styled(colour, handoff.state)
}
