//! Reaching the socket must not be enough to make the daemon run a program. So a client that names
//! one also records it in the state folder, which a sandbox cannot write.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use crate::home::{Home, make_private_folder};

impl Home {
    fn permit_file(&self, program: &Path) -> PathBuf {
        let hash = xxhash_rust::xxh3::xxh3_128(program.as_os_str().as_encoded_bytes());
        self.run_folder().join(format!("program-{hash:032x}"))
    }

    pub fn permit(&self, program: &Path) -> io::Result<()> {
        if self.is_permitted(program) {
            return Ok(());
        }
        make_private_folder(&self.run_folder())?;
        // Renamed into place, since other clients may be doing the same.
        let partial = self.permit_file(program).with_extension(std::process::id().to_string());
        fs::write(&partial, program.as_os_str().as_encoded_bytes())?;
        fs::rename(partial, self.permit_file(program))
    }

    pub fn is_permitted(&self, program: &Path) -> bool {
        fs::read(self.permit_file(program))
            .is_ok_and(|text| text == program.as_os_str().as_encoded_bytes())
    }
}
