//! The tickets in sign-in links. Each is proved by a file in the state folder that is named after
//! its hash, so reaching the socket is not enough to get one.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::home::{Home, make_private_folder};
use crate::http::Endpoint;

pub(crate) const SECRET_BYTES: usize = 32;
const TICKET_LIFETIME: Duration = Duration::from_mins(10);

/// 256 bits, in hexadecimal.
pub fn new_secret() -> io::Result<String> {
    let mut random = [0u8; SECRET_BYTES];
    getrandom::fill(&mut random)
        .map_err(|error| io::Error::other(format!("the system gave no random numbers: {error}")))?;
    Ok(random.map(|byte| format!("{byte:02x}")).concat())
}

fn is_fresh(file: &Path) -> bool {
    let issued = file.metadata().and_then(|file| file.modified());
    issued.is_ok_and(|issued| issued.elapsed().unwrap_or_default() < TICKET_LIFETIME)
}

impl Home {
    /// It depends on the token, so `tgrepd http --rotate` and `--off` void every ticket.
    fn ticket_file(&self, endpoint: &Endpoint, ticket: &str) -> PathBuf {
        let hash = xxhash_rust::xxh3::xxh3_128(format!("{ticket} {}", endpoint.token).as_bytes());
        self.tickets_folder().join(format!("{hash:032x}"))
    }

    /// Also returns its file, which is empty.
    pub fn issue_ticket(&self, endpoint: &Endpoint) -> io::Result<(String, PathBuf)> {
        make_private_folder(&self.tickets_folder())?;
        let files = fs::read_dir(self.tickets_folder())?.flatten().map(|entry| entry.path());
        files.filter(|file| !is_fresh(file)).for_each(|file| _ = fs::remove_file(file));
        let ticket = new_secret()?;
        let file = self.ticket_file(endpoint, &ticket);
        fs::write(&file, "").map(|()| (ticket, file))
    }

    /// Whether it was good until now. Of several who try at once, that is true for one.
    pub fn spend_ticket(&self, endpoint: &Endpoint, ticket: &str) -> bool {
        let file = self.ticket_file(endpoint, ticket);
        is_fresh(&file) && fs::remove_file(file).is_ok()
    }
}
