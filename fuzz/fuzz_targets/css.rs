//! Selectors, media queries, values and `var()`.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| phishcheck_fuzz::check_stylesheet(data));
