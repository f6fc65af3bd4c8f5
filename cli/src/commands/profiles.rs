use batonlog_core::View;

use crate::failure::Failure;
use crate::source::Source;
use crate::ui::Output;
use crate::ui::table::Sheet;

/// Show the shared settings: the current profile, each mode's, and the limits
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, source: &Source, out: &mut Output) -> Result<(), Failure> {
    let snapshot = source.snapshot()?;
    let settings = snapshot.state.settings();
    if source.globals.json {
        return out.json(&snapshot.answer(settings));
    }
    let none = if settings.cleared { "none (cleared)" } else { "none (never chosen)" };
    let modes: Vec<_> = settings.modes.iter().map(|(mode, profile)| format!("{mode} → {profile}")).collect();
    let mut sheet = Sheet::default();
    sheet.field("current", settings.current.as_deref().unwrap_or(none));
    sheet.field("locked", if settings.locked { "yes" } else { "no" });
    sheet.text("modes", Some(modes.join("\n")));
    sheet.field("max_depth", settings.max_depth.to_string());
    sheet.field("max_tree", settings.max_tree.to_string());
    out.lines(sheet.0)
}
