//! The file that turns HTTP on. The command writes it and the daemon only reads it, so reaching
//! the socket is not enough to open a port.

use std::fs::File;
use std::io::{self, ErrorKind, Read};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::home::Home;
use crate::web::{SECRET_BYTES, new_secret};

const VERSION: u32 = 1;
/// Makes the file binary, so that a search of a folder above it never shows the token.
const BINARY_MARK: &str = "\0\n";

/// Not `Debug`, which keeps the token out of logs.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Endpoint {
    pub port: u16,
    pub token: String,
}

impl Endpoint {
    /// Tells our tokens from other servers'.
    pub const TOKEN_PREFIX: &str = "tgrepd_";

    /// With a new token.
    pub fn new(port: u16) -> io::Result<Endpoint> {
        Ok(Endpoint { port, token: format!("{}{}", Endpoint::TOKEN_PREFIX, new_secret()?) })
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// `None` while HTTP is off. An error quotes nothing from the file.
    pub fn read(home: &Home) -> io::Result<Option<Endpoint>> {
        let path = home.http_file();
        match File::open(&path).and_then(Endpoint::parse) {
            Ok(endpoint) => Ok(Some(endpoint)),
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                Ok(None)
            }
            Err(error) => Err(io::Error::other(format!(
                "{} cannot be used: {error}. `tgrepd http --off` deletes it",
                path.display()
            ))),
        }
    }

    fn parse(mut file: File) -> io::Result<Endpoint> {
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::mode(&file.metadata()?) & 0o077 != 0 {
            return Err(io::Error::other("other users have access to it"));
        }
        let (mut text, damaged) = (String::new(), || io::Error::other("it is damaged"));
        file.read_to_string(&mut text)?;
        let stored = text.strip_prefix(BINARY_MARK).and_then(|json| json.parse::<Value>().ok());
        let stored = stored.ok_or_else(damaged)?;
        if stored["version"] != VERSION {
            return Err(io::Error::other("another version of tgrepd wrote it"));
        }
        let is_whole = |endpoint: &Endpoint| {
            let digits = endpoint.token.strip_prefix(Endpoint::TOKEN_PREFIX).unwrap_or_default();
            endpoint.port != 0 && digits.len() == 2 * SECRET_BYTES
        };
        serde_json::from_value(stored).ok().filter(is_whole).ok_or_else(damaged)
    }

    pub fn file_text(&self) -> String {
        let stored =
            serde_json::json!({"version": VERSION, "port": self.port, "token": self.token});
        format!("{BINARY_MARK}{stored}\n")
    }
}
