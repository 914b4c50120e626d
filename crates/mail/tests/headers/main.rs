//! Facts derived from a parsed message: segments, authentication and reports.

mod authentication;
mod reports;
mod segments;
