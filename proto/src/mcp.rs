//! What the shim and the daemon must agree on about the MCP lines between them.

/// In the `_meta` of a subscription that a shim sends again to a new daemon.
pub const RESUMED_KEY: &str = "tgrepd/resumed";

/// The one revision with JSON-RPC batches.
pub const BATCH_REVISION: &str = "2025-03-26";
/// The most messages in a batch, whose answers may all be held at once.
pub const MAX_BATCH: usize = 100;
