//! A model2vec model: a table with a vector for each token.

use std::fs;
use std::path::Path;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::ProviderError;

/// The smallest first, so that the download of a wrong model fails early.
pub(crate) const FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];

pub(crate) struct StaticModel {
    pub(crate) identity: u64,
    table: model2vec_rs::model::StaticModel,
}

impl StaticModel {
    pub(crate) fn load(folder: &Path) -> Result<StaticModel, ProviderError> {
        let unusable = |why: String| {
            ProviderError::Unusable(format!("{} is not a model2vec model: {why}", folder.display()))
        };
        let [config, tokenizer, weights] = FILES.map(|name| {
            fs::read(folder.join(name)).map_err(|error| unusable(format!("{name}: {error}")))
        });
        let files = [config?, tokenizer?, weights?];
        let identity = files.iter().fold(0, |seed, bytes| xxh3_64_with_seed(bytes, seed));
        let [config, tokenizer, weights] = files;
        let table =
            model2vec_rs::model::StaticModel::from_bytes(tokenizer, weights, config, Some(true));
        Ok(StaticModel { identity, table: table.map_err(|error| unusable(format!("{error:#}")))? })
    }

    pub(crate) fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, ProviderError> {
        let vectors = match texts {
            [text] => vec![self.table.encode_single(text)],
            _ => self.table.encode(&texts.iter().map(|&text| text.into()).collect::<Vec<_>>()),
        };
        if !vectors.iter().flatten().all(|value| value.is_finite()) {
            let why = "the static model is damaged: it holds numbers that are not finite";
            return Err(ProviderError::Unusable(why.into()));
        }
        Ok(vectors)
    }
}
