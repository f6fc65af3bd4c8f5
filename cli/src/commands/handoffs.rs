use batonlog::{HandoffInfo, HandoffState};
use serde_json::json;

use crate::describe::{self, evidence};
use crate::failure::Failure;
use crate::ids::Ids;
use crate::reading::Reader;
use crate::ui::table::{Column, FieldList, Table};
use crate::ui::text::{age, clock};
use crate::ui::{self, Line, Output, style};
use crate::value_parsers::one_of;
use crate::view::LedgerView;

/// List the handoffs, or show one with its evidence
#[derive(clap::Args)]
pub struct Args {
    /// The child that names a handoff: its id, or a unique prefix
    child: Option<String>,
    /// Only handoffs in this state
    #[arg(long, conflicts_with = "child", value_parser = one_of(HandoffState::ALL, HandoffState::as_str))]
    state: Option<HandoffState>,
}

pub fn run(args: Args, reader: &Reader, out: &mut Output) -> Result<(), Failure> {
    let view = reader.view()?;
    let Some(typed) = args.child else {
        return match reader.globals.json {
            true => out.json(&view.answer(json!({ "handoffs": view.snapshot.handoffs(args.state)? }))),
            false => list(&view, args.state, out),
        };
    };
    let handoff = view.snapshot.handoff(view.id(&typed)?)?;
    if reader.globals.json { out.json(&view.answer(handoff)) } else { show(&handoff, out) }
}

fn list(
    LedgerView { snapshot, now }: &LedgerView,
    wanted: Option<HandoffState>,
    out: &mut Output,
) -> Result<(), Failure> {
    use Column::{Left, Right};
    let handoffs: Vec<_> =
        snapshot.handoffs(wanted)?.iter().map(|child| snapshot.handoff(child)).collect::<Result<_, _>>()?;
    let ids = Ids::around(snapshot, handoffs.iter().flat_map(|handoff| [&handoff.child, &handoff.parent]))?;
    if handoffs.is_empty() {
        ui::note(wanted.map_or("There are no handoffs.".into(), |state| format!("No handoff is {state}.")));
    }
    let mut table =
        Table::new([Left("CHILD"), Left("PARENT"), Left("STATE"), Left("VERDICT"), Right("AGE")], "ERROR");
    for handoff in &handoffs {
        let cells = [
            Line::new().styled(style::NAME, ids.short(&handoff.child)),
            ids.short(&handoff.parent).into(),
            state(handoff),
            handoff.verdict.map_or("", |verdict| verdict.as_str()).into(),
            age(handoff.prepared.time, *now).into(),
        ];
        table.row(cells, handoff.error.as_deref().unwrap_or_default());
    }
    out.lines(table.lines())
}

fn show(handoff: &HandoffInfo, out: &mut Output) -> Result<(), Failure> {
    let mut fields = FieldList::default();
    fields.field("child", Line::new().styled(style::NAME, &handoff.child));
    fields.field("parent", handoff.parent.as_str());
    fields.text("title", handoff.title.as_ref());
    fields.field("prepared", format!("#{} {}", handoff.prepared.position, clock(handoff.prepared.time)));
    fields.field("state", state(handoff));
    fields.text("context", Some(describe::task::context(&handoff.context)));
    fields.text("error", handoff.error.as_ref());
    fields.text("verdict", handoff.verdict.map(|verdict| evidence::finding(verdict, handoff.state)));
    out.lines(fields.0)?;
    out.line("")?;
    out.lines(evidence::lines(handoff))
}

fn state(handoff: &HandoffInfo) -> Line {
    let colour = match handoff.state {
        HandoffState::Prepared => style::WAITING,
        HandoffState::InDoubt => style::BAD,
        HandoffState::Degraded => style::WARNING,
        _ => style::PLAIN,
    };
    Line::new().styled(colour, handoff.state)
}
