//! Recognises the sentences of a cover note that ask about the message it forwards.
//!
//! "Is this a scam? It wants my password" has the words of phishing, so the model flags it. Skipping
//! such a note would let any phishing message add the question, so only the sentences that ask or
//! report are removed, and the rest is scored.

/// A longer text is a message in its own right.
const MAX_NOTE_BYTES: usize = 4000;

/// Words with which people doubt a mail.
const DOUBT_PHRASES: &str = "scam|scams|scammer|scammers|scammed|phish|phishing|phishy|spam|junk|legit|\
    legitimate|genuine|authentic|suspicious|suspect|dodgy|fishy|sketchy|fake|bogus|hoax|fraud|\
    fraudulent|spoof|spoofed|virus|malware|malicious|dangerous|hacked|safe|real|really|trust|trick|\
    worried|concerned|nervous|odd|weird|strange|ok|okay|should i|should we|not sure|unsure|\
    expecting|who they say|look right|looks off";
/// Words with which they speak of themselves or of the mail, and not to a victim.
const REPORT_PHRASES: &str = "i|me|my|it says|it said|it asks|it wants|it claims|it looks|it seems|it s|\
    it is|they|asking us|asks us|we got|we received|we were|we have not|we haven t|looks|think|\
    whether";
/// Words with which they ask for an opinion.
const APPEAL_PHRASES: &str = "a look|check this|check it|advise|let me know|let us know|you check|\
    you confirm|you tell|you think|you verify|you help|please help|thank you";
/// Words that are a doubt in themselves, in a question: "Can you check this before I pay?"
const CHECK_PHRASES: &str = "check this|check it|you check";
/// A sentence of no more words needs no speaker to be a doubt: "Possible phishing."
const MAX_FRAGMENT_WORDS: usize = 6;

/// Returns `note` without the sentences that report or ask about the forwarded message. Returns
/// `None` if `note` is longer than `MAX_NOTE_BYTES` or has no sentence that doubts the message.
pub(crate) fn strip_report_sentences(note: &str) -> Option<String> {
    if note.len() > MAX_NOTE_BYTES {
        return None;
    }
    let mut is_user_report = false;
    let mut rest = String::new();
    for sentence in split_sentences(note) {
        let lower = sentence.to_lowercase();
        let words = lower.split(|letter: char| !letter.is_alphanumeric());
        let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
        let has = |phrases| contains_phrase(&words, phrases);
        let is_question = sentence.trim_end().ends_with('?');
        let has_doubt = has(DOUBT_PHRASES)
            && (is_question || has(REPORT_PHRASES) || words.len() <= MAX_FRAGMENT_WORDS);
        // Phishing addresses its reader. A note does so only to ask or quote.
        let addresses_reader = has("you|your");
        if has_doubt && (is_question || !has("your")) || is_question && has(CHECK_PHRASES) {
            is_user_report = true;
        } else if sentence.contains("://")
            || !(has(APPEAL_PHRASES) || has(REPORT_PHRASES) && !addresses_reader)
        {
            rest.push_str(sentence);
        }
    }
    is_user_report.then_some(rest)
}

/// Splits after `.`, `?` or `!` before white space, and at blank lines.
fn split_sentences(text: &str) -> impl Iterator<Item = &str> {
    let mut previous = ' ';
    text.split_inclusive(move |letter: char| {
        let before = std::mem::replace(&mut previous, letter);
        letter.is_whitespace() && matches!(before, '.' | '?' | '!')
            || (before, letter) == ('\n', '\n')
    })
}

/// Whether `words` contain one of `phrases`, which are separated by `|`.
fn contains_phrase(words: &[&str], phrases: &str) -> bool {
    phrases.split('|').map(|phrase| phrase.split(' ')).any(|phrase| {
        words.windows(phrase.clone().count()).any(|run| run.iter().copied().eq(phrase.clone()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn questions_and_reports_are_removed_and_demands_remain() {
        let cases = [
            ("Is this a scam? It wants my password. Could you take a look?", Some("")),
            ("Can you check this before I pay the invoice?", Some("")),
            ("Possible phishing. Ada", Some("Ada")),
            ("Is this real? I need you to buy gift cards.", Some("I need you to buy gift cards.")),
            ("We saw suspicious use of your card. Sign in to stay safe from fraud today.", None),
            ("The new rota is below.", None),
        ];
        for (note, expected) in cases {
            assert_eq!(strip_report_sentences(note).as_deref(), expected, "{note}");
        }
    }
}
