//! The encodings on the wire: one JSON line for a hello, then length-prefixed bincode frames.
//!
//! This is the only file that names bincode. Its types may not use serde's `flatten`, `tag`,
//! `untagged` or `skip`.

use std::io::{self, BufRead, Read};

use serde::Serialize;
use serde::de::DeserializeOwned;

/// The largest frame that anyone accepts: room for about five million nominated files.
pub const MAX_FRAME: usize = 512 << 20;
/// The largest hello or request that the daemon accepts.
pub const MAX_REQUEST: usize = 4 << 20;

pub const HEADER_LEN: usize = 4;

fn config() -> impl bincode::config::Config {
    bincode::config::standard().with_limit::<MAX_FRAME>()
}

fn invalid(error: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, error.to_string())
}

/// Appends a value, with no framing.
pub fn encode(value: &impl Serialize, out: &mut Vec<u8>) -> io::Result<()> {
    bincode::serde::encode_into_std_write(value, out, config()).map(drop).map_err(invalid)
}

/// Takes one value off the front of `bytes`.
pub fn decode<T: DeserializeOwned>(bytes: &mut &[u8]) -> io::Result<T> {
    let (value, used) =
        bincode::serde::borrow_decode_from_slice(bytes, config()).map_err(invalid)?;
    *bytes = &bytes[used..];
    Ok(value)
}

pub fn frame(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut frame = vec![0; HEADER_LEN];
    encode(value, &mut frame)?;
    let len = frame.len() - HEADER_LEN;
    check_len(len, MAX_FRAME)?;
    frame[..HEADER_LEN].copy_from_slice(&(len as u32).to_le_bytes());
    Ok(frame)
}

/// The length of the body that follows a frame's header.
pub fn body_len(header: [u8; HEADER_LEN], limit: usize) -> io::Result<usize> {
    check_len(u32::from_le_bytes(header) as usize, limit)
}

fn check_len(len: usize, limit: usize) -> io::Result<usize> {
    if len > limit {
        return Err(invalid(format!("a message of {len} bytes is over the limit of {limit}")));
    }
    Ok(len)
}

pub fn read_frame<T: DeserializeOwned>(input: &mut impl Read) -> io::Result<T> {
    let mut header = [0; HEADER_LEN];
    input.read_exact(&mut header)?;
    let mut body = vec![0; body_len(header, MAX_FRAME)?];
    input.read_exact(&mut body)?;
    decode(&mut &body[..])
}

pub fn json_line(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(line)
}

pub fn read_json_line<T: DeserializeOwned>(input: &mut impl BufRead) -> io::Result<T> {
    let mut line = Vec::new();
    if input.take(MAX_REQUEST as u64).read_until(b'\n', &mut line)? == 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(serde_json::from_slice(&line)?)
}
