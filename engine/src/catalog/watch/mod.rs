//! Learns from the system which paths may have changed.
//!
//! Unit tests use the recursive watcher on Linux too. The end-to-end tests cover inotify.

#[cfg(all(target_os = "linux", not(test)))]
mod inotify;
#[cfg(any(not(target_os = "linux"), test))]
mod recursive;

#[cfg(all(target_os = "linux", not(test)))]
pub(crate) use self::inotify::Watcher;
#[cfg(any(not(target_os = "linux"), test))]
pub(crate) use self::recursive::Watcher;
use crate::path::RelPath;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct WatchId(i32);

pub(super) enum Event {
    /// The entry at this path was written, made, removed or renamed.
    Changed(RelPath),
    /// Events were lost.
    Overflow,
}
