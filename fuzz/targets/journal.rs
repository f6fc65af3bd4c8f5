#![no_main]

mod limit;
#[path = "../../tests/faults/fuzzing/targets.rs"]
mod targets;

libfuzzer_sys::fuzz_target!(|input: &[u8]| targets::journal(input));
