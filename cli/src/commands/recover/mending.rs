//! Finds damage, mends it from the other copy, and saves what it can where both copies have it.

use std::path::Path;

use batonlog::{Error, History, Ledger, Place, Position, Salvage, SecondCopy};
use serde::Serialize;
use serde_json::json;

use crate::failure::Failure;
use crate::globals::Globals;
use crate::shell::quoted;
use crate::ui::progress;
use crate::ui::{self, Output, counted};

/// Which copy is damaged, and how.
#[derive(Serialize)]
#[serde(tag = "copy", content = "damage", rename_all = "lowercase")]
pub enum DamagedCopy {
    Journal(String),
    Sled(String),
}

impl DamagedCopy {
    pub fn is_journal(&self) -> bool {
        matches!(self, Self::Journal(_))
    }

    pub fn describe(&self, dry_run: bool) -> String {
        match (self, dry_run) {
            (Self::Journal(how), false) => format!("Mended the log from its second copy: {how}."),
            (Self::Journal(how), true) => {
                format!("Would mend the log from its second copy, if that has it: {how}.")
            }
            (Self::Sled(how), false) => format!("Rebuilt the second copy from the log: {how}."),
            (Self::Sled(how), true) => format!("Would rebuild the second copy from the log: {how}."),
        }
    }
}

/// Verifies the ledger without writing. Returns the last sound position, and the damage if there is any.
pub fn examine(history: &History) -> Result<(Position, Option<DamagedCopy>), Failure> {
    let found = progress::of("Verifying", history.clone()).verify()?;
    let flaw = match (found.damage, found.second_copy) {
        (Some(Error::Damaged { position, reason, .. }), _) => {
            Some(DamagedCopy::Journal(format!("at position {position}, {reason}")))
        }
        (Some(other), _) => return Err(other.into()),
        (None, SecondCopy::Damaged(how)) => Some(DamagedCopy::Sled(how)),
        (None, _) => None,
    };
    Ok((found.head.position, flaw))
}

/// Mends the ledger and verifies it again, so that success is reported only if the damage is gone.
pub fn mend(ledger: &Ledger, history: &History, globals: &Globals) -> Result<(), Failure> {
    progress::during("Mending", || ledger.mend()).map_err(|error| failed(error, globals))?;
    match examine(history)? {
        (_, None) => Ok(()),
        (_, Some(DamagedCopy::Journal(how) | DamagedCopy::Sled(how))) => {
            Err(Failure::problem(format!("the ledger could not be mended: {how}"))
                .hint("Restore it from a backup."))
        }
    }
}

/// Converts an error to a failure. Damage gets a new hint, because the library's hint is to run `recover`, which has
/// just failed.
pub fn failed(error: Error, globals: &Globals) -> Failure {
    match error {
        Error::Damaged { .. } => Failure::problem(error).hint(format!(
            "Restore a backup, or keep all that comes before it: `{} recover --salvage NEW_PLACE`.",
            globals.program()
        )),
        other => other.into(),
    }
}

pub fn salvage(to: &Path, globals: &Globals, out: &mut Output) -> Result<(), Failure> {
    let from = Place::from(globals.place()?);
    let folder = from.path().filter(|path| !path.is_file()).ok_or_else(|| {
        Failure::usage(format!("{from} is not a folder, and only a folder has two copies to salvage from"))
            .hint("Read-only commands answer up to the damage.")
    })?;
    globals.refuse_to_overwrite(to)?;
    let Salvage { head, lost, more_may_be_lost, .. } =
        progress::during("Salvaging", || batonlog::salvage(folder, to))?;
    if globals.json {
        let lost = lost.map(|lost| json!({ "from": lost.start(), "through": lost.end() }));
        return out.json(&json!({
            "ok": true, "position": head.position, "head": head.hash,
            "lost": lost, "more_may_be_lost": more_may_be_lost,
        }));
    }
    let saved = head.position.saturating_sub(History::open(to)?.base()?);
    let to = Place::from(to).to_string();
    out.line(format!("Saved {} in {to}. {from} is as it was.", counted(saved as usize, "commit")))?;
    let perhaps = if more_may_be_lost { ", and any that came later" } else { "" };
    out.line(match lost {
        Some(lost) if lost.start() == lost.end() => format!("Lost: commit #{}{perhaps}.", lost.start()),
        Some(lost) => format!("Lost: commits #{} to #{}{perhaps}.", lost.start(), lost.end()),
        None if more_may_be_lost => "Lost: any commits that came later. There is no trace of one.".into(),
        None => "Nothing was lost.".into(),
    })?;
    out.flush()?;
    ui::hint(format!("`batonlog --ledger {} recover` lists what is left to do there.", quoted(&to)));
    Ok(())
}
