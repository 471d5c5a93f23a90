//! Which paths a client may reach. Containment is decided after resolving links.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tgrepd_proto::{Dialect, ErrorCode, Failure, expand_home, printable};

use crate::registry::{Registration, Registry};
use crate::session::Session;
use crate::settings::{AllowedRoots, ClientSettings};
use crate::state::Daemon;
use crate::{git, mounts};

pub(crate) struct Access {
    cwd: PathBuf,
    pub(crate) default_root: PathBuf,
    pub(crate) registry: Arc<Registry>,
    reach: Reach,
    /// Nothing outside the default root is in reach either, and paths are shown from there.
    pub(crate) is_confined: bool,
    /// Whether this is the client's own process, which can read whatever the client can.
    is_in_client: bool,
    /// Holds the HTTP token, so no tool reads it.
    http_file: PathBuf,
}

enum Reach {
    Anywhere,
    Roots { roots: Vec<PathBuf>, with_worktrees: bool },
    Nowhere { because: String },
}

/// A path that exists and that the client may reach.
pub(crate) struct Target {
    pub(crate) path: PathBuf,
    pub(crate) is_folder: bool,
    /// The allowed root that holds it. `None` for a client that may search anywhere.
    pub(crate) allowed_root: Option<PathBuf>,
}

impl Target {
    /// Itself, or the folder that a file is in.
    pub(crate) fn folder(&self) -> &Path {
        self.path.parent().filter(|_| !self.is_folder).unwrap_or(&self.path)
    }
}

impl Access {
    /// `workspace` holds the roots that an MCP client declared.
    pub(crate) fn new(
        session: &Session,
        settings: &ClientSettings,
        workspace: &[PathBuf],
        daemon: &Daemon,
    ) -> Access {
        let (registry, is_in_client) =
            (daemon.registry.current(), daemon.private_because.is_some());
        let cwd = PathBuf::from(&session.hello.cwd);
        let real = |path: &PathBuf| resolve(&cwd.join(path)).0;
        let flag = session.hello.mcp.root.as_deref().map(expand_home);
        let default_root = flag.as_ref().or(workspace.first()).or(settings.default_root.as_ref());
        let default_root = real(default_root.unwrap_or(&cwd));
        let http_file = daemon.install.home.http_file();
        if session.hello.dialect == Dialect::Http {
            return Access::for_token(registry, http_file);
        }
        let reach = match (&settings.allowed_roots, session.hello.dialect) {
            (AllowedRoots::Listed(roots), _) => {
                Reach::Roots { roots: roots.iter().map(real).collect(), with_worktrees: false }
            }
            // The command line and the browser are the owner at a keyboard.
            (AllowedRoots::Anywhere, _) | (_, Dialect::Cli | Dialect::Web) => Reach::Anywhere,
            (AllowedRoots::Unknown(why), _) => Reach::Nowhere { because: why.clone() },
            (AllowedRoots::Unset, _) => {
                let roots = workspace.iter().map(real).chain([default_root.clone()]).collect();
                Reach::Roots { roots, with_worktrees: true }
            }
        };
        Access { cwd, default_root, registry, reach, is_confined: false, is_in_client, http_file }
    }

    /// The HTTP token reaches the registered roots. It has a default root only if there is just one.
    fn for_token(registry: Arc<Registry>, http_file: PathBuf) -> Access {
        let roots: Vec<PathBuf> =
            registry.repositories.iter().map(|entry| entry.path.clone()).collect();
        let default_root = if let [only] = &roots[..] { only.clone() } else { PathBuf::new() };
        let reach = Reach::Roots { roots, with_worktrees: true };
        Access {
            cwd: default_root.clone(),
            default_root,
            registry,
            reach,
            is_confined: false,
            is_in_client: false,
            http_file,
        }
    }

    /// The registered repositories that this client may search.
    pub(crate) fn registered(&self) -> Result<impl Iterator<Item = &Registration>, Failure> {
        Ok(self.registry.usable()?.iter().filter(|entry| self.allows(&entry.path)))
    }

    /// As far as it exists.
    pub(crate) fn resolved(&self, path: &str) -> PathBuf {
        resolve(&self.cwd.join(expand_home(path))).0
    }

    pub(crate) fn allows(&self, path: &Path) -> bool {
        !self.is_beyond_confines(path)
            && (matches!(self.reach, Reach::Anywhere) || self.root_holding(path).is_some())
    }

    /// It only ever narrows the reach. `folder` is resolved already.
    pub(crate) fn confine_to(&mut self, folder: &Path) {
        (self.cwd, self.default_root, self.is_confined) = (folder.into(), folder.into(), true);
    }

    fn is_beyond_confines(&self, path: &Path) -> bool {
        self.is_confined && !path.starts_with(&self.default_root)
    }

    /// Empty if the client may search anywhere, or nowhere.
    pub(crate) fn roots(&self) -> &[PathBuf] {
        if let Reach::Roots { roots, .. } = &self.reach { roots } else { &[] }
    }

    /// A linked worktree of an allowed root is a root of its own, even inside that root.
    fn root_holding<'a>(&'a self, path: &'a Path) -> Option<&'a Path> {
        let Reach::Roots { roots, with_worktrees } = &self.reach else { return None };
        let holder = roots
            .iter()
            .filter(|root| path.starts_with(root))
            .min_by_key(|root| root.as_os_str().len());
        let is_allowed_worktree = |folder: &&Path| {
            git::repository_of_linked(folder).is_some_and(|repository| {
                roots.iter().any(|root| git::repository_of(root).as_ref() == Some(&repository))
            })
        };
        let holder = holder.map(PathBuf::as_path);
        let mut nearer =
            path.ancestors().take_while(|folder| *with_worktrees && Some(*folder) != holder);
        nearer.find(is_allowed_worktree).or(holder)
    }

    /// Resolves a tool's `path` argument. A relative one is tried from the client's working
    /// folder, as in tgrep-mcp, and then from the default root, to which results are relative.
    /// Last, it may be an alias, or begin with one.
    pub(crate) fn target(&self, path: Option<&str>) -> Result<Target, Failure> {
        let Some(path) = path.filter(|path| !path.is_empty()) else {
            return self.check(&self.default_root);
        };
        if path.contains('\0') {
            return Err(ErrorCode::ValidationError.because("`path` holds a NUL character"));
        }
        let (alias, inside) = path.split_once('/').unwrap_or((path, ""));
        let aliased = || {
            Some(self.registered().ok()?.find(|entry| entry.is_called(alias))?.path.join(inside))
        };
        let path = expand_home(path);
        let or_try = |failure: Failure, next: Option<PathBuf>| match next {
            Some(next) if !failure.is_denied_to_daemon && failure.code != ErrorCode::Timeout => {
                self.check(&next)
            }
            _ => Err(failure),
        };
        self.check(&self.cwd.join(&path))
            .or_else(|failure| or_try(failure, Some(self.default_root.join(&path))))
            .or_else(|failure| or_try(failure, aliased()))
    }

    fn check(&self, path: &Path) -> Result<Target, Failure> {
        if !path.is_absolute() {
            let aliases: Vec<_> = self.registered()?.map(|entry| entry.alias.as_str()).collect();
            return Err(ErrorCode::PathNotAllowed.because(format!(
                "give `path` as an absolute path, or an alias ({}). `tgrepd open` registers more.",
                aliases.join(", ")
            )));
        }
        let (real, missing) = resolve(path);
        if self.is_beyond_confines(&real) {
            let why = format!("{} is outside {}", shown(path), shown(&self.default_root));
            return Err(ErrorCode::PathNotAllowed.because(why));
        }
        let allowed_root = self.root_holding(&real).map(Path::to_owned);
        // This comes first, so that errors say nothing of what exists elsewhere.
        if allowed_root.is_none() && !matches!(self.reach, Reach::Anywhere) {
            return Err(self.refusal(path));
        }
        if real.file_name() == self.http_file.file_name() && real == resolve(&self.http_file).0 {
            return Err(ErrorCode::PathNotAllowed.because("that file holds the HTTP token"));
        }
        if !self.is_in_client {
            check_readable(&real)?;
        }
        let metadata = missing.map_or_else(|| mounts::metadata(&real), Err);
        let metadata = metadata.map_err(|error| self.not_found(path, &error))?;
        if !metadata.is_dir() && !metadata.is_file() {
            return Err(ErrorCode::ValidationError.because(format!(
                "{} is a pipe, socket or device; name a file or folder",
                shown(path)
            )));
        }
        Ok(Target { path: real, is_folder: metadata.is_dir(), allowed_root })
    }

    fn not_found(&self, path: &Path, error: &io::Error) -> Failure {
        let root = &self.default_root;
        ErrorCode::NotFound.because(match (error.kind(), path.strip_prefix(root)) {
            (io::ErrorKind::TimedOut, _) => return hung(path),
            (io::ErrorKind::NotFound | io::ErrorKind::NotADirectory, Ok(inside))
                if path != root && inside.is_relative() =>
            {
                format!("there is no {} in {}", shown(inside), shown(root))
            }
            (io::ErrorKind::NotFound, _) => format!("there is no {}", shown(path)),
            _ => format!("{}: {error}", shown(path)),
        })
    }

    fn refusal(&self, path: &Path) -> Failure {
        ErrorCode::PathNotAllowed.because(match &self.reach {
            Reach::Nowhere { because } => {
                format!("nothing may be searched until the allowed roots are known: {because}")
            }
            _ => format!(
                "{} is outside the allowed roots ({}). This server's TGREP_ALLOWED_ROOTS sets them.",
                shown(path),
                self.roots().iter().map(|root| shown(root)).collect::<Vec<_>>().join(", "),
            ),
        })
    }
}

/// macOS keeps some folders from a login agent, and leaves them open to the terminal's programs.
pub(crate) fn check_readable(path: &Path) -> Result<(), Failure> {
    let opened = mounts::guarded(path, |path| match path.is_file() {
        true => fs::File::open(path).map(drop),
        false => fs::read_dir(path).map(drop),
    });
    match opened.map_err(|error| error.kind()) {
        Err(io::ErrorKind::PermissionDenied) => {}
        Err(io::ErrorKind::TimedOut) => return Err(hung(path)),
        _ => return Ok(()),
    }
    let advice = match cfg!(target_os = "macos") {
        true => "give tgrepd Full Disk Access in System Settings, or move it out of that folder",
        false => "start the daemon with the rights that this client has",
    };
    let message = format!("the daemon may not read {}; to have it indexed, {advice}", shown(path));
    Err(Failure { is_denied_to_daemon: true, ..ErrorCode::BackendUnavailable.because(message) })
}

fn hung(path: &Path) -> Failure {
    let why = format!("{} is on a mount that does not answer", shown(path));
    ErrorCode::Timeout.because(why).retry_after(Duration::from_secs(5))
}

/// A path as it appears in messages.
pub(crate) fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy()).into_owned()
}

/// Resolves as much of `path` as exists, and says why the rest does not.
fn resolve(path: &Path) -> (PathBuf, Option<io::Error>) {
    let error = match mounts::real_path(path) {
        Ok(real) => return (real, None),
        // No link may be left in it, or whatever used it would follow that onto the hung mount.
        Err(error) if error.kind() == io::ErrorKind::TimedOut => {
            return (mounts::destination(path).unwrap_or_else(|| path.to_owned()), Some(error));
        }
        Err(error) => error,
    };
    let existing =
        |folder: &Path| Some(mounts::real_path(folder).ok()?.join(path.strip_prefix(folder).ok()?));
    (path.ancestors().skip(1).find_map(existing).unwrap_or_else(|| path.to_owned()), Some(error))
}
