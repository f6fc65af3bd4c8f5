use std::path::Path;

use batonlog::{Digest, Head, History, Position, SecondCopy, Verification};
use serde_json::json;

use crate::failure::{Failure, hint_for};
use crate::globals::Globals;
use crate::ui::progress;
use crate::ui::table::FieldList;
use crate::ui::{Line, Output, counted, style};

/// Check the hash chain, that every commit folds, a folder's second copy, and that no purge is owed
#[derive(clap::Args)]
pub struct Args {
    /// A head hash that you kept elsewhere, which must still be in the chain
    #[arg(long, value_name = "HASH")]
    head: Option<Digest>,
}

pub fn run(args: Args, globals: &Globals, out: &mut Output) -> Result<(), Failure> {
    globals.refuse_at("verify")?;
    let history = History::open(globals.place()?)?;
    let base = history.base()?;
    let history = progress::of("Verifying", history);
    let found = history.verify()?;
    let kept_at = args.head.map(|hash| position_of(hash, &history, found.head)).transpose()?.flatten();
    let problem = problem(&found, globals, globals.place()?, base, args.head.is_some() && kept_at.is_none());

    let printed = if globals.json {
        let (second_copy, _) = second_copy(&found.second_copy);
        out.json(&json!({
            "ok": problem.is_none(),
            "position": found.head.position,
            "head": found.head.hash,
            "base": base,
            "kept_at": kept_at,
            "second_copy": second_copy,
            "unpurged": found.unpurged,
            "problem": problem.as_ref().map(|(message, _)| message),
        }))
    } else {
        out.lines(fields(&found, base, kept_at).0)
    };
    problem.map_or(printed, |(message, hint)| Err(Failure::problem(message).hint(hint)))
}

/// Finds the commit with this hash, up to the last sound one. The last commit that a trim dropped counts too.
fn position_of(hash: Digest, history: &History, last: Head) -> batonlog::Result<Option<Position>> {
    // This also covers an empty ledger, which has a head and no commit.
    if hash == last.hash {
        return Ok(Some(last.position));
    }
    let mut entries = history.read();
    while entries.head().position < last.position {
        if entries.head().hash == hash {
            return Ok(Some(entries.head().position).filter(|position| *position > 0));
        }
        if entries.next().transpose()?.is_none() {
            break;
        }
    }
    Ok(None)
}

/// The worst problem that the check found, and a hint at how to fix it.
fn problem(
    found: &Verification,
    globals: &Globals,
    place: &Path,
    base: Position,
    lacks_kept_head: bool,
) -> Option<(String, String)> {
    match (&found.damage, &found.second_copy) {
        (Some(damage), _) => Some((damage.to_string(), hint_for(damage, place))),
        _ if lacks_kept_head && base > 0 => Some((
            format!("no commit that is kept has the hash given as `--head`, and those before #{} were trimmed", base + 1),
            "If it is one of those, check it against an export made before the trim. If it is later, history has been cut short or rewritten.".into(),
        )),
        _ if lacks_kept_head => Some((
            "no commit has the hash given as `--head`".into(),
            "If it was this ledger's head, history has been cut short or rewritten since. Compare with a backup.".into(),
        )),
        (_, SecondCopy::Damaged(how)) => Some((
            format!("the second copy is damaged: {how}"),
            format!("Nothing is lost. `{} recover` rebuilds it from the log.", globals.program()),
        )),
        _ if !found.unpurged.is_empty() => Some((
            format!("the erased texts of {} are still stored", counted(found.unpurged.len(), "task")),
            format!("`{} recover` purges them. On PostgreSQL, run it as a role that may erase.", globals.program()),
        )),
        _ => None,
    }
}

fn second_copy(copy: &SecondCopy) -> (&'static str, Option<&str>) {
    match copy {
        SecondCopy::Sound => ("sound", None),
        SecondCopy::Absent => ("absent", None),
        SecondCopy::Damaged(_) => ("damaged", None),
        SecondCopy::Unchecked(why) => ("unchecked", Some(why)),
        _ => ("unchecked", None),
    }
}

fn fields(found: &Verification, base: Position, kept_at: Option<Position>) -> FieldList {
    let commits = counted(found.head.position.saturating_sub(base) as usize, "commit");
    let mut fields = FieldList::default();
    fields.field(
        "chain",
        match found.damage {
            None => Line::new().styled(style::GOOD, "sound").plain(format!(", {commits}")),
            Some(_) => Line::new().styled(style::BAD, "damaged").plain(format!(" after {commits}")),
        },
    );
    fields.field("head", found.head.hash.to_string());
    fields.text("trimmed", (base > 0).then(|| format!("before #{}", base + 1)));
    let trimmed = |position| if base > 0 && position <= base { ", the last that was trimmed" } else { "" };
    fields.text("kept head", kept_at.map(|position| format!("is that of #{position}{}", trimmed(position))));
    fields.text(
        "other copy",
        match second_copy(&found.second_copy) {
            _ if found.damage.is_some() => None,
            ("absent", _) => None,
            (word, Some(why)) => Some(format!("{word}: {why}")),
            (word, None) => Some(word.into()),
        },
    );
    fields
}
