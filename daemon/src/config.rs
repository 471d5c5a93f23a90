//! `config.toml`, read again whenever it changes.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use tgrepd_proto::syntax_error;
use toml_edit::{DocumentMut, Item};

#[derive(Default)]
pub(crate) struct Config {
    /// By key, in lower case.
    pub(crate) values: BTreeMap<String, Item>,
    /// Why the file as a whole could not be used.
    pub(crate) problem: Option<String>,
    /// Whether such a file may hold a list of allowed roots.
    pub(crate) may_hide_allowed_roots: bool,
}

impl Config {
    pub(crate) fn read(path: &Path) -> Config {
        let document = match fs::read_to_string(path) {
            Ok(text) => text.parse::<DocumentMut>().map_err(|error| {
                syntax_error(&text, error.span().unwrap_or_default().start, error.message())
            }),
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Config::default();
            }
            Err(error) if error.kind() == ErrorKind::InvalidData => {
                Err("it is not UTF-8; save it as that".into())
            }
            Err(error) => Err(error.to_string()),
        };
        match document {
            Ok(document) => {
                let values = document.iter().map(|(key, item)| (key.to_lowercase(), item.clone()));
                Config { values: values.collect(), ..Config::default() }
            }
            Err(why) => {
                let problem = Some(format!("{} could not be read: {why}", path.display()));
                let letters = |bytes: Vec<u8>| {
                    bytes.into_iter().filter(u8::is_ascii_alphabetic).map(char::from)
                };
                let mentions = |bytes| {
                    letters(bytes).collect::<String>().to_lowercase().contains("allowedroots")
                };
                let may_hide_allowed_roots = fs::read(path).map_or(true, mentions);
                Config { problem, may_hide_allowed_roots, ..Config::default() }
            }
        }
    }
}

/// A value worked out from the config, and again when that changes.
pub(crate) struct Derived<T>(Mutex<Option<(Arc<Config>, Arc<T>)>>);

impl<T> Default for Derived<T> {
    fn default() -> Derived<T> {
        Derived(Mutex::default())
    }
}

impl<T> Derived<T> {
    pub(crate) fn get(&self, config: Arc<Config>, derive: impl FnOnce(&Config) -> T) -> Arc<T> {
        let mut latest = self.0.lock();
        latest.take_if(|(known, _)| !Arc::ptr_eq(known, &config));
        Arc::clone(
            &latest.get_or_insert_with(|| (Arc::clone(&config), Arc::new(derive(&config)))).1,
        )
    }
}
