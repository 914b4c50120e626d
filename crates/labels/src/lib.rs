//! Classes, training labels, class probabilities and the decision rule.

mod label;
mod probabilities;

pub use label::{Class, Label, UnknownLabel};
pub use probabilities::{DEFAULT_THRESHOLD, Probabilities};
