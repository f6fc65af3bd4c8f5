//! A progress bar on standard error, which shows only on a terminal and clears itself when dropped.

use std::sync::OnceLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// How long work runs before anything is shown, so that quick work causes no flicker.
const SHOW_AFTER: Duration = Duration::from_millis(300);

pub struct Progress {
    doing: &'static str,
    started: Instant,
    bar: OnceLock<ProgressBar>,
}

impl Progress {
    /// `doing` is a word such as "Reading".
    pub fn new(doing: &'static str) -> Self {
        Self { doing, started: Instant::now(), bar: OnceLock::new() }
    }

    /// Sets how far the work has come, in any unit.
    pub fn set(&self, done: u64, total: u64) {
        if self.started.elapsed() < SHOW_AFTER {
            return;
        }
        let bar = self.bar.get_or_init(|| {
            let style = ProgressStyle::with_template("{msg} {wide_bar} {percent:>3}% {eta:>4}");
            let bar = ProgressBar::new(total).with_style(style.expect("the template is valid"));
            bar.with_message(self.doing).with_finish(ProgressFinish::AndClear)
        });
        if bar.length() != Some(total) {
            bar.set_length(total);
        }
        bar.set_position(done);
    }
}

/// Attaches a progress bar to `history`. The bar follows reads for as long as the history exists.
pub fn of(doing: &'static str, history: batonlog::History) -> batonlog::History {
    let progress = Progress::new(doing);
    history.with_progress(move |done, total| progress.set(done, total))
}

/// Shows a spinner and the time taken, during work that does not say how far it has come.
pub fn during<T>(doing: &'static str, work: impl FnOnce() -> T) -> T {
    let (working, finished) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let style =
                ProgressStyle::with_template("{msg} {spinner} {elapsed}").expect("the template is valid");
            let spinner = ProgressBar::new_spinner().with_style(style);
            while finished.recv_timeout(SHOW_AFTER) == Err(RecvTimeoutError::Timeout) {
                spinner.set_message(doing);
                spinner.tick();
            }
            spinner.finish_and_clear();
        });
        let _working = working;
        work()
    })
}
