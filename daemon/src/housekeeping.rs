//! Keeps the children within their memory budget, and the cache within its size.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};

use crate::language_servers::Child;
use crate::roots::Root;
use crate::settings::DaemonSettings;
use crate::state::Daemon;
use crate::{cache, memory};

/// While roots are in use, a round is done this often.
const BUSY_INTERVAL: Duration = Duration::from_secs(1);
/// Otherwise the pause doubles up to this, so an idle daemon does next to nothing.
const IDLE_INTERVAL: Duration = Duration::from_secs(60);
const SWEEP_INTERVAL: Duration = Duration::from_secs(60 * 60);

pub(crate) async fn run(daemon: &Daemon) {
    let (mut pause, mut next_sweep) = (BUSY_INTERVAL, Instant::now());
    loop {
        daemon.config.current();
        daemon.write_usage();
        let settings = daemon.settings();
        stop_unneeded(daemon, &settings).await;
        memory::list_descendants(&daemon.roots).await;
        trim_language_servers(daemon, &settings).await;
        keep_within_budget(daemon, &settings).await;
        let (index_root, max_bytes) = (settings.index_root.clone(), settings.max_cache_bytes);
        let open: Vec<_> = daemon.roots.all().iter().map(|root| root.path.clone()).collect();
        let _ = tokio::task::spawn_blocking(move || cache::collect(&index_root, max_bytes, &open))
            .await;
        if Instant::now() >= next_sweep {
            next_sweep = Instant::now() + SWEEP_INTERVAL;
            let home = daemon.install.home.clone();
            tokio::task::spawn_blocking(move || crate::conversations::sweep(&home));
        }

        let idle_ends = daemon
            .roots
            .all()
            .into_iter()
            .map(|root| root.first_idle_since() + settings.idle_timeout);
        let next = idle_ends.fold(Instant::now() + pause, Instant::min);
        sleep(BUSY_INTERVAL).await;
        let was_used = timeout_at(next, daemon.roots.used.notified()).await.is_ok();
        pause = if was_used { BUSY_INTERVAL } else { IDLE_INTERVAL.min(pause * 2) };
    }
}

async fn stop_unneeded(daemon: &Daemon, settings: &DaemonSettings) {
    for root in daemon.roots.all() {
        if cache::is_deleted(&root.path) {
            daemon.roots.close(&root, None).await;
        } else if root.worker.last_used().elapsed() >= settings.idle_timeout {
            daemon.roots.close(&root, Some("it was idle")).await;
        } else {
            root.stop_helpers(settings.idle_timeout).await;
            root.language_servers.stop_those(|_| !daemon.trust.current().covers(&root.path)).await;
        }
    }
}

/// They go before any root does, the least recently used first, since only precision is lost.
async fn trim_language_servers(daemon: &Daemon, settings: &DaemonSettings) {
    let roots = daemon.roots.all();
    let mut servers: Vec<(&Root, Child)> = Vec::new();
    for root in &roots {
        servers.extend(root.language_servers.all().into_iter().map(|child| (&**root, child)));
    }
    servers.sort_by_key(|(_, child)| std::cmp::Reverse(child.last_used()));
    while let Some((root, child)) = servers.pop()
        && memory::of_children(&daemon.roots) > settings.max_memory_bytes
    {
        if !servers.is_empty() {
            root.language_servers.stop_those(|it| Arc::ptr_eq(it, &child)).await;
        } else if let Some(link) = child.running() {
            // As a failure, so that the next call does not start it again at once.
            child.report(&link, Err("the children were over max_memory_mb".into()));
        }
    }
}

/// The root used last always stays, or a search of it could never finish building its index.
async fn keep_within_budget(daemon: &Daemon, settings: &DaemonSettings) {
    let mut roots: Vec<(u64, Arc<Root>)> =
        daemon.roots.all().into_iter().map(|root| (memory::of_root(&root), root)).collect();
    roots.sort_by_key(|(_, root)| root.worker.last_used());
    let (mut memory, mut count) = (roots.iter().map(|(bytes, _)| bytes).sum::<u64>(), roots.len());
    roots.pop();
    for (bytes, root) in roots {
        let reason = match (memory > settings.max_memory_bytes, count > settings.max_roots) {
            (true, _) => "the children were over max_memory_mb",
            (false, true) => "more than max_roots were open",
            (false, false) => break,
        };
        if daemon.roots.close(&root, Some(reason)).await {
            (memory, count) = (memory - bytes, count - 1);
        }
    }
}
