//! Tests of the `batonlog-zoo` library against stores on disk. They are part of the binary in `tests/main.rs`.

mod conversations;
mod doctor;
mod generations;
mod handoff;
mod import;
mod repair;
mod settings;
mod stuck;
mod two_windows;
mod window;

use batonlog_zoo::{Error, History, Store};

use crate::zoo_fixture::Fixture;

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

    /// The doctor's findings, each as "kind task".
    fn findings(&self) -> Vec<String> {
        let findings = self.history().diagnose().findings;
        findings
            .iter()
            .map(|found| format!("{} {}", found.kind.name(), found.task.as_deref().unwrap_or("-")))
            .collect()
    }
}
