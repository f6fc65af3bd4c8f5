//! Wakes the engine when nobody asks it anything. The alarm's thread lives only while the alarm is set.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::threads::{self, lock};

/// The pause after a ring that could record nothing, as on a full disk.
const RETRY: Duration = Duration::from_secs(1);

pub(super) struct Alarm {
    setting: Mutex<Setting>,
    moved: Condvar,
    /// Records the expiries that are due. Returns false if that failed.
    ring: Box<dyn Fn() -> bool + Send + Sync>,
}

#[derive(Default)]
struct Setting {
    at: Option<Instant>,
    has_thread: bool,
}

impl Alarm {
    pub fn new(ring: impl Fn() -> bool + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { setting: Mutex::default(), moved: Condvar::new(), ring: Box::new(ring) })
    }

    /// Has the alarm ring within this time. A ring is never moved later, so that a busy host's commands wake no thread.
    pub fn set(self: &Arc<Self>, within: Duration) {
        let (at, mut setting) = (Instant::now() + within, lock(&self.setting));
        if setting.at.is_none_or(|set| at + Duration::from_millis(1) < set) {
            setting.at = Some(at);
            self.moved.notify_one();
        }
        if !setting.has_thread {
            let alarm = self.clone();
            // Without a thread, the next request still records what is due, and tries this again.
            setting.has_thread = threads::spawn("alarm", move || alarm.run()).is_ok();
        }
    }

    pub fn clear(&self) {
        lock(&self.setting).at = None;
        self.moved.notify_one();
    }

    fn run(&self) {
        let mut setting = lock(&self.setting);
        while let Some(at) = setting.at {
            if let Some(left) = at.checked_duration_since(Instant::now()) {
                setting = self.moved.wait_timeout(setting, left).unwrap_or_else(PoisonError::into_inner).0;
                continue;
            }
            setting.at = None;
            drop(setting);
            if !(self.ring)() {
                std::thread::sleep(RETRY);
            }
            setting = lock(&self.setting);
        }
        setting.has_thread = false;
    }
}
