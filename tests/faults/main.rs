//! Kills, failing disks, power cuts, damage and bad peers. `docs/guarantees.md` says what each test shows.

mod checkpoints;
mod damage;
mod disk;
mod failing_disk;
mod forgetting;
mod form;
#[cfg(target_os = "linux")]
mod full_disk;
mod fuzzing;
mod image;
mod kills;
mod mending;
#[cfg(unix)]
mod peers;
mod power_cuts;
#[cfg(unix)]
mod replaced;
mod script;
mod second_copy;
#[cfg(unix)]
mod sharing;
#[path = "../support/mod.rs"]
mod support;
