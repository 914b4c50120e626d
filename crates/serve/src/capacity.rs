//! Admission control, and the queue of CPU-bound jobs.

use std::{
    panic::{self, AssertUnwindSafe},
    sync::{Arc, Mutex, PoisonError},
};

use axum::body::Bytes;
use phishcheck::{Cancellation, Detector};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};
use tracing::Span;

use crate::{Limits, api_error::ApiError};

/// Units of a [`Quota`], released on drop.
pub(crate) type Permit = OwnedSemaphorePermit;

/// A semaphore that fails instead of waiting.
pub(crate) struct Quota(Arc<Semaphore>);

impl Quota {
    pub(crate) fn new(permit_count: usize) -> Self {
        Self(Arc::new(Semaphore::new(permit_count.min(Semaphore::MAX_PERMITS))))
    }

    pub(crate) fn try_acquire(&self, permit_count: usize) -> Result<Permit, ApiError> {
        let permit_count = permit_count.try_into().map_err(|_| ApiError::Overloaded)?;
        Arc::clone(&self.0).try_acquire_many_owned(permit_count).map_err(|_| ApiError::Overloaded)
    }
}

/// The bytes that one request holds of a [`Quota`]. They are released when the last clone is dropped.
#[derive(Clone)]
pub(crate) struct BodyPermit(Arc<Mutex<Permit>>);

impl BodyPermit {
    pub(crate) fn new(quota: &Quota) -> Result<Self, ApiError> {
        Ok(Self(Arc::new(Mutex::new(quota.try_acquire(0)?))))
    }

    /// Acquires what is missing for the permit to cover `byte_count` bytes.
    pub(crate) fn grow_to(&self, byte_count: usize) -> Result<(), ApiError> {
        let mut permit = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let quota = Quota(Arc::clone(permit.semaphore()));
        let additional = quota.try_acquire(byte_count.saturating_sub(permit.num_permits()))?;
        permit.merge(additional);
        Ok(())
    }

    /// Ties the permit to `response`, which may quote the entire message, until that is sent.
    pub(crate) fn hold_until_sent(self, response: Vec<u8>) -> Bytes {
        struct CountedResponse {
            response: Vec<u8>,
            _permit: BodyPermit,
        }
        impl AsRef<[u8]> for CountedResponse {
            fn as_ref(&self) -> &[u8] {
                &self.response
            }
        }
        Bytes::from_owner(CountedResponse { response, _permit: self })
    }
}

/// The quotas that all requests share.
pub(crate) struct Quotas {
    pub(crate) requests: Quota,
    pub(crate) batches: Quota,
    pub(crate) buffered_bytes: Quota,
}

impl Quotas {
    pub(crate) fn new(limits: &Limits) -> Self {
        Self {
            requests: Quota::new(limits.requests),
            batches: Quota::new(limits.batches),
            buffered_bytes: Quota::new(limits.buffered_bytes),
        }
    }
}

/// Runs parsing and scoring on the detector's thread pool, in FIFO order.
pub(crate) struct JobQueue {
    detector: Arc<Detector>,
    /// Jobs wait on this semaphore, not in the pool, so that a cancelled job leaves the queue.
    slots: Arc<Semaphore>,
    /// The maximum number of jobs in the pool: one running and one ready for each thread.
    pub(crate) slot_count: usize,
}

impl JobQueue {
    pub(crate) fn new(detector: Arc<Detector>) -> Self {
        let slot_count = 2 * detector.thread_count();
        Self { detector, slots: Arc::new(Semaphore::new(slot_count)), slot_count }
    }

    /// Runs `job` and returns its result. Dropping the future, as hyper does when the client
    /// disconnects, skips a queued job and cancels the detector that a running job received.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Detector) -> Result<T, ApiError> + Send + 'static,
    ) -> Result<T, ApiError> {
        let slot = Arc::clone(&self.slots).acquire_owned().await;
        let (sender, receiver) = oneshot::channel();
        let cancellation = Cancellation::new();
        let _cancel_guard = cancellation.cancel_on_drop();
        let (detector, span) = (self.detector.with_cancellation(cancellation), Span::current());
        self.detector.spawn(move || {
            let (_slot, _entered) = (slot, span.enter());
            if sender.is_closed() {
                return;
            }
            // rayon aborts the process if a spawned job panics.
            if let Ok(result) = panic::catch_unwind(AssertUnwindSafe(|| job(&detector))) {
                // Sending fails only if the job has been cancelled.
                let _ = sender.send(result);
            }
        });
        receiver.await.map_err(|_| ApiError::from_panic())?
    }
}

#[cfg(test)]
mod tests {
    use std::{fs, sync::mpsc, thread};

    use futures_util::{FutureExt, future::try_join_all};
    use phishcheck::{Error, Mail};

    use super::*;

    fn create_queue(thread_count: usize) -> JobQueue {
        JobQueue::new(Detector::options().threads(thread_count).build().unwrap().into())
    }

    #[tokio::test]
    async fn a_panic_is_logged_without_its_payload_and_releases_its_slot() {
        let log_file = tempfile::NamedTempFile::new().unwrap();
        let subscriber = tracing_subscriber::fmt().with_writer(log_file.reopen().unwrap()).finish();
        let _subscriber = tracing::subscriber::set_default(subscriber);
        let queue = create_queue(1);
        for _ in 0..=queue.slot_count {
            let result = queue.run::<()>(|_| panic::resume_unwind(Box::new("secret"))).await;
            assert!(matches!(result, Err(ApiError::Internal(cause)) if !cause.contains("secret")));
        }
        assert_eq!(queue.run(|_| Ok(7)).await.unwrap(), 7);
        let log = fs::read_to_string(log_file).unwrap();
        assert_eq!(log.matches("panicked").count(), queue.slot_count + 1, "{log}");
        assert!(!log.contains("secret"), "{log}");
    }

    #[tokio::test]
    async fn the_detectors_thread_count_bounds_threads_and_slots() {
        let queue = create_queue(1);
        let jobs = (0..50).map(|_| queue.run(|_| Ok(thread::current().id())));
        let mut thread_ids = try_join_all(jobs).await.unwrap();
        thread_ids.dedup();
        assert_eq!((thread_ids.len(), queue.slot_count), (1, 2));
        assert_eq!(create_queue(5).slot_count, 10);
    }

    #[tokio::test]
    async fn dropping_the_future_cancels_a_running_job_and_skips_a_queued_one() {
        let queue = create_queue(1);
        let (event_sender, events) = mpsc::channel();
        let (resume_sender, resume) = mpsc::channel();
        let queued_sender = event_sender.clone();
        let mut running = Box::pin(queue.run(move |detector| {
            let mail = Mail::from_text("Rota", "The rota is on the board.");
            let is_cancelled = || matches!(detector.assess(&mail), Err(Error::Cancelled));
            event_sender.send(("started", is_cancelled())).unwrap();
            resume.recv().unwrap();
            event_sender.send(("resumed", is_cancelled())).unwrap();
            Ok(())
        }));
        assert!((&mut running).now_or_never().is_none());
        assert_eq!(events.recv().unwrap(), ("started", false));
        let queued = queue.run(move |_| Ok(queued_sender.send(("queued", false))));
        assert!(queued.now_or_never().is_none());
        drop(running);
        resume_sender.send(()).unwrap();
        assert_eq!(events.iter().collect::<Vec<_>>(), [("resumed", true)]);
    }
}
