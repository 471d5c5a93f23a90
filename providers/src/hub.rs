//! Downloads a static model from Hugging Face, or from the mirror that `HF_ENDPOINT` names.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use reqwest::{Client, Url};

use crate::http::{self, Body, within};
use crate::static_model::{FILES, StaticModel};
use crate::{ProviderError, refusal};

const DEFAULT_HUB: &str = "https://huggingface.co";
/// Marks a download whose files all arrived.
const COMPLETE: &str = "complete";
const MAX_FILE_BYTES: usize = 1 << 30;
const MAX_SILENCE: Duration = Duration::from_secs(120);

pub(crate) fn load(name: &str, models_folder: &Path) -> Result<StaticModel, ProviderError> {
    if !is_name(name) {
        return Err(ProviderError::Unusable(format!(
            "embedding_model {name:?} is neither OWNER/NAME on Hugging Face nor an absolute path. \
             For a provider's model, set embedding_url too"
        )));
    }
    let stem = name.replace('/', "+");
    let [folder, partial, lock] =
        ["", "+partial", "+lock"].map(|suffix| models_folder.join(format!("{stem}{suffix}")));
    if let Ok(model) = StaticModel::load(&folder) {
        return Ok(model);
    }
    let unwritable = |error| unwritable(models_folder, error);
    fs::create_dir_all(models_folder).map_err(unwritable)?;
    // Each root's analyzer may want it at the same moment.
    let turn = File::create(lock).map_err(unwritable)?;
    turn.lock().map_err(unwritable)?;
    if let Ok(model) = StaticModel::load(&folder) {
        return Ok(model);
    }
    // A download that proved to be another kind of model is not made again and again.
    if partial.join(COMPLETE).exists() {
        return adopt(&partial, &folder);
    }
    fs::create_dir_all(&partial).map_err(unwritable)?;
    if let Err(error) = http::runtime()?.block_on(download(name, &partial)) {
        let _ = fs::remove_dir_all(&partial);
        return Err(error);
    }
    File::create(partial.join(COMPLETE)).map_err(unwritable)?;
    adopt(&partial, &folder)
}

fn adopt(download: &Path, folder: &Path) -> Result<StaticModel, ProviderError> {
    let model = StaticModel::load(download).map_err(|error| {
        ProviderError::Unusable(format!("{error}. Delete that folder to download it again"))
    })?;
    let _ = fs::remove_dir_all(folder);
    fs::rename(download, folder).map_err(|error| unwritable(folder, error))?;
    Ok(model)
}

fn is_name(name: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|first: char| first.is_ascii_alphanumeric())
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
    };
    name.split_once('/').is_some_and(|(owner, model)| is_part(owner) && is_part(model))
}

fn unwritable(path: &Path, error: io::Error) -> ProviderError {
    ProviderError::Unusable(format!("a model cannot be saved in {}: {error}", path.display()))
}

async fn download(name: &str, folder: &Path) -> Result<(), ProviderError> {
    let hub = std::env::var("HF_ENDPOINT").ok().filter(|hub| !hub.is_empty());
    let hub = hub.as_deref().unwrap_or(DEFAULT_HUB).trim_end_matches('/');
    let invalid = |_| ProviderError::Unusable("HF_ENDPOINT is not a URL".into());
    let base = Url::parse(&format!("{hub}/{name}/resolve/main/")).map_err(invalid)?;
    // Large files are on another host, and no key is sent.
    let client = http::client(&base, true)?;
    for file in FILES {
        download_file(&client, base.join(file).map_err(invalid)?, &folder.join(file)).await?;
    }
    Ok(())
}

async fn download_file(client: &Client, url: Url, path: &Path) -> Result<(), ProviderError> {
    let sent = async { client.get(url.clone()).send().await.map_err(|why| http::down(&url, &why)) };
    let response = within(MAX_SILENCE, sent).await?;
    match response.status() {
        status if status.is_success() => {}
        status if matches!(status.as_u16(), 401 | 403 | 404) => {
            return Err(ProviderError::Unusable(format!(
                "{}{} cannot be downloaded (HTTP {}). Set embedding_model to a public model2vec \
                 model, or to a folder that holds one",
                url.host_str().unwrap_or_default(),
                url.path(),
                status.as_u16()
            )));
        }
        status => {
            return Err(refusal::classify(
                status,
                refusal::requested_wait(response.headers()),
                b"",
            ));
        }
    }
    let unwritable = |error| unwritable(path, error);
    let mut file = File::create(path).map_err(unwritable)?;
    let (mut body, mut part) = (Body::new(response, MAX_FILE_BYTES), Vec::new());
    while within(MAX_SILENCE, body.read_into(&mut part)).await? {
        file.write_all(&part).map_err(unwritable)?;
        part.clear();
    }
    file.sync_all().map_err(unwritable)
}
