//! The phishcheck page and HTTP API, as an [`axum`] router to mount or a server to run.
//!
//! ```
//! use phishcheck::Detector;
//! use phishcheck_serve::App;
//!
//! let checker = App::new(Detector::builtin()?).router();
//! let tool: axum::Router = axum::Router::new().nest_service("/mail", checker);
//! # Ok::<(), phishcheck::Error>(())
//! ```
//!
//! The routes are described at `openapi.json`. Messages are parsed and scored on the detector's
//! thread pool, and are neither stored nor logged. Failures are reported as `tracing` events.

mod access;
mod api;
mod api_error;
mod app;
mod capacity;
mod details;
mod error;
mod gradio;
mod guard;
mod limits;
mod logging;
mod page;
mod query;
mod server;
mod upload;

pub use access::{Access, Token};
pub use app::App;
pub use error::Error;
pub use limits::Limits;
pub use server::Server;
