//! HTTP has no connection that stands for a client, so requests with the same options are one.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use tgrepd_proto::{ClientHello, Dialect, ErrorCode, Failure, McpOptions, PROTOCOL};

use crate::limits::Party;
use crate::session::Session;
use crate::settings::variable_name;
use crate::state::Daemon;
use crate::tools::TOOL_SETS;

/// Beyond this, the oldest leaves the status report. Its calls and streams carry on.
const MAX_CLIENTS: usize = 32;

/// What a URL's query chooses.
#[derive(Default, PartialEq)]
pub(super) struct Options {
    pub(super) tool_sets: BTreeSet<&'static str>,
    pub(super) text_only: bool,
    max_output_bytes: Option<u32>,
}

impl Options {
    pub(super) fn parse(query: Option<&str>) -> Result<Options, Failure> {
        let mut options = Options::default();
        let mut pairs = query.unwrap_or_default().split('&').filter(|pair| !pair.is_empty());
        // The query is not quoted, since someone will put the token in it.
        pairs.try_for_each(|pair| options.take(pair)).map(|()| options).ok_or_else(|| {
            ErrorCode::ValidationError.because(format!(
                "the query may have `text`, `maxOutputBytes=N` and `tools=SETS`, from {}",
                TOOL_SETS.join(", ")
            ))
        })
    }

    fn take(&mut self, pair: &str) -> Option<()> {
        let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
        match (name, &*percent_decode_str(value).decode_utf8_lossy()) {
            ("text", "" | "1" | "true") => self.text_only = true,
            ("text", "0" | "false") => self.text_only = false,
            ("maxOutputBytes", bytes) => self.max_output_bytes = Some(bytes.parse().ok()?),
            ("tools", sets) => {
                for set in sets.split(',') {
                    self.tool_sets.insert(TOOL_SETS.into_iter().find(|known| *known == set)?);
                }
            }
            _ => return None,
        }
        Some(())
    }
}

pub(super) struct Clients {
    pub(super) daemon: Arc<Daemon>,
    known: Mutex<VecDeque<(Options, Arc<Session>)>>,
}

impl Clients {
    pub(super) fn new(daemon: &Arc<Daemon>) -> Clients {
        Clients { daemon: Arc::clone(daemon), known: Mutex::default() }
    }

    pub(super) fn session(&self, options: Options) -> Arc<Session> {
        let mut known = self.known.lock();
        if let Some((_, session)) = known.iter().find(|(its, _)| *its == options) {
            return Arc::clone(session);
        }
        if known.len() >= MAX_CLIENTS
            && let Some((_, oldest)) = known.pop_front()
        {
            self.daemon.leave(&oldest);
        }
        let session = self.daemon.join(hello(&self.daemon, Dialect::Http, &options));
        known.push_back((options, Arc::clone(&session)));
        session
    }
}

pub(super) fn hello(daemon: &Daemon, dialect: Dialect, options: &Options) -> ClientHello {
    let limit = |bytes: u32| (variable_name("max_output_bytes"), bytes.to_string());
    ClientHello {
        protocol: PROTOCOL,
        build: daemon.install.build.clone(),
        dialect,
        may_replace: false,
        program: String::new(),
        pid: 0,
        cwd: String::new(),
        settings: BTreeMap::from_iter(options.max_output_bytes.map(limit)),
        mcp: McpOptions {
            root: None,
            text_only: options.text_only,
            tool_sets: options.tool_sets.iter().map(|set| set.to_string()).collect(),
        },
    }
}

impl Drop for Clients {
    fn drop(&mut self) {
        self.known.get_mut().iter().for_each(|(_, session)| self.daemon.leave(session));
        self.daemon.rate.lock().leave(Party::Http);
    }
}
