//! The word lists of boilerplate, and the tokenizer that looks words up in them.
//!
//! A list file has `[class ...]` headings, each followed by entries separated by white space.
//! Entries are lowercase without diacritics; `_` joins the words of a phrase and a final `*`
//! matches any suffix. The longest entry wins. An entry under several headings has all their classes.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, Anchored, Input, MatchKind, StartKind};
use unicode_normalization::char::{decompose_canonical, is_combining_mark};

const SOURCES: [&str; 9] = [
    include_str!("lexicon/en.txt"),
    include_str!("lexicon/de.txt"),
    include_str!("lexicon/es.txt"),
    include_str!("lexicon/fr.txt"),
    include_str!("lexicon/it.txt"),
    include_str!("lexicon/nl.txt"),
    include_str!("lexicon/nordic.txt"),
    include_str!("lexicon/pl.txt"),
    include_str!("lexicon/pt.txt"),
];

/// The class of a token.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    /// Articles, pronouns, prepositions and auxiliaries.
    Function,
    /// Guards the `Action` tokens of its whole clause.
    Negation,
    /// Guards the `Action` tokens that follow it in its clause.
    Condition,
    /// Starts a new clause.
    Conjunction,
    /// Extends a negation over a comma-separated list.
    Disjunction,
    /// Occurs in boilerplate, but is no evidence of it.
    Vocabulary,
    /// Evidence of a legal or fraud notice.
    Legal,
    /// Evidence of a gateway banner.
    Banner,
    /// Evidence of a mailing list footer.
    List,
    /// Sufficient evidence without a second term.
    Strong,
    /// Permits a URL in its sentence.
    Link,
    /// Occurs in boilerplate only when guarded: "do not *click*", "if *bank* details change".
    Action,
    /// Never occurs in boilerplate.
    Request,
    SignOff,
    /// A job title or a company form.
    Title,
    /// Occurs in signatures.
    Signature,
    /// Starts a mail client's footer.
    Mobile,
    Device,
    /// Not in the lexicon, and starts with an uppercase letter.
    Capitalised,
    /// Not in the lexicon, and starts with any other letter.
    Unknown,
    Number,
    Url,
    Email,
    Comma,
    /// `;`, `:` or a dash between spaces.
    Separator,
}

const HEADINGS: [(&str, Class); 18] = [
    ("function", Class::Function),
    ("negation", Class::Negation),
    ("condition", Class::Condition),
    ("conjunction", Class::Conjunction),
    ("disjunction", Class::Disjunction),
    ("vocabulary", Class::Vocabulary),
    ("legal", Class::Legal),
    ("banner", Class::Banner),
    ("list", Class::List),
    ("strong", Class::Strong),
    ("link", Class::Link),
    ("action", Class::Action),
    ("request", Class::Request),
    ("sign-off", Class::SignOff),
    ("title", Class::Title),
    ("signature", Class::Signature),
    ("mobile", Class::Mobile),
    ("device", Class::Device),
];

/// A word, a phrase of the lexicon, an address or a punctuation mark, as a set of classes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Token(u32);

impl Token {
    fn with(self, class: Class) -> Self {
        Self(self.0 | 1 << class as u32)
    }

    pub(super) fn is(self, class: Class) -> bool {
        self.0 & 1 << class as u32 != 0
    }

    pub(super) fn is_any(self, classes: &[Class]) -> bool {
        classes.iter().any(|&class| self.is(class))
    }

    pub(super) fn is_punctuation(self) -> bool {
        self.is_any(&[Class::Comma, Class::Separator])
    }
}

struct Lexicon {
    automaton: AhoCorasick,
    /// Indexed by pattern identifier.
    tokens: Vec<Token>,
}

static LEXICON: LazyLock<Lexicon> = LazyLock::new(|| {
    let mut entries = BTreeMap::<String, Token>::new();
    let mut classes = Token::default();
    for line in SOURCES.iter().flat_map(|source| source.lines()) {
        if let Some(heading) = line.strip_prefix('[') {
            classes = heading.trim_end_matches(']').split(' ').fold(Token(0), |token, name| {
                let entry = HEADINGS.iter().find(|(heading, _)| *heading == name);
                token.with(entry.expect("lexicon headings are listed in HEADINGS").1)
            });
            continue;
        }
        for entry in line.split_whitespace() {
            let pattern = entry.strip_suffix('*').map_or_else(|| format!("{entry}_"), String::from);
            entries.entry(pattern).or_default().0 |= classes.0;
        }
    }
    let automaton = AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostLongest)
        .start_kind(StartKind::Anchored)
        .prefilter(false)
        .build(entries.keys())
        .expect("the lexicon is within the automaton's size limits");
    Lexicon { automaton, tokens: entries.into_values().collect() }
});

/// An unknown word counts once per this many bytes, for scripts that are written without spaces.
const BYTES_PER_UNKNOWN_WORD: usize = 16;

/// Splits text into tokens. Reuses its buffers between calls.
#[derive(Debug, Default)]
pub(super) struct Tokenizer {
    /// The case-folded words, each followed by `_`.
    folded: String,
    /// Each word's offset in `folded`, and its class if the lexicon does not have it.
    words: Vec<(usize, Class)>,
    tokens: Vec<Token>,
}

impl Tokenizer {
    pub(super) fn tokenize(&mut self, text: &str) -> &[Token] {
        self.folded.clear();
        self.words.clear();
        self.tokens.clear();
        for chunk in text.split([' ', '\n', '<', '>']) {
            self.push_chunk(chunk);
        }
        let Lexicon { automaton, tokens } = &*LEXICON;
        let mut matched_end = 0;
        for (index, &(offset, class)) in self.words.iter().enumerate() {
            if offset < matched_end {
                continue;
            }
            let input = Input::new(&self.folded).range(offset..).anchored(Anchored::Yes);
            if let Some(entry) = automaton.find(input) {
                matched_end = entry.end();
                self.tokens.push(tokens[entry.pattern()]);
            } else {
                let end = self.words.get(index + 1).map_or(self.folded.len(), |word| word.0);
                let count = (end - offset).div_ceil(BYTES_PER_UNKNOWN_WORD);
                self.tokens.extend(std::iter::repeat_n(Token(0).with(class), count));
            }
        }
        &self.tokens
    }

    fn push_chunk(&mut self, chunk: &str) {
        if matches!(chunk, "-" | "–" | "—") {
            return self.push_symbol(Class::Separator);
        }
        if chunk.split(['\'', '’']).next() == Some("I") {
            // Lowercase `i` is an article or a conjunction in other languages.
            return self.push_symbol(Class::Request);
        }
        if let Some(class) = classify_address(chunk) {
            if chunk.contains("/listinfo/") {
                self.push_chunk("listinfo");
            }
            return self.push_symbol(class);
        }
        let mut is_in_word = false;
        for character in chunk.chars().chain([' ']) {
            if character.is_alphanumeric() {
                if !is_in_word {
                    let class = match character {
                        _ if character.is_numeric() => Class::Number,
                        _ if character.is_uppercase() => Class::Capitalised,
                        _ => Class::Unknown,
                    };
                    self.words.push((self.folded.len(), class));
                    is_in_word = true;
                }
                push_folded(character, &mut self.folded);
                continue;
            }
            if std::mem::take(&mut is_in_word) {
                self.folded.push('_');
            }
            match character {
                ',' => self.push_symbol(Class::Comma),
                ';' | ':' => self.push_symbol(Class::Separator),
                '$' | '€' | '£' => self.push_symbol(Class::Request),
                _ => {}
            }
        }
    }

    fn push_symbol(&mut self, class: Class) {
        self.words.push((self.folded.len(), class));
        self.folded.push('#');
    }
}

fn classify_address(chunk: &str) -> Option<Class> {
    let chunk = chunk.trim_matches(|character: char| !character.is_alphanumeric());
    let (name, suffix) = chunk.split_once('.')?;
    if chunk.contains('@') && !chunk.contains('/') {
        return Some(Class::Email);
    }
    // A missing space after a full stop is followed by an uppercase letter.
    let is_host = name.len() > 1 && suffix.len() > 1 && suffix.starts_with(char::is_lowercase);
    (is_host || name.contains("://")).then_some(Class::Url)
}

/// Appends `character` in lowercase, without diacritics.
fn push_folded(character: char, folded: &mut String) {
    match character {
        _ if character.is_ascii() => folded.push(character.to_ascii_lowercase()),
        'ß' => folded.push_str("ss"),
        'æ' | 'Æ' => folded.push_str("ae"),
        'ø' | 'Ø' => folded.push('o'),
        'ł' | 'Ł' => folded.push('l'),
        _ => decompose_canonical(character, |part| {
            if !is_combining_mark(part) {
                folded.extend(part.to_lowercase());
            }
        }),
    }
}
