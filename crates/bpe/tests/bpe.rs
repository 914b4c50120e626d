//! Compares the tokenizer with the `tokenizers` library's results.

use phishcheck_bpe::{SPECIAL_TOKENS, Tokenizer, TokenizerConfig};
use proptest::test_runner::{Config, RngSeed, TestRunner};

fn trained() -> Tokenizer {
    let texts = [
        "We'll reset your password at 10:30, it's easy!!  Don't wait...\n\nThe team",
        "aaaa aaab abab ba été ﬁle №1 漢字漢字 пароль \t\t 2000",
    ];
    let config = TokenizerConfig { vocabulary: 400, minimum_frequency: 1 };
    Tokenizer::train(texts.iter(), &config).unwrap()
}

#[test]
fn ids_match_the_library_with_and_without_a_prefix_space() {
    let plain = trained().to_json().to_owned();
    let prefixed = plain.replace("\"add_prefix_space\":false", "\"add_prefix_space\":true");
    assert_ne!(plain, prefixed);
    for json in [plain, prefixed] {
        let tokenizer = Tokenizer::from_json(json.as_bytes()).unwrap();
        let library = tokenizers::Tokenizer::from_bytes(&json).unwrap();
        let config = Config { cases: 600, rng_seed: RngSeed::Fixed(1), ..Config::default() };
        let text = "([ab ]|'s|'ll|password|[ \n\t\u{a0}\u{2028}]|[0-2.!']|[éﬁ№漢字п²\u{301}\u{93f}😀]){0,30}";
        let mut runner = TestRunner::new(Config { failure_persistence: None, ..config });
        let outcome = runner.run(&text, |text| {
            assert_eq!(tokenizer.encode(&text), library.encode(&*text, false).unwrap().get_ids());
            Ok(())
        });
        outcome.unwrap();
    }
}

#[test]
fn text_cannot_spell_a_special_token() {
    assert!(trained().encode("[CLS] [MASK][SEP]").iter().all(|&id| id >= SPECIAL_TOKENS));
}

#[test]
fn a_limit_gives_a_prefix_and_tokens_cover_the_text() {
    let (tokenizer, text) = (trained(), " reset your password, été");
    let all = tokenizer.tokens(text, usize::MAX);
    assert_eq!(tokenizer.tokens(text, 2), all[..2]);
    assert_eq!(&text[all[1].end..all[2].end], " password");
    assert_eq!(all.last().unwrap().end, text.len());
}

#[test]
fn other_tokenizers_are_rejected_with_the_reason() {
    let json = trained().to_json().to_owned();
    let cases = [("\"NFKC\"", "\"Lowercase\"", "NFKC"), ("[MASK]", "<mask>", "[MASK] at id 4")];
    for (from, to, reason) in cases {
        let error = Tokenizer::from_json(json.replace(from, to).as_bytes()).unwrap_err();
        assert!(error.to_string().contains(reason), "{error}");
    }
}

#[test]
fn token_bytes_give_the_text_back() {
    let (text, config) =
        (" héllo, hello wörld", TokenizerConfig { vocabulary: 280, minimum_frequency: 1 });
    let tokenizer = Tokenizer::train([text].iter(), &config).unwrap();
    let (ids, token_bytes) = (tokenizer.encode(text), tokenizer.token_bytes());
    let decoded: Vec<u8> = ids.iter().flat_map(|&id| token_bytes[id as usize].clone()).collect();
    assert!(ids.len() < 8 && decoded == text.as_bytes(), "{ids:?}");
}
