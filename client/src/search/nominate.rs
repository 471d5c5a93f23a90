//! Asks the daemon where to look. The matching happens in this process, which saves copying the
//! output and keeps a sandbox's limits on reading. Whatever goes wrong, the search can scan.

use std::borrow::Cow;
use std::sync::LazyLock;
use std::{io, iter};

use tgrepd_engine::{Candidate, Census, Counting, Extent, GlobalIgnore, Query, real_path};
use tgrepd_proto::{ClientHello, Dialect, ErrorCode, Reply, Request, codec};

use crate::connect::{Client, Connection};
use crate::launch::Variables;

/// Why something is done the slow way, in a few words that name no path or pattern.
pub(crate) type Reason = Cow<'static, str>;

const NO_DAEMON: &str = "no daemon";

/// Listing every candidate for a common word would hold back the first results by milliseconds.
const FIRST_CANDIDATES: usize = 2000;
/// Each further question asks for this many times more.
const GROWTH: usize = 16;

/// Where to look within one target.
pub(crate) enum Nominated {
    Indexed {
        encoded: Vec<u8>,
        start: usize,
        census: Census,
        rest: Option<Box<Rest>>,
    },
    Scan(Reason),
    /// A file, or standard input.
    NoFolder,
}

/// The candidates from some path on, which are asked for only if the search gets there.
pub(crate) struct Rest {
    from: Vec<u8>,
    nominated: LazyLock<Nominated, Box<dyn FnOnce() -> Nominated + Send>>,
}

type Candidates<'a> = Box<dyn Iterator<Item = Candidate> + Send + 'a>;

impl Nominated {
    pub(crate) fn fallback(&self) -> Option<&Reason> {
        if let Nominated::Scan(reason) = self { Some(reason) } else { None }
    }

    /// Decodes candidates as the search asks for them.
    pub(crate) fn candidates(&self) -> Candidates<'_> {
        let Nominated::Indexed { encoded, start, rest, .. } = self else {
            return Box::new(iter::once(Candidate::everything()));
        };
        let mut unread = &encoded[*start..];
        let first = iter::from_fn(move || {
            (!unread.is_empty())
                .then(|| codec::decode(&mut unread).expect("the worker is of our own build"))
        });
        Box::new(first.chain(rest.iter().flat_map(|rest| rest.candidates())))
    }
}

impl Rest {
    fn candidates(&self) -> Candidates<'_> {
        match &*self.nominated {
            indexed @ Nominated::Indexed { .. } => indexed.candidates(),
            _ => Box::new(iter::once(Candidate { path: self.from.clone(), extent: Extent::Rest })),
        }
    }
}

pub(crate) struct Nominator<'a> {
    client: &'a Client,
    hello: ClientHello,
    /// A front end adds nothing to the real program's messages.
    is_silent: bool,
    connection: Option<Connection>,
    /// The answer to the last question, if that is known without the daemon.
    known: Option<Nominated>,
    has_given_up: bool,
    /// A command is one call, however many questions it takes.
    is_counted: bool,
    /// How many candidates a question asks for.
    pub(super) batch: usize,
}

impl<'a> Nominator<'a> {
    pub(crate) fn new(client: &'a Client) -> Nominator<'a> {
        let hello = client.hello(Dialect::Cli);
        Nominator {
            client,
            hello,
            is_silent: false,
            connection: None,
            known: None,
            has_given_up: false,
            is_counted: false,
            batch: FIRST_CANDIDATES,
        }
    }

    pub(crate) fn for_front_end(client: &'a Client) -> Nominator<'a> {
        let mut nominator = Nominator { is_silent: true, ..Nominator::new(client) };
        nominator.hello.settings.remove("TGREP_BIN");
        nominator.hello.settings.insert("TGREP_ENGINE".into(), "index".into());
        nominator
    }

    /// Nominates for each target. `meanwhile` runs while the daemon works on the first.
    pub(crate) fn nominate_all<T>(
        &mut self,
        query: &Query,
        targets: &[std::path::PathBuf],
        meanwhile: impl FnOnce() -> T,
    ) -> (Vec<Nominated>, T) {
        let mut queries =
            targets.iter().map(|target| Query { target: target.clone(), ..query.clone() });
        let first = queries.next().expect("there is a target");
        self.ask(&first);
        let done = meanwhile();
        let mut answers = vec![self.answer(first)];
        for query in queries {
            self.ask(&query);
            answers.push(self.answer(query));
        }
        (answers, done)
    }

    fn ask(&mut self, query: &Query) {
        self.known = if super::is_stdin(&query.target) || !query.target.is_dir() {
            Some(Nominated::NoFolder)
        } else if self.has_given_up {
            Some(Nominated::Scan(NO_DAEMON.into()))
        } else {
            match self.request(query).ok().filter(|frame| frame.len() <= codec::MAX_REQUEST) {
                Some(frame) => self.send(&frame).err().map(|error| self.give_up(&error)),
                None => Some(Nominated::Scan("a query that cannot be sent".into())),
            }
        };
    }

    fn request(&self, query: &Query) -> io::Result<Vec<u8>> {
        let (folder, mut encoded) = (real_path(&query.target)?.into(), Vec::new());
        codec::encode(&(query, self.batch), &mut encoded)?;
        codec::frame(&match self.is_counted {
            false => Request::Nominate { folder, query: encoded },
            true => Request::NominateMore { folder, query: encoded },
        })
    }

    fn send(&mut self, frame: &[u8]) -> io::Result<()> {
        match &mut self.connection {
            Some(connection) => connection.output.write_all(frame),
            None => {
                let connection = self.client.connect_or_start(&self.hello, frame, Variables::None);
                connection.map(|connection| self.connection = Some(connection))
            }
        }
    }

    fn answer(&mut self, query: Query) -> Nominated {
        if let Some(known) = self.known.take() {
            return known;
        }
        let connection = self.connection.as_mut().expect("a question was sent");
        let reply = self.client.receive(connection);
        self.is_counted |= matches!(reply, Ok(Reply::Nominated(_)));
        match reply {
            Ok(Reply::Nominated(Ok(encoded))) => self.decode(encoded.into_vec(), query),
            Ok(Reply::Nominated(Err(reason))) => Nominated::Scan(reason.into()),
            Ok(Reply::Failed(failure)) => {
                let has_remedy =
                    failure.code == ErrorCode::BinaryMissing || failure.is_denied_to_daemon;
                if has_remedy && !self.is_silent {
                    eprintln!("tgrepd: scanning instead: {failure}");
                }
                Nominated::Scan(failure.code.to_string().to_lowercase().replace('_', " ").into())
            }
            Ok(_) => self.give_up(&io::Error::other("the daemon gave the wrong kind of reply")),
            Err(error) => self.give_up(&error),
        }
    }

    fn decode(&self, encoded: Vec<u8>, query: Query) -> Nominated {
        let mut unread = &encoded[..];
        match codec::decode::<(GlobalIgnore, Census, Option<Vec<u8>>)>(&mut unread) {
            Ok((ignore, census, next)) if ignore.holds_here() => {
                let rest = next.map(|from| Box::new(self.rest(from, query)));
                Nominated::Indexed { start: encoded.len() - unread.len(), encoded, census, rest }
            }
            _ => Nominated::Scan("another global ignore file".into()),
        }
    }

    fn rest(&self, from: Vec<u8>, query: Query) -> Rest {
        let (client, hello) = (self.client.clone(), self.hello.clone());
        let query = Query { from: from.clone(), counting: Counting::None, ..query };
        let batch = self.batch.saturating_mul(GROWTH);
        let nominate = move || {
            let mut nominator = Nominator {
                hello,
                is_silent: true,
                is_counted: true,
                batch,
                ..Nominator::new(&client)
            };
            nominator.ask(&query);
            nominator.answer(query)
        };
        Rest { from, nominated: LazyLock::new(Box::new(nominate)) }
    }

    fn give_up(&mut self, error: &io::Error) -> Nominated {
        if !self.is_silent {
            eprintln!("tgrepd: scanning without the daemon: {error}");
        }
        (self.connection, self.has_given_up) = (None, true);
        Nominated::Scan(NO_DAEMON.into())
    }
}
