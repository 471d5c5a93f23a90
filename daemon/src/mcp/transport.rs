//! MCP's lines on a connection. The library's own transport would read requests and queue replies
//! without end, and needs a tree of values for each result, which costs as much as a search.

use std::io;

use rmcp::RoleServer;
use rmcp::model::{CallToolRequest, ErrorData, JsonRpcMessage, JsonRpcRequest, ServerResult};
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::{JsonRpcMessageCodec, JsonRpcMessageCodecError};
use serde_json::Value;
use serde_json::value::RawValue;
use tgrepd_proto::codec;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio_util::codec::Decoder;
use tokio_util::sync::CancellationToken;

const VERBATIM: &str = "$verbatim";

type Incoming = RxJsonRpcMessage<RoleServer>;
type Outgoing = TxJsonRpcMessage<RoleServer>;

pub(super) struct Lines<R> {
    input: R,
    /// Kept here, since the library may drop a `receive` that is under way.
    line: Vec<u8>,
    outbox: mpsc::Sender<Vec<u8>>,
    gone: CancellationToken,
}

/// Stands for a tool's structured content until [`Lines`] sends it. The library wants an object.
pub(super) fn verbatim(json: Box<RawValue>) -> Value {
    Value::from_iter([(VERBATIM, String::from(Box::<str>::from(json)))])
}

impl<R> Lines<R> {
    /// `gone` is cancelled at the end of the input. A shim closes its connection only when it wants
    /// no more answers, so its calls can stop at once.
    pub(super) fn new(
        input: R,
        mut output: impl AsyncWrite + Send + Unpin + 'static,
        gone: CancellationToken,
    ) -> Lines<R> {
        let (outbox, mut lines) = mpsc::channel::<Vec<u8>>(1);
        tokio::spawn(async move {
            while let Some(line) = lines.recv().await
                && output.write_all(&line).await.is_ok()
            {}
        });
        Lines { input, line: Vec::new(), outbox, gone }
    }
}

impl<R: AsyncBufRead + Unpin> Lines<R> {
    async fn next_message(&mut self) -> Option<Incoming> {
        loop {
            if !self.line.ends_with(b"\n") {
                // Nothing is read while the client is not reading its replies.
                drop(self.outbox.reserve().await.ok()?);
                let room = codec::MAX_REQUEST.saturating_sub(self.line.len()) as u64;
                (&mut self.input).take(room).read_until(b'\n', &mut self.line).await.ok()?;
                self.line.ends_with(b"\n").then_some(())?;
            }
            let decoded = decode(&self.line);
            if decoded.is_err() {
                let refusal =
                    Outgoing::error(ErrorData::invalid_request("Invalid request", None), None);
                self.outbox.send(encode(refusal).ok()?).await.ok()?;
            }
            self.line = Vec::new();
            if let Ok(Some(message)) = decoded {
                return Some(message);
            }
        }
    }
}

impl<R: AsyncBufRead + Send + Unpin> Transport<RoleServer> for Lines<R> {
    type Error = io::Error;

    fn send(&mut self, message: Outgoing) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let outbox = self.outbox.clone();
        async move { outbox.send(encode(message)?).await.map_err(|_| io::ErrorKind::BrokenPipe.into()) }
    }

    async fn receive(&mut self) -> Option<Incoming> {
        let message = self.next_message().await;
        if message.is_none() {
            self.gone.cancel();
        }
        message
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// `None` for a notification that means nothing to us.
fn decode(line: &[u8]) -> Result<Option<Incoming>, JsonRpcMessageCodecError> {
    // The library would try a dozen other methods first.
    match serde_json::from_slice::<JsonRpcRequest<CallToolRequest>>(line) {
        Ok(call) => Ok(Some(JsonRpcMessage::request(call.request.into(), call.id))),
        Err(_) => JsonRpcMessageCodec::default().decode(&mut line.into()),
    }
}

fn encode(mut message: Outgoing) -> io::Result<Vec<u8>> {
    let mut structured = None;
    if let JsonRpcMessage::Response(response) = &mut message
        && let ServerResult::CallToolResult(result) = &mut response.result
    {
        structured = result.structured_content.take_if(|content| content[VERBATIM].is_string());
    }
    let Some(structured) = structured.as_ref().and_then(|it| it[VERBATIM].as_str()) else {
        return codec::json_line(&message);
    };
    let mut line = Vec::with_capacity(2 * structured.len() + 256);
    serde_json::to_writer(&mut line, &message)?;
    // The result is the message's last member.
    line.truncate(line.len() - "}}".len());
    for part in [r#","structuredContent":"#, structured, "}}\n"] {
        line.extend_from_slice(part.as_bytes());
    }
    Ok(line)
}
