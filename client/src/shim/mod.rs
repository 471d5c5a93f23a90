//! `tgrepd mcp`: copies lines between a harness and the daemon, where MCP is served.
//!
//! It remembers only the handshake, the subscriptions and the unanswered requests, so that it can
//! carry on when the daemon is restarted or replaced. Harnesses rarely restart a server that has exited.

mod message;
mod output;
mod subscriptions;

use std::io::{self, BufRead, Read, Write};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use serde_json::Value;
use tgrepd_proto::{BATCH_REVISION, ClientHello, Dialect, MAX_BATCH, McpOptions, codec};

use self::message::{Envelope, Request};
use self::output::{Output, line_of, write_line};
use self::subscriptions::{LISTEN, Subscriptions};
use crate::connect::{Client, Connection};
use crate::launch::Variables;
use crate::socket::{Socket, is_timeout};

/// How long answers are waited for once the harness has closed its side.
const LAST_ANSWERS: Duration = Duration::from_secs(5);
/// While it serves itself, the shim tries the daemon this often, or less if trying is slow.
const RETRY_DAEMON: Duration = Duration::from_secs(1);
const RETRY_FACTOR: u32 = 10;
/// Lets `tgrepd restart` start the next daemon itself.
const RESUME_PAUSE: Duration = Duration::from_millis(200);

struct Shim {
    client: Client,
    hello: ClientHello,
    /// Taken before `unanswered`. Answers are passed on without it, so they flow while a request
    /// is being written.
    upstream: Mutex<Upstream>,
    unanswered: Mutex<Vec<Request>>,
    answered: Condvar,
    /// No other lock is taken while one of these two is held.
    subscriptions: Mutex<Subscriptions>,
    output: Mutex<Output>,
}

#[derive(Default)]
struct Upstream {
    link: Option<Link>,
    /// Counts connections.
    number: u64,
    /// `initialize` and `notifications/initialized`, for a new daemon.
    handshake: Vec<Vec<u8>>,
    /// Why the next link must be to the stand-in.
    denial: Option<String>,
}

struct Link {
    output: Box<dyn Write + Send>,
    /// When to try the daemon again, if this is the stand-in.
    expires: Option<Instant>,
    read_only_tools: Vec<String>,
}

pub fn mcp(client: Client, options: McpOptions) -> anyhow::Result<()> {
    let hello = ClientHello { mcp: options, ..client.hello(Dialect::Mcp) };
    let (upstream, unanswered, answered, subscriptions, output) = Default::default();
    let shim =
        Arc::new(Shim { client, hello, upstream, unanswered, answered, subscriptions, output });
    let mut input = io::stdin().lock();
    loop {
        let mut line = Vec::new();
        if (&mut input).take(codec::MAX_REQUEST as u64).read_until(b'\n', &mut line)? == 0 {
            break;
        }
        if line.len() == codec::MAX_REQUEST && !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
            write_line(&line_of(&message::too_long(&line)));
        } else if !line.trim_ascii().is_empty() {
            line.extend((!line.ends_with(b"\n")).then_some(b'\n'));
            shim.receive(line);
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
    fn receive(self: &Arc<Self>, line: Vec<u8>) {
        let refusal = match message::parse(&line) {
            Ok(Value::Array(batch)) => return self.receive_batch(&batch),
            Ok(message) => match message::refusal(&message) {
                None => return self.forward(&message, line),
                Some(refusal) => refusal,
            },
            Err(refusal) => refusal,
        };
        write_line(&line_of(&refusal));
    }

    /// The daemon's library takes no batch, so its messages go one by one.
    fn receive_batch(self: &Arc<Self>, batch: &[Value]) {
        let initialize = self.upstream.lock().handshake.first().map(|line| message::parse(line));
        let has_batches =
            matches!(initialize, Some(Ok(it)) if it["params"]["protocolVersion"] == BATCH_REVISION);
        if !has_batches || !(1..=MAX_BATCH).contains(&batch.len()) {
            let why =
                format!("a batch needs revision {BATCH_REVISION}, and 1 to {MAX_BATCH} messages");
            return write_line(&line_of(&message::invalid(&Value::Null, &why)));
        }
        let (mut sound, mut awaited, mut refusals) = (Vec::new(), Vec::new(), Vec::new());
        for message in batch {
            match (message::refusal(message), message::request_id(message)) {
                (Some(refusal), _) => refusals.push(refusal),
                (None, Some(id)) if message["method"] == "initialize" || awaited.contains(id) => {
                    let why = "a batch may hold neither `initialize` nor an id twice";
                    refusals.push(message::invalid(id, why));
                }
                (None, id) => {
                    awaited.extend(id.cloned());
                    sound.push(message);
                }
            }
        }
        self.output.lock().begin_batch(awaited, &refusals);
        sound.into_iter().for_each(|message| self.forward(message, line_of(message)));
    }

    fn forward(self: &Arc<Self>, message: &Value, line: Vec<u8>) {
        let (mut upstream, method) = (self.upstream.lock(), message["method"].as_str());
        if let Some(id) = message::request_id(message) {
            let request = Request::new(id, message, &line);
            self.retry_daemon(&mut upstream);
            if let Err(error) = self.ensure_link(&mut upstream) {
                return self.fail(&request, &error.to_string());
            }
            self.subscriptions.lock().note_request(message);
            // Its answer comes only when it ends.
            if method != Some(LISTEN) {
                self.unanswered.lock().push(request);
            }
        }
        if let Some(link) = &mut upstream.link {
            // If this fails, the reading thread sees the end and deals with what is unanswered.
            let _ = link.output.write_all(&line);
        }
        match method {
            Some("initialize") => upstream.handshake = vec![line],
            Some("notifications/initialized") if upstream.handshake.len() == 1 => {
                upstream.handshake.push(line)
            }
            Some("notifications/cancelled") => {
                message["params"].get("requestId").into_iter().for_each(|id| self.cancel(id))
            }
            _ => {}
        }
    }

    fn ensure_link(self: &Arc<Self>, upstream: &mut Upstream) -> io::Result<()> {
        if upstream.link.is_some() {
            return Ok(());
        }
        let started = Instant::now();
        // A daemon can die at any step, and the stand-in cannot.
        let daemon = match upstream.denial.take() {
            Some(why) => Err(io::Error::other(why)),
            None => self.client.connect_or_start(&self.hello, &[], Variables::None),
        };
        daemon.and_then(|connection| self.adopt(upstream, connection, None)).or_else(|error| {
            let stand_in = self.client.stand_in(&self.hello, error.to_string())?;
            self.adopt(upstream, stand_in, Some(next_try(started)))
        })
    }

    /// Goes back from the stand-in to the daemon, between calls.
    fn retry_daemon(self: &Arc<Self>, upstream: &mut Upstream) {
        let started = Instant::now();
        let is_due =
            upstream.link.as_ref().and_then(|link| link.expires).is_some_and(|at| started > at);
        if !is_due || !self.unanswered.lock().is_empty() {
            return;
        }
        let daemon = self.client.connect_or_start(&self.hello, &[], Variables::None);
        if daemon.and_then(|connection| self.adopt(upstream, connection, None)).is_err() {
            upstream.link.iter_mut().for_each(|link| link.expires = Some(next_try(started)));
        }
    }

    fn adopt(
        self: &Arc<Self>,
        upstream: &mut Upstream,
        connection: Connection,
        expires: Option<Instant>,
    ) -> io::Result<()> {
        let Connection { mut input, mut output, daemon, socket } = connection;
        if let Some((initialize, rest)) = upstream.handshake.split_first() {
            output.write_all(initialize)?;
            input.skip_until(b'\n')?;
            output.write_all(&rest.concat())?;
        }
        if expires.is_none() {
            output.write_all(&self.subscriptions.lock().resumed())?;
        }
        upstream.number += 1;
        upstream.link = Some(Link { output, expires, read_only_tools: daemon.read_only_tools });
        let (shim, number) = (Arc::clone(self), upstream.number);
        thread::spawn(move || shim.pass_answers(input, socket, number));
        Ok(())
    }

    /// Returns false if the daemon has gone or is frozen. A line without its end is all that a
    /// dying one managed to write.
    fn read_answer(&self, input: &mut impl BufRead, line: &mut Vec<u8>) -> bool {
        loop {
            match input.read_until(b'\n', line) {
                Err(error) if is_timeout(&error) => {
                    let is_waiting = !self.unanswered.lock().is_empty();
                    if is_waiting && self.client.is_daemon_frozen() {
                        return false;
                    }
                }
                result => return result.is_ok() && line.ends_with(b"\n"),
            }
        }
    }

    fn pass_answers(self: Arc<Self>, mut input: impl BufRead, socket: Option<Socket>, number: u64) {
        let (mut line, mut denial) = (Vec::new(), None);
        while self.read_answer(&mut input, &mut line) {
            denial = message::denial(&line);
            if denial.is_some() {
                break;
            }
            // Held from before the write, since the harness may reuse the id at once.
            let mut unanswered = self.unanswered.lock();
            // With no subscription or batch, the harness does not wait while the line is parsed.
            let is_passed =
                self.subscriptions.lock().is_unused() && !self.output.lock().has_batches();
            if is_passed {
                write_line(&line);
            }
            match serde_json::from_slice(&line) {
                Ok(Envelope { id: Some(id), method: None, error }) => {
                    let is_for_harness =
                        self.subscriptions.lock().note_answer(&id, error.is_some());
                    if !is_passed && is_for_harness {
                        self.output.lock().answer(&id, &line);
                    }
                    unanswered.retain(|request| request.id != id);
                    self.answered.notify_all();
                }
                _ if is_passed => {}
                _ => write_line(&line),
            }
            line.clear();
        }
        socket.iter().for_each(Socket::close);
        let mut upstream = self.upstream.lock();
        if upstream.number == number
            && let Some(link) = upstream.link.take()
        {
            upstream.denial = denial;
            self.recover(&mut upstream, &link.read_only_tools);
            drop(upstream);
            self.resume_subscriptions();
        }
    }

    /// A subscriber sends nothing while it waits, so the shim looks for a daemon by itself.
    fn resume_subscriptions(self: &Arc<Self>) {
        loop {
            thread::sleep(RESUME_PAUSE);
            let mut upstream = self.upstream.lock();
            if self.subscriptions.lock().is_empty()
                || upstream.link.as_ref().is_some_and(|link| link.expires.is_none())
            {
                return;
            }
            match upstream.link {
                Some(_) => self.retry_daemon(&mut upstream),
                None => drop(self.ensure_link(&mut upstream)),
            }
        }
    }

    /// Sends each unanswered read once more, to a new daemon, and fails the rest.
    fn recover(self: &Arc<Self>, upstream: &mut Upstream, read_only_tools: &[String]) {
        let mut resend = Vec::new();
        self.unanswered.lock().retain_mut(|request| {
            let is_read = request.tool.as_ref().is_none_or(|tool| read_only_tools.contains(tool));
            let may_resend = is_read && !std::mem::replace(&mut request.was_resent, true);
            match may_resend {
                true => resend.push(request.line.clone()),
                false => self.fail(
                    request,
                    upstream.denial.as_deref().unwrap_or("the daemon stopped during this call"),
                ),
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
                    .for_each(|request| self.fail(&request, "the daemon is out of reach")),
            }
            upstream.handshake.extend(handshake.into_iter().flatten());
        }
        self.answered.notify_all();
    }

    fn fail(&self, request: &Request, why: &str) {
        self.output.lock().answer(&request.id, &line_of(&request.unavailable(why)));
    }

    fn cancel(&self, id: &Value) {
        self.unanswered.lock().retain(|request| request.id != *id);
        self.subscriptions.lock().cancel(id);
        self.output.lock().cancel(id);
    }
}

fn next_try(last_began: Instant) -> Instant {
    Instant::now() + RETRY_DAEMON.max(last_began.elapsed() * RETRY_FACTOR)
}
