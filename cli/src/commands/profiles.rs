use crate::failure::Failure;
use crate::reading::Reader;
use crate::ui::Output;
use crate::ui::table::FieldList;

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
    let mut fields = FieldList::default();
    fields.field("current", settings.current.as_deref().unwrap_or(none));
    fields.field("locked", if settings.locked { "yes" } else { "no" });
    fields.text("modes", Some(modes.join("\n")));
    fields.field("max_depth", settings.max_depth.to_string());
    fields.field("max_tree", settings.max_tree.to_string());
    fields.text("max_children", settings.max_children);
    out.lines(fields.0)
}
