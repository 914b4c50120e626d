//! Resource limits for one attachment and for all attachments of a message.

use std::io::Read;
use std::time::{Duration, Instant};

use crate::ExtractError;

const MIB: usize = 1 << 20;
/// Output of up to this size is accepted at any compression ratio.
const RATIO_EXEMPT_BYTES: usize = MIB;

/// A limited resource.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Resource {
    /// PDF pages.
    Pages,
    /// Pixels decoded or rasterised.
    Pixels,
    /// Archive members, document parts and embedded files.
    Members,
    /// Decompressed bytes.
    UnpackedBytes,
    /// Bytes of extracted text.
    TextBytes,
    /// Extracted links.
    Links,
    /// Message layers inside archives and documents.
    Layers,
    /// Elapsed time.
    Milliseconds,
    /// Decompressed size of one archive member divided by its compressed size.
    CompressionRatio,
    /// Containers inside one another.
    Depth,
    /// QR finder patterns in one image.
    FinderPatterns,
    /// Decompressed size of one PDF content, font or object stream.
    StreamBytes,
    /// Path points on one PDF page.
    PathPoints,
}

impl Resource {
    const COUNT: usize = Self::PathPoints as usize + 1;

    /// The limit for one attachment, including the files inside it.
    pub const fn attachment_limit(self) -> usize {
        match self {
            Self::Pages => 200,
            Self::Pixels => 64_000_000,
            Self::Members => 1_000,
            Self::UnpackedBytes => 64 * MIB,
            Self::TextBytes => MIB / 4,
            Self::Links => 2_000,
            Self::Layers => 100,
            Self::Milliseconds => 4_000,
            Self::CompressionRatio => 200,
            Self::Depth => 6,
            Self::FinderPatterns => 120,
            Self::StreamBytes => 8 * MIB,
            Self::PathPoints => 1_000_000,
        }
    }

    /// The limit for the sum over a message, for the resources that accumulate.
    pub const fn message_limit(self) -> usize {
        2 * self.attachment_limit()
    }

    /// The unit of the limit, for messages such as "over the limit of 200 pages".
    pub const fn unit(self) -> &'static str {
        match self {
            Self::Pages => "pages",
            Self::Pixels => "pixels",
            Self::Members => "members",
            Self::UnpackedBytes => "unpacked bytes",
            Self::TextBytes => "bytes of text",
            Self::Links => "links",
            Self::Layers => "embedded messages",
            Self::Milliseconds => "milliseconds",
            Self::CompressionRatio => "unpacked bytes per compressed byte",
            Self::Depth => "levels of nesting",
            Self::FinderPatterns => "QR finder patterns in an image",
            Self::StreamBytes => "bytes in a PDF stream",
            Self::PathPoints => "path points on a page",
        }
    }

    /// The error for exceeding [`attachment_limit`](Self::attachment_limit).
    pub(crate) const fn to_error(self) -> ExtractError {
        ExtractError::LimitExceeded { resource: self, limit: self.attachment_limit() }
    }

    /// Checks an `amount` that does not accumulate.
    pub(crate) fn check(self, amount: usize) -> Result<(), ExtractError> {
        if amount > self.attachment_limit() { Err(self.to_error()) } else { Ok(()) }
    }
}

/// The resources that the attachments of one message have used.
#[derive(Debug, Default)]
pub struct Budget {
    attachment_usage: [usize; Resource::COUNT],
    message_usage: [usize; Resource::COUNT],
    /// The number of open files.
    depth: usize,
    /// Time up to this instant has been charged. `None` between attachments.
    charged_until: Option<Instant>,
}

impl Budget {
    /// Opens a file. The outermost file is an attachment: it starts the clock and resets the
    /// per-attachment usage. Call [`leave_file`](Self::leave_file) after each success.
    ///
    /// # Errors
    /// [`ExtractError::LimitExceeded`] if files are nested deeper than [`Resource::Depth`] allows.
    pub fn enter_file(&mut self) -> Result<(), ExtractError> {
        Resource::Depth.check(self.depth + 1)?;
        if self.depth == 0 {
            self.attachment_usage.fill(0);
            self.charged_until = Some(Instant::now());
        }
        self.depth += 1;
        Ok(())
    }

    /// Closes the innermost open file.
    pub fn leave_file(&mut self) {
        self.depth = self.depth.saturating_sub(1);
        if self.depth == 0 {
            self.charge_elapsed_time();
            self.charged_until = None;
        }
    }

    /// Adds `amount` to the usage of `resource`.
    ///
    /// # Errors
    /// [`ExtractError::LimitExceeded`] if `amount` exceeds what remains. Nothing is charged then.
    pub fn charge(&mut self, resource: Resource, amount: usize) -> Result<(), ExtractError> {
        if amount > self.remaining(resource) {
            return Err(self.to_error(resource));
        }
        self.add_usage(resource, amount);
        Ok(())
    }

    /// The amount of `resource` that the current attachment can still use.
    pub fn remaining(&self, resource: Resource) -> usize {
        let index = resource as usize;
        let attachment = resource.attachment_limit().saturating_sub(self.attachment_usage[index]);
        attachment.min(resource.message_limit().saturating_sub(self.message_usage[index]))
    }

    /// Charges the time since the previous call.
    ///
    /// # Errors
    /// [`ExtractError::LimitExceeded`] if the attachment or the message has no time left.
    pub fn check_timeout(&mut self) -> Result<(), ExtractError> {
        self.charge_elapsed_time();
        match self.remaining(Resource::Milliseconds) {
            0 => Err(self.to_error(Resource::Milliseconds)),
            _ => Ok(()),
        }
    }

    /// Reads a decompressor to its end. Output is charged even if the stream is then rejected.
    pub(crate) fn unpack(
        &mut self,
        decompressor: impl Read,
        compressed_size: usize,
    ) -> Result<Vec<u8>, ExtractError> {
        self.check_timeout()?;
        let ratio_limit = compressed_size
            .saturating_mul(Resource::CompressionRatio.attachment_limit())
            .max(RATIO_EXEMPT_BYTES);
        let remaining = self.remaining(Resource::UnpackedBytes);
        let mut bytes = Vec::new();
        let result =
            decompressor.take(ratio_limit.min(remaining) as u64 + 1).read_to_end(&mut bytes);
        self.add_usage(Resource::UnpackedBytes, bytes.len());
        if bytes.len() > remaining {
            return Err(self.to_error(Resource::UnpackedBytes));
        }
        if bytes.len() > ratio_limit {
            return Err(Resource::CompressionRatio.to_error());
        }
        result.or(Err(ExtractError::Malformed))?;
        Ok(bytes)
    }

    pub(crate) fn add_usage(&mut self, resource: Resource, amount: usize) {
        for usage in [&mut self.attachment_usage, &mut self.message_usage] {
            usage[resource as usize] = usage[resource as usize].saturating_add(amount);
        }
    }

    /// The error that names whichever limit of `resource` is reached first.
    pub(crate) fn to_error(&self, resource: Resource) -> ExtractError {
        let index = resource as usize;
        let earlier_usage = self.message_usage[index].saturating_sub(self.attachment_usage[index]);
        if earlier_usage > resource.message_limit() - resource.attachment_limit() {
            return ExtractError::LimitExceeded { resource, limit: resource.message_limit() };
        }
        resource.to_error()
    }

    fn charge_elapsed_time(&mut self) {
        let charged_until = self.charged_until.get_or_insert_with(Instant::now);
        let milliseconds = charged_until.elapsed().as_millis() as u64;
        *charged_until += Duration::from_millis(milliseconds);
        self.add_usage(Resource::Milliseconds, milliseconds as usize);
    }
}
