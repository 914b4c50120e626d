//! Each table once, for the terminal, the page and the card.

mod advice;
mod data;
mod results;
mod training;

pub(crate) use self::{advice::*, data::*, results::*, training::*};
