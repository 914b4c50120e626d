//! Request errors, and their mapping to HTTP statuses.

use std::time::Duration;

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use phishcheck::Record;
use serde_json::json;

use crate::logging;

/// A failed request. The response is `{"error": "..."}` with the matching status.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ApiError {
    #[error("{0}")]
    BadRequest(String),
    #[error("missing or invalid token: send the header Authorization: Bearer TOKEN")]
    Unauthorized,
    #[error("cross-origin requests are rejected")]
    CrossOrigin,
    #[error("host name {0:?} is not allowed: use localhost, or start the server with a token")]
    HostNotAllowed(String),
    #[error("corrections are disabled: this server has no profile, or is a public demo")]
    CorrectionsDisabled,
    #[error("no route matches this path: openapi.json lists the routes")]
    NotFound,
    #[error("method not allowed for this path")]
    MethodNotAllowed,
    #[error("timed out reading the request body after {0:?}")]
    BodyTimeout(Duration),
    #[error("the request body exceeds the limit of {0} bytes")]
    BodyTooLarge(usize),
    #[error("the request exceeds the limit of {0} messages: split it, or use phishcheck scan")]
    TooManyMessages(usize),
    #[error("unsupported Content-Type {0:?}: expected application/json or message/rfc822")]
    UnsupportedContentType(String),
    #[error("unsupported Content-Encoding {0:?}: expected identity")]
    UnsupportedContentEncoding(String),
    #[error("{0}")]
    Unprocessable(String),
    #[error("the server is busy: retry in a moment")]
    Overloaded,
    #[error("{0}")]
    Internal(String),
}

impl ApiError {
    /// Returns the outcome of `record`. An invalid message maps to 422, any other error to 500.
    pub(crate) fn extract_outcome<T>(record: Record<T>) -> Result<T, Self> {
        let message = record.failure().unwrap_or_default();
        record.outcome.map_err(|error| match error {
            phishcheck::Error::Mail(_) => Self::Unprocessable(message),
            _ => Self::Internal(message),
        })
    }

    /// Logs a panic and returns its error. The payload may quote the message, so it is dropped.
    pub(crate) fn from_panic() -> Self {
        logging::log_panic();
        Self::Internal("the detector failed on this request".to_owned())
    }

    fn status(&self) -> StatusCode {
        match self {
            Self::BadRequest(_) => StatusCode::BAD_REQUEST,
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::CrossOrigin | Self::HostNotAllowed(_) | Self::CorrectionsDisabled => {
                StatusCode::FORBIDDEN
            }
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            Self::BodyTimeout(_) => StatusCode::REQUEST_TIMEOUT,
            Self::BodyTooLarge(_) | Self::TooManyMessages(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::UnsupportedContentType(_) | Self::UnsupportedContentEncoding(_) => {
                StatusCode::UNSUPPORTED_MEDIA_TYPE
            }
            Self::Unprocessable(_) => StatusCode::UNPROCESSABLE_ENTITY,
            Self::Internal(_) => StatusCode::INTERNAL_SERVER_ERROR,
            Self::Overloaded => StatusCode::SERVICE_UNAVAILABLE,
        }
    }
}

impl From<serde_json::Error> for ApiError {
    fn from(error: serde_json::Error) -> Self {
        if error.is_data() {
            Self::Unprocessable(format!("the JSON does not match the schema: {error}"))
        } else {
            Self::BadRequest(format!("the request body is not JSON: {error}"))
        }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let header = match self {
            Self::Unauthorized => Some((header::WWW_AUTHENTICATE, "Bearer")),
            Self::Overloaded => Some((header::RETRY_AFTER, "1")),
            _ => None,
        };
        let headers = header.map(|(name, value)| [(name, HeaderValue::from_static(value))]);
        (self.status(), headers, Json(json!({ "error": self.to_string() }))).into_response()
    }
}
