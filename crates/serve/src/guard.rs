//! Host, origin and token checks, and security headers.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{HeaderValue, header, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Response},
};

use crate::{Access, api_error::ApiError, app::AppState};

/// The content security policy. With Trusted Types required and no policy allowed, the browser
/// cannot parse any string as HTML.
macro_rules! policy {
    ($ancestors:literal) => {
        concat!(
            "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; ",
            "connect-src 'self'; base-uri 'none'; form-action 'none'; ",
            "require-trusted-types-for 'script'; trusted-types 'none'; frame-ancestors ",
            $ancestors
        )
    };
}

/// Rejects cross-origin requests, and adds security headers to every response.
pub(crate) async fn enforce_same_origin(
    State(state): State<Arc<AppState>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = match check_origin(&state.access, &request) {
        Ok(()) => next.run(request).await,
        Err(error) => error.into_response(),
    };
    let policy = if state.access.is_public() { policy!("*") } else { policy!("'none'") };
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, policy),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn check_origin(access: &Access, request: &Request) -> Result<(), ApiError> {
    // HTTP/2, which a mounting tool may speak, has the host in the URI. Browsers always send one.
    let host = get_header(request, "host").or(request.uri().authority().map(Authority::as_str));
    let is_allowed = |host: &str| {
        host.parse::<Authority>().is_ok_and(|authority| access.allows_host(authority.host()))
    };
    if let Some(host) = host.filter(|host| !is_allowed(host)) {
        return Err(ApiError::HostNotAllowed(host.to_owned()));
    }
    let is_same_origin =
        match (get_header(request, "origin"), get_header(request, "sec-fetch-site")) {
            // A navigation or a frame, whose response the other origin cannot read.
            (None, _) if request.method().is_safe() => true,
            // `Sec-Fetch-Site` stays correct behind a proxy that rewrites `Host`.
            (_, Some(site)) => site == "same-origin",
            (Some(origin), None) => {
                let hosts = origin.split_once("://").zip(host);
                hosts.is_some_and(|((_, origin_host), host)| origin_host.eq_ignore_ascii_case(host))
            }
            (None, None) => true,
        };
    if is_same_origin { Ok(()) } else { Err(ApiError::CrossOrigin) }
}

/// Rejects a request without the token, if one is configured.
pub(crate) async fn require_token(
    State(state): State<Arc<AppState>>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    if let Access::Token(token) = &state.access {
        let has_token_in = |name| {
            let credentials = get_header(&request, name).and_then(|value| value.split_once(' '));
            credentials.is_some_and(|(scheme, candidate)| {
                scheme.eq_ignore_ascii_case("bearer") && token.matches(candidate.trim())
            })
        };
        // `gradio_client` sends its `token` argument under the second name.
        if !(has_token_in("authorization") || has_token_in("x-hf-authorization")) {
            return Err(ApiError::Unauthorized);
        }
    }
    Ok(next.run(request).await)
}

/// Returns the value of header `name`. A non-ASCII value becomes `""`, which matches nothing.
pub(crate) fn get_header<'request>(
    request: &'request Request,
    name: &str,
) -> Option<&'request str> {
    request.headers().get(name).map(|value| value.to_str().unwrap_or_default())
}
