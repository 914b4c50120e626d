//! The stages as a caller sees them, on a small made-up corpus.

mod checkpoints;
mod experiments;
mod finetuning;
mod fixture;
mod ngrams;
mod pretraining;
mod resume;
mod stops;
mod tokenizer;
