//! The settings that choose models. They decide where code is sent, so a client's variables never
//! count. A bad value is never quoted, since it may be a key in the wrong place.

use std::path::PathBuf;

use tgrepd_proto::expand_home;
use tgrepd_providers::{Api, EmbeddingSource, Endpoint};

use super::{Report, Variables, variable_name};
use crate::config::Config;

const URL: &str = "an http or https URL with no password, and no query but api-version";
const APIS: [(&str, Option<Api>); 4] = [
    ("auto", None),
    ("openai", Some(Api::OpenAi)),
    ("azure", Some(Api::Azure)),
    ("voyage", Some(Api::Voyage)),
];

pub(super) fn embeddings(
    variables: &Variables,
    config: &Config,
    report: &mut Report,
) -> Option<EmbeddingSource> {
    let chosen = Reader { variables, config, report, is_sound: true }.choice("embedding")?;
    match chosen {
        Choice::Endpoint(endpoint) => Some(EmbeddingSource::Endpoint(endpoint)),
        Choice::Model(model) => Some(match absolute_path(&model) {
            Some(folder) => EmbeddingSource::Folder(folder),
            None => EmbeddingSource::Hub(model),
        }),
    }
}

pub(super) fn chat(
    variables: &Variables,
    config: &Config,
    report: &mut Report,
) -> Option<Endpoint> {
    match (Reader { variables, config, report, is_sound: true }).choice("chat")? {
        Choice::Endpoint(endpoint) => Some(endpoint),
        Choice::Model(_) => None,
    }
}

enum Choice {
    Endpoint(Endpoint),
    /// With no URL.
    Model(String),
}

struct Reader<'a> {
    variables: &'a Variables,
    config: &'a Config,
    report: &'a mut Report,
    is_sound: bool,
}

impl Reader<'_> {
    /// One bad value turns the model off. The next source might name another provider.
    fn choice(mut self, kind: &str) -> Option<Choice> {
        let url = self.value(&format!("{kind}_url"), URL, |text| {
            Endpoint::is_valid_url(text).then(|| text.to_owned())
        });
        let model = self.value(&format!("{kind}_model"), "a string", |text| Some(text.to_owned()));
        let key_file = self.value(
            &format!("{kind}_key_file"),
            "the absolute path of a file that holds the key",
            absolute_path,
        );
        let api =
            self.value(&format!("{kind}_api"), "one of auto, openai, azure, voyage", |text| {
                Some(APIS.iter().find(|(name, _)| name.eq_ignore_ascii_case(text))?.1)
            });
        match url {
            _ if !self.is_sound => None,
            Some(url) => {
                Some(Choice::Endpoint(Endpoint { url, model, key_file, api: api.flatten() }))
            }
            None => model.map(Choice::Model),
        }
    }

    fn value<T>(&mut self, key: &str, expected: &str, parse: fn(&str) -> Option<T>) -> Option<T> {
        self.report.effective.insert(key.into(), None::<&str>.into());
        let variable = variable_name(key);
        let (origin, text) = match self.variables.get(&variable).filter(|it| !it.trim().is_empty())
        {
            Some(text) => (variable, Some(text.as_str())),
            None => (format!("`{key}` in config.toml"), self.config.values.get(key)?.as_str()),
        };
        let text = text.map(str::trim);
        if text == Some("") {
            return None;
        }
        let value = text.and_then(parse);
        if value.is_some() {
            self.report.effective.insert(key.into(), text.into());
        } else {
            self.is_sound = false;
            self.report.problems.push(format!("{origin} must be {expected}"));
        }
        value
    }
}

fn absolute_path(text: &str) -> Option<PathBuf> {
    Some(expand_home(text)).filter(|path| path.is_absolute())
}
