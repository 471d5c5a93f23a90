//! Reaches the daemon: connects to it, starts it, replaces an older one, or does without.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use tgrepd_proto::{
    ClientHello, DaemonHello, Dialect, Install, McpOptions, PROTOCOL, Reply, Request, Welcome,
    codec,
};

use crate::launch::{Variables, launch};
use crate::socket::{Socket, is_timeout};

/// A daemon that does not say hello in this time is taken to be frozen.
const HELLO_TIMEOUT: Duration = Duration::from_secs(3);
/// A daemon that owes an answer and is silent for this long is asked whether it is still there.
const DOUBT_AFTER: Duration = Duration::from_secs(2);
/// How long an old daemon may take to give way to a new one.
pub(crate) const START_TIMEOUT: Duration = Duration::from_secs(6);
const READ_BUFFER: usize = 64 << 10;

pub type Streams = (Box<dyn Read + Send>, Box<dyn Write + Send>);

#[derive(Clone)]
pub struct Client {
    pub install: Install,
    /// Serves this client in its own process. It is told why the daemon is out of reach.
    pub serve_privately: fn(Install, String) -> io::Result<Streams>,
}

pub(crate) struct Connection {
    pub(crate) input: BufReader<Box<dyn Read + Send>>,
    pub(crate) output: Box<dyn Write + Send>,
    pub(crate) daemon: DaemonHello,
    /// `None` for the stand-in.
    pub(crate) socket: Option<Socket>,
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
    let path = match name.contains(std::path::is_separator) {
        true => tgrepd_proto::expand_home(name),
        false => {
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
            program: self.install.program.to_string_lossy().into_owned(),
            pid: std::process::id(),
            cwd: std::env::current_dir().unwrap_or_default().to_string_lossy().into_owned(),
            settings,
            mcp: McpOptions::default(),
        }
    }

    /// Connects to the daemon if one is running, and neither starts nor replaces it.
    pub(crate) fn connect_if_running(&self) -> io::Result<Option<Connection>> {
        // A service manager listens in the daemon's absence, and would start it.
        if crate::service::is_installed(&self.install.home) && !self.is_lock_held() {
            return Ok(None);
        }
        self.dial(&ClientHello { may_replace: false, ..self.hello(Dialect::Cli) }, &[])
    }

    fn is_lock_held(&self) -> bool {
        let lock = File::open(self.install.home.lock_file());
        lock.is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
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
            if self.install.home.hold_file().exists() {
                return Err(io::Error::other("it is on hold until `tgrepd start`"));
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

    pub(crate) fn connect_or_stand_in(&self, hello: &ClientHello) -> io::Result<Connection> {
        self.connect_or_start(hello, &[], Variables::None)
            .or_else(|error| self.stand_in(hello, error.to_string()))
    }

    /// A connection to this process itself, which answers by scanning.
    pub(crate) fn stand_in(&self, hello: &ClientHello, because: String) -> io::Result<Connection> {
        greet((self.serve_privately)(self.install.clone(), because)?, None, hello, &[])
    }

    pub(crate) fn is_daemon_frozen(&self) -> bool {
        self.connect_if_running().is_err_and(|error| error.kind() == ErrorKind::TimedOut)
    }

    /// For a daemon that is frozen. Returns its process id once it has ended.
    pub(crate) fn kill_daemon(&self) -> io::Result<u32> {
        let mut socket = Socket::connect(&self.install.home, HELLO_TIMEOUT)?;
        let pid = socket.kill_listener(&self.install.home)?;
        socket.set_timeout(START_TIMEOUT);
        drain(&mut socket).map(|()| pid)
    }

    /// The next reply, however long a working daemon takes over it.
    pub(crate) fn receive(&self, connection: &mut Connection) -> io::Result<Reply> {
        while let Err(error) = connection.input.fill_buf() {
            if !is_timeout(&error) || self.is_daemon_frozen() {
                return Err(explain(error));
            }
        }
        codec::read_frame(&mut connection.input).map_err(explain)
    }

    /// `None` if there is no daemon, or it has just gone.
    fn dial(&self, hello: &ClientHello, first: &[u8]) -> io::Result<Option<Connection>> {
        let greeted = Socket::connect(&self.install.home, HELLO_TIMEOUT).and_then(|socket| {
            if let Some(program) = hello.settings.get("TGREP_BIN") {
                // If this fails, the daemon says so when the program is needed.
                let _ = self.install.home.permit(Path::new(program));
            }
            socket.set_timeout(HELLO_TIMEOUT);
            greet((Box::new(socket.clone()), Box::new(socket.clone())), Some(socket), hello, first)
        });
        match greeted {
            Ok(mut connection) => match connection.daemon.welcome.clone() {
                Welcome::Ready => Ok(Some(connection)),
                Welcome::Retiring => connection.wait_until_closed().map(|()| None),
                Welcome::Refused(why) => Err(io::Error::other(why)),
            },
            Err(error) if is_absent(&error) => Ok(None),
            Err(error) => Err(explain(error)),
        }
    }
}

fn greet(
    (input, mut output): Streams,
    socket: Option<Socket>,
    hello: &ClientHello,
    first: &[u8],
) -> io::Result<Connection> {
    output.write_all(&[&codec::json_line(hello)?, first].concat())?;
    let mut input = BufReader::with_capacity(READ_BUFFER, input);
    let daemon = codec::read_json_line(&mut input)?;
    socket.iter().for_each(|socket| socket.set_timeout(DOUBT_AFTER));
    Ok(Connection { input, output, daemon, socket })
}

fn explain(error: io::Error) -> io::Error {
    if is_timeout(&error) {
        io::Error::new(ErrorKind::TimedOut, "the daemon does not answer")
    } else if is_absent(&error) {
        io::Error::other("the daemon stopped before it answered")
    } else {
        error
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

/// Reads until the other side has closed.
fn drain(input: &mut impl Read) -> io::Result<()> {
    match io::copy(input, &mut io::sink()) {
        Err(error) if !is_absent(&error) => Err(explain(error)),
        _ => Ok(()),
    }
}

impl Connection {
    pub(crate) fn send(&mut self, request: &Request) -> io::Result<()> {
        let frame = codec::frame(request)?;
        if frame.len() > codec::MAX_REQUEST {
            return Err(io::Error::other(format!(
                "a request may be at most {} bytes",
                codec::MAX_REQUEST
            )));
        }
        self.output.write_all(&frame).map_err(explain)
    }

    /// A stopping daemon closes its connections last of all.
    pub(crate) fn wait_until_closed(&mut self) -> io::Result<()> {
        self.socket.iter().for_each(|socket| socket.set_timeout(START_TIMEOUT));
        drain(&mut self.input)
    }
}
