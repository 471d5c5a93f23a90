//! Subscriptions, as each era of MCP has them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::RoleServer;
use rmcp::model::{RequestMetaObject, ResourceUpdatedNotificationParam};
use rmcp::service::{RequestContext, SubscriptionContext};
use tgrepd_engine::Generation;
use tgrepd_proto::{Failure, RESUMED_KEY};
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use crate::resources::Subscription;
use crate::tools::Call;

/// Those of a client with a handshake, by URI. They end with its connection.
#[derive(Default)]
pub(super) struct Standing(Mutex<HashMap<String, Running>>);

/// What renews a subscription, and the task that serves it.
type Running = (Arc<Notify>, AbortOnDropHandle<()>);

/// A shim marks what it sends again to a new daemon. Anything may have changed in between.
fn resumed_since(meta: &RequestMetaObject) -> Option<Generation> {
    meta.get(RESUMED_KEY).map(|_| Generation::default())
}

impl Standing {
    pub(super) async fn subscribe(
        &self,
        call: &Call,
        uri: String,
        context: &RequestContext<RoleServer>,
    ) -> Result<(), Failure> {
        if self.renew(&uri) {
            return Ok(());
        }
        let mut subscription = Subscription::new(call, &uri, resumed_since(&context.meta)).await?;
        let (peer, lifetime) = (context.peer.clone(), call.daemon.settings().subscription_lifetime);
        let (renewed, updated) =
            (Arc::new(Notify::new()), ResourceUpdatedNotificationParam::new(&uri));
        let renewals = Arc::clone(&renewed);
        let task = tokio::spawn(async move {
            let notifying = async {
                subscription.changed().await;
                while peer.notify_resource_updated(updated.clone()).await.is_ok() {
                    subscription.changed().await;
                }
            };
            let lasting = async { while timeout(lifetime, renewals.notified()).await.is_ok() {} };
            tokio::select! { () = notifying => {}, () = lasting => {} }
        });
        let mut standing = self.0.lock();
        standing.retain(|_, (_, task)| !task.is_finished());
        standing.insert(uri, (renewed, AbortOnDropHandle::new(task)));
        Ok(())
    }

    /// Reading a resource, or subscribing again, shows that the client still cares.
    pub(super) fn renew(&self, uri: &str) -> bool {
        let standing = self.0.lock();
        let live = standing.get(uri).filter(|(_, task)| !task.is_finished());
        live.inspect(|(renewed, _)| renewed.notify_one()).is_some()
    }

    pub(super) async fn unsubscribe(&self, uri: &str) {
        let removed = self.0.lock().remove(uri);
        if let Some((_, task)) = removed {
            task.abort();
            let _ = task.await;
        }
    }
}

/// Serves `subscriptions/listen` until it is cancelled or expires. The library has acknowledged it
/// already, so changes count from `accepted_at`.
pub(super) async fn listen(
    call: &Call,
    context: &SubscriptionContext,
    accepted_at: Generation,
) -> Result<(), Failure> {
    let since = resumed_since(&context.request_context().meta).unwrap_or(accepted_at);
    let mut tasks = JoinSet::new();
    let uris = context.accepted().resource_subscriptions.iter().flatten();
    for uri in uris.cloned().collect::<HashSet<_>>() {
        let (mut subscription, sink) =
            (Subscription::new(call, &uri, Some(since)).await?, context.sink().clone());
        tasks.spawn(async move {
            subscription.changed().await;
            while sink.notify_resource_updated(uri.clone()).await.is_ok() {
                subscription.changed().await;
            }
        });
    }
    tokio::select! {
        () = context.cancelled() => {}
        () = sleep(call.daemon.settings().subscription_lifetime) => {}
    }
    Ok(())
}
