//! Finds the "external sender" warning that a mail server puts on top of a message. It is on mail of
//! every class, yet scores as phishing. Only the words below are ever skipped, so a sender
//! can hide little in one.

/// The only words that a banner can contain.
const WORDS: &str = "a an and any anything are attachment attachments be before came can careful care caution \
    cautious certain clicking click comes company confirm content contents do doubt e-mail email emails \
    especially exercise expected expecting ext external externally files follow from has have if in is it \
    know candidate link links mail message network not notice of on open opening or organisation organization \
    originated originates our outside please received recognise recognize reply responding safe sender \
    senders sent source sources sure take that the them they this to trust unknown unless url urls use \
    verify warning was were when with you your";
const MARKERS: [&str; 4] = ["ext", "external", "externally", "outside"];
/// A banner without brackets has at least this many words.
const MIN_WORDS: usize = 4;
/// No banner is longer.
const MAX_BYTES: usize = 600;

/// The length in bytes of the banner at the start of a subject or body; 0 if there is none.
pub fn banner_length(text: &str) -> usize {
    let (mut length, mut end, mut has_marker) = (0, 0, false);
    let mut word_count = 0;
    for chunk in text[..text.floor_char_boundary(MAX_BYTES)].split_inclusive(char::is_whitespace) {
        // What follows the banner's paragraph is the sender's own, whatever its words.
        if word_count >= MIN_WORDS && length == end && text[..end].ends_with("\n\n") {
            break;
        }
        end += chunk.len();
        let word = chunk.trim_matches(|character: char| !character.is_alphanumeric());
        let matches_word = |candidate: &str| candidate.eq_ignore_ascii_case(word);
        if !word.is_empty() && !WORDS.split(' ').any(matches_word) {
            break;
        }
        word_count += usize::from(!word.is_empty());
        has_marker |= MARKERS.into_iter().any(matches_word);
        let ends_tag = chunk.trim_end().ends_with([']', ':', '*']);
        let ends_sentence = chunk.ends_with('\n') || chunk.trim_end().ends_with(['.', '!']);
        if has_marker && (ends_tag || ends_sentence && word_count >= MIN_WORDS) {
            length = end;
        }
    }
    length
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_banner_is_skipped() {
        let cases = [
            ("[EXTERNAL] Your invoice", "Your invoice"),
            (
                "CAUTION: This email came from outside the company. Do not open links.\nPlease pay",
                "Please pay",
            ),
            ("** External sender **\nDear Kim", "Dear Kim"),
            (
                "This external email is to confirm your password.",
                "This external email is to confirm your password.",
            ),
            (
                "This mail is from outside.\n\nPlease verify your email.",
                "Please verify your email.",
            ),
            ("Please click the link. Thanks", "Please click the link. Thanks"),
        ];
        for (text, rest) in cases {
            assert_eq!(&text[super::banner_length(text)..], rest);
        }
    }
}
