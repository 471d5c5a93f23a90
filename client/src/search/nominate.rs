//! Asks the daemon where to look. The matching happens in this process, which saves copying the
//! output and keeps a sandbox's limits on reading. Whatever goes wrong, the search can scan.

use std::io;

use tgrepd_engine::{Candidate, GlobalIgnore, Query, real_path};
use tgrepd_proto::{Dialect, ErrorCode, Reply, Request, codec};

use crate::connect::{Client, Connection};
use crate::launch::Variables;

pub(super) struct Nominator<'a> {
    client: &'a Client,
    connection: Option<Connection>,
    is_asked: bool,
    has_given_up: bool,
}

impl<'a> Nominator<'a> {
    pub(super) fn new(client: &'a Client) -> Nominator<'a> {
        Nominator { client, connection: None, is_asked: false, has_given_up: false }
    }

    /// Sends the question, so that the daemon can work while the pattern is compiled.
    pub(super) fn ask(&mut self, query: &Query) {
        if self.has_given_up || super::is_stdin(&query.target) || !query.target.is_dir() {
            return;
        }
        let Some(frame) = request(query).ok().filter(|frame| frame.len() <= codec::MAX_REQUEST)
        else {
            return;
        };
        let sent = match &mut self.connection {
            Some(connection) => connection.output.write_all(&frame),
            None => {
                let connection = self.client.connect_or_start(
                    &self.client.hello(Dialect::Cli),
                    &frame,
                    Variables::None,
                );
                connection.map(|connection| self.connection = Some(connection))
            }
        };
        self.is_asked = sent.map_err(|error| self.give_up(&error)).is_ok();
    }

    /// The encoded candidates, or `None` for a scan.
    pub(super) fn answer(&mut self) -> Option<Vec<u8>> {
        let connection = self.connection.as_mut().filter(|_| std::mem::take(&mut self.is_asked))?;
        match self.client.receive(connection) {
            Ok(Reply::Nominated(nominated)) => nominated,
            Ok(Reply::Failed(failure))
                if failure.code == ErrorCode::BinaryMissing || failure.is_denied_to_daemon =>
            {
                eprintln!("tgrepd: scanning instead: {failure}");
                None
            }
            Ok(_) => None,
            Err(error) => {
                self.give_up(&error);
                None
            }
        }
    }

    fn give_up(&mut self, error: &io::Error) {
        eprintln!("tgrepd: scanning without the daemon: {error}");
        (self.connection, self.has_given_up) = (None, true);
    }
}

fn request(query: &Query) -> io::Result<Vec<u8>> {
    let mut encoded = Vec::new();
    codec::encode(query, &mut encoded)?;
    codec::frame(&Request::Nominate { folder: real_path(&query.target)?.into(), query: encoded })
}

/// Decodes candidates as the search asks for them.
pub(super) fn candidates(
    nominated: Option<&[u8]>,
) -> Box<dyn Iterator<Item = Candidate> + Send + '_> {
    let mut rest = nominated.unwrap_or_default();
    if !codec::decode::<GlobalIgnore>(&mut rest).is_ok_and(|ignore| ignore.holds_here()) {
        return Box::new(std::iter::once(Candidate::everything()));
    }
    Box::new(std::iter::from_fn(move || {
        (!rest.is_empty())
            .then(|| codec::decode(&mut rest).expect("the worker is of our own build"))
    }))
}
