//! Tells subscribers that a root has changed. However many they are, its worker is asked once.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tgrepd_engine::Generation;
use tgrepd_proto::{ErrorCode, Failure};
use tgrepd_worker::protocol::{Answer, Job};
use tokio::sync::{Semaphore, watch};
use tokio::time::sleep;

use super::{Uri, locate, manifest};
use crate::state::Daemon;
use crate::tools::Call;

/// Changes within this time of a notification make one more.
const COALESCE: Duration = Duration::from_millis(40);
const RETRY: Duration = Duration::from_millis(250);
pub(super) const MAX_PER_CLIENT: usize = 200;

pub(crate) struct Feeds {
    by_root: Mutex<HashMap<PathBuf, watch::Sender<Generation>>>,
    subscriptions: AtomicUsize,
    /// Keeps a thousand subscribers from asking their workers all at once.
    asking: Semaphore,
}

impl Default for Feeds {
    fn default() -> Feeds {
        Feeds { by_root: Mutex::default(), subscriptions: 0.into(), asking: Semaphore::new(2) }
    }
}

impl Daemon {
    fn feed_of(self: &Arc<Self>, root: &Path) -> watch::Receiver<Generation> {
        let mut feeds = self.feeds.by_root.lock();
        let feed = feeds.entry(root.to_owned()).or_insert_with(|| {
            let feed = watch::Sender::new(Generation::default());
            tokio::spawn(Arc::clone(self).follow(root.to_owned(), feed.clone()));
            feed
        });
        feed.subscribe()
    }

    async fn follow(self: Arc<Self>, root: PathBuf, feed: watch::Sender<Generation>) {
        // The daemon has one thread, so nobody subscribes between this test and the removal.
        while !feed.is_closed() {
            let known = *feed.borrow();
            tokio::select! {
                () = feed.closed() => {}
                answer = self.ask_worker(&root, Job::AwaitChange(known)) => match answer {
                    Ok(Answer::Generation(now)) if now != known => drop(feed.send_replace(now)),
                    Ok(_) => {}
                    Err(_) => sleep(RETRY).await,
                },
            }
        }
        self.feeds.by_root.lock().remove(&root);
    }
}

/// One client's interest in one resource. It counts against the limits until it is dropped.
pub(crate) struct Subscription {
    call: Call,
    uri: Uri,
    feed: watch::Receiver<Generation>,
    seen: Generation,
    has_notified: bool,
}

impl Subscription {
    /// Without `since`, it starts from the moment that this returns.
    pub(crate) async fn new(
        call: &Call,
        uri: &str,
        since: Option<Generation>,
    ) -> Result<Subscription, Failure> {
        call.spend()?;
        let (daemon, uri) = (&call.daemon, Uri::parse(uri)?);
        let (place, root) = locate(call, &uri)?;
        let now = manifest(call, &place, &root, None, &[], 0).await?.generation;
        let (all, own) = (&daemon.feeds.subscriptions, &call.session.subscriptions);
        let max = daemon.settings().max_subscriptions;
        if all.load(Ordering::Relaxed) >= max || own.load(Ordering::Relaxed) >= MAX_PER_CLIENT {
            let limits = format!(
                "there may be {max} subscriptions, and {MAX_PER_CLIENT} for one client; end one first"
            );
            return Err(ErrorCode::RateLimited.because(limits));
        }
        all.fetch_add(1, Ordering::Relaxed);
        own.fetch_add(1, Ordering::Relaxed);
        let feed = daemon.feed_of(&root);
        Ok(Subscription {
            call: call.step(),
            uri,
            feed,
            seen: since.unwrap_or(now),
            has_notified: false,
        })
    }

    /// Returns when something that the client may see has changed, or may have.
    pub(crate) async fn changed(&mut self) {
        if std::mem::replace(&mut self.has_notified, true) {
            sleep(COALESCE).await;
        }
        loop {
            let seen = self.seen;
            let now = self.feed.wait_for(|now| *now > seen).await.map(|now| *now);
            let Ok(now) = now else { return std::future::pending().await };
            self.seen = now;
            if self.concerns_client(seen).await {
                return;
            }
        }
    }

    /// Access and excludes are worked out afresh, as they may have changed.
    async fn concerns_client(&mut self, since: Generation) -> bool {
        let call = self.call.step();
        let (place, root) = match locate(&call, &self.uri) {
            Ok(found) => found,
            Err(failure) => return failure.code != ErrorCode::PathNotAllowed,
        };
        if place.target.path == root && place.excludes.parts().is_empty() {
            return true;
        }
        let _turn = call.daemon.feeds.asking.acquire().await;
        let Ok(changes) = manifest(&call, &place, &root, Some(since), &[], 0).await else {
            return true;
        };
        self.seen = changes.generation;
        changes.is_full || changes.has_more
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.call.daemon.feeds.subscriptions.fetch_sub(1, Ordering::Relaxed);
        self.call.session.subscriptions.fetch_sub(1, Ordering::Relaxed);
    }
}
