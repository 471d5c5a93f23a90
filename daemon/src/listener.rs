//! The socket or named pipe that only the owner can reach.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use interprocess::local_socket::ListenerOptions;
use interprocess::local_socket::tokio::{self as local_socket, Stream, prelude::*};
use tgrepd_engine::FileId;
use tgrepd_proto::Home;

pub(crate) struct Listener {
    inner: local_socket::Listener,
    path: PathBuf,
    /// `None` for a pipe, which is no file.
    id: Option<FileId>,
    /// A service manager made it, and goes on listening after us.
    is_inherited: bool,
}

pub(crate) fn id_of(path: &Path) -> Option<FileId> {
    FileId::of(&fs::symlink_metadata(path).ok()?)
}

impl Listener {
    /// Takes the socket that a service manager passed, or else makes one.
    pub(crate) fn open(home: &Home) -> io::Result<Listener> {
        #[cfg(unix)]
        if let Some(inner) = inherited(home)? {
            let path = home.socket_path();
            return Ok(Listener { inner, id: id_of(&path), path, is_inherited: true });
        }
        Listener::bind(home)
    }

    /// Only the holder of the lock calls this, so whatever is at the path is a leftover.
    #[cfg(unix)]
    pub(crate) fn bind(home: &Home) -> io::Result<Listener> {
        let path = home.socket_path();
        path.parent().map_or(Ok(()), tgrepd_proto::make_private_folder)?;
        let _ = fs::remove_file(&path);
        let inner =
            ListenerOptions::new().name(home.socket_name()?).reclaim_name(false).create_tokio()?;
        fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
        Ok(Listener { inner, id: id_of(&path), path, is_inherited: false })
    }

    /// By default anyone may open a pipe. This one names its owner, whom clients check.
    #[cfg(windows)]
    pub(crate) fn bind(home: &Home) -> io::Result<Listener> {
        use interprocess::os::windows::local_socket::ListenerOptionsExt;
        use interprocess::os::windows::security_descriptor::SecurityDescriptor;

        let owner = tgrepd_proto::user::id()?;
        let only_owner =
            widestring::U16CString::from_str_truncate(format!("O:{owner}D:P(A;;GA;;;{owner})"));
        let options = ListenerOptions::new().name(home.socket_name()?);
        let inner = options
            .security_descriptor(SecurityDescriptor::deserialize(&only_owner)?)
            .create_tokio()?;
        Ok(Listener { inner, id: None, path: home.socket_path(), is_inherited: false })
    }

    /// `None` for a connection from another user.
    pub(crate) async fn accept(&self) -> io::Result<Option<Stream>> {
        let stream = self.inner.accept().await?;
        #[cfg(unix)]
        if stream.peer_creds()?.euid() != Some(rustix::process::geteuid().as_raw()) {
            return Ok(None);
        }
        Ok(Some(stream))
    }

    pub(crate) fn is_in_place(&self) -> bool {
        cfg!(windows) || id_of(&self.path) == self.id
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if self.id.is_some() && !self.is_inherited && self.is_in_place() {
            let _ = fs::remove_file(&self.path);
        }
    }
}

#[cfg(unix)]
fn inherited(home: &Home) -> io::Result<Option<local_socket::Listener>> {
    use std::os::fd::{FromRawFd, OwnedFd};

    let Some(descriptor) = sd_notify::listen_fds()?.next() else { return Ok(None) };
    // SAFETY: the manager passed it to this very process, and nothing else here knows of it.
    let socket = unsafe { OwnedFd::from_raw_fd(descriptor) };
    let path = home.socket_path();
    path.parent().map_or(Ok(()), tgrepd_proto::make_private_folder)?;
    // The manager does not notice if its socket's file is removed or replaced.
    if std::os::unix::net::UnixStream::connect(path).is_err() {
        return Ok(None);
    }
    Ok(Some(interprocess::os::unix::uds_local_socket::tokio::Listener::try_from(socket)?.into()))
}
