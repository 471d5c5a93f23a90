//! Reads the protocol's frames from an asynchronous stream.

use std::io;

use serde::de::DeserializeOwned;
use tgrepd_proto::codec;
use tokio::io::{AsyncRead, AsyncReadExt};

pub(crate) async fn read_frame<T: DeserializeOwned>(
    input: &mut (impl AsyncRead + Unpin),
    limit: usize,
) -> io::Result<T> {
    let mut header = [0; codec::HEADER_LEN];
    input.read_exact(&mut header).await?;
    let mut body = vec![0; codec::body_len(header, limit)?];
    input.read_exact(&mut body).await?;
    codec::decode(&mut &body[..])
}
