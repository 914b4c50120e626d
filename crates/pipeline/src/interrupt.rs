//! Pauses training from another thread or a signal handler.

use std::sync::atomic::{AtomicBool, Ordering};

/// A request to save the current training run and stop.
#[derive(Debug, Default)]
pub struct Interrupt {
    requested: AtomicBool,
    deferring: AtomicBool,
}

impl Interrupt {
    /// Asks training to stop at its next step. Returns whether the process may exit at once, which
    /// holds for a first request outside training, since every other write is atomic.
    pub fn request(&self) -> bool {
        // A second request must not cut the save short: `timeout` and its like send two signals.
        let is_first = !self.requested.swap(true, Ordering::SeqCst);
        is_first && !self.deferring.load(Ordering::SeqCst)
    }

    /// Runs `work`, during which a request only sets the flag that `work` receives.
    pub fn defer<T>(&self, work: impl FnOnce(&AtomicBool) -> T) -> T {
        self.deferring.store(true, Ordering::SeqCst);
        let result = work(&self.requested);
        self.deferring.store(false, Ordering::SeqCst);
        result
    }

    pub(crate) fn is_requested(&self) -> bool {
        self.requested.load(Ordering::SeqCst)
    }
}
