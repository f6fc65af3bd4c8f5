//! Counts disk syncs, in any process that has this library in `LD_PRELOAD`.
//!
//! The count is the first eight bytes of the file that `BATONLOG_BENCH_SYNCS` names. A tracer would slow each
//! call and so change how many commands share a sync; this is cheap enough to stay on while they are timed.
//!
//! Each first sleeps for `BATONLOG_BENCH_SLOWER_US` microseconds, if that is set, which stands in for a slower disk.
#![cfg(target_os = "linux")]
#![allow(unsafe_code, reason = "it stands in for functions of the C library")]

use std::ffi::{c_int, c_uint};
use std::fs::File;
use std::os::fd::AsRawFd;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

static COUNT: LazyLock<Option<&AtomicU64>> = LazyLock::new(|| {
    let file = File::options().read(true).write(true).open(std::env::var_os("BATONLOG_BENCH_SYNCS")?).ok()?;
    let (bytes, access) = (size_of::<AtomicU64>(), libc::PROT_READ | libc::PROT_WRITE);
    file.set_len(bytes as u64).ok()?;
    // SAFETY: the mapping is new, aligned to a page, backed by the file, and never unmapped.
    unsafe {
        let page = libc::mmap(std::ptr::null_mut(), bytes, access, libc::MAP_SHARED, file.as_raw_fd(), 0);
        (page != libc::MAP_FAILED).then(|| AtomicU64::from_ptr(page.cast()))
    }
});

static SLOWER: LazyLock<Option<Duration>> =
    LazyLock::new(|| std::env::var("BATONLOG_BENCH_SLOWER_US").ok()?.parse().ok().map(Duration::from_micros));

macro_rules! counted {
    ($($name:ident($($argument:ident: $type:ty),*) = $number:ident;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($($argument: $type),*) -> c_int {
            if let Some(count) = *COUNT {
                count.fetch_add(1, Ordering::Relaxed);
            }
            if let Some(delay) = *SLOWER {
                std::thread::sleep(delay);
            }
            // SAFETY: these calls take no pointers, and the kernel checks their arguments.
            unsafe { libc::syscall(libc::$number, $($argument),*) as c_int }
        }
    )*};
}

counted! {
    fsync(file: c_int) = SYS_fsync;
    fdatasync(file: c_int) = SYS_fdatasync;
    sync_file_range(file: c_int, offset: i64, bytes: i64, flags: c_uint) = SYS_sync_file_range;
}
