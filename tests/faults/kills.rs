//! Kills hosts as they work, and as they upgrade a folder.
//!
//! Eight `batonlog host` processes send keyed commands and queries under SIGKILL and SIGSTOP, and half of the
//! signals aim at the keeper. A new host sends again what a killed one left unanswered.
//!
//! Every command, decided again on the state before its commit, must give that commit and the reply that was
//! heard. Each query must match the state at its position, each key be there once, and only killed hosts die.

use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use batonlog::command::Start;
use batonlog::{History, Ledger};

use crate::faults::disk::FaultyDisk;
use crate::faults::form::{Case, seed, size};
use crate::faults::image::Image;
use crate::faults::script::{EARLIER_FOLDERS, log};
use crate::support::checkpoints::{Plain, answers};
use crate::support::folders::{fixture, scratch_copy};
use crate::support::kills;
use crate::support::process::HostProcess;

#[test]
fn one_order_explains_all_replies_under_kills_and_pauses() {
    let folder = tempfile::tempdir().unwrap();
    let counts = kills::run(folder.path(), seed(), size(40, 1000), true);
    println!("kills: {counts:?}");
    assert!(counts.keepers_killed > 0 && counts.accepted > 0 && counts.queries > 0, "{counts:?}");
}

/// A kill leaves the files just as they read, so a picture taken before each call to the disk stands for one.
#[test]
fn at_each_step_of_an_upgrade_and_of_its_checkpoints() {
    for name in EARLIER_FOLDERS {
        let (folder, images) = (scratch_copy(&fixture(name)), Arc::new(Mutex::new(Vec::new())));
        let (disk, taken) = (FaultyDisk::boot(folder.path()), images.clone());
        disk.before_each_call(move |state| taken.lock().unwrap().push(Image::of(&state.folder)));
        disk.open_ledger().unwrap().send(Start::new()).unwrap();
        assert!(disk.state().checkpoint_calls > 0);

        let mut images = std::mem::take(&mut *images.lock().unwrap());
        images.dedup();
        println!("kills in the upgrade of {name}: {}", images.len());
        for (step, image) in images.iter().enumerate() {
            let (_case, folder) = (Case::new((name, step)), image.restore());
            let restarted = FaultyDisk::boot(folder.path());
            restarted.state().boot = disk.state().boot.clone();
            expect_upgraded(restarted.open_ledger().unwrap(), folder.path(), name);
        }
    }
}

#[test]
fn of_real_hosts_as_they_upgrade() {
    let mut rng = fastrand::Rng::with_seed(seed());
    for (round, name) in (0..size(4, 200)).zip(EARLIER_FOLDERS.into_iter().cycle()) {
        let (_case, folder) = (Case::new((name, round)), scratch_copy(&fixture(name)));
        let mut hosts = [0, 1].map(|_| HostProcess::start(folder.path(), "upgrader"));
        // The keeper writes its id just before it begins.
        while fs::read(folder.path().join("keeper.pid")).ok()
            == fs::read(fixture(name).join("keeper.pid")).ok()
        {
            assert!(hosts[0].send(""), "the host ended by itself");
            std::thread::sleep(Duration::from_micros(200));
        }
        for host in &mut hosts {
            std::thread::sleep(Duration::from_micros(rng.u64(..5_000)));
            host.kill();
        }
        expect_upgraded(Ledger::open(folder.path()).unwrap(), folder.path(), name);
    }
}

fn expect_upgraded(ledger: Ledger, folder: &Path, name: &str) {
    ledger.send(Start::new()).unwrap();
    assert_eq!(answers!(ledger), answers!(Plain::of(folder).end()));
    ledger.close().unwrap();
    assert!(log(folder).starts_with(&log(&fixture(name))));
    let verification = History::open(folder).unwrap().verify().unwrap();
    assert!(verification.is_ok(), "{verification:?}");
    assert_eq!(["sled", "journal.new", "aside"].iter().find(|left| folder.join(left).exists()), None);
}
