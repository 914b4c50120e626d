//! Hashed n-gram features, their linear fit, and pooling over windows.
//!
//! A text is a set of terms: its words, each with its character n-grams, and its word pairs. Two
//! logistic regressions read their TF-IDF vector: one for "unwanted", one for phishing against
//! spam. They score overlapping [`Windows`] of the text, and the most unwanted windows decide.
//!
//! ```
//! use phishcheck_ngram::{Fit, Target, Windows};
//!
//! let examples = [("lunch at noon", 0.0), ("claim your prize", 1.0)];
//! let mut fit = Fit::new(12, examples.iter().map(|(text, _)| *text));
//! for (text, unwanted) in examples.repeat(20) {
//!     fit.learn(text, Target { unwanted, phishing: None }, 1.0);
//! }
//! let ngrams = fit.finish_with_windows(Windows::new(&[4, 16]));
//! assert!(ngrams.score("a prize", 0).unwanted > ngrams.score("a lunch", 0).unwanted);
//! ```

mod fit;
mod log_sum_exp;
mod passages;
mod score;
mod scored_terms;
mod table;
mod terms;
#[cfg(feature = "train")]
mod train;
mod windows;

pub use fit::{Fit, Target};
pub use log_sum_exp::{BranchSample, fit_branches, log_sum_exp, sigmoid};
pub use passages::Passages;
pub use score::{NgramScore, mean_phishing_log_odds};
pub use table::{Ngrams, NgramsError};
pub use terms::words;
#[cfg(feature = "train")]
pub use train::{Document, Sampling, truncate_at_word};
pub use windows::{MAX_PENALISED_WORDS, Windows, log_length_ratio, shared_prefix_length};
