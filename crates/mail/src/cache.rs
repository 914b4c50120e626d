//! Lazily computed values that do not take part in equality.

use std::ops::Deref;
use std::sync::OnceLock;

/// A [`OnceLock`] that equals any other, so that filling it does not change how its owner compares.
#[derive(Debug, Clone)]
pub(crate) struct Cache<T>(OnceLock<T>);

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T> Deref for Cache<T> {
    type Target = OnceLock<T>;

    fn deref(&self) -> &OnceLock<T> {
        &self.0
    }
}

impl<T> PartialEq for Cache<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T> Eq for Cache<T> {}
