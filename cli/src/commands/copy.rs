use std::path::PathBuf;

use batonlog::{Head, History, Place};
use serde_json::json;

use crate::failure::{Failure, hint_for};
use crate::globals::Globals;
use crate::ui::{Output, counted, progress};

/// Copy a ledger to a new place, with the same head hash
///
/// A copy never overwrites or merges. Copying is safe beside live hosts, so it is the way to back a ledger up.
#[derive(clap::Args)]
pub struct Args {
    /// A folder, an export or a postgres:// URL
    from: PathBuf,
    /// A new or empty folder, a new file whose name ends in .jsonl, or a postgres:// URL
    to: PathBuf,
}

pub fn run(args: Args, globals: &Globals, out: &mut Output) -> Result<(), Failure> {
    globals.refuse_at("copy")?;
    let (base, Head { position, hash }) = History::open(&args.from)
        .and_then(|from| Ok((from.base()?, progress::of("Copying", from).copy_to(&args.to)?)))
        .map_err(|error| Failure::problem(&error).hint(hint_for(&error, &args.from)))?;
    if globals.json {
        return out.json(&json!({ "ok": true, "position": position, "head": hash }));
    }
    out.line(format!(
        "Copied {} to {}.",
        counted((position - base) as usize, "commit"),
        Place::from(&args.to)
    ))?;
    out.line(format!("Head: {hash}"))
}
