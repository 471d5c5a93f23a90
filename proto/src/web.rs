//! The browser's credentials. Each is proved by a file in the state folder that is named after its
//! hash, so reaching the socket is not enough to get one, and none is stored.

use std::fs;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use crate::home::{Home, make_private_folder};
use crate::http::Endpoint;

#[derive(Clone, Copy)]
pub enum Pass {
    /// In a sign-in link, for one use.
    Ticket,
    Session,
}

impl Pass {
    pub fn lifetime(self) -> Duration {
        match self {
            Pass::Ticket => Duration::from_mins(10),
            Pass::Session => Duration::from_hours(30 * 24),
        }
    }

    /// It depends on the token, so `tgrepd http --rotate` and `--off` void every pass.
    fn file(self, home: &Home, endpoint: &Endpoint, secret: &str) -> PathBuf {
        let hash = xxhash_rust::xxh3::xxh3_128(format!("{secret} {}", endpoint.token).as_bytes());
        self.folder(home).join(format!("{hash:032x}"))
    }

    pub fn folder(self, home: &Home) -> PathBuf {
        home.web_folder().join(match self {
            Pass::Ticket => "tickets",
            Pass::Session => "sessions",
        })
    }

    /// Returns its secret, in hexadecimal, and its file, which is empty.
    pub fn issue(self, home: &Home, endpoint: &Endpoint) -> io::Result<(String, PathBuf)> {
        make_private_folder(&self.folder(home))?;
        for file in fs::read_dir(self.folder(home))?.flatten().map(|entry| entry.path()) {
            if !self.is_fresh(&file) {
                let _ = fs::remove_file(file);
            }
        }
        let mut random = [0u8; 32];
        getrandom::fill(&mut random).map_err(|error| io::Error::other(error.to_string()))?;
        let secret = random.map(|byte| format!("{byte:02x}")).concat();
        let file = self.file(home, endpoint, &secret);
        fs::write(&file, "").map(|()| (secret, file))
    }

    fn is_fresh(self, file: &std::path::Path) -> bool {
        let issued = file.metadata().and_then(|file| file.modified());
        issued.is_ok_and(|issued| issued.elapsed().unwrap_or_default() < self.lifetime())
    }

    pub fn holds(self, home: &Home, endpoint: &Endpoint, secret: &str) -> bool {
        self.is_fresh(&self.file(home, endpoint, secret))
    }

    /// Whether it held until now. Of several who try at once, that is true for one.
    pub fn spend(self, home: &Home, endpoint: &Endpoint, secret: &str) -> bool {
        let file = self.file(home, endpoint, secret);
        self.is_fresh(&file) && fs::remove_file(file).is_ok()
    }
}
