//! `tgrepd doctor`: finds what is wrong, and says how to mend it. It starts and changes nothing.

use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::process::ExitCode;

use indicatif::DecimalBytes;
use tgrepd_proto::status::{Health, RootState, Status};
use tgrepd_proto::{Dialect, Reply, Request, printable};

use crate::connect::{Client, Connection};
use crate::{service, status};

/// An index takes about a seventh of its text, so less than this is soon used up.
const LOW_DISK_BYTES: u64 = 64 << 20;

/// A name, and a fact or a problem.
pub type Finding = (String, Result<String, String>);

/// Exits with 1 if anything needs mending.
pub fn doctor(client: &Client, agents: Vec<Finding>) -> anyhow::Result<ExitCode> {
    let home = &client.install.home;
    let (daemon, connection) = daemon(client);
    let mut findings: Vec<Finding> = vec![("daemon".into(), daemon)];

    let service = service::installed(home);
    findings.extend(service.map(|service| ("service".into(), service::health(&*service))));

    // With no daemon, the stand-in can still judge the settings.
    let mut connection = connection
        .map_or_else(|| client.stand_in(&client.hello(Dialect::Cli), String::new()), Ok)?;
    let status: Status = serde_json::from_str(&status::ask(client, &mut connection)?)?;
    let is_only_building = status.roots.iter().all(|root| root.state != RootState::Degraded);
    for check in status.checks.into_iter().filter(|check| check.name != "daemon") {
        let advice = match check.name.as_str() {
            "configuration" => {
                format!(" Use `tgrepd config set`, or edit {}.", home.config_file().display())
            }
            "index" | "worker" | "tgrep" | "analyzer" => {
                " `tgrepd logs` has the details, and `tgrepd index --rebuild` starts afresh.".into()
            }
            "language-server" => " `tgrepd logs` has the details.".into(),
            _ => String::new(),
        };
        let is_well =
            check.status == Health::Healthy || (check.name == "index" && is_only_building);
        findings.push((
            check.name,
            if is_well {
                Ok(check.message)
            } else {
                Err(format!("{}.{advice}", check.message.trim_end_matches('.')))
            },
        ));
    }
    let index_root =
        status.configuration.get("index_root").and_then(|path| path.as_str()).map(Path::new);
    findings.push(("state".into(), folder(&home.run_folder(), "TGREPD_HOME")));
    findings.extend(index_root.map(|path| ("cache".into(), folder(path, "index_root"))));
    if connection.daemon.build == client.install.build {
        connection.send(&Request::LanguageServers)?;
        if let Reply::LanguageServers(rows) = client.receive(&mut connection)? {
            findings.extend(rows.into_iter().map(|(language, finding)| (language, Ok(finding))));
        }
    }
    findings.extend(agents);

    for (name, finding) in &findings {
        let (mark, text) =
            finding.as_ref().map_or_else(|problem| ("FIX", problem), |fact| ("ok", fact));
        writeln!(io::stdout(), "{mark:3}  {name:13}  {}", printable(text))?;
    }
    Ok(if findings.iter().all(|(_, finding)| finding.is_ok()) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn daemon(client: &Client) -> (Result<String, String>, Option<Connection>) {
    let own = &client.install.build;
    match client.connect_if_running() {
        Ok(None) if client.install.home.hold_file().exists() => (
            Err("it was stopped with --hold, so every search scans. Run `tgrepd start`.".into()),
            None,
        ),
        Ok(None) => (Ok("not running; the next search starts it".into()), None),
        Ok(Some(connection)) if connection.daemon.build != *own => {
            let remedy = if connection.daemon.is_service { "service install" } else { "restart" };
            let problem = format!(
                "it is build {}, and this is {own}. Run `tgrepd {remedy}`.",
                connection.daemon.build
            );
            (Err(problem), Some(connection))
        }
        Ok(Some(connection)) => {
            (Ok(format!("running as process {}", connection.daemon.pid)), Some(connection))
        }
        Err(error) if error.kind() == ErrorKind::TimedOut => {
            (Err(format!("{error}. Run `tgrepd restart`.")), None)
        }
        Err(error) => {
            let socket = client.install.home.socket_path();
            (
                Err(format!("{}: {error}. Make it yours, or set TGREPD_HOME.", socket.display())),
                None,
            )
        }
    }
}

/// Whether a folder of ours can be written, or made.
fn folder(path: &Path, setting: &str) -> Result<String, String> {
    let existing = path.ancestors().find(|folder| folder.exists()).unwrap_or(path);
    let problem = |why: String| {
        format!("{}: {why}. Mend that, or point {setting} elsewhere.", existing.display())
    };
    if !existing.is_dir() {
        return Err(problem("it is not a folder".into()));
    }
    match free_bytes(existing).map_err(|error| problem(error.to_string()))? {
        Some(free) if free < LOW_DISK_BYTES => {
            Err(problem(format!("its disk has only {} free", DecimalBytes(free))))
        }
        _ => Ok(format!("{} can be written", path.display())),
    }
}

/// Fails if the folder cannot be written.
#[cfg(unix)]
fn free_bytes(folder: &Path) -> io::Result<Option<u64>> {
    rustix::fs::access(folder, rustix::fs::Access::WRITE_OK)?;
    let disk = rustix::fs::statvfs(folder)?;
    Ok(Some(disk.f_bavail * disk.f_frsize))
}

#[cfg(not(unix))]
fn free_bytes(_: &Path) -> io::Result<Option<u64>> {
    Ok(None)
}
