//! The commands as people run them, on the fixtures.

mod configuration;
#[cfg(all(unix, not(feature = "cuda")))]
mod devices;
mod experiments;
#[cfg(feature = "wgpu")]
mod gpu;
#[cfg(unix)]
mod hub;
mod import;
mod pipeline;
mod release;
mod stored;
mod support;
mod training;
