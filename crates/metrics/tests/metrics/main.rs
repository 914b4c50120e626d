//! The metrics, against scikit-learn, the study and theory.

mod bootstrap;
mod scikit_learn;
mod study;
