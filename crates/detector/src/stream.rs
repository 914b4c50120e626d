//! Processes a stream of messages in parallel, in input order and in bounded memory.

use std::iter;

use rayon::{Scope, ThreadPool, prelude::*};

use crate::{Error, Mail, RawMessage, Reading, Record};

/// Batch size per thread, large enough that threads seldom wait for the last message.
const MESSAGES_PER_THREAD: usize = 128;
/// Maximum size of a batch. Two batches are in memory at a time.
const BATCH_BYTES: usize = 8 << 20;

/// Parses each message on the global rayon pool, and returns what the detector reads in it, in
/// input order.
pub fn read(
    messages: impl IntoIterator<Item = RawMessage>,
) -> impl Iterator<Item = Record<Reading>> {
    process_messages(messages, None, |mail| Ok(mail.into()))
}

/// Runs `work` on `pool`, or on the current thread if `pool` is `None`.
pub(crate) fn run_in_pool<T: Send>(
    pool: Option<&ThreadPool>,
    work: impl FnOnce() -> T + Send,
) -> T {
    match pool {
        Some(pool) => pool.install(work),
        None => work(),
    }
}

/// Parses each message and applies `work` to it. `pool` processes one batch while the calling thread
/// fetches the next.
pub(crate) fn process_messages<T: Send>(
    messages: impl IntoIterator<Item = RawMessage>,
    pool: Option<&ThreadPool>,
    work: impl Fn(Mail) -> Result<T, Error> + Sync,
) -> impl Iterator<Item = Record<T>> {
    let threads = pool.map_or_else(rayon::current_num_threads, ThreadPool::current_num_threads);
    let mut batches =
        split_into_batches(messages.into_iter().fuse(), threads * MESSAGES_PER_THREAD);
    let mut fetched = None;
    let results = iter::from_fn(move || {
        let batch = fetched.take().or_else(|| batches.next())?;
        let mut records = Vec::new();
        let process = |RawMessage { source, index, bytes, .. }| {
            let mail = bytes.and_then(|bytes| Mail::parse(&bytes));
            if mail.is_err() {
                tracing::debug!(index, "message could not be parsed");
            }
            Record { source, index, outcome: mail.map_err(Error::from).and_then(&work) }
        };
        fetched = join_on_pool(
            pool,
            || records = batch.into_par_iter().with_max_len(1).map(process).collect(),
            || batches.next(),
        );
        Some(records)
    });
    results.flatten()
}

/// Batches start at one message and double, so that the first records arrive without delay.
fn split_into_batches(
    mut messages: impl Iterator<Item = RawMessage>,
    max_messages: usize,
) -> impl Iterator<Item = Vec<RawMessage>> {
    let mut batch_len = 1;
    iter::from_fn(move || {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while batch.len() < batch_len
            && bytes < BATCH_BYTES
            && let Some(message) = messages.next()
        {
            bytes += message.bytes.as_ref().map_or(0, Vec::len);
            batch.push(message);
        }
        batch_len = max_messages.min(2 * batch_len);
        (!batch.is_empty()).then_some(batch)
    })
}

/// Runs `pooled` on the pool and `local` on this thread, and waits for both.
fn join_on_pool<'work, T>(
    pool: Option<&ThreadPool>,
    pooled: impl FnOnce() + Send + 'work,
    local: impl FnOnce() -> T,
) -> T {
    let both = |scope: &Scope<'work>| {
        scope.spawn(|_| pooled());
        local()
    };
    match pool {
        Some(pool) => pool.in_place_scope(both),
        None => rayon::in_place_scope(both),
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    fn raw_message(index: usize, bytes: Vec<u8>) -> RawMessage {
        RawMessage::new("box", index, bytes)
    }

    #[test]
    fn records_keep_their_order_and_failures_their_index() {
        let text =
            |index| if index == 7 { String::new() } else { format!("Subject: {index}\n\nHi") };
        let messages = (0..700).map(|index| raw_message(index, text(index).into_bytes()));
        let subjects = process_messages(messages, None, |mail| Ok(mail.subject().to_owned()));
        let subjects: Vec<_> = subjects.map(|record| record.outcome.ok()).collect();
        let expected = (0..700).map(|index| (index != 7).then(|| index.to_string()));
        assert_eq!(subjects, expected.collect::<Vec<_>>());
    }

    #[test]
    fn an_endless_stream_has_bounded_read_ahead() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let fetched = Cell::new(0);
        let endless = (0..).inspect(|&index| fetched.set(index));
        let messages = endless.map(|index| raw_message(index, b"Hi".to_vec()));
        assert_eq!(process_messages(messages, Some(&pool), |_| Ok(())).take(1000).count(), 1000);
        assert!(fetched.get() < 1000 + 2 * MESSAGES_PER_THREAD);
    }

    #[test]
    fn large_messages_close_a_batch_early() {
        let messages = (0..9).map(|index| raw_message(index, vec![0; BATCH_BYTES / 2]));
        let sizes: Vec<_> = split_into_batches(messages, 100).map(|batch| batch.len()).collect();
        assert_eq!(sizes, [1, 2, 2, 2, 2]);
    }
}
