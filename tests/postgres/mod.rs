//! The ledger on a real PostgreSQL server, which the tests start on loopback in a temporary folder.

/// A new database on the shared server. Where none is installed, the test ends here.
macro_rules! database {
    () => {
        match crate::postgres::server::Server::shared() {
            Some(server) => server.database(),
            None => return,
        }
    };
}

mod access;
mod checkpoints;
mod conformance;
mod connecting;
mod copies;
mod faults;
mod followers;
mod forgetting;
mod handoffs;
mod poolers;
mod proxy;
mod server;
mod sharing;
mod upgrade;

/// Waits for what happens in another process. The limit is only so that a hang fails the test.
#[track_caller]
fn eventually(mut holds: impl FnMut() -> bool) {
    let began = std::time::Instant::now();
    while !holds() {
        assert!(began.elapsed().as_secs() < 60, "it never happened");
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
}

/// Begins a transaction that holds a position of the first ledger.
fn occupy(position: u64) -> String {
    format!(
        "BEGIN; SET LOCAL batonlog.format = {}; INSERT INTO batonlog.commits VALUES (1, {position}, now(), '', '', '', '')",
        batonlog::FORMAT
    )
}
