//! Keeps index builds out of the way of searches.

use std::fs::File;
use std::path::Path;
use std::thread;

/// A build of less text than this is over too soon to be worth queueing.
const QUEUED_BYTES: u64 = 32 << 20;

/// Runs `build` at low priority, and if it is large, after the large builds of other processes.
pub(super) fn run<T: Send>(
    queue: Option<&Path>,
    text_bytes: u64,
    build: impl FnOnce() -> T + Send,
) -> T {
    // If the lock cannot be had, the build goes ahead without it.
    let _turn = queue.filter(|_| text_bytes > QUEUED_BYTES).and_then(|path| {
        let lock = File::create(path).ok()?;
        lock.lock().ok().map(|()| lock)
    });
    // A thread cannot raise its priority again, so the build gets its own.
    let lowered = || {
        lower_priority();
        build()
    };
    thread::scope(|scope| scope.spawn(lowered).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// For this thread and those that it starts.
pub fn lower_priority() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(10);
}

/// glibc keeps what a listing or a build has freed, which is as much again as a worker needs.
pub fn return_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and may be called from any thread.
    unsafe {
        libc::malloc_trim(0);
    }
}
