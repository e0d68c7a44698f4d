//! A parallel map and a two-stage pipeline. Both deliver their results in input order.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, mpsc};
use std::thread;

use crate::text::STACK_BYTES;

/// Each worker holds one function's dumps in memory, so more workers would exceed the memory budget.
const MAX_WORKERS: usize = 4;
/// The query reads several files, and `grep` maps once for each dump.
static CORE_COUNT: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));

/// Applies `compute` to `items` in parallel, and passes each result to `deliver` in input order as soon as possible.
/// Stops at the first error from `deliver`.
pub fn map_ordered<T: Sync, R: Send, E>(
    items: &[T],
    compute: impl Fn(&T) -> R + Sync,
    deliver: impl FnMut(R) -> Result<(), E>,
) -> Result<(), E> {
    let worker_count = MAX_WORKERS.min(*CORE_COUNT);
    map_ordered_with_workers(worker_count, items, compute, deliver)
}

/// [`map_ordered`] on at most `worker_count` threads.
pub fn map_ordered_with_workers<T: Sync, R: Send, E>(
    worker_count: usize,
    items: &[T],
    compute: impl Fn(&T) -> R + Sync,
    mut deliver: impl FnMut(R) -> Result<(), E>,
) -> Result<(), E> {
    let worker_count = worker_count.min(items.len());
    if worker_count < 2 {
        return items.iter().try_for_each(|item| deliver(compute(item)));
    }
    let next_index = AtomicUsize::new(0);
    thread::scope(|scope| {
        let (sender, results) = mpsc::sync_channel(64);
        for sender in std::iter::repeat_n(sender, worker_count) {
            let (next_index, compute) = (&next_index, &compute);
            let worker = move || {
                let mut indices = std::iter::repeat_with(|| next_index.fetch_add(1, Ordering::Relaxed))
                    .take_while(|&index| index < items.len());
                let _ = indices.try_for_each(|index| sender.send((index, compute(&items[index]))));
            };
            spawn_worker(scope, worker);
        }
        let (mut pending, mut expected_index) = (BTreeMap::new(), 0);
        for (index, result) in results {
            pending.insert(index, result);
            while let Some(result) = pending.remove(&expected_index) {
                deliver(result)?;
                expected_index += 1;
            }
        }
        Ok(())
    })
}

/// Passes each of `items` to `consume`, while another thread produces the next. At most two items exist at a time.
pub fn for_each_prefetched<T: Send>(mut items: impl Iterator<Item = T> + Send, consume: impl FnMut(T)) {
    if *CORE_COUNT < 2 {
        return items.for_each(consume);
    }
    thread::scope(|scope| {
        let (sender, receiver) = mpsc::sync_channel(0);
        spawn_worker(scope, move || _ = items.try_for_each(|item| sender.send(item)));
        receiver.into_iter().for_each(consume);
    });
}

fn spawn_worker<'s>(scope: &'s thread::Scope<'s, '_>, work: impl FnOnce() + Send + 's) {
    thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).expect("failed to spawn a worker thread");
}

#[cfg(test)]
mod tests {
    use super::{for_each_prefetched, map_ordered};

    #[test]
    fn prefetched_items_are_consumed_in_order() {
        let mut consumed = Vec::new();
        for_each_prefetched(0..1000, |item| consumed.push(item));
        assert_eq!(consumed, (0..1000).collect::<Vec<_>>());
    }

    #[test]
    fn results_are_delivered_in_order_until_the_first_error() {
        let (items, mut delivered): (Vec<u32>, Vec<u32>) = ((0..1000).collect(), Vec::new());
        let deliver = |square| (square < 250_000).then(|| delivered.push(square)).ok_or(square);
        assert_eq!(map_ordered(&items, |item| item * item, deliver), Err(250_000));
        assert_eq!(delivered, (0..500).map(|item| item * item).collect::<Vec<_>>());
    }
}
