//! Reads a request body within the limits, and splits it into messages.

use std::sync::Arc;

use axum::{
    body::{Body, HttpBody},
    extract::{FromRequest, Request},
};
use futures_util::StreamExt;
use phishcheck::{Mail, MailError, Messages};
use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};
use tokio::time::timeout;

use crate::{Limits, api_error::ApiError, app::AppState, capacity::BodyPermit, guard};

/// A cross-origin form cannot send any of these types.
const FILE_CONTENT_TYPES: [&str; 7] = [
    "message/rfc822",
    "application/mbox",
    "application/vnd.ms-outlook",
    "application/zip",
    "application/gzip",
    "application/zstd",
    "application/octet-stream",
];
/// The most memory that is allocated on the basis of `Content-Length` alone.
const MAX_PREALLOCATED_BYTES: usize = 1 << 20;

/// A complete request body, and the permit that counts it against [`Limits::buffered_bytes`].
pub(crate) struct Upload {
    pub(crate) body: RequestBody,
    pub(crate) permit: BodyPermit,
}

/// An unparsed request body. Parsing is CPU-bound, so it belongs in a job.
pub(crate) struct RequestBody {
    is_json: bool,
    bytes: Vec<u8>,
    limits: Limits,
    permit: BodyPermit,
}

/// One message of a request.
pub(crate) struct UnparsedMessage {
    /// The name of the request, followed by that of the member if the body is a zip archive.
    pub(crate) source: String,
    /// The index within `source`.
    pub(crate) index: usize,
    pub(crate) content: MessageContent,
}

pub(crate) enum MessageContent {
    Text(TextMessage),
    Raw(Result<Vec<u8>, MailError>),
}

/// A subject and a plain-text body.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a subject and a body")]
pub(crate) struct TextMessage {
    subject: Option<String>,
    body: Option<String>,
}

impl FromRequest<Arc<AppState>> for Upload {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &Arc<AppState>) -> Result<Self, ApiError> {
        let content_type = guard::get_header(&request, "content-type").unwrap_or_default();
        let media_type = content_type.split(';').next().unwrap_or_default().trim().to_lowercase();
        let is_json = media_type == "application/json";
        if !is_json && !FILE_CONTENT_TYPES.contains(&&*media_type) {
            return Err(ApiError::UnsupportedContentType(media_type));
        }
        if let Some(encoding) = guard::get_header(&request, "content-encoding")
            && encoding != "identity"
        {
            return Err(ApiError::UnsupportedContentEncoding(encoding.to_owned()));
        }
        let limits = state.limits;
        let max_bytes = if is_json { limits.json_bytes } else { limits.file_bytes };
        let (bytes, permit) =
            timeout(limits.deadline, read_body(request.into_body(), max_bytes, state))
                .await
                .map_err(|_| ApiError::BodyTimeout(limits.deadline))??;
        Ok(Self { body: RequestBody { is_json, bytes, limits, permit: permit.clone() }, permit })
    }
}

/// Bytes are counted as they arrive, so a large `Content-Length` alone consumes no quota.
async fn read_body(
    body: Body,
    max_bytes: usize,
    state: &AppState,
) -> Result<(Vec<u8>, BodyPermit), ApiError> {
    let content_length = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    if content_length > max_bytes {
        return Err(ApiError::BodyTooLarge(max_bytes));
    }
    let idle_timeout = state.limits.idle_timeout;
    let mut bytes = Vec::with_capacity(content_length.min(MAX_PREALLOCATED_BYTES));
    let permit = BodyPermit::new(&state.quotas.buffered_bytes)?;
    let mut chunks = body.into_data_stream();
    while let Some(chunk) = timeout(idle_timeout, chunks.next())
        .await
        .map_err(|_| ApiError::BodyTimeout(idle_timeout))?
    {
        let chunk = chunk
            .map_err(|error| ApiError::BadRequest(format!("incomplete request body: {error}")))?;
        if bytes.len() + chunk.len() > max_bytes {
            return Err(ApiError::BodyTooLarge(max_bytes));
        }
        permit.grow_to(bytes.len() + chunk.len())?;
        bytes.extend_from_slice(&chunk);
    }
    Ok((bytes, permit))
}

impl RequestBody {
    /// Returns the only message, or the one at `index` of a list or mailbox.
    pub(crate) fn into_message(
        self,
        source: &str,
        index: Option<usize>,
    ) -> Result<UnparsedMessage, ApiError> {
        if self.is_json && index.is_none() {
            return Ok(UnparsedMessage::from_text(source, 0, self.parse_json()?));
        }
        let messages = self.into_messages(source)?;
        let count = messages.len();
        if index.is_none() && count > 1 {
            return Err(ApiError::Unprocessable(format!(
                "the body has {count} messages, expected 1: use v1/classify/batch, or give an index"
            )));
        }
        let index = index.unwrap_or(0);
        messages.into_iter().nth(index).ok_or_else(|| {
            ApiError::Unprocessable(format!("no message at index {index}: the body has {count}"))
        })
    }

    /// Returns every message of a list, mailbox or archive. Unpacked bytes have the same limits as
    /// received ones.
    pub(crate) fn into_messages(self, source: &str) -> Result<Vec<UnparsedMessage>, ApiError> {
        let max_count = self.limits.batch_messages;
        let check_count = |count| {
            if count > max_count { Err(ApiError::TooManyMessages(max_count)) } else { Ok(()) }
        };
        if self.is_json {
            // `IgnoredAny` is zero-sized, so counting allocates nothing.
            check_count(self.parse_json::<Vec<IgnoredAny>>()?.len())?;
            let messages = self.parse_json::<Vec<TextMessage>>()?;
            let build_message = |(index, text)| UnparsedMessage::from_text(source, index, text);
            return Ok(messages.into_iter().enumerate().map(build_message).collect());
        }
        let (mut messages, mut byte_count) = (Vec::new(), 0);
        for message in Messages::from_bytes(source, self.bytes, self.limits.file_bytes) {
            check_count(messages.len() + 1)?;
            byte_count += message.bytes.as_ref().map_or(0, Vec::len);
            self.permit.grow_to(byte_count)?;
            let content = MessageContent::Raw(message.bytes);
            messages.push(UnparsedMessage {
                source: message.source,
                index: message.index,
                content,
            });
        }
        Ok(messages)
    }

    /// Parses the body as JSON, after the byte order mark that Windows tools write.
    pub(crate) fn parse_json<T: DeserializeOwned>(&self) -> Result<T, ApiError> {
        let json = self.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.bytes);
        Ok(serde_json::from_slice(json)?)
    }
}

impl UnparsedMessage {
    fn from_text(source: &str, index: usize, text: TextMessage) -> Self {
        Self { source: source.to_owned(), index, content: MessageContent::Text(text) }
    }
}

impl MessageContent {
    pub(crate) fn parse(self) -> Result<Mail, phishcheck::Error> {
        match self {
            Self::Raw(bytes) => Ok(Mail::parse(&bytes?)?),
            Self::Text(TextMessage { subject, body }) => {
                let (subject, body) = (subject.unwrap_or_default(), body.unwrap_or_default());
                if subject.trim().is_empty() && body.trim().is_empty() {
                    return Err(MailError::Empty.into());
                }
                Ok(Mail::try_from_text(&subject, &body)?)
            }
        }
    }
}
