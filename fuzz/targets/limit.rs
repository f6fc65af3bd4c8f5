//! Ends the run at an allocation past the limit. libFuzzer's own check needs a sanitizer, which costs speed.

use std::alloc::{GlobalAlloc, Layout, System};

/// The smallest limit on any input, a line of the protocol. An input here is 500 times smaller.
const BYTES_MAX: usize = batonlog::limits::LINE_BYTES_MAX;

struct Limited;

#[global_allocator]
static LIMITED: Limited = Limited;

// SAFETY: it only passes calls on to the system's allocator.
unsafe impl GlobalAlloc for Limited {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() > BYTES_MAX {
            std::process::abort();
        }
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}
