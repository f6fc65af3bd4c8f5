use crate::failure::Failure;
use crate::reading::Reader;
use crate::ui::Output;
use crate::ui::table::Sheet;

/// Show the shared settings: the current profile, each mode's, and the limits
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, reader: &Reader, out: &mut Output) -> Result<(), Failure> {
    let view = reader.view()?;
    let settings = view.snapshot.profiles()?;
    if reader.globals.json {
        return out.json(&view.answer(settings));
    }
    let none = if settings.cleared { "none (cleared)" } else { "none (never chosen)" };
    let modes: Vec<_> = settings.modes.iter().map(|(mode, profile)| format!("{mode} → {profile}")).collect();
    let mut sheet = Sheet::default();
    sheet.field("current", settings.current.as_deref().unwrap_or(none));
    sheet.field("locked", if settings.locked { "yes" } else { "no" });
    sheet.text("modes", Some(modes.join("\n")));
    sheet.field("max_depth", settings.max_depth.to_string());
    sheet.field("max_tree", settings.max_tree.to_string());
    sheet.text("max_children", settings.max_children);
    out.lines(sheet.0)
}
