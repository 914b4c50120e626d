//! TNEF attributes and MAPI properties.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| phishcheck_fuzz::check_attachment(
    "application/ms-tnef",
    data
));
