//! Turns text into vectors, with whichever model is configured.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::remote_embeddings::{MAX_INPUTS, RemoteEmbeddings};
use crate::static_model::StaticModel;
use crate::{Endpoint, ProviderError, hub};

const STATIC_BATCH: usize = 1024;
/// A model on a laptop's CPU can need minutes for a full request.
const BATCH_PATIENCE: Duration = Duration::from_secs(300);

/// It travels between processes in bincode, and holds no key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum EmbeddingSource {
    /// A model2vec model on Hugging Face, as `owner/name`.
    Hub(String),
    /// A model2vec model's folder.
    Folder(PathBuf),
    Endpoint(Endpoint),
}

/// Its methods block, so it is not for use on an async thread.
pub struct Embedder(Model);

enum Model {
    Static(StaticModel),
    Remote(Box<RemoteEmbeddings>),
}

impl Embedder {
    /// Downloads a named model into `models_folder`, once. An endpoint is not contacted yet.
    pub fn open(source: &EmbeddingSource, models_folder: &Path) -> Result<Embedder, ProviderError> {
        Ok(Embedder(match source {
            EmbeddingSource::Hub(name) => Model::Static(hub::load(name, models_folder)?),
            EmbeddingSource::Folder(folder) => Model::Static(StaticModel::load(folder)?),
            EmbeddingSource::Endpoint(at) => Model::Remote(RemoteEmbeddings::open(at)?.into()),
        }))
    }

    /// Vectors can be compared only if this is the same. It covers a static model's files as they
    /// were when it was opened.
    pub fn identity(&self) -> u64 {
        match &self.0 {
            Model::Static(model) => model.identity,
            Model::Remote(model) => model.identity(),
        }
    }

    /// How many documents are best passed at once. Any number works.
    pub fn batch_size(&self) -> usize {
        match self.0 {
            Model::Static(_) => STATIC_BATCH,
            Model::Remote(_) => MAX_INPUTS,
        }
    }

    /// Unit vectors, in order. A static model gives zeros for a text with no token that it knows.
    pub fn embed_documents(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, ProviderError> {
        match &self.0 {
            Model::Static(model) => model.embed(texts),
            Model::Remote(model) => model.embed(texts, "document", BATCH_PATIENCE),
        }
    }

    pub fn embed_query(&self, text: &str, deadline: Duration) -> Result<Vec<f32>, ProviderError> {
        let mut vectors = match &self.0 {
            Model::Static(model) => model.embed(&[text]),
            Model::Remote(model) => model.embed(&[text], "query", deadline),
        }?;
        Ok(vectors.swap_remove(0))
    }
}

/// Returns false, and changes nothing, if the vector has no direction.
pub(crate) fn normalize(vector: &mut [f32]) -> bool {
    let length = vector.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt();
    if length.is_normal() {
        vector.iter_mut().for_each(|value| *value = (f64::from(*value) / length) as f32);
    }
    length.is_normal()
}
