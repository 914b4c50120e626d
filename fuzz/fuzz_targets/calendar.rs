//! iCalendar invitations and their embedded files.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| phishcheck_fuzz::check_attachment("text/calendar", data));
