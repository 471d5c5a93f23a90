//! Everything that clients share.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use parking_lot::Mutex;
use tgrepd_proto::{ClientHello, ErrorCode, Failure, Install};
use tokio_util::sync::CancellationToken;

use crate::children::TgrepFinder;
use crate::config::{Config, Derived};
use crate::counters::Tally;
use crate::files::Followed;
use crate::http::Http;
use crate::language_servers::Finder;
use crate::limits::{Party, RateLimit, Slots};
use crate::registry::Registry;
use crate::resources::Feeds;
use crate::roots::Roots;
use crate::server::Starter;
use crate::session::Session;
use crate::settings::{self, DaemonSettings, Variables};
use crate::trust::Trust;

pub(crate) struct Daemon {
    pub(crate) install: Install,
    pub(crate) starter: Starter,
    /// Set when this serves one client in that client's own process, and says why. It then
    /// starts no children.
    pub(crate) private_because: Option<String>,
    pub(crate) started: Instant,
    pub(crate) config: Followed<Config>,
    pub(crate) registry: Followed<Registry>,
    pub(crate) trust: Followed<Trust>,
    pub(crate) feeds: Feeds,
    pub(crate) http: Http,
    pub(crate) roots: Roots,
    pub(crate) tgrep_finder: TgrepFinder,
    pub(crate) server_finder: Finder,
    pub(crate) rate: Mutex<RateLimit>,
    pub(crate) slots: Slots,
    pub(crate) tally: Mutex<Tally>,
    pub(crate) sessions: Mutex<BTreeMap<u64, Arc<Session>>>,
    pub(crate) stopping: CancellationToken,
    variables: Variables,
    settings: Derived<DaemonSettings>,
    last_session: AtomicU64,
}

impl Daemon {
    pub(crate) fn new(
        install: Install,
        starter: Starter,
        private_because: Option<String>,
    ) -> Arc<Daemon> {
        Arc::new(Daemon {
            config: Followed::new(install.home.config_file(), Config::read),
            registry: Followed::new(install.home.registry_file(), Registry::read),
            trust: Followed::new(install.home.trust_file(), Trust::read),
            feeds: Feeds::default(),
            http: Http::default(),
            install,
            starter,
            private_because,
            started: Instant::now(),
            roots: Roots::default(),
            tgrep_finder: TgrepFinder::default(),
            server_finder: Finder::default(),
            rate: Mutex::default(),
            slots: Slots::default(),
            tally: Mutex::default(),
            sessions: Mutex::default(),
            stopping: CancellationToken::new(),
            variables: settings::own_variables(),
            settings: Derived::default(),
            last_session: 0.into(),
        })
    }

    pub(crate) fn settings(&self) -> Arc<DaemonSettings> {
        self.settings.get(self.config.latest(), |config| {
            DaemonSettings::read(&self.variables, config, &self.install.home.default_index_root())
        })
    }

    /// Fails in a client's own process. `what` names the work that a scan cannot do.
    pub(crate) fn require_children(&self, what: &str) -> Result<(), Failure> {
        match &self.private_because {
            None => Ok(()),
            Some(why) => {
                Err(ErrorCode::BackendUnavailable
                    .because(format!("{what} needs the daemon: {why}")))
            }
        }
    }

    pub(crate) fn join(&self, hello: ClientHello) -> Arc<Session> {
        let session =
            Arc::new(Session::new(self.last_session.fetch_add(1, Ordering::Relaxed) + 1, hello));
        self.sessions.lock().insert(session.id, Arc::clone(&session));
        if let party @ Party::Client(_) = session.party() {
            self.rate.lock().join(party);
        }
        session
    }

    pub(crate) fn write_usage(&self) {
        let lines = std::mem::take(&mut self.tally.lock().unwritten_usage);
        if !lines.is_empty() {
            tgrepd_proto::usage::append(&self.install.home, &lines);
        }
    }

    pub(crate) fn leave(&self, session: &Session) {
        self.sessions.lock().remove(&session.id);
        self.write_usage();
        self.rate.lock().leave(Party::Client(session.id));
    }
}
