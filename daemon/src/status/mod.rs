//! Gathers the state of the daemon, as far as one client may see it. It starts nothing.

mod checks;
mod roots;

use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::Instant;

use tgrepd_proto::Dialect;
use tgrepd_proto::status::{ClientStatus, DaemonStatus, Health, Status};

use self::checks::{binary, check, configuration, memory, reach, root_checks};
pub(crate) use self::roots::of_root;
use self::roots::{serving_root, visible_roots};
use crate::memory::{list_descendants, resident_bytes};
use crate::tools::Call;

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
    list_descendants(&daemon.roots).await;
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
