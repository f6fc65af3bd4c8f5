//! The report's section on handoffs: a card for each, with its evidence.

use batonlog::{HandoffInfo, Position, Result, Snapshot};
use serde::Serialize;

use super::budget::ByteBudget;
use super::escape::text;
use super::ranking::Tasks;
use crate::describe::evidence::{self, Comparison};
use crate::ui::visible;

const BYTES_MAX: usize = 700_000;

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

/// The cards for the handoffs from or to `tasks`, and how many more did not fit. Open handoffs come first, then
/// handoffs that were ever in doubt, and within each group the latest.
pub fn cards(
    snapshot: &Snapshot,
    tasks: &Tasks,
    budget: &mut ByteBudget,
) -> Result<(Vec<HandoffCard>, usize)> {
    let mut handoffs = Vec::new();
    for child in snapshot.handoffs(None)?.iter().rev() {
        let handoff = snapshot.handoff(child)?;
        if tasks.contains_key(&handoff.parent) || tasks.contains_key(child) {
            handoffs.push((!handoff.state.is_open(), handoff.verdict.is_none(), child.clone()));
        }
    }
    handoffs.sort_by_key(|(closed, never_doubted, _)| (*closed, *never_doubted));
    let cards =
        budget.first(BYTES_MAX, handoffs.iter().map(|(.., child)| snapshot.handoff(child).map(card)))?;
    let left_out = handoffs.len() - cards.len();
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
