//! Resource accounting for one message.

use unicode_normalization::char::{decompose_canonical, decompose_compatible};

use crate::{Limit, MailError};

/// The resources that one message and its attachments have used so far.
#[derive(Debug, Default)]
pub(crate) struct Budget {
    depth: usize,
    parts: usize,
    links: usize,
    unpacked: usize,
    layers: usize,
    text_bytes: usize,
    text_expansion_bytes: usize,
    pub(crate) style_work: usize,
    #[cfg(feature = "attachments")]
    pub(crate) extraction: phishcheck_extract::Budget,
}

impl Budget {
    /// Runs `read` one nesting level deeper.
    pub(crate) fn nested<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, MailError>,
    ) -> Result<T, MailError> {
        Limit::Nesting.check(self.depth + 1)?;
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    pub(crate) fn count_part(&mut self) -> Result<(), MailError> {
        self.parts += 1;
        Limit::Parts.check(self.parts)
    }

    pub(crate) fn count_link(&mut self) -> Result<(), MailError> {
        self.links += 1;
        Limit::Links.check(self.links)
    }

    pub(crate) fn count_layers(&mut self, count: usize) -> Result<(), MailError> {
        self.layers += count;
        Limit::Layers.check(self.layers)
    }

    /// Counts `text` and the bytes that compatibility normalisation (NFKC) adds to it. Scoring time
    /// is linear in their sum, and one character such as U+FDFA expands elevenfold.
    pub(crate) fn count_text(&mut self, text: &str) -> Result<(), MailError> {
        self.text_bytes += text.len();
        Limit::Text.check(self.text_bytes)?;
        if text.is_ascii() {
            return Ok(());
        }
        // No character before U+2000 has a much longer compatibility decomposition.
        for character in text.chars().filter(|&character| character >= '\u{2000}') {
            let (mut canonical_len, mut compatible_len) = (0, 0_usize);
            decompose_canonical(character, |part| canonical_len += part.len_utf8());
            decompose_compatible(character, |part| compatible_len += part.len_utf8());
            self.text_expansion_bytes += compatible_len.saturating_sub(canonical_len);
            Limit::TextExpansion.check(self.text_expansion_bytes)?;
        }
        Ok(())
    }

    pub(crate) fn count_unpacked(&mut self, bytes: usize) -> Result<(), MailError> {
        self.unpacked = self.unpacked.saturating_add(bytes);
        Limit::Unpacked.check(self.unpacked)
    }
}
