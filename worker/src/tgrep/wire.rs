//! Requests to `tgrep serve`, in the words that 0.1.x and both 1.x dialects share.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Value, json};
use tgrepd_engine::Cancel;

/// A row for each file of a tree ten times the size of Linux would still fit.
const MAX_REPLY_BYTES: usize = 96 << 20;
/// How often a waiting request looks at its deadline and its cancellation.
const POLL: Duration = Duration::from_millis(50);
const METHOD_NOT_FOUND: i64 = -32601;
/// Late 1.x, while it builds.
const NOT_READY: i64 = -32001;

pub(crate) struct Server<'a> {
    pub(crate) port: u16,
    pub(crate) timeout: Duration,
    pub(crate) cancel: &'a Cancel,
}

#[derive(Deserialize)]
pub(super) struct Status {
    indexing: bool,
    /// Only late 1.x has it, and refuses searches until it is true.
    hidden_complete: Option<bool>,
    #[serde(default)]
    pub(super) index_progress: u64,
    #[serde(default)]
    pub(super) index_total: u64,
    pub(super) num_files: u64,
}

impl Status {
    pub(super) fn is_ready(&self) -> bool {
        !self.indexing && self.hidden_complete != Some(false)
    }
}

#[derive(Deserialize)]
struct Envelope<T> {
    result: Option<T>,
    error: Option<Refusal>,
}

/// Its message is not kept, since it may quote what was searched for.
#[derive(Deserialize)]
struct Refusal {
    code: i64,
}

impl Server<'_> {
    pub(super) fn status(&self) -> io::Result<Status> {
        parse(&self.exchange("status", json!({}))?)
    }

    /// The files in its index. 0.1.x fails with [`ErrorKind::Unsupported`].
    pub(super) fn files(&self) -> io::Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Listing {
            files: Vec<String>,
        }
        parse(&self.exchange("files", json!({}))?).map(|listing: Listing| listing.files)
    }

    /// The files with a line that matches. It may name more than `glob` asks for.
    pub(super) fn matching_files(
        &self,
        regex: &str,
        ignore_case: bool,
        glob: Option<&str>,
    ) -> io::Result<HashSet<Box<[u8]>>> {
        #[derive(Deserialize)]
        struct Found<'a> {
            #[serde(borrow)]
            matches: Vec<Row<'a>>,
            num_matches: usize,
        }
        #[derive(Deserialize)]
        struct Row<'a> {
            #[serde(borrow)]
            file: Cow<'a, str>,
        }
        let params = json!({
            "pattern": regex, "case_insensitive": ignore_case, "glob": Vec::from_iter(glob),
            "files_only": true, "detail": false, "positions": false,
        });
        let reply = self.exchange("search", params)?;
        let found: Found = parse(&reply)?;
        if found.matches.len() < found.num_matches {
            return Err(io::Error::other("its reply has fewer rows than it says"));
        }
        Ok(found.matches.iter().map(|row| row.file.as_bytes().into()).collect())
    }

    /// A new connection each time: on a reused one, each reply is held back for 40 ms.
    fn exchange(&self, method: &str, params: Value) -> io::Result<Vec<u8>> {
        let deadline = Instant::now() + self.timeout;
        let mut stream =
            TcpStream::connect_timeout(&(Ipv4Addr::LOCALHOST, self.port).into(), self.timeout)?;
        stream.set_write_timeout(Some(self.timeout))?;
        stream.set_read_timeout(Some(POLL))?;
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        stream.write_all(format!("{request}\n").as_bytes())?;

        let (mut stream, mut reply) = (BufReader::with_capacity(64 << 10, stream), Vec::new());
        while !reply.ends_with(b"\n") {
            if self.cancel.is_cancelled() {
                return Err(ErrorKind::Interrupted.into());
            } else if Instant::now() > deadline {
                return Err(io::Error::other(format!(
                    "it did not answer within {:?}",
                    self.timeout
                )));
            } else if reply.len() > MAX_REPLY_BYTES {
                return Err(io::Error::other("its reply does not end"));
            }
            let more = match stream.fill_buf() {
                Ok([]) => return Err(io::Error::other("its reply was cut off")),
                Ok(more) => more,
                Err(error)
                    if matches!(
                        error.kind(),
                        ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted
                    ) =>
                {
                    continue;
                }
                Err(error) => return Err(error),
            };
            reply.extend_from_slice(more);
            let used = more.len();
            stream.consume(used);
        }
        Ok(reply)
    }
}

fn parse<'a, T: Deserialize<'a>>(reply: &'a [u8]) -> io::Result<T> {
    match serde_json::from_slice(reply) {
        Ok(Envelope { result: Some(result), error: None }) => Ok(result),
        Ok(Envelope { error: Some(Refusal { code }), .. }) => {
            let kind = match code {
                METHOD_NOT_FOUND => ErrorKind::Unsupported,
                NOT_READY => ErrorKind::ResourceBusy,
                _ => ErrorKind::Other,
            };
            Err(io::Error::new(kind, format!("it answered with error {code}")))
        }
        _ => Err(io::Error::other("its reply makes no sense")),
    }
}
