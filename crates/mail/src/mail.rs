//! One message, as a mail client displays it.

use std::iter;

use crate::cache::Cache;
use crate::header_list::HeaderList;
use crate::segments::Segments;
use crate::text::ContentCounts;
use crate::{Address, Attachment, Enclosure, Link, UnparsedReason};

/// One message, as a mail client displays it.
///
/// A forward is a stack of layers. Each accessor describes only this layer, and
/// [`forwarded`](Self::forwarded) holds the messages inside it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Mail {
    pub(crate) subject: String,
    pub(crate) body: String,
    pub(crate) sender: Option<Address>,
    pub(crate) reply_to: Option<Address>,
    pub(crate) recipients: Vec<Address>,
    pub(crate) year: Option<u16>,
    pub(crate) date: Option<String>,
    pub(crate) message_id: Option<String>,
    pub(crate) conditional_text: String,
    pub(crate) headers: HeaderList,
    pub(crate) segments: Cache<Segments>,
    pub(crate) links: Vec<Link>,
    pub(crate) attachments: Vec<Attachment>,
    pub(crate) image_count: usize,
    pub(crate) has_large_image: bool,
    pub(crate) hidden_characters: usize,
    pub(crate) password_field: bool,
    pub(crate) unparsed_reason: Option<UnparsedReason>,
    pub(crate) enclosure: Option<Enclosure>,
    pub(crate) forwarded: Vec<Mail>,
}

impl Mail {
    /// The decoded subject, on one line.
    pub fn subject(&self) -> &str {
        &self.subject
    }

    /// The visible text, without forwarded messages.
    pub fn body(&self) -> &str {
        &self.body
    }

    /// Text that only some clients or views display and that [`body`](Self::body) lacks: a
    /// differing alternative part, Outlook-only or phone-only content, and the `alt` text of images.
    /// It belongs to the outermost layer of the message whose MIME parts hold it.
    pub fn conditional_text(&self) -> &str {
        &self.conditional_text
    }

    /// The first mailbox in `From`, which the sender chooses freely.
    pub fn sender(&self) -> Option<&Address> {
        self.sender.as_ref()
    }

    /// The first mailbox in `Reply-To`.
    pub fn reply_to(&self) -> Option<&Address> {
        self.reply_to.as_ref()
    }

    /// The mailboxes in `To` and `Cc`, in order.
    pub fn recipients(&self) -> &[Address] {
        &self.recipients
    }

    /// The `Date` field in RFC 3339 format, with the sender's UTC offset.
    pub fn date(&self) -> Option<&str> {
        self.date.as_deref()
    }

    /// The `Message-ID` field, without its angle brackets.
    pub fn message_id(&self) -> Option<&str> {
        self.message_id.as_deref()
    }

    /// The year in the `Date` field.
    pub fn year(&self) -> Option<u16> {
        self.year
    }

    /// The name and unfolded value of each header field, in order. Encoded words are not decoded.
    /// An inline forward has none.
    pub fn headers(&self) -> impl DoubleEndedIterator<Item = (&str, &str)> + Clone {
        self.headers.iter()
    }

    /// The unfolded value of the first header field called `name`, ignoring case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)
    }

    /// Each distinct link that a reader can see.
    pub fn links(&self) -> &[Link] {
        &self.links
    }

    /// The attached files. An inline forward has only those that its header block names.
    pub fn attachments(&self) -> &[Attachment] {
        &self.attachments
    }

    /// The number of images that it displays, not counting tracking pixels.
    pub fn image_count(&self) -> usize {
        self.image_count
    }

    /// Whether it displays an image whose declared size is at least 300 by 200 pixels, or 400
    /// pixels in the only dimension that is declared.
    pub fn has_large_image(&self) -> bool {
        self.has_large_image
    }

    /// Adds the non-text content at one offset of the text to this layer.
    pub(crate) fn add_counts(&mut self, counts: &ContentCounts) {
        self.image_count += counts.image_count;
        self.has_large_image |= counts.has_large_image;
        self.hidden_characters += counts.hidden_characters;
        self.password_field |= counts.password_field;
    }

    /// The number of letters and digits that its styles hide.
    pub fn hidden_characters(&self) -> usize {
        self.hidden_characters
    }

    /// Whether it, or a web page attached to it, has a password field.
    pub fn has_password_field(&self) -> bool {
        self.password_field
    }

    /// Why some of its content is missing from [`body`](Self::body), if any is.
    pub fn unread(&self) -> Option<UnparsedReason> {
        self.unparsed_reason
    }

    /// How it came inside another message; `None` for the outermost.
    pub fn enclosure(&self) -> Option<Enclosure> {
        self.enclosure
    }

    /// The messages directly inside this one, each of which may hold more.
    pub fn forwarded(&self) -> &[Mail] {
        &self.forwarded
    }

    /// This message, then every message inside it, depth first.
    pub fn layers(&self) -> impl Iterator<Item = &Mail> {
        let mut stack = vec![self];
        iter::from_fn(move || {
            let layer = stack.pop()?;
            stack.extend(layer.forwarded.iter().rev());
            Some(layer)
        })
    }

    /// The bodies of all layers, with a blank line between them.
    pub fn full_text(&self) -> String {
        let bodies = self.layers().map(Mail::body).filter(|body| !body.is_empty());
        bodies.collect::<Vec<_>>().join("\n\n")
    }
}
