//! Kills, failing disks, power cuts, damage and bad peers. `docs/guarantees.md` lists what they show.
//!
//! Where real processes race, the system's timing varies a run as well as the seed. `kills` and `sharing` use
//! the hosts' default timeout of 10 s, so they fail on a machine that starves a process for longer.

mod chaos;
mod checkpoints;
mod damage;
pub mod disk;
mod failing_disk;
mod forgetting;
pub mod form;
#[cfg(target_os = "linux")]
mod full_disk;
mod fuzzing;
mod image;
mod kills;
mod mending;
mod peers;
mod power_cuts;
mod replaced;
mod script;
mod second_copy;
mod sharing;
