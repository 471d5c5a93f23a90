//! Embedding and chat models: a static one on this machine, or any OpenAI-compatible endpoint.
//!
//! All of tgrepd's outgoing HTTP is here. Text is sent only to an [`Endpoint`].

pub mod chat;
mod connection;
mod embedder;
mod endpoint;
mod error;
mod http;
mod hub;
mod key;
mod refusal;
mod remote_embeddings;
mod static_model;

pub use embedder::{Embedder, EmbeddingSource};
pub use endpoint::{Api, Endpoint};
pub use error::ProviderError;
