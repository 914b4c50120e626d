//! `Authentication-Results`, `Received` and the other header fields.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| phishcheck_fuzz::check_with_prefix(
    "From: a@a.example\nMIME-Version: 1.0\nAuthentication-Results: ",
    data
));
