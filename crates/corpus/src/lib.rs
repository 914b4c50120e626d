//! Builds normalised, deduplicated, leak-checked Parquet splits from collections of mail.
//!
//! ```
//! use phishcheck_corpus::{Corpus, CorpusConfig, build, check};
//!
//! let directory = tempfile::tempdir()?;
//! let data = directory.path();
//! std::fs::write(
//!     data.join("inbox.csv"),
//!     "Subject;Body;Label\n\
//!      Lunch;Shall we meet at noon on Friday?;ham\n\
//!      Re: Lunch;Shall we meet at NOON on Friday;ham\n\
//!      Sale;The cheapest watches, only today;Spam\n",
//! )?;
//! let sources = "source = [{ name = 'inbox', path = 'inbox.csv', label = 'by-column' }]";
//! std::fs::write(data.join("sources.toml"), sources)?;
//!
//! let out = data.join("corpus");
//! build(&CorpusConfig::load(&data.join("sources.toml"))?, data, &out)?;
//! check(&out)?;
//! assert_eq!(Corpus::open(&out)?.train()?.rows().len(), 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod build;
mod check;
mod config;
mod error;
mod fingerprint;
mod label_leaks;
mod leakage_guard;
mod manifest;
mod matching;
mod message;
mod overlap;
mod read;
mod report;
mod row;
mod scrub;
mod split;
mod storage;
mod synthetic;
mod vet;

pub use build::build;
pub use check::{Check, Checks, check};
pub use config::{
    Columns, CorpusConfig, HubFiles, Labelling, Root, SourceConfig, SpamPolicy, ThreeWay,
    ValidationRule,
};
pub use error::CorpusError;
pub use label_leaks::LabelLeakToken;
pub use leakage_guard::LeakageGuard;
pub use manifest::{Count, Manifest, MessageFile, Removal, SourceSummary, SplitSummary};
pub use message::RawMessage;
pub use overlap::{Overlap, overlap};
pub use read::input_digest;
pub use report::preview;
pub use row::{Row, scored_body};
pub use scrub::Scrub;
pub use split::{Corpus, Holdout, Pretraining, Split, Train, TrainingData, Validation};
pub use synthetic::{Audit, audit, template_rows};
pub use vet::{Vetting, vet};
