//! Format detection, MIME part selection, header fields and transfer encodings.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| phishcheck_fuzz::check_message(data));
