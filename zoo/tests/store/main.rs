//! Tests of the library against stores on disk.
#![cfg(unix)]

mod conversations;
mod doctor;
mod fixture;
mod generations;
mod handoff;
mod import;
mod repair;
mod settings;
mod stuck;
mod window;

use batonlog_zoo::{Error, History, Store};
use fixture::Fixture;

impl Fixture {
    fn store(&self) -> Store {
        Store::open(self.tasks()).unwrap().with_lock_timeout(std::time::Duration::ZERO)
    }

    fn history(&self) -> History {
        self.store().read().unwrap()
    }

    fn repair(&self) -> Result<(), Error> {
        self.history().plan_repair().apply(|_| {})
    }

    /// Each finding as "kind task".
    fn findings(&self) -> Vec<String> {
        let findings = self.history().diagnose().findings;
        findings
            .iter()
            .map(|found| format!("{} {}", found.kind.name(), found.task.as_deref().unwrap_or("-")))
            .collect()
    }
}
