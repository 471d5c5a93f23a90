//! Reaches the daemon: connects to it, starts it, replaces an older one, or does without.

use std::collections::BTreeMap;
use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use interprocess::local_socket::{Stream, prelude::*};
use tgrepd_proto::{
    ClientHello, DaemonHello, Dialect, Install, McpOptions, PROTOCOL, Reply, Request, Welcome,
    codec,
};

use crate::launch::{Variables, launch};

/// A daemon that does not say hello in this time is taken to be frozen.
const HELLO_TIMEOUT: Duration = Duration::from_secs(3);
/// How long an old daemon may take to give way to a new one.
const START_TIMEOUT: Duration = Duration::from_secs(6);
const READ_BUFFER: usize = 64 << 10;

pub type Streams = (Box<dyn Read + Send>, Box<dyn Write + Send>);

pub struct Client {
    pub install: Install,
    /// Serves this client in its own process. It is told why the daemon is out of reach.
    pub stand_in: fn(Install, String) -> io::Result<Streams>,
}

pub(crate) struct Connection {
    pub(crate) input: BufReader<Box<dyn Read + Send>>,
    pub(crate) output: Box<dyn Write + Send>,
    pub(crate) daemon: DaemonHello,
    /// `None` for the stand-in.
    socket: Option<Arc<Stream>>,
}

/// This process's `TGREP_*` variables.
pub(crate) fn settings() -> BTreeMap<String, String> {
    let ours =
        std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"TGREP_"));
    ours.map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into()))
        .collect()
}

/// The daemon has another `PATH` and working folder, so the client resolves a program's name.
fn locate(name: &str) -> PathBuf {
    let path = match (name.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ if name.contains(std::path::is_separator) => name.into(),
        _ => {
            let folders = std::env::var_os("PATH").unwrap_or_default();
            let mut files = std::env::split_paths(&folders).map(|folder| folder.join(name));
            return files
                .find(|file| file.is_absolute() && file.is_file())
                .unwrap_or_else(|| name.into());
        }
    };
    std::path::absolute(&path).unwrap_or(path)
}

impl Client {
    pub(crate) fn hello(&self, dialect: Dialect) -> ClientHello {
        let mut settings = settings();
        if let Some(program) = settings.get_mut("TGREP_BIN").filter(|name| !name.trim().is_empty())
        {
            *program = locate(program.trim()).to_string_lossy().into_owned();
        }
        ClientHello {
            protocol: PROTOCOL,
            build: self.install.build.clone(),
            dialect,
            may_replace: true,
            pid: std::process::id(),
            cwd: std::env::current_dir().unwrap_or_default().to_string_lossy().into_owned(),
            settings,
            mcp: McpOptions::default(),
        }
    }

    /// Connects to the daemon if one is running, and neither starts nor replaces it.
    pub(crate) fn connect_if_running(&self) -> io::Result<Option<Connection>> {
        self.dial(&ClientHello { may_replace: false, ..self.hello(Dialect::Cli) }, &[])
    }

    /// `first` follows the hello without waiting for the answer to it, which saves a round trip.
    pub(crate) fn connect_or_start(
        &self,
        hello: &ClientHello,
        first: &[u8],
        variables: Variables,
    ) -> io::Result<Connection> {
        let (deadline, mut pause) = (Instant::now() + START_TIMEOUT, Duration::ZERO);
        loop {
            if let Some(connection) = self.dial(hello, first)? {
                return Ok(connection);
            }
            if Instant::now() > deadline {
                return Err(io::Error::new(
                    ErrorKind::TimedOut,
                    "a daemon holds the lock but does not listen",
                ));
            }
            // After the first try, whoever holds the lock is just starting or just stopping.
            thread::sleep(pause);
            pause = (pause * 2).clamp(Duration::from_millis(2), Duration::from_millis(200));
            launch(&self.install, variables)?;
        }
    }

    /// Falls back on serving itself, by scanning.
    pub(crate) fn connect_or_stand_in(&self, hello: &ClientHello) -> io::Result<Connection> {
        self.connect_or_start(hello, &[], Variables::None).or_else(|error| {
            let streams = (self.stand_in)(self.install.clone(), error.to_string())?;
            greet(streams, None, hello, &[])
        })
    }

    /// `None` if there is no daemon, or it has just gone.
    fn dial(&self, hello: &ClientHello, first: &[u8]) -> io::Result<Option<Connection>> {
        let greeted = Stream::connect(self.install.home.socket_name()?).and_then(|stream| {
            check_owner(&stream)?;
            if let Some(program) = hello.settings.get("TGREP_BIN") {
                // If this fails, the daemon says so when the program is needed.
                let _ = self.install.home.permit(Path::new(program));
            }
            let socket = Arc::new(stream);
            let streams: Streams =
                (Box::new(Half(Arc::clone(&socket))), Box::new(Half(Arc::clone(&socket))));
            greet(streams, Some(socket), hello, first)
        });
        match greeted {
            Ok(mut connection) => match connection.daemon.welcome.clone() {
                Welcome::Ready => Ok(Some(connection)),
                Welcome::Retiring => connection.wait_until_closed().map(|()| None),
                Welcome::Refused(why) => Err(io::Error::other(why)),
            },
            Err(error) if is_absent(&error) => Ok(None),
            Err(error) => Err(error),
        }
    }
}

fn greet(
    (input, mut output): Streams,
    socket: Option<Arc<Stream>>,
    hello: &ClientHello,
    first: &[u8],
) -> io::Result<Connection> {
    set_timeout(socket.as_deref(), Some(HELLO_TIMEOUT));
    output.write_all(&[&codec::json_line(hello)?, first].concat())?;
    let mut input = BufReader::with_capacity(READ_BUFFER, input);
    let daemon = codec::read_json_line(&mut input).map_err(name_timeout)?;
    set_timeout(socket.as_deref(), None);
    Ok(Connection { input, output, daemon, socket })
}

/// Named pipes have no timeouts.
fn set_timeout(socket: Option<&Stream>, timeout: Option<Duration>) {
    let _ = socket.map(|socket| socket.set_recv_timeout(timeout));
}

fn name_timeout(error: io::Error) -> io::Error {
    match error.kind() {
        ErrorKind::WouldBlock | ErrorKind::TimedOut => {
            io::Error::new(ErrorKind::TimedOut, "the daemon does not answer")
        }
        _ => error,
    }
}

fn is_absent(error: &io::Error) -> bool {
    use ErrorKind::{
        BrokenPipe, ConnectionRefused, ConnectionReset, NotADirectory, NotFound, UnexpectedEof,
    };
    matches!(
        error.kind(),
        NotFound | NotADirectory | ConnectionRefused | ConnectionReset | BrokenPipe | UnexpectedEof
    )
}

/// Nothing is sent to a socket that another user put in our daemon's place.
#[cfg(unix)]
fn check_owner(stream: &Stream) -> io::Result<()> {
    match stream.peer_creds()?.euid() == Some(rustix::process::geteuid().as_raw()) {
        true => Ok(()),
        false => {
            Err(io::Error::new(ErrorKind::PermissionDenied, "the socket belongs to another user"))
        }
    }
}

impl Connection {
    pub(crate) fn send(&mut self, request: &Request) -> io::Result<()> {
        self.output.write_all(&codec::frame(request)?)
    }

    /// Waits for as long as it takes if `timeout` is `None`.
    pub(crate) fn receive(&mut self, timeout: Option<Duration>) -> io::Result<Reply> {
        set_timeout(self.socket.as_deref(), timeout);
        codec::read_frame(&mut self.input).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => {
                io::Error::new(error.kind(), "the daemon stopped before it answered")
            }
            _ => name_timeout(error),
        })
    }

    /// A stopping daemon closes its connections last of all.
    pub(crate) fn wait_until_closed(&mut self) -> io::Result<()> {
        set_timeout(self.socket.as_deref(), Some(START_TIMEOUT));
        match io::copy(&mut self.input, &mut io::sink()) {
            Err(error) if !is_absent(&error) => Err(name_timeout(error)),
            _ => Ok(()),
        }
    }

    pub(crate) fn is_stand_in(&self) -> bool {
        self.socket.is_none()
    }
}

struct Half(Arc<Stream>);

impl Read for Half {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&*self.0).read(buffer)
    }
}

impl Write for Half {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (&*self.0).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
