//! Decides for each file of a message whether it is a wrapper, a layer or a listed attachment.

use super::kind::detect_kind;
use super::{Attachment, AttachmentKind, Findings, UnreadReason};
use crate::budget::Budget;
use crate::builder::{FilePart, MailBuilder};
use crate::calendar::{self, Invitation};
use crate::{MailError, UnparsedReason, format, mbox, mime, outlook};

const IMAGE_EXTENSIONS: [&str; 12] =
    ["png", "jpg", "jpeg", "jfif", "gif", "bmp", "webp", "heic", "tif", "tiff", "emz", "wmz"];

/// Drains `builder.files`. Called once for each message, after its body has been read.
pub(crate) fn open_files(builder: &mut MailBuilder, budget: &mut Budget) -> Result<(), MailError> {
    let mut opener = Opener {
        builder,
        calendar_text: String::new(),
        image_count: 0,
        has_unread_inline_image: false,
    };
    opener.drain_files(budget)?;
    let Opener { calendar_text, image_count, .. } = opener;
    if !calendar_text.is_empty() {
        let text = calendar::select_new_lines(&calendar_text, builder.text.as_str());
        builder.text.gap(crate::text::Gap::Paragraph);
        builder.text.push_lines(&text);
    }
    if builder.text.image_count() == 0 {
        builder.mail.image_count += image_count;
    }
    Ok(())
}

struct Opener<'a> {
    builder: &'a mut MailBuilder,
    calendar_text: String,
    image_count: usize,
    /// Only the first inline image that could not be scanned is listed.
    has_unread_inline_image: bool,
}

impl Opener<'_> {
    fn drain_files(&mut self, budget: &mut Budget) -> Result<(), MailError> {
        for file in std::mem::take(&mut self.builder.files) {
            self.open_file(file, budget)?;
            // A wrapper or an invitation queues the files inside it.
            if !self.builder.files.is_empty() {
                budget.nested(|budget| self.drain_files(budget))?;
            }
        }
        Ok(())
    }

    fn open_file(&mut self, file: FilePart, budget: &mut Budget) -> Result<(), MailError> {
        use AttachmentKind::{Calendar, Encrypted, Message, Text, Unknown};
        let mut kind = detect_kind(&file);
        let is_declared = |media_types: [&str; 2]| media_types.contains(&&*file.media_type);
        let is_tnef = is_declared(["application/ms-tnef", "application/vnd.ms-tnef"])
            || file.name.as_deref().is_some_and(|name| name.eq_ignore_ascii_case("winmail.dat"));
        let is_smime = is_declared(["application/pkcs7-mime", "application/x-pkcs7-mime"])
            || file.has_extension(&["p7m"]);
        if file.bytes.starts_with(outlook::TNEF_MAGIC) || is_tnef && kind == Unknown {
            return outlook::push_tnef(&file.bytes, self.builder, budget);
        }
        if is_smime && matches!(kind, Unknown | Text) {
            return mime::push_smime(&file.bytes, self.builder, budget);
        }
        if kind == Encrypted || file.is_declared_encrypted() {
            self.builder.mark_unparsed(UnparsedReason::Encrypted);
        }
        // Delivery status and feedback reports hold fields for programs.
        if kind == Text && file.name.is_none() && file.media_type.starts_with("message/") {
            return Ok(());
        }
        let findings = match kind {
            Message => self.add_messages(&file, budget)?,
            Calendar => self.add_invitation(&file, budget)?,
            _ => read_file(&file, &mut kind, self.builder, budget),
        };
        self.builder.mail.links.extend_from_slice(&findings.links);
        self.builder.mail.password_field |= findings.has_password_field;
        if let Some(name) = self.choose_listed_name(&file, kind, &findings) {
            let attachment = Attachment::new(&name, &file.media_type, &file.bytes);
            self.builder.mail.attachments.push(Attachment { kind, findings, ..attachment });
        }
        Ok(())
    }

    fn add_messages(
        &mut self,
        file: &FilePart,
        budget: &mut Budget,
    ) -> Result<Findings, MailError> {
        let mut findings = Findings::default();
        for bytes in mbox::split_messages(&file.bytes) {
            budget.count_part()?;
            let message =
                bytes.and_then(|bytes| budget.nested(|budget| format::parse(&bytes, budget)));
            if message.is_err() {
                findings.unread_reason = Some(UnreadReason::Malformed);
            }
            self.builder.add_message(message)?;
        }
        Ok(findings)
    }

    /// A client displays an invitation as part of the message.
    fn add_invitation(
        &mut self,
        file: &FilePart,
        budget: &mut Budget,
    ) -> Result<Findings, MailError> {
        let Invitation { text, links, files } =
            calendar::parse(&file.bytes, file.charset.as_deref(), budget)?;
        self.calendar_text += &text;
        for file in files {
            budget.count_part()?;
            budget.count_unpacked(file.bytes.len())?;
            self.builder.add_file(file);
        }
        Ok(Findings { links, ..Findings::default() })
    }

    /// Returns `None` for an inline image, and for a nameless message or invitation.
    fn choose_listed_name(
        &mut self,
        file: &FilePart,
        kind: AttachmentKind,
        findings: &Findings,
    ) -> Option<String> {
        use AttachmentKind::{Calendar, Html, Image, Message, Pdf, Svg, Text, Unknown};
        let has_image_extension = file.has_extension(&IMAGE_EXTENSIONS);
        let is_declared_image = file.media_type.starts_with("image/") || has_image_extension;
        let is_image = match kind {
            Image => true,
            Text | Unknown => is_declared_image,
            Svg => is_declared_image && file.name.is_none() && !findings.has_script,
            // Word compresses metafiles with gzip.
            _ => file.has_extension(&["emz", "wmz"]) && !findings.has_executable,
        };
        self.image_count += usize::from(is_image);
        self.builder.mail.has_large_image |= is_image && findings.has_large_image;
        // Some clients name an image after its Content-ID, which ends in a host name. A script
        // host would still run an image that has a script's extension.
        let is_content_id = |name: &str| {
            kind == Image
                && name.contains('@')
                && !file.has_extension(&["bat", "cmd", "hta", "htm", "html", "js", "vbs", "wsf"])
        };
        let is_inline = is_image
            && file.name.as_deref().is_none_or(|name| {
                file.has_content_id
                    && !file.is_attachment
                    && (has_image_extension || !name.contains('.') || is_content_id(name))
            });
        if is_inline {
            let is_unscanned = matches!(
                findings.unread_reason,
                Some(UnreadReason::LimitExceeded(_) | UnreadReason::ParserPanic)
            );
            if !is_unscanned || std::mem::replace(&mut self.has_unread_inline_image, true) {
                return None;
            }
        }
        // A forward is named after its subject, and "Notes on Node.js" is not a script.
        let is_named_after_subject = kind == Message
            && file.is_declared_message()
            && findings.unread_reason.is_none()
            && !file.has_extension(&["eml", "emlx", "msg"]);
        Some(match (&file.name, kind) {
            (Some(name), _) if is_named_after_subject && name.contains('.') => {
                format!("{name}.eml")
            }
            (Some(name), _) => name.clone(),
            (None, Message | Calendar) => return None,
            (None, Html) => "unnamed.html".into(),
            (None, Svg) => "unnamed.svg".into(),
            (None, Pdf) => "unnamed.pdf".into(),
            (None, _) => "unnamed".into(),
        })
    }
}

#[cfg(feature = "attachments")]
use super::content::read_file;

#[cfg(not(feature = "attachments"))]
fn read_file(
    _: &FilePart,
    _: &mut AttachmentKind,
    _: &mut MailBuilder,
    _: &mut Budget,
) -> Findings {
    Findings { unread_reason: Some(UnreadReason::Disabled), ..Findings::default() }
}
