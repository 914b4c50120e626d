//! Inline forwards, segments, links, link wrappers and uuencoded files.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| phishcheck_fuzz::check_with_prefix(
    "Subject: Fwd: Notes\nContent-Type: text/plain; charset=utf-8\n\n",
    data
));
