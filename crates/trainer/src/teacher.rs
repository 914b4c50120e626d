//! Models whose predictions fine-tuning distils.

use phishcheck_bpe::Tokenizer;
use phishcheck_labels::Probabilities;
use phishcheck_model::{LogOdds, Model};
use phishcheck_ngram::Ngrams;

/// A [`Teacher`](crate::Teacher)'s `predict` from `ngrams`, for the token ids of `tokenizer`.
/// Unlike a message's label, it can tell that a crop of an unwanted message is harmless.
pub fn ngram_teacher(
    ngrams: Ngrams,
    tokenizer: &Tokenizer,
) -> impl Fn(&[u32]) -> Probabilities + Sync + use<> {
    let decode = create_decoder(tokenizer);
    move |ids| {
        let text = decode(ids);
        let subject_end = text.find('\n').filter(|_| ngrams.has_windows());
        LogOdds::from(&ngrams.score(&text, subject_end.map_or(0, |end| end + 1))).probabilities()
    }
}

/// A [`Teacher`](crate::Teacher)'s `predict` from `model`, for the token ids of `tokenizer`, which
/// need not be the model's own. An output that is not finite makes the training step be skipped.
pub fn model_teacher(
    model: Model,
    tokenizer: &Tokenizer,
) -> impl Fn(&[u32]) -> Probabilities + Sync + use<> {
    let decode = create_decoder(tokenizer);
    move |ids| {
        let text = decode(ids);
        let (subject, body) = text.split_once('\n').unwrap_or(("", &text));
        let prediction = model.predict(subject, body.strip_prefix('\n').unwrap_or(body));
        prediction.map_or_else(
            |_| Probabilities::new([f64::NAN; 3]),
            |prediction| prediction.probabilities,
        )
    }
}

fn create_decoder(tokenizer: &Tokenizer) -> impl Fn(&[u32]) -> String + Sync + use<> {
    let token_bytes = tokenizer.token_bytes();
    move |ids| {
        let bytes: Vec<u8> =
            ids.iter().flat_map(|&id| &token_bytes[id as usize]).copied().collect();
        String::from_utf8_lossy(&bytes).into_owned()
    }
}
