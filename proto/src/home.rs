//! Where tgrepd keeps its files.
//!
//! Everything derives from the home directory or `TGREPD_HOME`. MCP clients strip `XDG_*` and
//! `TMPDIR` from a server's environment, so using those would start a second daemon.

use std::io;
use std::path::{Path, PathBuf};

use interprocess::local_socket::{GenericFilePath, Name, ToFsName};

#[derive(Clone, Debug)]
pub struct Home {
    config: PathBuf,
    state: PathBuf,
    cache: PathBuf,
    /// `TGREPD_HOME`, made absolute.
    pub custom: Option<PathBuf>,
}

impl Home {
    pub fn find() -> io::Result<Home> {
        if let Some(folder) = std::env::var_os("TGREPD_HOME").filter(|folder| !folder.is_empty()) {
            let folder = std::path::absolute(folder)?;
            let (config, state, cache) = (folder.clone(), folder.clone(), folder.clone());
            return Ok(Home { config, state, cache, custom: Some(folder) });
        }
        let home = dirs::home_dir()
            .ok_or_else(|| io::Error::other("there is no home directory; set TGREPD_HOME"))?;
        let [config, state, cache] = if cfg!(windows) {
            ["AppData/Roaming", "AppData/Local", "AppData/Local"]
        } else if cfg!(target_os = "macos") {
            [".config", ".local/state", "Library/Caches"]
        } else {
            [".config", ".local/state", ".cache"]
        }
        .map(|folder| home.join(folder).join("tgrepd"));
        Ok(Home { config, state, cache, custom: None })
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    pub fn registry_file(&self) -> PathBuf {
        self.config.join("registry.json")
    }

    pub fn trust_file(&self) -> PathBuf {
        self.config.join("trust.json")
    }

    /// Whoever changes the config, the registry or the trusted repositories locks this.
    pub fn settings_lock_file(&self) -> PathBuf {
        self.run_folder().join("config.lock")
    }

    /// Holds the port and the token, while HTTP is on.
    pub fn http_file(&self) -> PathBuf {
        self.state.join("http.state")
    }

    /// Whoever changes that file locks this, until the daemon has read it.
    pub fn http_lock_file(&self) -> PathBuf {
        self.run_folder().join("http.lock")
    }

    pub fn tickets_folder(&self) -> PathBuf {
        self.run_folder().join("tickets")
    }

    pub fn default_index_root(&self) -> PathBuf {
        self.cache.join("index")
    }

    /// Not `models`, which a user may keep their own in, since uninstalling deletes it whole.
    pub fn models_folder(&self) -> PathBuf {
        self.cache.join("downloaded-models")
    }

    pub fn conversations_folder(&self) -> PathBuf {
        self.state.join("conversations")
    }

    /// The log before the current one, and the current one.
    pub fn log_files(&self) -> [PathBuf; 2] {
        ["logs/daemon.log.1", "logs/daemon.log"].map(|name| self.state.join(name))
    }

    /// The record of searches before the current one, and the current one.
    pub fn usage_files(&self) -> [PathBuf; 2] {
        ["logs/usage.log.1", "logs/usage.log"].map(|name| self.state.join(name))
    }

    /// While this exists, no client starts a daemon.
    pub fn hold_file(&self) -> PathBuf {
        self.run_folder().join("hold")
    }

    /// Large builds take turns by locking this.
    pub fn build_queue_file(&self) -> PathBuf {
        self.run_folder().join("build.lock")
    }

    pub fn run_folder(&self) -> PathBuf {
        self.state.join("run")
    }

    /// Whoever holds the lock on this file is the daemon.
    pub fn lock_file(&self) -> PathBuf {
        self.run_folder().join("daemon.lock")
    }

    /// The last daemon's process id. It only confirms what the system says of a connection.
    pub fn pid_file(&self) -> PathBuf {
        self.run_folder().join("daemon.pid")
    }

    /// On Windows, holds the copy of the program that the daemon and shims run from.
    pub fn program_folder(&self) -> PathBuf {
        self.state.join("bin")
    }

    /// The definition of the Windows logon task.
    pub fn task_file(&self) -> PathBuf {
        self.state.join("tgrepd-task.xml")
    }

    /// Each home has a service of its own.
    pub fn service_name(&self) -> String {
        match self.custom {
            None => "tgrepd".into(),
            Some(_) => format!("tgrepd-{:08x}", key(&self.real_run_folder()) as u32),
        }
    }

    /// The same for every spelling of the home, once the run folder exists.
    fn real_run_folder(&self) -> PathBuf {
        let folder = self.run_folder();
        folder.canonicalize().unwrap_or(folder)
    }

    pub fn socket_path(&self) -> PathBuf {
        let folder = self.real_run_folder();
        #[cfg(unix)]
        {
            /// macOS takes 103 bytes and Linux 107.
            const MAX_SOCKET_PATH: usize = 103;
            let socket = folder.join("daemon.sock");
            if socket.as_os_str().len() <= MAX_SOCKET_PATH {
                return socket;
            }
            format!(
                "/tmp/tgrepd-{}/{:016x}.sock",
                rustix::process::geteuid().as_raw(),
                key(&folder)
            )
            .into()
        }
        #[cfg(windows)]
        format!(r"\\.\pipe\tgrepd-{:016x}", key(&folder)).into()
    }

    pub fn socket_name(&self) -> io::Result<Name<'static>> {
        self.socket_path().to_fs_name::<GenericFilePath>()
    }
}

fn key(folder: &Path) -> u64 {
    xxhash_rust::xxh3::xxh3_64(folder.as_os_str().as_encoded_bytes())
}

/// Makes a folder that only this user can enter, or refuses one that is someone else's.
pub fn make_private_folder(folder: &Path) -> io::Result<()> {
    let named =
        |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", folder.display()));
    make_private(folder).map_err(named)
}

#[cfg(unix)]
fn make_private(folder: &Path) -> io::Result<()> {
    use std::fs::{DirBuilder, Permissions};
    use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};

    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let (entry, metadata) = (folder.symlink_metadata()?, folder.metadata()?);
    if [entry.uid(), metadata.uid()] != [rustix::process::geteuid().as_raw(); 2] {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it belongs to another user"));
    }
    if metadata.mode() & 0o077 != 0 {
        std::fs::set_permissions(folder, Permissions::from_mode(0o700))?;
    }
    Ok(())
}

/// A user's profile is private to them already.
#[cfg(windows)]
fn make_private(folder: &Path) -> io::Result<()> {
    std::fs::create_dir_all(folder)
}

/// No shell reads a config file or an MCP client's settings, so `~` arrives as it was typed.
pub fn expand_home(text: &str) -> PathBuf {
    match (Path::new(text).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => text.into(),
    }
}
