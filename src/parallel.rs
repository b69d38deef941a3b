use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

use anyhow::Result;

const MOST_THREADS: usize = 8;

/// Runs `work` on every core, and `take` on this thread as the results come.
pub fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> R + Sync,
    mut take: impl FnMut(&T, R) -> Result<()>,
) -> Result<()> {
    let next = AtomicUsize::new(0);
    let claim = || items.get(next.fetch_add(1, Ordering::Relaxed));
    let cores = || std::thread::available_parallelism().map_or(1, usize::from);
    let threads = if items.len() > 1 { cores().min(MOST_THREADS).min(items.len()) } else { 1 };
    std::thread::scope(|scope| {
        let (sender, results) = mpsc::channel();
        for _ in 1..threads {
            let (sender, work, claim) = (sender.clone(), &work, &claim);
            scope.spawn(move || std::iter::from_fn(claim).all(|item| sender.send((item, work(item))).is_ok()));
        }
        drop(sender);
        while let Some(item) = claim() {
            take(item, work(item))?;
            results.try_iter().try_for_each(|(item, result)| take(item, result))?;
        }
        results.iter().try_for_each(|(item, result)| take(item, result))
    })
}

/// The same, with the results taken in the order of the items.
pub fn in_order<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> Result<R> + Sync,
    mut take: impl FnMut(R) -> Result<()>,
) -> Result<()> {
    let (numbered, mut early, mut next) = (Vec::from_iter(items.iter().enumerate()), HashMap::new(), 0);
    let take_ready = |&(at, _): &(usize, &T), result: Result<R>| {
        early.insert(at, result?);
        while let Some(result) = early.remove(&next) {
            next += 1;
            take(result)?;
        }
        Ok(())
    };
    in_parallel(&numbered, |(_, item)| work(item), take_ready)
}

pub fn map_in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> Result<R> + Sync) -> Result<Vec<R>> {
    let mut results = Vec::with_capacity(items.len());
    in_order(items, work, |result| {
        results.push(result);
        Ok(())
    })?;
    Ok(results)
}
