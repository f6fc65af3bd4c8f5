//! The report's section on handoffs: a card for each, with its evidence.

use std::cmp::Reverse;

use batonlog::{HandoffInfo, Position, Result, Snapshot, TaskId};
use serde::Serialize;

use super::best::Best;
use super::budget::ByteBudget;
use super::escape::text;
use crate::describe::evidence::{self, Comparison};
use crate::ui::visible;

const BYTES_MAX: usize = 700_000;
/// More cards than this would never fit.
const CARDS_MAX: usize = 2_500;

#[derive(Serialize)]
pub struct HandoffCard {
    child: String,
    parent: String,
    position: Position,
    state: &'static str,
    finding: String,
    error: String,
    evidence: Vec<Comparison>,
}

/// The cards for the handoffs from or to the page's tasks, and how many more did not fit. Open handoffs come first, then
/// handoffs that were ever in doubt, and within each group the latest.
pub fn cards(
    snapshot: &Snapshot,
    root: Option<&TaskId>,
    budget: &mut ByteBudget,
) -> Result<(Vec<HandoffCard>, usize)> {
    let best =
        snapshot.fold_handoffs(root, |best: &mut Best<_, CARDS_MAX>, child, prepared, state, verdict| {
            best.offer((!state.is_open(), verdict.is_none(), Reverse(prepared.position), child.clone()));
        })?;
    let count = best.offered;
    let cards =
        budget.first(BYTES_MAX, best.in_order().map(|(.., child)| snapshot.handoff(&child).map(card)))?;
    let left_out = count - cards.len();
    Ok((cards, left_out))
}

fn card(handoff: HandoffInfo) -> HandoffCard {
    let safe = |row: Comparison| Comparison {
        before: text(Some(&row.before)),
        observed: row.observed.as_deref().map(|observed| text(Some(observed))),
        ..row
    };
    HandoffCard {
        child: visible(&handoff.child),
        parent: visible(&handoff.parent),
        position: handoff.prepared.position,
        state: handoff.state.as_str(),
        finding: handoff.verdict.map(|verdict| evidence::finding(verdict, handoff.state)).unwrap_or_default(),
        error: text(handoff.error.as_deref()),
        evidence: evidence::compare(&handoff).into_iter().map(safe).collect(),
    }
}
