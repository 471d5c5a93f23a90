//! A child's main loop. It ends when its standard input does, so it cannot outlive the daemon.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, Scope as Threads};

use parking_lot::Mutex;
use tgrepd_engine::Cancel;
use tgrepd_proto::codec;

use crate::protocol::{Answer, Job, JobId};

/// Threads beyond this many end when they run out of work.
const MAX_IDLE_THREADS: usize = 4;

/// Does one job. The last argument takes its progress: how much is done, and of how much.
trait Handler: Fn(Job, &Cancel, &dyn Fn(u64, u64)) -> Answer + Sync {}
impl<H: Fn(Job, &Cancel, &dyn Fn(u64, u64)) -> Answer + Sync> Handler for H {}

struct Jobs<H> {
    handler: H,
    /// Held while a job is read and noted, so that its cancellation cannot overtake it.
    input: Mutex<io::Stdin>,
    output: Mutex<Box<dyn Write + Send>>,
    running: Mutex<HashMap<JobId, Cancel>>,
    idle_threads: AtomicUsize,
}

pub(crate) fn prepare_process() {
    tracing_subscriber::fmt().with_writer(io::stderr).without_time().with_target(false).init();
    // Whatever panicked may have left its state half updated. A new process starts clean.
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!(location = panic.location().map(ToString::to_string), "a bug");
        std::process::exit(101);
    }));
}

/// Serves the daemon on standard input and output.
pub(crate) fn serve(
    handler: impl Fn(Job, &Cancel, &dyn Fn(u64, u64)) -> Answer + Sync,
) -> io::Result<()> {
    let (input, output) = (Mutex::new(io::stdin()), Mutex::new(unbuffered_stdout()?));
    let jobs = Jobs {
        handler,
        input,
        output,
        running: Mutex::default(),
        idle_threads: AtomicUsize::new(1),
    };
    thread::scope(|threads| jobs.take_jobs(threads));
    Ok(())
}

/// The standard handle would split a frame at its last line feed, and wake the daemon twice.
fn unbuffered_stdout() -> io::Result<Box<dyn Write + Send>> {
    #[cfg(unix)]
    let handle = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?;
    #[cfg(windows)]
    let handle = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned()?;
    Ok(Box::new(std::fs::File::from(handle)))
}

impl<H: Handler> Jobs<H> {
    /// The thread that reads a job also does it, while another takes over the reading. That
    /// keeps a hand-over between threads out of every call's latency.
    fn take_jobs<'s>(&'s self, threads: &'s Threads<'s, '_>) {
        loop {
            let (id, job, cancel) = self.next_job();
            if self.idle_threads.fetch_sub(1, Ordering::SeqCst) == 1 {
                self.idle_threads.fetch_add(1, Ordering::SeqCst);
                threads.spawn(|| self.take_jobs(threads));
            }
            let report_progress = |done, total| self.send(id, &Answer::Progress { done, total });
            let answer = (self.handler)(job, &cancel, &report_progress);
            self.running.lock().remove(&id);
            let idle = self.idle_threads.fetch_add(1, Ordering::SeqCst);
            self.send(id, &answer);
            let leave = |idle| (idle > MAX_IDLE_THREADS).then(|| idle - 1);
            if idle >= MAX_IDLE_THREADS
                && self.idle_threads.fetch_update(Ordering::SeqCst, Ordering::SeqCst, leave).is_ok()
            {
                return;
            }
        }
    }

    fn next_job(&self) -> (JobId, Job, Cancel) {
        let mut input = self.input.lock();
        loop {
            match codec::read_frame(&mut *input) {
                Ok((id, Job::Cancel)) => {
                    self.running.lock().get(&id).into_iter().for_each(Cancel::cancel)
                }
                Ok((id, job)) => {
                    let cancel = Cancel::default();
                    self.running.lock().insert(id, cancel.clone());
                    return (id, job, cancel);
                }
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => std::process::exit(0),
                Err(error) => {
                    tracing::error!(%error, "the daemon's message makes no sense");
                    std::process::exit(1)
                }
            }
        }
    }

    fn send(&self, id: JobId, answer: &Answer) {
        let frame = codec::frame(&(id, answer))
            .or_else(|error| codec::frame(&(id, Answer::Failed(error.to_string()))));
        if frame.and_then(|frame| self.output.lock().write_all(&frame)).is_err() {
            std::process::exit(0);
        }
    }
}
