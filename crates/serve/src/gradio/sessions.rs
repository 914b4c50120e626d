//! Buffers each result event between `queue/join` and the `queue/data` stream that reads it.

use std::{
    collections::{HashMap, VecDeque, hash_map::Entry},
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use axum::body::Bytes;
use tokio::{
    sync::Notify,
    time::{Instant, sleep_until, timeout},
};

use crate::{
    api_error::ApiError,
    capacity::{Permit, Quota},
};

const MAX_PENDING_EVENTS: usize = 256;
const MAX_SESSIONS: usize = 4096;
/// An event quotes the message, so an unread one is dropped after this duration.
const SESSION_TTL: Duration = Duration::from_secs(30);
/// A stream stays open this long for its session's next event.
const STREAM_IDLE_TIMEOUT: Duration = Duration::from_millis(500);
/// A client cancels a call that is confirmed before it has processed the close of its stream, so
/// the confirmation is delayed until this long after a close.
const CLOSE_GRACE_PERIOD: Duration = Duration::from_millis(250);

pub(crate) struct Sessions {
    by_hash: Mutex<HashMap<String, Session>>,
    slots: Quota,
    next_event_id: AtomicU64,
}

struct Session {
    events: VecDeque<PendingEvent>,
    arrival: Arc<Notify>,
    expiry: Instant,
    grace_period_end: Option<Instant>,
}

struct PendingEvent {
    bytes: Bytes,
    ready_at: Instant,
    _slot: Permit,
}

impl Default for Sessions {
    fn default() -> Self {
        Self {
            by_hash: Mutex::default(),
            slots: Quota::new(MAX_PENDING_EVENTS),
            next_event_id: 0.into(),
        }
    }
}

impl Sessions {
    /// Returns a new event id, and a permit to buffer the event.
    pub(super) fn reserve(&self) -> Result<(String, Permit), ApiError> {
        Ok((
            self.next_event_id.fetch_add(1, Ordering::Relaxed).to_string(),
            self.slots.try_acquire(1)?,
        ))
    }

    /// Buffers `event` for session `hash`, and returns when the call may be confirmed. The event
    /// is streamed no earlier than `delay` after that.
    pub(super) async fn deliver(
        self: &Arc<Self>,
        hash: String,
        event: Bytes,
        slot: Permit,
        delay: Duration,
    ) -> Result<(), ApiError> {
        let confirm_at = {
            let expiry = Instant::now() + SESSION_TTL;
            let mut sessions = self.lock();
            let is_full = sessions.len() >= MAX_SESSIONS;
            let session = match sessions.entry(hash) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(_) if is_full => return Err(ApiError::Overloaded),
                Entry::Vacant(entry) => {
                    tokio::spawn(Arc::clone(self).remove_on_expiry(entry.key().clone(), expiry));
                    let (events, arrival) = Default::default();
                    entry.insert(Session { events, arrival, expiry, grace_period_end: None })
                }
            };
            if session.events.is_empty() {
                session.expiry = expiry;
            }
            let confirm_at = session.grace_period_end.filter(|&end| end > Instant::now());
            let ready_at = confirm_at.unwrap_or_else(Instant::now) + delay;
            session.events.push_back(PendingEvent { bytes: event, ready_at, _slot: slot });
            session.arrival.notify_one();
            confirm_at
        };
        if let Some(confirm_at) = confirm_at {
            sleep_until(confirm_at).await;
        }
        Ok(())
    }

    /// Returns the session's next event, or `None` when its stream should close.
    pub(super) async fn next_event(&self, hash: &str) -> Option<Bytes> {
        let mut has_timed_out = false;
        let event = loop {
            let arrival = {
                let mut sessions = self.lock();
                let session = sessions.get_mut(hash)?;
                if let Some(event) = session.events.pop_front() {
                    session.expiry = Instant::now() + SESSION_TTL;
                    break event;
                }
                if has_timed_out {
                    session.grace_period_end = Some(Instant::now() + CLOSE_GRACE_PERIOD);
                    return None;
                }
                Arc::clone(&session.arrival)
            };
            has_timed_out = timeout(STREAM_IDLE_TIMEOUT, arrival.notified()).await.is_err();
        };
        if event.ready_at > Instant::now() {
            sleep_until(event.ready_at).await;
        }
        Some(event.bytes)
    }

    async fn remove_on_expiry(self: Arc<Self>, hash: String, mut expiry: Instant) {
        loop {
            sleep_until(expiry).await;
            let mut sessions = self.lock();
            match sessions.get(&hash) {
                Some(session) if session.expiry > expiry => expiry = session.expiry,
                _ => return drop(sessions.remove(&hash)),
            }
        }
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, Session>> {
        self.by_hash.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::sleep;

    use super::*;

    async fn submit_event(
        sessions: &Arc<Sessions>,
        hash: &str,
        event: &'static str,
    ) -> Result<(), ApiError> {
        sessions.deliver(hash.to_owned(), event.into(), sessions.reserve()?.1, Duration::ZERO).await
    }

    #[tokio::test(start_paused = true)]
    async fn an_open_stream_gets_only_the_events_of_its_session() {
        let sessions = Arc::default();
        submit_event(&sessions, "a", "first").await.unwrap();
        submit_event(&sessions, "b", "another's").await.unwrap();
        assert_eq!(sessions.next_event("a").await.unwrap(), "first");
        let later = async {
            sleep(STREAM_IDLE_TIMEOUT / 2).await;
            submit_event(&sessions, "a", "second").await.unwrap();
        };
        assert_eq!(tokio::join!(sessions.next_event("a"), later).0.unwrap(), "second");
        assert_eq!(sessions.next_event("a").await, None);
        assert_eq!(sessions.next_event("unknown").await, None);
    }

    #[tokio::test(start_paused = true)]
    async fn a_call_just_after_a_close_is_confirmed_late() {
        let sessions = Arc::default();
        submit_event(&sessions, "a", "first").await.unwrap();
        while sessions.next_event("a").await.is_some() {}
        let closed = Instant::now();
        submit_event(&sessions, "a", "second").await.unwrap();
        assert!(closed.elapsed() >= CLOSE_GRACE_PERIOD);
    }

    #[tokio::test(start_paused = true)]
    async fn unread_events_are_bounded_and_expire() {
        let sessions = Arc::default();
        for _ in 0..MAX_PENDING_EVENTS {
            submit_event(&sessions, "a", "mail").await.unwrap();
        }
        assert!(matches!(submit_event(&sessions, "b", "mail").await, Err(ApiError::Overloaded)));
        sleep(SESSION_TTL + CLOSE_GRACE_PERIOD).await;
        assert!(sessions.lock().is_empty());
        submit_event(&sessions, "b", "mail").await.unwrap();
    }

    #[tokio::test(start_paused = true)]
    async fn a_delayed_event_is_confirmed_at_once_and_streamed_after_the_delay() {
        let (sessions, start) = (Arc::<Sessions>::default(), Instant::now());
        let (slot, delay) = (sessions.reserve().unwrap().1, Duration::from_secs(2));
        sessions.deliver("a".to_owned(), "first".into(), slot, delay).await.unwrap();
        assert_eq!(start.elapsed(), Duration::ZERO);
        assert_eq!(sessions.next_event("a").await.unwrap(), "first");
        assert!(start.elapsed() >= delay);
    }

    #[tokio::test(start_paused = true)]
    async fn sessions_are_bounded() {
        let sessions = Arc::default();
        for hash in (0..MAX_SESSIONS).map(|number| number.to_string()) {
            submit_event(&sessions, &hash, "mail").await.unwrap();
            sessions.next_event(&hash).await.unwrap();
        }
        assert!(matches!(submit_event(&sessions, "new", "mail").await, Err(ApiError::Overloaded)));
        submit_event(&sessions, "0", "mail").await.unwrap();
    }
}
