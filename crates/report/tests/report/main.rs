//! Evaluation, page and card, from a real corpus and model.

mod card;
mod evaluate;
mod fixture;
mod page;
