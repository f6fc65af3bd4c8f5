//! The binding's threads, and what keeps a panic in one from the rest.

use std::sync::{Mutex, MutexGuard, PoisonError};

pub fn thread() -> std::thread::Builder {
    std::thread::Builder::new().name("batonlog-node".into())
}

/// Stops a panic here. The calls that it drops on its way answer for themselves.
pub fn guarded(work: impl FnOnce()) {
    let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
}

/// Nothing behind these locks is left half changed by a panic.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
