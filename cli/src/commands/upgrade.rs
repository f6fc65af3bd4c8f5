use batonlog::{FORMAT, Ledger, Place};
use serde_json::json;

use crate::failure::Failure;
use crate::globals::Globals;
use crate::ui::Output;

/// Bring a ledger to this release's format, as its first host would
#[derive(clap::Args)]
pub struct Args {
    /// Make the ledger if there is none
    #[arg(long)]
    create: bool,
}

pub fn run(args: Args, globals: &Globals, out: &mut Output) -> Result<(), Failure> {
    globals.refuse_at("upgrade")?;
    let place = Place::from(globals.place()?);
    Ledger::options().name("upgrade").create(args.create).open(&place)?.close()?;
    if globals.json {
        return out.json(&json!({ "ok": true, "format": FORMAT }));
    }
    out.line(format!("{place} has format {FORMAT}."))
}
