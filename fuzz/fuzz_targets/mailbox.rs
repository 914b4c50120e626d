//! The mbox, zip and gzip readers of `Messages`.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| phishcheck_fuzz::check_mailbox(data));
