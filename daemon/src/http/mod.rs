//! The opt-in HTTP endpoint. While it is off, nothing here runs.

mod ask;
mod clients;
mod guard;
mod listener;
mod mcp;
mod metrics;
mod rejection;
mod routes;
mod web;

use std::net::Ipv4Addr;
use std::sync::Arc;

use tgrepd_proto::Endpoint;
use tgrepd_proto::status::Health;
use tokio::net::TcpListener;
use tokio::sync::Mutex;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::state::Daemon;

#[derive(Default)]
pub(crate) struct Http {
    serving: Mutex<Option<Serving>>,
    /// For status. `None` while HTTP is off.
    health: parking_lot::Mutex<Option<(Health, String)>>,
}

struct Serving {
    endpoint: Endpoint,
    closing: CancellationToken,
    task: JoinHandle<TcpListener>,
}

impl Serving {
    fn start(daemon: &Arc<Daemon>, endpoint: Endpoint, socket: TcpListener) -> Serving {
        let closing = CancellationToken::new();
        let router = routes::router(daemon, &endpoint, closing.clone());
        let task = tokio::spawn(listener::serve(socket, router, closing.clone()));
        tracing::info!(port = endpoint.port, "serving HTTP");
        Serving { endpoint, closing, task }
    }

    /// Ends every connection. The port closes when the result is dropped.
    async fn stop(self) -> Option<TcpListener> {
        self.closing.cancel();
        self.task.await.ok()
    }
}

impl Http {
    pub(crate) fn health(&self) -> Option<(Health, String)> {
        self.health.lock().clone()
    }

    pub(crate) async fn close(&self) {
        if let Some(serving) = self.serving.lock().await.take() {
            serving.stop().await;
        }
    }
}

/// Serves what the HTTP file says.
pub(crate) async fn reload(daemon: &Arc<Daemon>) -> Result<(), String> {
    let mut serving = daemon.http.serving.lock().await;
    let outcome = follow_file(daemon, &mut serving).await;
    *daemon.http.health.lock() = match &outcome {
        Ok(()) => serving.as_ref().map(|it| (Health::Healthy, format!("on {}", it.endpoint.url()))),
        Err(problem) => {
            tracing::warn!(problem, "cannot serve HTTP");
            Some((Health::Degraded, problem.clone()))
        }
    };
    outcome
}

async fn follow_file(daemon: &Arc<Daemon>, serving: &mut Option<Serving>) -> Result<(), String> {
    let wanted = Endpoint::read(&daemon.install.home);
    let port = serving.as_ref().map(|serving| serving.endpoint.port);
    let fresh = match &wanted {
        Ok(wanted) if wanted.as_ref() == serving.as_ref().map(|it| &it.endpoint) => return Ok(()),
        // This comes first, so that a taken port leaves the present one open.
        Ok(Some(wanted)) if Some(wanted.port) != port => Some(bind(wanted.port).await?),
        _ => None,
    };
    // A new token keeps the socket, so nobody can take the port in between.
    let kept = match serving.take() {
        Some(old) => old.stop().await,
        None => None,
    };
    if let Some(endpoint) = wanted.map_err(|error| error.to_string())? {
        let socket = fresh.or(kept).ok_or("the HTTP listener failed; try again")?;
        *serving = Some(Serving::start(daemon, endpoint, socket));
    }
    Ok(())
}

async fn bind(port: u16) -> Result<TcpListener, String> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(|error| {
        format!(
            "cannot listen on 127.0.0.1:{port}: {error}. Choose another with `tgrepd http --port`, \
             or free it and run `tgrepd http --rotate`"
        )
    })
}
