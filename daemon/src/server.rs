//! Becoming the one daemon, listening, and stopping.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use tgrepd_engine::FileId;
use tgrepd_proto::{Home, Install, make_private_folder};
use tokio::runtime::Runtime;
use tokio::time::{interval, sleep, timeout};
use tokio_util::io::SyncIoBridge;

use crate::listener::{Listener, id_of};
use crate::state::Daemon;
use crate::{connection, housekeeping, http, logging, system};

/// How often the daemon checks that its lock and socket are still in place.
const SELF_CHECK: Duration = Duration::from_secs(1);
/// How long calls under way may take to finish when the daemon stops.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Started {
    /// It served, and has stopped.
    Yes,
    AnotherIsRunning,
}

/// Who started the daemon.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Starter {
    Terminal,
    /// A client, which reads the daemon's standard error until that closes, and then connects.
    Client,
    /// A login service, installed from this path.
    Service(PathBuf),
}

/// Runs the daemon until it is stopped.
pub fn run(install: Install, starter: Starter) -> anyhow::Result<Started> {
    let Some(lock) = take_lock(&install.home, &starter).context("cannot take the daemon's lock")?
    else {
        return Ok(Started::AnotherIsRunning);
    };
    logging::start(install.home.log_files(), starter == Starter::Terminal);
    std::panic::set_hook(Box::new(|panic| tracing::error!(panic = panic.to_string(), "a bug")));
    match starter {
        Starter::Terminal => drop(fs::remove_file(install.home.hold_file())),
        _ if !install.home.hold_file().exists() => {}
        Starter::Client => anyhow::bail!("it is on hold until `tgrepd start`"),
        // A service manager would answer a failure with a restart.
        Starter::Service(_) => return Ok(Started::Yes),
    }
    let _ = fs::write(install.home.pid_file(), std::process::id().to_string());
    system::prepare_process()?;
    let runtime = runtime()?;
    runtime.block_on(async {
        let daemon = Daemon::new(install, starter, None);
        let socket = Listener::open(&daemon.install.home).context("cannot listen on the socket")?;
        let signal = system::stop_signal()?;
        tracing::info!(pid = std::process::id(), build = %daemon.install.build, "listening");
        for problem in daemon.config.current().problem.iter().chain(&daemon.settings().report.problems) {
            tracing::warn!(problem, "bad setting");
        }
        // A failure shows in status, and is no reason not to serve the socket.
        let _ = http::reload(&daemon).await;
        if daemon.starter == Starter::Client {
            system::release_stderr()?;
        }
        system::report_ready();
        tokio::spawn(crate::registry::restore(Arc::clone(&daemon)));
        tokio::select! {
            () = housekeeping::run(&daemon) => {}
            () = signal => tracing::info!("stopping on a signal"),
            () = daemon.stopping.cancelled() => tracing::info!("stopping on request"),
            () = listen(&daemon, socket, &lock) => tracing::warn!("stopping: the lock file was removed"),
        }
        daemon.stopping.cancel();
        let _ = timeout(GRACE, daemon.slots.all_free()).await;
        daemon.http.close().await;
        daemon.roots.stop_all().await;
        daemon.write_usage();
        anyhow::Ok(())
    })?;
    // `tgrepd stop` returns when its connection closes, so everything else goes first.
    drop(lock);
    runtime.shutdown_background();
    Ok(Started::Yes)
}

/// Serves one client inside its own process, by scanning, for when no daemon can be reached.
pub fn serve_privately(
    install: Install,
    because: String,
) -> io::Result<(impl Read + Send, impl Write + Send)> {
    let runtime = runtime()?;
    // A pipe each way, so that dropping the writer ends the thread.
    let ((writer, requests), (replies, reader)) =
        (tokio::io::duplex(64 << 10), tokio::io::duplex(64 << 10));
    let server = tokio::io::join(requests, replies);
    let handle = runtime.handle().clone();
    std::thread::spawn(move || {
        runtime.block_on(connection::serve(
            Daemon::new(install, Starter::Client, Some(because)),
            server,
        ))
    });
    Ok((
        SyncIoBridge::new_with_handle(reader, handle.clone()),
        SyncIoBridge::new_with_handle(writer, handle),
    ))
}

fn runtime() -> io::Result<Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}

/// The system releases the lock when its holder ends, however that happens.
fn take_lock(home: &Home, starter: &Starter) -> io::Result<Option<File>> {
    make_private_folder(&home.run_folder())?;
    let file = File::options().create(true).truncate(false).write(true).open(home.lock_file())?;
    // Clients try a service's lock for an instant, to learn whether it is running.
    let mut retries = if matches!(starter, Starter::Service(_)) { 0..50 } else { 0..0 };
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Some(file)),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if retries.next().is_none() => return Ok(None),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
        }
    }
}

/// Returns if the lock file is removed, since another daemon can then start.
async fn listen(daemon: &Arc<Daemon>, mut socket: Listener, lock: &File) {
    let (home, mut checks) = (&daemon.install.home, interval(SELF_CHECK));
    let lock_id = lock.metadata().ok().as_ref().and_then(FileId::of);
    loop {
        tokio::select! {
            accepted = socket.accept() => match accepted {
                Ok(Some(stream)) => drop(tokio::spawn(connection::serve(Arc::clone(daemon), stream))),
                Ok(None) => tracing::warn!("refused a connection from another user"),
                Err(error) => {
                    tracing::warn!(%error, "could not accept a connection");
                    sleep(Duration::from_millis(100)).await;
                }
            },
            _ = checks.tick() => {
                if id_of(&home.lock_file()) != lock_id {
                    return;
                }
                if !socket.is_in_place() && let Ok(fresh) = Listener::bind(home) {
                    tracing::warn!("the socket was removed; listening on a new one");
                    socket = fresh;
                }
            }
        }
    }
}
