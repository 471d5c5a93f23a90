//! Becoming the one daemon, listening, and stopping.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use interprocess::local_socket::ListenerOptions;
use interprocess::local_socket::tokio::{Listener, Stream, prelude::*};
use tgrepd_engine::FileId;
use tgrepd_proto::{Home, Install, make_private_folder};
use tokio::runtime::Runtime;
use tokio::time::{interval, sleep, timeout};
use tokio_util::io::SyncIoBridge;

use crate::state::Daemon;
use crate::{connection, housekeeping, logging};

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

/// Runs the daemon until it is stopped. A detached one closes its standard error once it is
/// listening, which tells whoever started it to connect.
pub fn run(install: Install, is_detached: bool) -> anyhow::Result<Started> {
    let Some(lock) = take_lock(&install.home).context("cannot take the daemon's lock")? else {
        return Ok(Started::AnotherIsRunning);
    };
    logging::start(install.home.log_files(), !is_detached);
    std::panic::set_hook(Box::new(|panic| tracing::error!(panic = panic.to_string(), "a bug")));
    if is_detached && install.home.hold_file().exists() {
        anyhow::bail!("it is on hold until `tgrepd start`");
    }
    let _ = fs::remove_file(install.home.hold_file());
    allow_many_connections();
    let runtime = runtime()?;
    runtime.block_on(async {
        let daemon = Daemon::new(install, None);
        let socket = Socket::bind(&daemon.install.home).context("cannot listen on the socket")?;
        let signal = stop_signal()?;
        tracing::info!(pid = std::process::id(), build = %daemon.install.build, "listening");
        for problem in daemon.config.current().problem.iter().chain(&daemon.settings().report.problems) {
            tracing::warn!(problem, "bad setting");
        }
        #[cfg(unix)]
        if is_detached {
            rustix::stdio::dup2_stderr(File::options().write(true).open("/dev/null")?)?;
        }
        tokio::select! {
            () = housekeeping::run(&daemon) => {}
            () = signal => tracing::info!("stopping on a signal"),
            () = daemon.stopping.cancelled() => tracing::info!("stopping on request"),
            () = listen(&daemon, socket, &lock) => tracing::warn!("stopping: the lock file was removed"),
        }
        daemon.stopping.cancel();
        let _ = timeout(GRACE, daemon.slots.all_free()).await;
        daemon.roots.stop_all().await;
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
        runtime.block_on(connection::serve(Daemon::new(install, Some(because)), server))
    });
    Ok((
        SyncIoBridge::new_with_handle(reader, handle.clone()),
        SyncIoBridge::new_with_handle(writer, handle),
    ))
}

/// Service managers and macOS start with a limit of 1,024 or 256 open files.
fn allow_many_connections() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        const WANTED: u64 = 10_000;
        let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
        let wanted = maximum.map_or(WANTED, |maximum| maximum.min(WANTED));
        let _ = setrlimit(
            Resource::Nofile,
            Rlimit { current: current.map(|now| now.max(wanted)), maximum },
        );
    }
}

fn runtime() -> io::Result<Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}

/// The system releases the lock when its holder ends, however that happens.
fn take_lock(home: &Home) -> io::Result<Option<File>> {
    make_private_folder(&home.run_folder())?;
    let file = File::options().create(true).truncate(false).write(true).open(home.lock_file())?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

fn id_of(path: &Path) -> Option<FileId> {
    FileId::of(&fs::symlink_metadata(path).ok()?)
}

struct Socket {
    listener: Listener,
    path: std::path::PathBuf,
    id: Option<FileId>,
}

impl Socket {
    /// Only the holder of the lock calls this, so whatever is at the path is a leftover.
    fn bind(home: &Home) -> io::Result<Socket> {
        let path = home.socket_path();
        if cfg!(unix) {
            path.parent().map_or(Ok(()), make_private_folder)?;
            let _ = fs::remove_file(&path);
        }
        let listener =
            ListenerOptions::new().name(home.socket_name()?).reclaim_name(false).create_tokio()?;
        #[cfg(unix)]
        fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
        Ok(Socket { listener, id: id_of(&path), path })
    }

    fn is_in_place(&self) -> bool {
        id_of(&self.path) == self.id
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        if self.id.is_some() && self.is_in_place() {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// Returns if the lock file is removed, since another daemon can then start.
async fn listen(daemon: &Arc<Daemon>, mut socket: Socket, lock: &File) {
    let (home, mut checks) = (&daemon.install.home, interval(SELF_CHECK));
    let lock_id = lock.metadata().ok().as_ref().and_then(FileId::of);
    loop {
        tokio::select! {
            accepted = socket.listener.accept() => match accepted {
                Ok(stream) if is_owner(&stream) => drop(tokio::spawn(connection::serve(Arc::clone(daemon), stream))),
                Ok(_) => tracing::warn!("refused a connection from another user"),
                Err(error) => {
                    tracing::warn!(%error, "could not accept a connection");
                    sleep(Duration::from_millis(100)).await;
                }
            },
            _ = checks.tick() => {
                if id_of(&home.lock_file()) != lock_id {
                    return;
                }
                if !socket.is_in_place() && let Ok(fresh) = Socket::bind(home) {
                    tracing::warn!("the socket was removed; listening on a new one");
                    socket = fresh;
                }
            }
        }
    }
}

#[cfg(unix)]
fn is_owner(stream: &Stream) -> bool {
    stream.peer_creds().is_ok_and(|peer| peer.euid() == Some(rustix::process::geteuid().as_raw()))
}

#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
    })
}
