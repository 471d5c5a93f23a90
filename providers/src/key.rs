//! Reads a key from a file that only its owner can read.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use crate::ProviderError;

const MAX_BYTES: u64 = 16 << 10;

pub(crate) fn read(path: &Path) -> Result<String, ProviderError> {
    let unusable = |why: &str| {
        ProviderError::Unusable(format!("the key file {} cannot be used: {why}", path.display()))
    };
    let failed = |error: std::io::Error| unusable(&error.to_string());
    // Opening a pipe would wait for a writer.
    let metadata = fs::metadata(path).map_err(failed)?;
    if !metadata.is_file() || metadata.len() > MAX_BYTES {
        return Err(unusable("it must be a small regular file"));
    }
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&metadata) & 0o077 != 0 {
        let fix = format!("other users have access to it; run `chmod 600 {}`", path.display());
        return Err(unusable(&fix));
    }
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES).read_to_end(&mut bytes))
        .map_err(failed)?;
    let text = String::from_utf8_lossy(&bytes);
    let key = text.trim_start_matches('\u{FEFF}').trim();
    if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(unusable("it must hold the key alone, on one line, in UTF-8"));
    }
    Ok(key.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_text(text: &str) -> Result<String, ProviderError> {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, text).unwrap();
        read(file.path())
    }

    #[test]
    fn what_editors_add_is_dropped() {
        assert_eq!(read_text("\u{FEFF}secret\r\n").unwrap(), "secret");
    }

    #[test]
    fn anything_but_one_key_is_refused_unquoted() {
        for text in ["", "secret\nsecret", "export KEY=secret"] {
            assert!(!read_text(text).unwrap_err().to_string().contains("secret"));
        }
    }
}
