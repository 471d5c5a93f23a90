//! Gathers the state of the daemon, as far as one client may see it. It starts nothing.

use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use tgrepd_engine::TreeStatus;
use tgrepd_proto::Dialect;
use tgrepd_proto::status::{
    Check, ChildHealth, ChildStatus, ClientStatus, DaemonStatus, Engine, Health, RootState,
    RootStatus, Status,
};
use tgrepd_worker::protocol::{Answer, Job};
use tokio::task::JoinSet;

use crate::access::shown;
use crate::children::TgrepBinary;
use crate::counters::milliseconds;
use crate::memory::resident_bytes;
use crate::roots::{Root, is_too_broad};
use crate::settings::{DaemonSettings, variable_name};
use crate::tools::Call;
use crate::{cache, memory};

/// A worker that is slower than this is reported as not answering.
const WORKER_TIMEOUT: Duration = Duration::from_secs(1);

/// `subject` is the path that a tool asked about. Without one, the checks cover every root.
pub(crate) async fn report(call: &Call, subject: Option<&Path>) -> Status {
    let daemon = &call.daemon;
    let mut checks = vec![
        check("configuration", || configuration(call)),
        check("daemon", || match &daemon.private_because {
            None => (Health::Healthy, format!("running as process {}", std::process::id())),
            Some(why) => (Health::Degraded, format!("out of reach, so searches scan: {why}")),
        }),
    ];
    checks.extend(
        call.access
            .registry
            .problem
            .clone()
            .map(|problem| check("registry", || (Health::Degraded, problem))),
    );
    let distrust = daemon.trust.current().trusted.clone().err();
    checks.extend(distrust.map(|problem| check("trust", || (Health::Degraded, problem))));
    checks.extend(daemon.http.health().map(|health| check("http", || health)));
    memory::list_descendants(&daemon.roots).await;
    checks.push(check("memory", || memory(call)));
    let started = Instant::now();
    let mut roots = visible_roots(call).await;
    let asking = started.elapsed();

    match subject {
        Some(path) => {
            checks.push(check("roots", || reach(call, path)));
            checks.extend(binary(call, path).await);
            let root = serving_root(call, path, &mut roots);
            checks.extend(root.into_iter().flat_map(|root| root_checks(root, asking)));
        }
        None => {
            checks.extend(binary(call, &call.access.default_root).await);
            checks.extend(roots.iter().flat_map(|root| root_checks(root, asking)));
        }
    }
    let mut configuration = daemon.settings().report.effective.clone();
    configuration.extend(call.settings.report.effective.clone());
    configuration.insert("default_root".into(), call.access.default_root.to_string_lossy().into());
    if let roots @ [_, ..] = call.access.roots() {
        configuration.insert(
            "allowed_roots".into(),
            roots.iter().map(|root| root.to_string_lossy()).collect(),
        );
    }
    Status {
        status: checks.iter().map(|check| check.status).max().unwrap_or_default(),
        daemon: Some(DaemonStatus {
            pid: std::process::id(),
            version: daemon.install.build.version.clone(),
            uptime_seconds: daemon.started.elapsed().as_secs(),
            rss_bytes: resident_bytes(std::process::id()),
        }),
        clients: clients(call),
        counters: daemon.tally.lock().report(),
        checks,
        roots,
        configuration,
    }
}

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

fn check(name: &str, judge: impl FnOnce() -> (Health, String)) -> Check {
    let started = Instant::now();
    let (status, message) = judge();
    Check { name: name.into(), status, message, duration_ms: milliseconds(started.elapsed()) }
}

fn configuration(call: &Call) -> (Health, String) {
    let (daemon, variables) = (&call.daemon, &call.session.hello.settings);
    let (config, shared, own) = (daemon.config.current(), daemon.settings(), &call.settings.report);
    let mut problems: Vec<String> = config
        .problem
        .iter()
        .chain(&shared.report.problems)
        .chain(&own.problems)
        .cloned()
        .collect();
    let is_known = |key: &&String| {
        ["roots", "language_servers"].contains(&key.as_str())
            || shared.report.effective.contains_key(*key)
            || own.effective.contains_key(*key)
    };
    let unknown = config.values.keys().filter(|key| !is_known(key));
    problems.extend(unknown.map(|key| format!("`{key}` in config.toml is not a setting")));

    // The daemon is shared, so one client's environment does not decide for it.
    let wished =
        DaemonSettings::read(variables, &config, &daemon.install.home.default_index_root()).report;
    for (key, value) in wished.effective {
        if key != "bin"
            && variables.contains_key(&variable_name(&key))
            && shared.report.effective[&key] != value
        {
            let variable = variable_name(&key);
            problems.push(format!("{variable} is shared by all clients; to apply it, run `tgrepd config set {key} {value}`"));
        }
    }
    let unreported: Vec<_> =
        wished.problems.into_iter().filter(|problem| !problems.contains(problem)).collect();
    problems.extend(unreported);
    match problems.is_empty() {
        true => (Health::Healthy, "every setting is valid".into()),
        false => (Health::Degraded, problems.join("; ")),
    }
}

/// Only where the client's searches of `path` would use tgrep.
async fn binary(call: &Call, path: &Path) -> Option<Check> {
    let started = Instant::now();
    let root = call.daemon.serving_root(path, None).unwrap_or_else(|| path.to_owned());
    let (status, message) = match call.tgrep_binary(&root).await.transpose()? {
        Err(failure) => (Health::Unhealthy, failure.to_string()),
        Ok(binary) => match unknown_release(&binary) {
            Some(problem) => (Health::Degraded, problem),
            None => {
                (Health::Healthy, format!("{} is tgrep {}", shown(&binary.path), binary.version))
            }
        },
    };
    Some(Check {
        name: "binary".into(),
        status,
        message,
        duration_ms: milliseconds(started.elapsed()),
    })
}

fn unknown_release(binary: &TgrepBinary) -> Option<String> {
    let known = TgrepBinary::KNOWN_RELEASES;
    (!binary.is_known_release())
        .then(|| format!("tgrep {} is not one of the known releases, {known}", binary.version))
}

fn memory(call: &Call) -> (Health, String) {
    let used = memory::of_children(&call.daemon.roots);
    let budget = call.daemon.settings().max_memory_bytes;
    let message = format!("the children use {} of {} MB", used / 1_000_000, budget / 1_000_000);
    match used <= budget {
        true => (Health::Healthy, message),
        false => (
            Health::Degraded,
            format!("{message}, so all but the latest root are stopped; raise max_memory_mb"),
        ),
    }
}

fn reach(call: &Call, path: &Path) -> (Health, String) {
    match call.access.target(path.to_str()) {
        Err(failure) => (Health::Unhealthy, failure.message),
        Ok(_) if is_too_broad(path) => (
            Health::Degraded,
            format!("{} is never searched whole; pass a project as `path`", shown(path)),
        ),
        Ok(_) => (Health::Healthy, format!("{} may be searched", shown(path))),
    }
}

/// The roots that the client may search, and those that hold one of its roots. Those are shown
/// under the client's root, without figures for the whole.
async fn visible_roots(call: &Call) -> Vec<RootStatus> {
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
fn serving_root<'a>(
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
    let file = cache::index_file(&cache::folder_of(&call.daemon.settings().index_root, root));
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
        problems.extend(unknown_release(&tgrep.program().binary));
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

fn root_checks(root: &RootStatus, took: Duration) -> Vec<Check> {
    let (health, message) = match root.state {
        RootState::Ready => (Health::Healthy, "ready, and level with the disk".into()),
        RootState::Indexing => {
            (Health::Degraded, "being built; searches scan until it is ready".into())
        }
        RootState::Degraded => (Health::Degraded, root.problems.join("; ")),
        RootState::Idle if root.index_age_seconds.is_some() || root.idle_because.is_some() => {
            (Health::Healthy, "saved; the next search loads it".into())
        }
        RootState::Idle => (Health::Degraded, "not built yet; the first search builds it".into()),
    };
    let children = root.children.iter().map(|child| {
        let health =
            if child.health == ChildHealth::Backoff { Health::Degraded } else { Health::Healthy };
        let named = [
            child.name.as_ref().map(|name| format!(", {name}")),
            child.pid.map(|pid| format!(", process {pid}")),
            child.port.map(|port| format!(", port {port}")),
        ];
        let named: String = named.into_iter().flatten().collect();
        (
            child.kind.as_str(),
            health,
            format!("{}{named}, {} restarts", child.health, child.restarts),
        )
    });
    let checks = [("index", health, message)].into_iter().chain(children);
    let check = |(name, status, message): (&str, _, String)| Check {
        name: name.into(),
        status,
        message: format!("{}: {message}", root.path),
        duration_ms: milliseconds(took),
    };
    checks.map(check).collect()
}

fn clients(call: &Call) -> Vec<ClientStatus> {
    let sessions = call.daemon.sessions.lock();
    // The command that asks is gone by the time anyone reads the answer.
    let lasting = sessions
        .values()
        .filter(|session| session.hello.dialect != Dialect::Cli || session.id != call.session.id);
    lasting
        .map(|session| ClientStatus {
            id: session.id,
            name: session.name.lock().clone(),
            pid: session.hello.pid,
            cwd: Some(session.hello.cwd.clone())
                .filter(|cwd| !cwd.is_empty() && call.access.allows(Path::new(cwd))),
            calls: session.calls.load(Ordering::Relaxed),
            errors: session.errors.load(Ordering::Relaxed),
        })
        .collect()
}
