//! Waits on a socket whose own timeout is short, so that each caller can wait for as long as suits it.

use std::io::{self, BufRead, ErrorKind, Read};
use std::time::{Duration, Instant};

/// How long a caller has waited. A pause of this process counts as one step, since the keeper is not to blame for it.
#[derive(Default)]
pub(super) struct Waited {
    total: Duration,
    last: Option<Instant>,
}

impl Waited {
    /// A caller must ask at least this often.
    pub const STEP_MAX: Duration = Duration::from_millis(100);

    pub fn so_far(&mut self) -> Duration {
        let now = Instant::now();
        self.total += self.last.replace(now).map_or(Duration::ZERO, |last| Self::STEP_MAX.min(now - last));
        self.total
    }
}

fn is_silence(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted)
}

/// Whether bytes, or their end, come within the socket's own timeout.
pub(super) fn has_news(reader: &mut impl BufRead) -> io::Result<bool> {
    match reader.fill_buf() {
        Err(error) if is_silence(&error) => Ok(false),
        filled => filled.map(|_| true),
    }
}

/// A reader that waits this long for each of its reads.
pub(super) struct Patient<'a, R>(pub &'a mut R, pub Duration);

impl<R: Read> Read for Patient<'_, R> {
    fn read(&mut self, to: &mut [u8]) -> io::Result<usize> {
        let mut waited = Waited::default();
        loop {
            match self.0.read(to) {
                Err(error) if is_silence(&error) && waited.so_far() < self.1 => {}
                read => return read,
            }
        }
    }
}
