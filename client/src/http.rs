//! `tgrepd http`: writes the file that turns HTTP on, and has the daemon read it.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;

use anyhow::{Context, bail};
use tgrepd_proto::{Dialect, Endpoint, Home, Reply, Request, make_private_folder};

use crate::connect::{Client, Connection};
use crate::launch::Variables;

/// Below the ports that systems give to outgoing connections, so it is still free after a reboot.
const PORTS: Range<u16> = 20_000..32_768;

#[derive(clap::Args, Default)]
pub struct Options {
    /// Print {url, token} as JSON
    #[arg(long)]
    json: bool,
    /// Listen on this port of 127.0.0.1, or with 0 on a free one; a new port gets a new token
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Replace the token, and end the connections that are open
    #[arg(long)]
    rotate: bool,
    /// Close the port, and forget the token
    #[arg(long, conflicts_with_all = ["json", "port", "rotate"])]
    off: bool,
}

pub fn run(client: &Client, options: &Options) -> anyhow::Result<()> {
    let said = if options.off {
        turn_off(client)?;
        "HTTP is off.".to_owned()
    } else {
        let endpoint = turn_on(client, options)?;
        let (url, token) = (endpoint.url(), &endpoint.token);
        match options.json {
            true => serde_json::json!({"url": url, "token": token}).to_string(),
            false => format!("URL    {url}\nMCP    {url}/mcp\nToken  {token}"),
        }
    };
    Ok(writeln!(io::stdout(), "{said}")?)
}

/// Returns only what the daemon is serving. A failure leaves everything as it was.
pub fn turn_on(client: &Client, options: &Options) -> anyhow::Result<Endpoint> {
    let home = &client.install.home;
    let _turn = take_turn(home)?;
    let before = Endpoint::read(home)?;
    let port = match options.port.or(before.as_ref().map(|before| before.port)) {
        Some(0) | None => free_port()?,
        Some(port) => port,
    };
    // Whoever listens on the old port next may be sent the old token.
    let endpoint = match before.clone().filter(|before| before.port == port && !options.rotate) {
        Some(unchanged) => unchanged,
        None => Endpoint::new(port)?,
    };
    let daemon = client.connect_or_start(&client.hello(Dialect::Cli), &[], Variables::None);
    let mut daemon = daemon.context("HTTP needs the daemon")?;
    store(home, Some(&endpoint))?;
    if let Err(error) = reload(client, &mut daemon) {
        store(home, before.as_ref())?;
        let _ = reload(client, &mut daemon);
        return Err(error);
    }
    Ok(endpoint)
}

fn turn_off(client: &Client) -> anyhow::Result<()> {
    let _turn = take_turn(&client.install.home)?;
    store(&client.install.home, None)?;
    let running = client.connect_if_running();
    match running.context("the port may still be open; `tgrepd stop` closes it")? {
        Some(mut connection) if connection.daemon.capabilities.iter().any(|it| it == "http") => {
            reload(client, &mut connection)
        }
        _ => Ok(()),
    }
}

fn reload(client: &Client, daemon: &mut Connection) -> anyhow::Result<()> {
    daemon.send(&Request::ReloadHttp)?;
    match client.receive(daemon)? {
        Reply::HttpReloaded => Ok(()),
        Reply::Failed(failure) => bail!(failure.message),
        _ => bail!("the daemon answered another question"),
    }
}

fn take_turn(home: &Home) -> io::Result<File> {
    make_private_folder(&home.run_folder())?;
    let lock = File::create(home.http_lock_file())?;
    lock.lock()?;
    Ok(lock)
}

fn store(home: &Home, endpoint: Option<&Endpoint>) -> anyhow::Result<()> {
    let path = home.http_file();
    let write = |endpoint: &Endpoint| {
        // A temporary file is its owner's alone.
        let mut file = tempfile::NamedTempFile::new_in(home.run_folder())?;
        file.write_all(endpoint.file_text().as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(&path).map(drop).map_err(io::Error::from)
    };
    match endpoint.map_or_else(|| fs::remove_file(&path), write) {
        Err(error) if endpoint.is_none() && error.kind() == ErrorKind::NotFound => Ok(()),
        outcome => outcome.with_context(|| format!("cannot change {}", path.display())),
    }
}

fn free_port() -> anyhow::Result<u16> {
    let first = getrandom::u32().unwrap_or_default() as usize % PORTS.len();
    let mut ports = PORTS.cycle().skip(first).take(100);
    let free = ports.find(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok());
    free.context("no free port was found on 127.0.0.1; name one with --port")
}
