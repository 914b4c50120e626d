//! Findings about content that is hidden from filters.

use crate::{
    Legibility, Quoted,
    confusable::find_obfuscated_word,
    context::Context,
    finding::{Findings, record},
};

/// A newsletter's hidden preview line is shorter than this.
const MIN_FILLER_CHARACTERS: usize = 500;
/// Less hidden text is a spacer.
const MIN_HIDDEN_CHARACTERS: usize = 10;

pub(crate) fn check(context: &Context, legibility: Legibility, findings: &mut Findings) {
    let mail = context.mail;
    let hidden_count = mail.hidden_characters();
    if hidden_count >= MIN_FILLER_CHARACTERS.max(mail.body().len() / 2) {
        record!(
            findings,
            HiddenFiller,
            "It hides {hidden_count} characters of text from the reader, which is a way to mislead filters."
        );
    } else if hidden_count >= MIN_HIDDEN_CHARACTERS {
        record!(
            findings,
            HiddenText,
            "It hides {hidden_count} characters of text, as newsletters do for their preview line."
        );
    }
    if let Some(word) =
        context.sender_name().into_iter().chain([mail.subject()]).find_map(find_obfuscated_word)
    {
        record!(
            findings,
            DisguisedLetters,
            "The word {} is spelt with look-alike or invisible characters, which is a way to mislead filters.",
            Quoted(word)
        );
    }
    let is_reputable = context.sender_reputation().is_ranked()
        && context.find_unvouched_link().is_none()
        || context.is_known_sender();
    if legibility == Legibility::OnlyImages
        && context.sender.is_some()
        && !context.links.is_empty()
        && !is_reputable
    {
        record!(
            findings,
            ImageOnly,
            "It consists of images and links with almost no text, which hides its content from filters."
        );
    }
}
