//! The exchange of hellos that opens every connection.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tgrepd_proto::{ClientHello, DaemonHello, Dialect, PROTOCOL, Welcome, codec};
use tokio::io::{
    AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader,
};
use tokio::time::timeout;

use crate::server::Starter;
use crate::state::Daemon;
use crate::{cli, mcp, tools};

const HELLO_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_CLIENTS: usize = 1024;

pub(crate) async fn serve(
    daemon: Arc<Daemon>,
    stream: impl AsyncRead + AsyncWrite + Send + 'static,
) {
    let (input, mut output) = tokio::io::split(stream);
    let mut input = BufReader::new(input);
    let Ok(hello) = timeout(HELLO_TIMEOUT, read_hello(&mut input)).await else { return };
    let welcome = match &hello {
        Ok(hello) => greet(&daemon, hello),
        Err(error) => Welcome::Refused(format!("the first line must be a hello: {error}")),
    };
    let session = hello.ok().filter(|_| welcome == Welcome::Ready).map(|hello| daemon.join(hello));
    let is_retiring = welcome == Welcome::Retiring;
    let reply = DaemonHello {
        protocol: PROTOCOL,
        build: daemon.install.build.clone(),
        pid: std::process::id(),
        is_service: matches!(daemon.starter, Starter::Service(_)),
        capabilities: ["cli", "mcp", "http"].map(String::from).into(),
        read_only_tools: tools::ALL
            .iter()
            .filter(|tool| tool.is_read_only)
            .map(|tool| tool.name.into())
            .collect(),
        welcome,
    };
    // If this fails, so does the first read.
    let _ = output.write_all(&codec::json_line(&reply).unwrap_or_default()).await;
    let Some(session) = session else {
        if is_retiring {
            // The client waits for this connection to close before it starts a new daemon.
            let _ = tokio::io::copy(&mut input, &mut tokio::io::sink()).await;
        }
        return;
    };
    for problem in &session.settings(&daemon).report.problems {
        tracing::warn!(client = session.id, problem, "bad setting");
    }
    match session.hello.dialect {
        Dialect::Cli => drop(cli::serve(&daemon, &session, input, output).await),
        Dialect::Mcp | Dialect::Http | Dialect::Web => {
            mcp::serve(Arc::clone(&daemon), Arc::clone(&session), input, output).await
        }
    }
    daemon.leave(&session);
}

async fn read_hello(input: &mut (impl AsyncBufRead + Unpin)) -> io::Result<ClientHello> {
    let mut line = Vec::new();
    input.take(codec::MAX_REQUEST as u64).read_until(b'\n', &mut line).await?;
    Ok(serde_json::from_slice(&line)?)
}

fn greet(daemon: &Daemon, hello: &ClientHello) -> Welcome {
    let own = &daemon.install.build;
    // A service would only be started again from its own path.
    let is_next = || match &daemon.starter {
        Starter::Service(path) => {
            path.canonicalize().ok() == Path::new(&hello.program).canonicalize().ok()
        }
        Starter::Terminal | Starter::Client => true,
    };
    if hello.may_replace && hello.build.is_newer_than(own) && is_next() {
        tracing::info!(build = hello.build.to_string(), "giving way to a newer build");
        daemon.stopping.cancel();
    }
    if daemon.stopping.is_cancelled() {
        Welcome::Retiring
    } else if hello.dialect == Dialect::Cli && hello.protocol != PROTOCOL {
        Welcome::Refused(format!(
            "the daemon is build {own} and speaks protocol {PROTOCOL}, not {}; use that build's tgrepd",
            hello.protocol
        ))
    } else if hello.dialect == Dialect::Mcp && daemon.sessions.lock().len() >= MAX_CLIENTS {
        Welcome::Refused(format!("the daemon has reached its limit of {MAX_CLIENTS} clients"))
    } else {
        Welcome::Ready
    }
}
