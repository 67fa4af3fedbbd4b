//! The threads that one rank may use. The pool is private, so that a solver's own stays untouched,
//! and it starts only when there is work to share.

use std::sync::OnceLock;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// A rank's thread pool.
#[derive(Debug)]
pub struct Threads {
    count: usize,
    pool: OnceLock<ThreadPool>,
}

impl Threads {
    /// At most `count` threads at work.
    pub fn new(count: usize) -> Self {
        Self { count: count.max(1), pool: OnceLock::new() }
    }

    /// How many threads work at once.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Calls `task` with every number below `tasks`, in any order.
    #[inline]
    pub fn run(&self, tasks: usize, task: impl Fn(usize) + Send + Sync) {
        if self.count == 1 || tasks < 2 {
            return (0..tasks).for_each(task);
        }
        let pool = self.pool.get_or_init(|| {
            let builder = ThreadPoolBuilder::new().thread_name(|n| format!("seamline-{n}"));
            builder.num_threads(self.count).build().expect("the system starts a thread")
        });
        pool.install(|| (0..tasks).into_par_iter().for_each(task));
    }
}
