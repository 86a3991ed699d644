//! The one thread pool, and the loop through which all parallel work goes.

mod extend;

use std::num::NonZero;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use arc_swap::ArcSwapOption;
use rayon::{ThreadPool, ThreadPoolBuilder, Yield};

use crate::{Error, Result};

const MAX_THREADS: usize = 1024;
/// A small analysis is dozens of short calls, and waking a thread takes as long as many of them.
const AWAKE: Duration = Duration::from_micros(500);

/// How work is run: on how many threads, and who may stop it.
#[derive(Clone, Copy)]
pub struct Runner<'a> {
    threads: usize,
    interrupted: &'a dyn Fn(f64) -> bool,
}

impl Default for Runner<'_> {
    /// As many threads as the environment allows, or else all cores. Never interrupted.
    fn default() -> Self {
        // OpenMP takes a list, with a number for each level of nesting.
        let limit = |name: &str| std::env::var(name).ok()?.split(',').next()?.trim().parse::<NonZero<usize>>().ok();
        let cores = std::thread::available_parallelism().ok();
        let threads = limit("RAYON_NUM_THREADS").or_else(|| limit("OMP_NUM_THREADS")).or(cores);
        Self::new(threads.map_or(1, usize::from).min(MAX_THREADS))
    }
}

impl<'a> Runner<'a> {
    pub fn new(threads: usize) -> Self {
        Self { threads: threads.max(1), interrupted: &|_| false }
    }

    /// Asks `interrupted` before each job of the calling thread, telling it the share of the current loop that is done.
    pub fn interruptible(self, interrupted: &'a dyn Fn(f64) -> bool) -> Self {
        Self { interrupted, ..self }
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Fails if there was an interrupt. For long work that cannot be split into jobs.
    pub fn check(&self) -> Result<()> {
        if (self.interrupted)(0.0) { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// Does every job once, in no fixed order. Each thread builds one workspace and reuses it.
    ///
    /// A job should take well under a second, since that is how long an interrupt waits.
    pub fn for_each<J, W>(
        &self,
        jobs: impl ExactSizeIterator<Item = J> + Send,
        workspace: impl Fn() -> W + Sync,
        work: impl Fn(&mut W, J) + Sync,
    ) -> Result<()> {
        let (total, jobs) = (jobs.len(), Mutex::new(jobs.enumerate()));
        let next = || jobs.lock().unwrap_or_else(PoisonError::into_inner).next();
        self.share(self.threads.min(total).saturating_sub(1), &|proceed| {
            let mut own = None;
            while let Some((position, job)) = next()
                && proceed(position as f64 / total as f64)
            {
                work(own.get_or_insert_with(&workspace), job);
            }
        })
    }

    /// Gives `work(workspace, i)` for each `i` below `count`, in order.
    ///
    /// For a sum that is the same at any thread count, map fixed blocks and add the results in order.
    pub fn map<T: Send, W>(
        &self,
        count: usize,
        workspace: impl Fn() -> W + Sync,
        work: impl Fn(&mut W, usize) -> T + Sync,
    ) -> Result<Vec<T>> {
        let mut results: Vec<Option<T>> = (0..count).map(|_| None).collect();
        self.for_each(results.iter_mut().enumerate(), workspace, |own, (i, slot)| *slot = Some(work(own, i)))?;
        Ok(results.into_iter().flatten().collect())
    }

    /// Runs `worker` here and on `helpers` threads of the pool. The caller works too, so small calls wait for no one.
    fn share(&self, helpers: usize, worker: &Worker) -> Result<()> {
        let stopped = AtomicBool::new(false);
        let poll = |done| {
            stopped.store((self.interrupted)(done), Relaxed);
            !stopped.load(Relaxed)
        };
        if helpers == 0 {
            worker(&poll);
        } else {
            let (pool, working) = (pool(helpers)?, AtomicUsize::new(helpers));
            pool.threads.in_place_scope(|scope| {
                for _ in 0..helpers {
                    scope.spawn(|_| {
                        worker(&|_| !stopped.load(Relaxed));
                        working.fetch_sub(1, Relaxed);
                    });
                }
                worker(&poll);
                let start = Instant::now();
                while working.load(Relaxed) > 0 && start.elapsed() < AWAKE {
                    std::thread::yield_now();
                }
            });
            pool.stay_awake(helpers);
        }
        if stopped.into_inner() { Err(Error::Interrupted) } else { Ok(()) }
    }
}

/// Takes jobs for as long as its argument says to proceed.
type Worker<'a> = dyn Fn(&dyn Fn(f64) -> bool) + Sync + 'a;

struct Pool {
    threads: ThreadPool,
    process: u32,
    /// The number of threads that are looking for work.
    awake: Arc<AtomicUsize>,
}

impl Pool {
    /// Keeps so many threads looking for work, until they have found none for a while.
    fn stay_awake(&self, count: usize) {
        for _ in self.awake.fetch_max(count, Relaxed)..count {
            let awake = Arc::clone(&self.awake);
            self.threads.spawn(move || {
                let mut since = Instant::now();
                while since.elapsed() < AWAKE {
                    match rayon::yield_now() {
                        Some(Yield::Executed) => since = Instant::now(),
                        _ => std::thread::yield_now(),
                    }
                }
                awake.fetch_sub(1, Relaxed);
            });
        }
    }
}

/// The pool, with at least `size` threads. No lock guards it, since a fork could copy that lock while held.
fn pool(size: usize) -> Result<Arc<Pool>> {
    static POOL: ArcSwapOption<Pool> = ArcSwapOption::const_empty();
    let process = std::process::id();
    match POOL.load_full() {
        // A forked child has the parent's pool without its threads; even dropping it could block.
        Some(pool) if pool.process != process => std::mem::forget(pool),
        Some(pool) if pool.threads.current_num_threads() >= size => return Ok(pool),
        _ => {}
    }
    let threads = ThreadPoolBuilder::new().num_threads(size).thread_name(|i| format!("foldwise-{i}")).build()?;
    let pool = Arc::new(Pool { threads, process, awake: Arc::default() });
    POOL.store(Some(Arc::clone(&pool)));
    Ok(pool)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_their_order_at_any_thread_count() {
        for threads in [1, 2, 7] {
            let squares = Runner::new(threads).map(100, || (), |(), i| i * i).unwrap();
            assert_eq!(squares, (0..100).map(|i| i * i).collect::<Vec<_>>());
        }
    }

    #[test]
    fn an_interrupt_stops_endless_work() {
        let outcome = Runner::new(2).interruptible(&|_| true).for_each(0..usize::MAX, || (), |(), _| {});
        assert!(matches!(outcome, Err(Error::Interrupted)));
    }
}
