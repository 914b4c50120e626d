//! The BER reader for S/MIME signed data.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| phishcheck_fuzz::check_attachment(
    "application/pkcs7-mime",
    data
));
