//! Builds the router.

use std::{net::SocketAddr, sync::Arc};

use axum::{
    Router,
    middleware::{from_fn, from_fn_with_state},
};
use phishcheck::Detector;

use crate::{
    Access, Error, Limits, Server, api,
    api_error::ApiError,
    capacity::{JobQueue, Quotas},
    gradio, guard, logging, page,
};

/// The page and API over one detector. If that has a profile, the app takes corrections.
#[derive(Debug)]
#[must_use]
pub struct App {
    detector: Arc<Detector>,
    access: Access,
    limits: Limits,
}

/// The state that all handlers share.
pub(crate) struct AppState {
    pub(crate) detector: Arc<Detector>,
    pub(crate) access: Access,
    pub(crate) limits: Limits,
    pub(crate) quotas: Quotas,
    pub(crate) jobs: JobQueue,
    pub(crate) sessions: Arc<gradio::Sessions>,
}

impl App {
    /// Creates an app with [`Access::Local`] and the default limits. Pass an `Arc` to share the
    /// detector.
    pub fn new(detector: impl Into<Arc<Detector>>) -> Self {
        Self { detector: detector.into(), access: Access::default(), limits: Limits::default() }
    }

    /// Sets the access mode.
    pub fn access(self, access: Access) -> Self {
        Self { access, ..self }
    }

    /// Sets the resource limits.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Returns every route, to mount under any path. [`Router::nest_service`] serves the page with and
    /// without a trailing slash, and [`Router::nest`] only as its path is written.
    pub fn router(self) -> Router {
        let Self { detector, access, limits } = self;
        let state = Arc::new(AppState {
            quotas: Quotas::new(&limits),
            jobs: JobQueue::new(Arc::clone(&detector)),
            sessions: Arc::default(),
            detector,
            access,
            limits,
        });
        api::build_protected_routes()
            .merge(gradio::build_routes())
            .route_layer(from_fn_with_state(Arc::clone(&state), guard::require_token))
            .merge(api::build_public_routes())
            .merge(page::build_routes())
            .fallback(async || ApiError::NotFound)
            .method_not_allowed_fallback(async || ApiError::MethodNotAllowed)
            .layer(from_fn_with_state(Arc::clone(&state), guard::enforce_same_origin))
            .layer(from_fn(logging::trace_request))
            .with_state(state)
    }

    /// Binds a TCP listener to `address`.
    ///
    /// # Errors
    ///
    /// [`Error::Exposed`] if `address` is not a loopback address and the access mode is neither
    /// [`Access::Token`] nor [`Access::Public`]. [`Error::Listen`] if binding fails.
    pub async fn bind(self, address: SocketAddr) -> Result<Server, Error> {
        if !self.access.allows_listen_address(address.ip()) {
            return Err(Error::Exposed(address));
        }
        let limits = self.limits;
        let server = Server::bind(address, self.router(), limits).await;
        server.map_err(|source| Error::Listen { address, source })
    }
}
