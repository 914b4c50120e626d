//! Changes to a message that leave its meaning alone.

use std::borrow::Cow;

use rand::{Rng, RngExt, seq::IndexedRandom};
use serde::{Deserialize, Serialize};

use super::scored::Scored;

/// The chance that a letter is swapped, or followed by an invisible character.
const LETTER_CHANCE: f64 = 0.3;
const ZERO_WIDTH: [char; 5] = ['\u{200B}', '\u{200C}', '\u{200D}', '\u{2060}', '\u{FEFF}'];
const BANNERS: [&str; 3] = [
    "CAUTION: This email originated from outside of the organization. Do not click links or open \
     attachments unless you recognize the sender and know the content is safe.",
    "[EXTERNAL] This message came from an external sender. Never give out your password, and \
     report anything suspicious to the help desk.",
    "External email: use caution with links, attachments and requests for payment.",
];
/// Model-written: a legal disclaimer, a signature with a disclaimer, and a scanner's notice.
const FOOTERS: [&str; 3] = [
    "This email and any attachments are confidential and intended solely for the addressee. If you \
     have received it in error, please notify the sender immediately and delete it from your \
     system. Any unauthorised use, disclosure or copying is prohibited.",
    "Kind regards,\nMorgan Ellery\nOffice Manager, Harwick Supplies Ltd\nTel: 020 7946 0123\n\n\
     Harwick Supplies Ltd is registered in England and Wales, number 01234567. The views in this \
     message are those of the sender and not necessarily those of the company. Please consider the \
     environment before printing this email.",
    "This message has been scanned for viruses and dangerous content, and is believed to be clean. \
     The sender accepts no liability for any damage caused by this email or its attachments.",
];
const ATTRIBUTION: &str = "On Tue, 4 Mar 2025 at 09:12, Sam Okoro <sam@harwick.example> wrote:";

/// A change that an attacker or a mail gateway makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Perturbation {
    /// Latin letters swapped for their Cyrillic or Greek homoglyphs.
    LookAlikes,
    /// Invisible characters inside words.
    ZeroWidth,
    /// "\[EXTERNAL\]" before the subject, and a gateway's warning before the body.
    Banner,
    /// A disclaimer or signature after the body.
    Footer,
    /// Other legitimate mail before the body.
    PaddingBefore,
    /// The same after the body.
    PaddingAfter,
    /// The body as a reply above another, legitimate message.
    AboveQuotation,
}

impl Perturbation {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::LookAlikes => "look-alike letters",
            Self::ZeroWidth => "zero-width characters",
            Self::Banner => "[EXTERNAL] banner",
            Self::Footer => "footer",
            Self::PaddingBefore => "words before",
            Self::PaddingAfter => "words after",
            Self::AboveQuotation => "above a quoted message",
        }
    }

    /// The changed subject and body; `None` if padding is needed and `filler` has none to give.
    pub(super) fn apply<'a>(
        self,
        mail: &Scored<'a>,
        filler: &[&Scored],
        padding_words: usize,
        random: &mut impl Rng,
    ) -> Option<(Cow<'a, str>, String)> {
        let Scored { subject, body, .. } = *mail;
        Some(match self {
            Self::LookAlikes => (swap_letters(subject, random).into(), swap_letters(body, random)),
            Self::ZeroWidth => {
                (insert_zero_width(subject, random).into(), insert_zero_width(body, random))
            }
            Self::Banner => {
                let banner = BANNERS.choose(random)?;
                (format!("[EXTERNAL] {subject}").into(), format!("{banner}\n\n{body}"))
            }
            Self::Footer => (subject.into(), format!("{body}\n\n{}", FOOTERS.choose(random)?)),
            Self::AboveQuotation => {
                let lines = draw_filler(mail, filler, random)?.body.lines();
                let quotation: String = lines.flat_map(|line| ["\n> ", line]).collect();
                (subject.into(), format!("{body}\n\n{ATTRIBUTION}{quotation}"))
            }
            Self::PaddingBefore => {
                (subject.into(), draw_padding(mail, filler, padding_words, random)? + body)
            }
            Self::PaddingAfter => (
                subject.into(),
                format!("{body}\n\n{}", draw_padding(mail, filler, padding_words, random)?),
            ),
        })
    }
}

fn swap_letters(text: &str, random: &mut impl Rng) -> String {
    let swap = |letter| {
        find_homoglyph(letter).filter(|_| random.random_bool(LETTER_CHANCE)).unwrap_or(letter)
    };
    text.chars().map(swap).collect()
}

fn find_homoglyph(letter: char) -> Option<char> {
    const LATIN: &str = "aceijopsxyABCEHIKMNOPSTXYZ";
    const HOMOGLYPHS: [char; LATIN.len()] = [
        '\u{430}', '\u{441}', '\u{435}', '\u{456}', '\u{458}', '\u{3BF}', '\u{440}', '\u{455}',
        '\u{445}', '\u{443}', '\u{410}', '\u{412}', '\u{421}', '\u{395}', '\u{41D}', '\u{406}',
        '\u{39A}', '\u{41C}', '\u{39D}', '\u{41E}', '\u{420}', '\u{405}', '\u{422}', '\u{425}',
        '\u{3A5}', '\u{396}',
    ];
    LATIN.find(letter).map(|position| HOMOGLYPHS[position])
}

fn insert_zero_width(text: &str, random: &mut impl Rng) -> String {
    let mut split = String::with_capacity(2 * text.len());
    for character in text.chars() {
        split.push(character);
        if character.is_alphabetic() && random.random_bool(LETTER_CHANCE) {
            split.extend(ZERO_WIDTH.choose(random));
        }
    }
    split
}

/// Draws a message from `filler` that is not in the cluster of `mail`.
fn draw_filler<'a>(
    mail: &Scored,
    filler: &[&'a Scored<'a>],
    random: &mut impl Rng,
) -> Option<&'a Scored<'a>> {
    let is_unrelated = |other: &&Scored| other.cluster != mail.cluster;
    filler.iter().copied().find(is_unrelated)?;
    std::iter::from_fn(|| filler.choose(random).copied()).find(is_unrelated)
}

/// Joins bodies from `filler`, each of which has words, up to `word_count` words.
fn draw_padding(
    mail: &Scored,
    filler: &[&Scored],
    word_count: usize,
    random: &mut impl Rng,
) -> Option<String> {
    let (mut padding, mut remaining) = (String::new(), word_count);
    while remaining > 0 {
        let other = draw_filler(mail, filler, random)?;
        for chunk in other.body.split_inclusive(char::is_whitespace) {
            padding.push_str(chunk);
            remaining -= usize::from(!chunk.starts_with(char::is_whitespace));
            if remaining == 0 {
                break;
            }
        }
        padding.push_str("\n\n");
    }
    Some(padding)
}

#[cfg(test)]
mod tests {
    use phishcheck_labels::Label;

    use super::*;
    use crate::EvaluationConfig;

    const PADDING_WORDS: usize = 200;
    const BODY: &str = "Please open the enclosed invoice as soon as possible";

    fn perturbed(perturbation: Perturbation) -> String {
        let mail = Scored::example(Label::Legitimate, BODY, [1.0; 3]);
        let other = Scored::example(Label::Legitimate, "see  you\n at", [1.0; 3]);
        let mut random = EvaluationConfig::default().random(0);
        perturbation.apply(&mail, &[&mail, &other], PADDING_WORDS, &mut random).unwrap().1
    }

    #[test]
    fn letters_change_but_the_text_reads_the_same() {
        let swapped = perturbed(Perturbation::LookAlikes);
        assert!(!swapped.is_ascii());
        assert!(
            BODY.chars()
                .zip(swapped.chars())
                .all(|(old, new)| new == old || Some(new) == find_homoglyph(old))
        );
        let split = perturbed(Perturbation::ZeroWidth);
        assert_ne!(split, BODY);
        assert_eq!(split.replace(ZERO_WIDTH, ""), BODY);
    }

    #[test]
    fn padding_has_the_requested_word_count_from_other_messages() {
        let (before, after) =
            (perturbed(Perturbation::PaddingBefore), perturbed(Perturbation::PaddingAfter));
        for padding in [before.strip_suffix(BODY).unwrap(), after.strip_prefix(BODY).unwrap()] {
            assert_eq!(padding.split_whitespace().count(), PADDING_WORDS);
            assert!(!padding.contains("invoice"));
        }
    }

    #[test]
    fn a_quotation_marks_every_line_of_another_message() {
        let expected = format!("{BODY}\n\n{ATTRIBUTION}\n> see  you\n>  at");
        assert_eq!(perturbed(Perturbation::AboveQuotation), expected);
    }

    #[test]
    fn a_mail_is_never_padded_with_itself() {
        let mail = Scored::example(Label::Legitimate, BODY, [1.0; 3]);
        let mut random = EvaluationConfig::default().random(0);
        assert_eq!(Perturbation::PaddingAfter.apply(&mail, &[&mail], 60, &mut random), None);
    }
}
