//! `tgrepd mcp`: copies lines between a harness and the daemon, where MCP is served.
//!
//! It remembers only the handshake and the unanswered requests, so that it can carry on when the
//! daemon is restarted or replaced. Harnesses rarely restart a server that has exited.

mod message;

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use serde_json::Value;
use tgrepd_proto::{ClientHello, Dialect, McpOptions, codec};

use self::message::{Message, Params};
use crate::connect::Client;

/// How long answers are waited for once the harness has closed its side.
const LAST_ANSWERS: Duration = Duration::from_secs(5);
/// How long the shim serves itself before it tries the daemon again.
const STAND_IN_FOR: Duration = Duration::from_secs(10);

struct Shim {
    client: Client,
    hello: ClientHello,
    /// Taken before `unanswered`. Answers are passed on without it, so they flow while a request
    /// is being written.
    upstream: Mutex<Upstream>,
    unanswered: Mutex<Vec<Unanswered>>,
    answered: Condvar,
}

#[derive(Default)]
struct Upstream {
    link: Option<Link>,
    /// Counts connections.
    number: u64,
    /// `initialize` and `notifications/initialized`, for a new daemon.
    handshake: Vec<Vec<u8>>,
}

struct Link {
    output: Box<dyn Write + Send>,
    /// When to try the daemon again, if this is the stand-in.
    expires: Option<Instant>,
    read_only_tools: Vec<String>,
}

struct Unanswered {
    id: Value,
    line: Vec<u8>,
    was_resent: bool,
}

pub fn mcp(client: Client, options: McpOptions) -> anyhow::Result<()> {
    let hello = ClientHello { mcp: options, ..client.hello(Dialect::Mcp) };
    let (upstream, unanswered, answered) = Default::default();
    let shim = Arc::new(Shim { client, hello, upstream, unanswered, answered });
    let mut input = io::stdin().lock();
    loop {
        let mut line = Vec::new();
        if (&mut input).take(codec::MAX_REQUEST as u64).read_until(b'\n', &mut line)? == 0 {
            break;
        }
        if line.len() == codec::MAX_REQUEST && !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
            emit(&message::too_long(&line));
        } else if !line.trim_ascii().is_empty() {
            line.extend((!line.ends_with(b"\n")).then_some(b'\n'));
            shim.forward(line);
        }
    }
    shim.answered.wait_while_for(
        &mut shim.unanswered.lock(),
        |waiting| !waiting.is_empty(),
        LAST_ANSWERS,
    );
    Ok(())
}

impl Shim {
    fn forward(self: &Arc<Self>, line: Vec<u8>) {
        let Message { id, method } = match Message::parse(&line) {
            Ok(message) => message,
            Err(error) => {
                return emit(&message::parse_error(&format!("not a JSON-RPC message: {error}")));
            }
        };
        let mut upstream = self.upstream.lock();
        let request_id = id.filter(|_| method.is_some());
        if let Some(id) = &request_id {
            if self.unanswered.lock().is_empty() {
                upstream.link.take_if(|link| link.expires.is_some_and(|at| Instant::now() > at));
            }
            if let Err(error) = self.ensure_link(&mut upstream) {
                return emit(&message::unavailable(id, &line, &error.to_string()));
            }
            self.unanswered.lock().push(Unanswered {
                id: id.clone(),
                line: line.clone(),
                was_resent: false,
            });
        }
        if let Some(link) = &mut upstream.link {
            // If this fails, the reading thread sees the end and deals with what is unanswered.
            let _ = link.output.write_all(&line);
        }
        match method.as_deref() {
            Some("initialize") => upstream.handshake = vec![line],
            Some("notifications/initialized") if upstream.handshake.len() == 1 => {
                upstream.handshake.push(line)
            }
            Some("notifications/cancelled") => {
                Params::of(&line).request_id.iter().for_each(|id| self.settle(id))
            }
            _ => {}
        }
    }

    fn ensure_link(self: &Arc<Self>, upstream: &mut Upstream) -> io::Result<()> {
        if upstream.link.is_some() {
            return Ok(());
        }
        let mut connection = self.client.connect_or_stand_in(&self.hello)?;
        if let Some((initialize, rest)) = upstream.handshake.split_first() {
            connection.output.write_all(initialize)?;
            connection.input.skip_until(b'\n')?;
            connection.output.write_all(&rest.concat())?;
        }
        upstream.number += 1;
        upstream.link = Some(Link {
            expires: connection.is_stand_in().then(|| Instant::now() + STAND_IN_FOR),
            output: connection.output,
            read_only_tools: connection.daemon.read_only_tools,
        });
        let (shim, number) = (Arc::clone(self), upstream.number);
        thread::spawn(move || shim.pass_answers(connection.input, number));
        Ok(())
    }

    fn pass_answers(self: Arc<Self>, mut input: BufReader<impl Read>, number: u64) {
        let mut line = Vec::new();
        // A line without its end is all that a dying daemon managed to write.
        while input.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
            // Held from before the write, since the harness may reuse the id at once.
            let mut unanswered = self.unanswered.lock();
            write_line(&line);
            if let Ok(Message { id: Some(id), method: None }) = Message::parse(&line) {
                unanswered.retain(|request| request.id != id);
                self.answered.notify_all();
            }
            line.clear();
        }
        let mut upstream = self.upstream.lock();
        if upstream.number == number
            && let Some(link) = upstream.link.take()
        {
            self.recover(&mut upstream, &link.read_only_tools);
        }
    }

    /// Sends each unanswered read once more, to a new daemon, and fails the rest.
    fn recover(self: &Arc<Self>, upstream: &mut Upstream, read_only_tools: &[String]) {
        let mut resend = Vec::new();
        self.unanswered.lock().retain_mut(|request| {
            let is_read =
                Params::of(&request.line).name.is_none_or(|tool| read_only_tools.contains(&tool));
            let may_resend = is_read && !std::mem::replace(&mut request.was_resent, true);
            match may_resend {
                true => resend.push(request.line.clone()),
                false => request.fail("the daemon stopped during this call"),
            }
            may_resend
        });
        if !resend.is_empty() {
            // An `initialize` that was never answered must be sent as a request, not replayed.
            let unfinished = upstream.handshake.first().is_some_and(|line| resend.contains(line));
            let handshake = unfinished.then(|| std::mem::take(&mut upstream.handshake));
            match (self.ensure_link(upstream), &mut upstream.link) {
                (Ok(()), Some(link)) => drop(link.output.write_all(&resend.concat())),
                _ => self
                    .unanswered
                    .lock()
                    .drain(..)
                    .for_each(|request| request.fail("the daemon is out of reach")),
            }
            upstream.handshake.extend(handshake.into_iter().flatten());
        }
        self.answered.notify_all();
    }

    fn settle(&self, id: &Value) {
        self.unanswered.lock().retain(|request| request.id != *id);
    }
}

impl Unanswered {
    fn fail(&self, why: &str) {
        emit(&message::unavailable(&self.id, &self.line, why));
    }
}

fn emit(message: &Value) {
    write_line(format!("{message}\n").as_bytes());
}

fn write_line(line: &[u8]) {
    if io::stdout().write_all(line).is_err() {
        // The harness has gone.
        std::process::exit(0);
    }
}
