//! RTF bodies.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| phishcheck_fuzz::check_with_prefix(r"{\rtf1", data));
