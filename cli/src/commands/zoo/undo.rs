use std::path::PathBuf;

use batonlog_zoo::{Left, Store, Undone};
use serde_json::json;

use crate::failure::Failure;
use crate::globals::Globals;
use crate::ui::{Output, progress};

/// Take back every repair: put back each file that has not changed since
#[derive(clap::Args)]
pub struct Args {
    /// The `tasks` folder, or the folder above it
    store: PathBuf,
}

pub fn run(args: Args, globals: &Globals, out: &mut Output) -> Result<(), Failure> {
    globals.refuse_at("zoo undo")?;
    let store = Store::open(&args.store)?;
    let Undone { restored, left, .. } = progress::during("Undoing", || store.undo())?;
    let printed = if globals.json {
        out.json(&json!({ "ok": left.is_empty(), "restored": restored, "left": left }))
    } else if restored.is_empty() && left.is_empty() {
        out.line("There is no repair to undo.")
    } else {
        let restored = restored.iter().map(|file| format!("Put back {file}."));
        let left = left.iter().map(|Left { file, backup, .. }| {
            let kept = backup.as_ref().map(|backup| format!(" Its old bytes are in {backup}."));
            format!("Left {file}, which has changed since its repair.{}", kept.unwrap_or_default())
        });
        out.lines(restored.chain(left).map(Into::into))
    };
    if left.is_empty() { printed } else { Err(Failure::already_shown()) }
}
