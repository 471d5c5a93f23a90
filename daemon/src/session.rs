//! One connected client.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use parking_lot::Mutex;
use tgrepd_proto::{ClientHello, Dialect};
use tokio::sync::Semaphore;

use crate::config::Derived;
use crate::limits::Party;
use crate::settings::ClientSettings;
use crate::state::Daemon;
use crate::tools::Tool;

pub(crate) const MAX_CALLS_UNDER_WAY: usize = 256;

pub(crate) struct Session {
    pub(crate) id: u64,
    pub(crate) hello: ClientHello,
    pub(crate) name: Mutex<String>,
    pub(crate) calls: AtomicU64,
    pub(crate) errors: AtomicU64,
    pub(crate) calls_under_way: Semaphore,
    pub(crate) subscriptions: AtomicUsize,
    settings: Derived<ClientSettings>,
}

impl Session {
    pub(crate) fn new(id: u64, hello: ClientHello) -> Session {
        let name = match hello.dialect {
            Dialect::Cli => "cli",
            Dialect::Mcp => "mcp",
            Dialect::Http => "http",
            Dialect::Web => "browser",
        };
        Session {
            id,
            hello,
            name: Mutex::new(name.into()),
            calls: 0.into(),
            errors: 0.into(),
            calls_under_way: Semaphore::new(MAX_CALLS_UNDER_WAY),
            subscriptions: 0.into(),
            settings: Derived::default(),
        }
    }

    pub(crate) fn settings(&self, daemon: &Daemon) -> Arc<ClientSettings> {
        self.settings.get(daemon.config.current(), |config| {
            ClientSettings::read(&self.hello.settings, config)
        })
    }

    pub(crate) fn offers(&self, tool: &Tool) -> bool {
        matches!(self.hello.dialect, Dialect::Cli | Dialect::Web)
            || tool.is_in(&self.hello.mcp.tool_sets)
    }

    /// Commands come and go, so together they count as one client. So do HTTP requests.
    pub(crate) fn party(&self) -> Party {
        match self.hello.dialect {
            Dialect::Cli => Party::CommandLine,
            Dialect::Http => Party::Http,
            Dialect::Mcp | Dialect::Web => Party::Client(self.id),
        }
    }
}
