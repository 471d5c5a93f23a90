//! Where the next page starts. A cursor holds all of that itself, so it outlasts the daemon.
//! Its path is only ever compared with others, never opened.

use std::fmt::Write;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tgrepd_proto::{ErrorCode, Failure, codec};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

#[derive(Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Cursor {
    /// In a search across repositories, the alias of the last one shown.
    pub(super) repo: String,
    /// The last file shown, relative to the target.
    #[serde(with = "serde_bytes")]
    pub(super) path: Vec<u8>,
    /// The last matching line shown of it.
    pub(super) line: u64,
    /// How much of the total the earlier pages had.
    pub(super) shown: u64,
}

/// Takes whatever decides which rows a search has.
pub(super) fn fingerprint(search: &impl Serialize) -> u64 {
    let mut bytes = Vec::new();
    let _ = codec::encode(search, &mut bytes);
    xxh3_64(&bytes)
}

/// Adds the last lines of a page's text.
pub(super) fn end_page(text: &mut String, warnings: &[String], cursor: Option<&str>) {
    for warning in warnings {
        let _ = write!(text, "\nWarning: {warning}");
    }
    if let Some(cursor) = cursor {
        let _ =
            write!(text, "\nMore remain. Repeat the call with cursor \"{cursor}\", or narrow it.");
    }
}

/// Catches a mistyped cursor, and one from a search with another `fingerprint`.
fn check(bytes: &[u8], fingerprint: u64) -> [u8; 4] {
    (xxh3_64_with_seed(bytes, fingerprint) as u32).to_le_bytes()
}

pub(super) fn encode(cursor: &impl Serialize, fingerprint: u64) -> String {
    let mut bytes = Vec::new();
    codec::encode(cursor, &mut bytes).expect("bytes and numbers can be encoded");
    bytes.extend(check(&bytes, fingerprint));
    URL_SAFE_NO_PAD.encode(bytes)
}

pub(super) fn decode<T: DeserializeOwned>(text: &str, fingerprint: u64) -> Result<T, Failure> {
    let decoded = URL_SAFE_NO_PAD.decode(text).ok().and_then(|bytes| {
        let (mut body, found) = bytes.split_last_chunk()?;
        (*found == check(body, fingerprint)).then(|| codec::decode(&mut body).ok())?
    });
    decoded.ok_or_else(|| {
        ErrorCode::ValidationError.because(
            "the cursor is damaged or belongs to another search. Pass nextCursor unchanged, with \
             the same arguments as before, or leave it out to start again.",
        )
    })
}

impl Cursor {
    pub(super) fn encode(&self, fingerprint: u64) -> String {
        encode(self, fingerprint)
    }

    pub(super) fn decode(text: &str, fingerprint: u64) -> Result<Cursor, Failure> {
        decode(text, fingerprint)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cursor_opens_only_unchanged_and_for_its_own_search() {
        let cursor =
            Cursor { repo: "a".into(), path: b"src/\xff.rs".to_vec(), line: 12, shown: 200 };
        let text = cursor.encode(7);
        assert_eq!(Cursor::decode(&text, 7).unwrap(), cursor);
        assert!(Cursor::decode(&text, 8).is_err());
        for end in 0..text.len() {
            assert!(Cursor::decode(&text[..end], 7).is_err());
        }
    }

    #[test]
    fn random_bytes_with_a_valid_check_are_refused_or_understood() {
        let mut random = fastrand::Rng::with_seed(1);
        let refused = (0..50_000).filter(|_| {
            let mut bytes: Vec<u8> = (0..random.usize(..24))
                .map(|_| [random.u8(..8), random.u8(250..), random.u8(..)][random.usize(..3)])
                .collect();
            bytes.extend(check(&bytes, 7));
            Cursor::decode(&URL_SAFE_NO_PAD.encode(bytes), 7).is_err()
        });
        assert!((1000..50_000).contains(&refused.count()));
    }
}
