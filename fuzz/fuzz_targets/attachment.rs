//! Content detection and the PDF, zip, Office, SVG and image extractors.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| phishcheck_fuzz::check_attachment(
    "application/octet-stream",
    data
));
