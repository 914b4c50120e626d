//! The training loop: samples openings, random crops, and the currently worst windows.

use rand::{Rng, RngExt, seq::IndexedRandom};

use crate::{Fit, Target};

/// A window is searched for in a region of this many bytes, which bounds the cost of a sample.
const SEARCH_BYTES: usize = 2500;

/// A labelled text.
#[derive(Clone, Debug)]
pub struct Document {
    /// The preprocessed subject and body.
    pub text: String,
    /// The number of bytes of `text` that are part of every window.
    pub prefix_length: usize,
    /// The label.
    pub target: Target,
}

/// How examples are sampled from documents.
#[derive(Clone, Debug)]
pub struct Sampling {
    /// The number of examples.
    pub sample_count: usize,
    /// The first step's learning rate, which decays linearly to zero.
    pub learning_rate: f32,
    /// The fraction of each example's terms that are dropped.
    pub dropout: f64,
    /// The fraction of examples that are a document's worst window under the current weights: a
    /// hard negative of a legitimate document, or the lure of an unwanted one.
    pub window_fraction: f64,
    /// The sizes of those windows, in [`words`](crate::words).
    pub window_sizes: Vec<usize>,
    /// The fraction of the other examples that are random crops. The rest are openings.
    pub crop_fraction: f64,
    /// The minimum and maximum length of a crop.
    pub crop_bytes: [usize; 2],
    /// The length of an opening.
    pub opening_bytes: usize,
    /// The fraction of examples, of either class, to which legitimate text is added.
    pub splice_fraction: f64,
}

impl Fit {
    /// Takes `sampling.sample_count` steps. `sample_document` returns a random document, and
    /// `sample_filler` a random legitimate one.
    pub fn train<'a, R: Rng>(
        &mut self,
        sampling: &Sampling,
        sample_document: impl Fn(&mut R) -> &'a Document,
        sample_filler: impl Fn(&mut R) -> &'a Document,
        random: &mut R,
    ) {
        let mut example = String::new();
        for step in 0..sampling.sample_count {
            let document = sample_document(random);
            example.clear();
            // Testing the fraction first keeps the random stream of a model without windows.
            if sampling.window_fraction > 0.0 && random.random_bool(sampling.window_fraction) {
                let size = *sampling.window_sizes.choose(random).expect("there is a window size");
                let (prefix, body) = document.text.split_at(document.prefix_length);
                example.extend([prefix, sample_crop(body, [SEARCH_BYTES; 2], random)]);
                let window = self.find_worst_window(&example, prefix.len(), size);
                example.truncate(window.end);
                example.drain(prefix.len()..window.start);
            } else if random.random_bool(sampling.crop_fraction) {
                example.push_str(sample_crop(&document.text, sampling.crop_bytes, random));
            } else {
                example.push_str(truncate_at_word(&document.text, sampling.opening_bytes));
            }
            if sampling.splice_fraction > 0.0 && random.random_bool(sampling.splice_fraction) {
                // The windows of a padded text are at most about half filler. Terms have no order,
                // so appending it also stands for a banner.
                let filler = sample_filler(random);
                let bytes = [example.len() / 8 + 1, example.len() + 1];
                example.extend([
                    " ",
                    sample_crop(&filler.text[filler.prefix_length..], bytes, random),
                ]);
            }
            let remaining = 1.0 - step as f32 / sampling.sample_count as f32;
            let keep = || !random.random_bool(sampling.dropout);
            self.learn_with_dropout(
                &example,
                document.target,
                sampling.learning_rate * remaining,
                keep,
            );
        }
    }
}

/// A crop of log-uniform length within `bytes`. Half of them start `text`, and a fifth end it.
fn sample_crop<'a>(text: &'a str, bytes: [usize; 2], random: &mut impl Rng) -> &'a str {
    let [min_bytes, max_bytes] = bytes.map(|bytes| bytes as f32);
    let length = (min_bytes * (max_bytes / min_bytes).powf(random.random())) as usize;
    let max_offset = text.len().saturating_sub(length);
    let skipped = match random.random_range(0..10) {
        _ if max_offset == 0 => "",
        0..5 => "",
        5..7 => truncate_at_word(text, max_offset),
        _ => truncate_at_word(text, random.random_range(0..max_offset)),
    };
    truncate_at_word(&text[skipped.len()..], length)
}

/// About the first `bytes` of `text`, extended to the end of a word if one is near.
pub fn truncate_at_word(text: &str, bytes: usize) -> &str {
    let end = text.floor_char_boundary(bytes);
    let space = text[end..].bytes().take(30).position(|byte| byte == b' ');
    &text[..end + space.unwrap_or(0)]
}
