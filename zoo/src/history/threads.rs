//! Shares the reading of many files among the cores.

use std::{panic, thread};

/// The result of `read` for each of `items`, in order. A thread gets at least `share_min` items, because fewer take
/// less time to read than a thread takes to start.
pub(super) fn map<T: Sync, R: Send, F: Fn(&T) -> R + Sync>(
    items: &[T],
    share_min: usize,
    read: F,
) -> impl Iterator<Item = R> + use<T, R, F> {
    let read = &|share: &[T]| share.iter().map(&read).collect::<Vec<R>>();
    let cores =
        if items.len() > share_min { thread::available_parallelism().map_or(1, usize::from) } else { 1 };
    let mut shares = items.chunks(items.len().div_ceil(cores).max(share_min));
    let results: Vec<Vec<R>> = thread::scope(|scope| {
        let own = shares.next().unwrap_or_default();
        let others: Vec<_> = shares.map(|share| scope.spawn(move || read(share))).collect();
        let others =
            others.into_iter().map(|other| other.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        std::iter::once(read(own)).chain(others).collect()
    });
    results.into_iter().flatten()
}
