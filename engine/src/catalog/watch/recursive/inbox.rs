//! Gathers what the watch's own thread reports, until the catalog takes it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use notify::EventKind;
use notify::event::ModifyKind;
use parking_lot::{Condvar, Mutex};

use super::marker;
use crate::path::{RelPath, below};

/// With more changed paths than this, the root is listed again.
const CAPACITY: usize = 16_384;

pub(super) struct Inbox {
    root: PathBuf,
    state: Mutex<State>,
    posted: Condvar,
}

#[derive(Default)]
struct State {
    news: News,
    last_event: Option<Instant>,
    markers_made: u64,
    awaited_marker: Option<String>,
}

#[derive(Default)]
pub(super) struct News {
    /// Each with whether its events said no more than "modified".
    pub(super) paths: HashMap<RelPath, bool>,
    pub(super) has_overflowed: bool,
    /// The watch failed, or the root or the marker's folder came or went.
    pub(super) is_watch_void: bool,
}

impl News {
    fn is_empty(&self) -> bool {
        self.paths.is_empty() && !self.has_overflowed && !self.is_watch_void
    }
}

impl Inbox {
    pub(super) fn new(root: &Path) -> Inbox {
        Inbox { root: root.to_owned(), state: Mutex::default(), posted: Condvar::new() }
    }

    /// Touches no file, since the system drops events while this runs for long.
    pub(super) fn post(&self, event: notify::Result<notify::Event>) {
        let mut state = self.state.lock();
        match event {
            Err(_) => state.note_event().is_watch_void = true,
            Ok(event) if event.need_rescan() => state.note_event().has_overflowed = true,
            Ok(event) => {
                for path in &event.paths {
                    match path.strip_prefix(&self.root) {
                        Ok(path) => state.note_path(RelPath::from_path(path), event.kind),
                        // By a firmlink, say. There is no telling which file is meant.
                        Err(_) => state.note_event().has_overflowed = true,
                    }
                }
            }
        }
        self.posted.notify_all();
    }

    pub(super) fn take(&self) -> News {
        std::mem::take(&mut self.state.lock().news)
    }

    pub(super) fn wait_for_news(&self, timeout: Duration) {
        self.posted.wait_while_for(&mut self.state.lock(), |state| state.news.is_empty(), timeout);
    }

    pub(super) fn is_quiet_for(&self, time: Duration) -> bool {
        self.state.lock().last_event.is_none_or(|last| last.elapsed() > time)
    }

    /// A name that no other marker has had.
    pub(super) fn expect_marker(&self) -> String {
        let mut state = self.state.lock();
        state.markers_made += 1;
        let name = format!("{}{}-{}", marker::PREFIX, std::process::id(), state.markers_made);
        state.awaited_marker.insert(name).clone()
    }

    /// Whether the expected marker was reported in time.
    pub(super) fn wait_for_marker(&self, timeout: Duration) -> bool {
        let mut state = self.state.lock();
        self.posted.wait_while_for(&mut state, |state| state.awaited_marker.is_some(), timeout);
        state.awaited_marker.take().is_none()
    }
}

impl State {
    fn note_event(&mut self) -> &mut News {
        self.last_event = Some(Instant::now());
        &mut self.news
    }

    fn note_path(&mut self, path: RelPath, kind: EventKind) {
        let is_vague = kind == EventKind::Modify(ModifyKind::Any);
        match below(path.as_bytes(), marker::FOLDER.as_bytes()) {
            Some(name) if name.starts_with(marker::PREFIX.as_bytes()) => {
                self.awaited_marker.take_if(|awaited| awaited.as_bytes() == name);
            }
            // On Windows each marker causes one of these.
            Some(b"") if is_vague => {}
            None if path.is_root() && is_vague => {}
            Some(b"") => self.note_event().is_watch_void = true,
            None if path.is_root() => self.note_event().is_watch_void = true,
            _ if self.news.paths.len() >= CAPACITY => self.note_event().has_overflowed = true,
            _ => *self.note_event().paths.entry(path).or_insert(true) &= is_vague,
        }
    }
}

#[cfg(test)]
mod tests {
    use notify::event::{CreateKind, Flag};

    use super::*;

    fn post(inbox: &Inbox, path: &str) {
        inbox
            .post(Ok(notify::Event::new(EventKind::Create(CreateKind::Any)).add_path(path.into())));
    }

    #[test]
    fn only_the_awaited_marker_counts_and_none_makes_the_tree_busy() {
        let inbox = Inbox::new(Path::new("/root"));
        let earlier = inbox.expect_marker();
        inbox.expect_marker();
        post(&inbox, &format!("/root/.git/{earlier}"));
        assert!(!inbox.wait_for_marker(Duration::ZERO));
        post(&inbox, &format!("/root/.git/{}", inbox.expect_marker()));
        assert!(inbox.wait_for_marker(Duration::ZERO));
        assert!(inbox.is_quiet_for(Duration::MAX) && inbox.take().is_empty());
        post(&inbox, "/root/a");
        assert!(!inbox.is_quiet_for(Duration::MAX));
    }

    #[test]
    fn what_cannot_be_placed_or_kept_is_an_overflow() {
        let inbox = Inbox::new(Path::new("/root"));
        inbox.post(Ok(notify::Event::new(EventKind::Other).set_flag(Flag::Rescan)));
        assert!(inbox.take().has_overflowed);
        post(&inbox, "/System/Volumes/Data/root/a");
        assert!(inbox.take().has_overflowed);
        (0..=CAPACITY).for_each(|number| post(&inbox, &format!("/root/{number}")));
        let news = inbox.take();
        assert!(news.has_overflowed && news.paths.len() == CAPACITY);
    }

    #[test]
    fn a_new_git_folder_voids_the_watch() {
        let inbox = Inbox::new(Path::new("/root"));
        post(&inbox, "/root/.git");
        assert!(inbox.take().is_watch_void);
    }
}
