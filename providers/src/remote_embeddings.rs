//! Embeddings from an endpoint.

use std::sync::OnceLock;
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use tokio::runtime::Runtime;
use xxhash_rust::xxh3::xxh3_64;

use crate::connection::Connection;
use crate::embedder::normalize;
use crate::http::{self, Body};
use crate::{Api, Endpoint, ProviderError};

/// OpenAI takes 2,048 inputs, and Voyage's older documents say 128.
pub(crate) const MAX_INPUTS: usize = 128;
/// A token has at least a byte, so this is within OpenAI's 8,192 tokens an input.
const MAX_INPUT_BYTES: usize = 8000;
/// Likewise within Voyage's 120,000 tokens a request, and OpenAI's 300,000.
const MAX_REQUEST_BYTES: usize = 110_000;
/// Inputs are halved down to this for a model that finds them too long.
const MIN_INPUT_BYTES: usize = 250;
const MAX_DIMENSIONS: usize = 8192;
/// With room for a number on an indented line of its own.
const MAX_BYTES_PER_VECTOR: usize = MAX_DIMENSIONS * 40;

pub(crate) struct RemoteEmbeddings {
    connection: Connection,
    dimensions: OnceLock<usize>,
    runtime: Runtime,
}

#[derive(Deserialize)]
struct Answer {
    data: Vec<Row>,
}

#[derive(Deserialize)]
struct Row {
    index: Option<usize>,
    embedding: Vec<f32>,
}

impl RemoteEmbeddings {
    pub(crate) fn open(endpoint: &Endpoint) -> Result<RemoteEmbeddings, ProviderError> {
        let connection = Connection::open(endpoint, "/embeddings")?;
        Ok(RemoteEmbeddings { connection, dimensions: OnceLock::new(), runtime: http::runtime()? })
    }

    pub(crate) fn identity(&self) -> u64 {
        let Connection { url, api, model, .. } = &self.connection;
        xxh3_64(format!("{url} {api:?} {model:?}").as_bytes())
    }

    /// `patience` is for each request, with its retries.
    pub(crate) fn embed(
        &self,
        texts: &[&str],
        input_type: &str,
        patience: Duration,
    ) -> Result<Vec<Vec<f32>>, ProviderError> {
        let mut vectors = Vec::with_capacity(texts.len());
        while vectors.len() < texts.len() {
            let batch = first_batch(&texts[vectors.len()..]);
            let embedded = http::within(patience, self.embed_batch(batch, input_type, patience));
            vectors.extend(self.runtime.block_on(embedded)?);
        }
        Ok(vectors)
    }

    async fn embed_batch(
        &self,
        texts: &[&str],
        input_type: &str,
        patience: Duration,
    ) -> Result<Vec<Vec<f32>>, ProviderError> {
        let longest = texts.iter().map(|text| text.len()).max().unwrap_or_default();
        let mut limit = longest.min(MAX_INPUT_BYTES);
        let response = loop {
            let inputs: Vec<_> = texts.iter().map(|text| input(text, limit)).collect();
            let mut body = json!({"input": inputs});
            if self.connection.api == Api::Voyage {
                body["input_type"] = input_type.into();
            }
            match self.connection.post(body, patience).await {
                Err(ProviderError::TooLong) if limit > MIN_INPUT_BYTES => limit /= 2,
                response => break response?,
            }
        };
        let body = Body::new(response, (texts.len() + 1) * MAX_BYTES_PER_VECTOR).whole().await?;
        let vectors = in_order(serde_json::from_slice(&body)?, texts.len())?;
        // Only a wholly good answer may settle the dimension.
        let found = vectors[0].len();
        let expected = *self.dimensions.get_or_init(|| found);
        if found != expected {
            let why = format!("a vector has {found} dimensions, and earlier ones had {expected}");
            return Err(ProviderError::shape(why));
        }
        Ok(vectors)
    }
}

fn first_batch<'a>(texts: &'a [&'a str]) -> &'a [&'a str] {
    let mut bytes = 0;
    let fitting = texts.iter().take(MAX_INPUTS).take_while(|text| {
        bytes += input(text, MAX_INPUT_BYTES).len();
        bytes <= MAX_REQUEST_BYTES
    });
    &texts[..fitting.count()]
}

/// One empty input would fail the whole request.
fn input(text: &str, limit: usize) -> &str {
    let text = &text[..text.floor_char_boundary(limit)];
    if text.trim().is_empty() { "(empty)" } else { text }
}

fn in_order(Answer { data }: Answer, count: usize) -> Result<Vec<Vec<f32>>, ProviderError> {
    if data.len() != count {
        return Err(ProviderError::shape(format!("{} vectors for {count} inputs", data.len())));
    }
    let (dimensions, mut vectors) = (data[0].embedding.len(), vec![Vec::new(); count]);
    for (position, Row { index, mut embedding }) in data.into_iter().enumerate() {
        let place = vectors.get_mut(index.unwrap_or(position)).filter(|place| place.is_empty());
        let place =
            place.ok_or_else(|| ProviderError::shape("an index is repeated or too high"))?;
        if embedding.len() != dimensions {
            return Err(ProviderError::shape("its vectors differ in their dimensions"));
        }
        if !normalize(&mut embedding) {
            return Err(ProviderError::shape("a vector is empty, zero or not finite"));
        }
        *place = embedding;
    }
    Ok(vectors)
}
