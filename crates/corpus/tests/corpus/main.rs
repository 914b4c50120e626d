//! The corpus crate, through its public API.

mod configs;
mod leaks;
mod messages;
mod rules;
mod sources;
mod support;
mod validation;
mod vetting;
