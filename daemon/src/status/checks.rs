//! Judges the health of each part, and says why.

use std::path::Path;
use std::time::{Duration, Instant};

use tgrepd_proto::status::{Check, ChildHealth, Health, RootState, RootStatus};

use crate::access::shown;
use crate::counters::milliseconds;
use crate::memory;
use crate::roots::is_too_broad;
use crate::settings::{DaemonSettings, variable_name};
use crate::tools::Call;

pub(super) fn check(name: &str, judge: impl FnOnce() -> (Health, String)) -> Check {
    let started = Instant::now();
    let (status, message) = judge();
    Check { name: name.into(), status, message, duration_ms: milliseconds(started.elapsed()) }
}

pub(super) fn configuration(call: &Call) -> (Health, String) {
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
pub(super) async fn binary(call: &Call, path: &Path) -> Option<Check> {
    let started = Instant::now();
    let root = call.daemon.serving_root(path, None).unwrap_or_else(|| path.to_owned());
    let (status, message) = match call.tgrep_binary(&root).await.transpose()? {
        Err(failure) => (Health::Unhealthy, failure.to_string()),
        Ok(binary) => match binary.warning() {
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

pub(super) fn memory(call: &Call) -> (Health, String) {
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

pub(super) fn reach(call: &Call, path: &Path) -> (Health, String) {
    match call.access.target(path.to_str()) {
        Err(failure) => (Health::Unhealthy, failure.message),
        Ok(_) if is_too_broad(path) => (
            Health::Degraded,
            format!("{} is never searched whole; pass a project as `path`", shown(path)),
        ),
        Ok(_) => (Health::Healthy, format!("{} may be searched", shown(path))),
    }
}

pub(super) fn root_checks(root: &RootStatus, took: Duration) -> Vec<Check> {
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
