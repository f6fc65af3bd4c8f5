//! Paces a command that follows the log, and has it wait while the ledger is out of reach.

use std::time::Duration;

use batonlog::Error;

use crate::ui;

const POLL: Duration = Duration::from_millis(100);
const RETRY: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Following {
    is_cut_off: bool,
}

impl Following {
    /// Waits until it is time to read again. Gives back the last read's error, if waiting will not mend it.
    pub fn pause_after(&mut self, read: batonlog::Result<()>) -> batonlog::Result<()> {
        match (&read, self.is_cut_off) {
            (Ok(()), true) => ui::note("The ledger can be read again."),
            (Err(Error::Storage(why)), false) => ui::note(format!("Waiting for the ledger: {why}")),
            (Ok(()) | Err(Error::Storage(_)), _) => {}
            (Err(_), _) => return read,
        }
        self.is_cut_off = read.is_err();
        std::thread::sleep(if self.is_cut_off { RETRY } else { POLL });
        Ok(())
    }
}
