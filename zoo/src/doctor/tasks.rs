//! Findings about what one record says: lost values, pending actions, and an index that disagrees.

use super::finding::{Finding, Kind};
use crate::History;
use crate::history::Record;
use crate::item::Status;
use crate::store::INDEX;

pub(super) fn examine(history: &History, findings: &mut Vec<Finding>) {
    for record in &history.records {
        findings.extend(lost_usage(history, record));
        findings.extend(lost_title(record));
        findings.extend(odd_fields(record));
        findings.extend(pending_action(record));
        findings.extend(stale_index(history, record));
    }
}

fn lost_usage(history: &History, record: &Record) -> Option<Finding> {
    let item = &record.item;
    if let Some(lost) = &record.lost_usage {
        let (usd, tokens) = (lost.value.usd, lost.value.tokens_in.saturating_add(lost.value.tokens_out));
        let message = format!(
            "Its cost and tokens were reset to 0. {} still has ${usd:.2} and {tokens} tokens.",
            lost.from
        );
        return Some(
            Finding::new(Kind::WipedUsage, Some(&item.id), message)
                .hint("`batonlog zoo repair STORE` puts them back."),
        );
    }
    history.has_lost_cost(record).then(|| {
        Finding::new(
            Kind::ZeroUsage,
            Some(&item.id),
            "It shows no cost and no tokens, but what it spent is unknown.",
        )
    })
}

fn lost_title(record: &Record) -> Option<Finding> {
    let message = match &record.lost_title {
        Some(lost) => format!("A placeholder stands for its prompt, which {} still has.", lost.from),
        None if record.item.lacks_title() => "A placeholder stands for its prompt.".into(),
        None => return None,
    };
    let hint = record.lost_title.as_ref().map(|_| "`batonlog zoo repair STORE` puts it back.");
    Some(Finding { hint, ..Finding::new(Kind::PlaceholderTitle, Some(&record.item.id), message) })
}

fn odd_fields(record: &Record) -> Option<Finding> {
    let item = &record.item;
    let status = matches!(item.status(), Status::Unknown(_)).then_some("status");
    let fields: Vec<&str> = item.odd_fields.iter().map(String::as_str).chain(status).collect();
    (!fields.is_empty()).then(|| {
        let message = format!(
            "The value of `{}` is not one that the extension writes, and is ignored.",
            fields.join("`, `")
        );
        Finding::new(Kind::OddField, Some(&item.id), message).related(fields)
    })
}

fn pending_action(record: &Record) -> Option<Finding> {
    let item = &record.item;
    let found =
        |kind, message, hint| Finding::new(kind, Some(&item.id), message).hint(hint).related(&item.parent);
    if record.has_unapproved_result() {
        Some(found(
            Kind::PendingFinish,
            "It has finished, and its result awaits your approval.",
            "Open it from the history and approve, or its parent never gets the result.",
        ))
    } else {
        item.loops_on_resuming().then(|| {
            found(
                Kind::PendingDelegation,
                "It was interrupted with a delegation pending, which Zoo Code can neither carry out nor forget. \
                 With auto-approval, opening it loops without end.",
                "Leave it closed until `batonlog zoo repair STORE` has removed the action.",
            )
        })
    }
}

fn stale_index(history: &History, record: &Record) -> Option<Finding> {
    let (item, indexed) = (&record.item, record.indexed.as_ref().filter(|_| history.index_is_stale(record))?);
    let standing = |status: &Status, awaiting: &Option<String>| match awaiting {
        Some(child) => format!("{} and waiting on {child}", status.name()),
        None => status.name().to_owned(),
    };
    let blocks = indexed.status == Status::Delegated;
    let message = format!(
        "Its own file has it {}, but Roo Code goes by {INDEX}, which has it {}.{}",
        standing(item.status(), &item.awaiting),
        standing(&indexed.status, &indexed.awaiting),
        if blocks { " So it is stuck there." } else { "" },
    );
    let finding = Finding::new(Kind::StaleIndex, Some(&item.id), message).related(&indexed.awaiting);
    let finding = finding.hint("`batonlog zoo repair STORE` mends the index.");
    Some(if blocks { finding } else { finding.downgraded() })
}
