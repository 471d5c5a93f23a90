//! Describes roots and their children.

use std::path::Path;
use std::time::Duration;

use tgrepd_engine::TreeStatus;
use tgrepd_proto::status::{ChildHealth, ChildStatus, Engine, RootState, RootStatus};
use tgrepd_worker::protocol::{Answer, Job};
use tokio::task::JoinSet;

use crate::cache;
use crate::memory::{self, resident_bytes};
use crate::roots::Root;
use crate::tools::Call;

/// A worker that is slower than this is reported as not answering.
const WORKER_TIMEOUT: Duration = Duration::from_secs(1);

/// The root that serves a folder, as far as the client may see it.
pub(crate) async fn of_root(call: &Call, folder: &Path) -> RootStatus {
    let serving = call.daemon.serving_root(folder, None).unwrap_or_else(|| folder.to_owned());
    let is_visible = call.access.allows(&serving);
    match call.daemon.roots.all().into_iter().find(|root| root.path == serving) {
        Some(root) if is_visible => describe(&root).await,
        Some(root) => describe_from_within(&root, folder).await,
        None => idle_root(call, &serving, if is_visible { &serving } else { folder }),
    }
}

/// For a client that may search only `inner`.
async fn describe_from_within(root: &Root, inner: &Path) -> RootStatus {
    let RootStatus { engine, state, children, .. } = describe(root).await;
    RootStatus {
        path: inner.to_string_lossy().into(),
        engine,
        state,
        children,
        ..RootStatus::default()
    }
}

/// The roots that the client may search, and those that hold one of its roots. Those are shown
/// under the client's root, without figures for the whole.
pub(super) async fn visible_roots(call: &Call) -> Vec<RootStatus> {
    let mut asking = JoinSet::new();
    for root in call.daemon.roots.all() {
        let inner = call.access.roots().iter().find(|allowed| {
            call.daemon.serving_root(allowed, None).is_some_and(|serving| serving == root.path)
        });
        match (call.access.allows(&root.path), inner.cloned()) {
            (true, _) => drop(asking.spawn(async move { describe(&root).await })),
            (false, Some(inner)) => {
                drop(asking.spawn(async move { describe_from_within(&root, &inner).await }))
            }
            (false, None) => {}
        }
    }
    let mut roots = asking.join_all().await;
    for (path, reason) in call.daemon.roots.recently_closed() {
        let is_listed = roots.iter().any(|root| Path::new(&root.path) == path);
        if !is_listed && call.access.allows(&path) && !cache::is_deleted(&path) {
            roots.push(RootStatus {
                idle_because: Some(reason.into()),
                ..idle_root(call, &path, &path)
            });
        }
    }
    roots.sort_by(|a, b| a.path.cmp(&b.path));
    roots
}

/// The entry for the root that serves `path`, which is added if that has no children yet.
pub(super) fn serving_root<'a>(
    call: &Call,
    path: &Path,
    roots: &'a mut Vec<RootStatus>,
) -> Option<&'a RootStatus> {
    let allowed_root = call.access.target(path.to_str()).ok()?.allowed_root;
    let serving = call.daemon.serving_root(path, allowed_root.as_deref())?;
    let named = if call.access.allows(&serving) { &serving } else { allowed_root.as_ref()? };
    if !roots.iter().any(|root| Path::new(&root.path) == named) {
        roots.push(idle_root(call, &serving, named));
    }
    roots.iter().find(|root| Path::new(&root.path) == named)
}

/// A root with no children, shown as `named`.
fn idle_root(call: &Call, root: &Path, named: &Path) -> RootStatus {
    let file = call.daemon.index_file(root);
    let saved = file.metadata().ok();
    RootStatus {
        path: named.to_string_lossy().into_owned(),
        engine: call.engine_of(root),
        index_age_seconds: saved
            .as_ref()
            .and_then(|file| Some(file.modified().ok()?.elapsed().ok()?.as_secs())),
        index_bytes: if root == named { tgrepd_engine::saved_index_bytes(&file, root) } else { 0 },
        ..RootStatus::default()
    }
}

async fn describe(root: &Root) -> RootStatus {
    let tree = match root.worker.running() {
        Some(link) => {
            tokio::time::timeout(WORKER_TIMEOUT, link.ask(Job::Status, |_, _| {})).await.ok()
        }
        None => None,
    };
    let mut worker = root.worker.status();
    worker.rss_bytes = worker.pid.map_or(0, resident_bytes);
    let tree = match (tree, worker.health) {
        (Some(Ok(Answer::Status(tree))), _) => tree,
        (_, ChildHealth::Starting) => {
            TreeStatus { building: Some((0, 0)), ..TreeStatus::default() }
        }
        (_, health) => {
            root.worker.doubt();
            let why = worker.last_failure.as_deref().filter(|_| health == ChildHealth::Backoff);
            let trouble = format!(
                "the worker is down, so searches scan: {}",
                why.unwrap_or("it does not answer")
            );
            TreeStatus { trouble: vec![trouble], ..TreeStatus::default() }
        }
    };
    let unbuilt = tree.build_error.map(|why| format!("the index could not be built: {why}"));
    let mut problems: Vec<String> = tree.trouble.into_iter().chain(unbuilt).collect();
    let (mut children, mut building, tgrep) = (vec![worker], tree.building, root.tgrep());
    if let Some(tgrep) = &tgrep {
        let (mut child, progress) = (tgrep.status(), tgrep.state().borrow().progress);
        child.rss_bytes = child.pid.map_or(0, resident_bytes);
        building = building.or((child.health == ChildHealth::Starting).then_some(progress));
        problems.extend(tgrep.program().binary.warning());
        if let (ChildHealth::Backoff, Some(why)) = (child.health, &child.last_failure) {
            problems.push(format!("tgrep is paused, so searches scan: {why}"));
        }
        children.push(child);
    }
    if let Some(mut child) = root.analyzer().map(|analyzer| analyzer.status()) {
        child.rss_bytes = child.pid.map_or(0, resident_bytes);
        children.push(child);
    }
    children.extend(root.language_servers.all().iter().map(|child| ChildStatus {
        name: Some(child.program().server.name.clone()),
        rss_bytes: memory::of_server(child),
        ..child.status()
    }));
    RootStatus {
        engine: tgrep.map_or(Engine::Index, |_| Engine::Tgrep),
        path: root.path.to_string_lossy().into_owned(),
        state: match building {
            Some(_) => RootState::Indexing,
            None if problems.is_empty() => RootState::Ready,
            None => RootState::Degraded,
        },
        progress: building.map(|(done, total)| done as f64 / total.max(1) as f64),
        files: tree.files,
        text_bytes: tree.text_bytes,
        index_bytes: tree.index_bytes,
        index_age_seconds: tree.built.and_then(|built| Some(built.elapsed().ok()?.as_secs())),
        pending_files: tree.pending_files,
        watched_folders: tree.watched_folders,
        idle_because: None,
        problems,
        children,
    }
}
