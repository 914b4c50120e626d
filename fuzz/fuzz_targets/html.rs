//! HTML tree construction and conditional comments.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| phishcheck_fuzz::check_with_prefix(
    "Content-Type: text/html; charset=utf-8\n\n",
    data
));
