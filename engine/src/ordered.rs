//! Runs jobs on all cores and delivers their output in the order of the jobs.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::helpers::{threads, with_help};

pub(crate) struct Pace {
    /// How long the caller works alone. Many searches are over before a helper could wake.
    pub(crate) alone_for: Duration,
    /// How many jobs each thread may run ahead of the output.
    pub(crate) lead: usize,
}

type Consumer<'a, O> = dyn FnMut(O) -> ControlFlow<()> + Send + 'a;

struct Output<'a, O> {
    queue: Mutex<Queue<O>>,
    advanced: Condvar,
    consumer: Mutex<&'a mut Consumer<'a, O>>,
    stopped: AtomicBool,
    has_panicked: AtomicBool,
}

struct Queue<O> {
    /// The first job whose output has not been consumed.
    head: usize,
    finished: BTreeMap<usize, O>,
}

/// A job's place in the order.
pub(crate) struct Turn<'t, 'a, O> {
    output: &'t Output<'a, O>,
    number: usize,
}

impl<O> Turn<'_, '_, O> {
    /// Whether the consumer wants no more.
    pub(crate) fn is_stopped(&self) -> bool {
        self.output.stopped.load(Ordering::Relaxed)
    }

    pub(crate) fn has_come(&self) -> bool {
        self.output.queue.lock().head == self.number
    }

    /// Waits for all earlier jobs, then delivers a part of this job's output.
    pub(crate) fn deliver(&self, part: O) {
        self.output.wait_for_head(self.number);
        self.output.consume(part);
    }
}

impl<O> Output<'_, O> {
    fn wait_for_head(&self, number: usize) {
        let is_behind =
            |queue: &mut Queue<O>| queue.head < number && !self.stopped.load(Ordering::Relaxed);
        self.advanced.wait_while(&mut self.queue.lock(), is_behind);
    }

    fn consume(&self, output: O) {
        if !self.stopped.load(Ordering::Relaxed) && (self.consumer.lock())(output).is_break() {
            self.stop();
        }
    }

    fn stop(&self) {
        let _queue = self.queue.lock();
        self.stopped.store(true, Ordering::Relaxed);
        self.advanced.notify_all();
    }

    /// Whoever finishes the job at the head consumes it, and all that were waiting behind it.
    fn finish(&self, number: usize, output: O) {
        let mut queue = self.queue.lock();
        if number != queue.head {
            queue.finished.insert(number, output);
            return;
        }
        let mut next = Some(output);
        while let Some(output) = next {
            MutexGuard::unlocked(&mut queue, || self.consume(output));
            queue.head += 1;
            self.advanced.notify_all();
            let head = queue.head;
            next = queue.finished.remove(&head);
        }
    }
}

/// Releases the other threads if this one panics, since its output will never come.
struct StopOnPanic<'t, 'a, O>(&'t Output<'a, O>);

impl<O> Drop for StopOnPanic<'_, '_, O> {
    fn drop(&mut self) {
        if thread::panicking() {
            self.0.has_panicked.store(true, Ordering::Relaxed);
            self.0.stop();
        }
    }
}

/// Returns `Break` if the consumer stopped the run. Each thread has its own `new_state()`.
pub(crate) fn run<J, S, O: Send>(
    jobs: impl Iterator<Item = J> + Send,
    pace: Pace,
    new_state: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, J, &Turn<O>) -> O + Sync,
    mut consume: impl FnMut(O) -> ControlFlow<()> + Send,
) -> ControlFlow<()> {
    let jobs = Mutex::new(jobs.fuse().enumerate());
    let output = Output {
        queue: Mutex::new(Queue { head: 0, finished: BTreeMap::new() }),
        advanced: Condvar::new(),
        consumer: Mutex::new(&mut consume),
        stopped: AtomicBool::new(false),
        has_panicked: AtomicBool::new(false),
    };
    let take_jobs = |before_job: &mut dyn FnMut() -> usize| {
        let _guard = StopOnPanic(&output);
        let mut state = None;
        while !output.stopped.load(Ordering::Relaxed) {
            let Some((number, job)) = jobs.lock().next() else { break };
            output.wait_for_head(number.saturating_sub(pace.lead * before_job()));
            let turn = Turn { output: &output, number };
            let done = work(state.get_or_insert_with(&new_state), job, &turn);
            output.finish(number, done);
        }
    };
    with_help(&|| take_jobs(&mut threads), |call_helpers| {
        let (started, mut running) = (Instant::now(), None);
        take_jobs(&mut || {
            if running.is_none() && started.elapsed() >= pace.alone_for {
                running = Some(threads());
                call_helpers();
            }
            running.unwrap_or(1)
        });
    });
    assert!(!output.has_panicked.into_inner(), "a helper panicked");
    if output.stopped.into_inner() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EAGER: Pace = Pace { alone_for: Duration::ZERO, lead: 2 };

    #[test]
    fn output_keeps_its_order_and_ends_where_the_consumer_stops() {
        let mut seen = Vec::new();
        let work = |(): &mut (), job: u32, turn: &Turn<u32>| {
            turn.deliver(2 * job);
            2 * job + 1
        };
        let consume = |output| {
            seen.push(output);
            if output == 3000 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        assert!(run(0.., EAGER, || (), work, consume).is_break());
        assert_eq!(seen, (0..=3000).collect::<Vec<_>>());
    }

    #[test]
    #[should_panic]
    fn a_panicking_job_does_not_hang_the_others() {
        let work = |(): &mut (), job: u32, _: &Turn<()>| assert_ne!(job, 5);
        let _ = run(0.., EAGER, || (), work, |()| ControlFlow::Continue(()));
    }
}
