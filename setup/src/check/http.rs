//! Searches by an entry's URL and `Authorization`.

use std::io::{Read, Write};
use std::net::TcpStream;

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use tgrepd_proto::say;

use super::{PATIENCE, any_search, report, text_of};

const REVISION: &str = "2026-07-28";

pub(super) fn search(address: (&str, &str)) -> anyhow::Result<()> {
    if request(address, "resources/list", json!({}))?["resources"][0].is_null() {
        say!("The entry connects, but reaches only registered repositories, and there are none.");
        say!("Run `tgrepd open` in each one that it should search.");
        return Ok(());
    }
    let mut call = any_search();
    call["arguments"]["repos"] = json!(["*"]);
    report(&text_of(&request(address, "tools/call", call)?)?);
    Ok(())
}

/// In the revision without a handshake, a call is one request with a plain JSON answer.
fn request(
    (url, authorization): (&str, &str),
    method: &str,
    mut params: Value,
) -> anyhow::Result<Value> {
    let (host, path) =
        url.strip_prefix("http://").and_then(|url| url.split_once('/')).context("a bad URL")?;
    let name = params["name"].as_str().map(|name| format!("Mcp-Name: {name}\r\n"));
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": REVISION,
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string();
    let request = format!(
        "POST /{path} HTTP/1.0\r\nHost: {host}\r\nAuthorization: {authorization}\r\n\
         Accept: application/json, text/event-stream\r\nContent-Type: application/json\r\n\
         MCP-Protocol-Version: {REVISION}\r\nMcp-Method: {method}\r\n{}\
         Content-Length: {}\r\n\r\n{body}",
        name.unwrap_or_default(),
        body.len(),
    );
    let (mut stream, mut response) = (TcpStream::connect(host)?, String::new());
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.write_all(request.as_bytes())?;
    stream.read_to_string(&mut response)?;
    let (_, body) = response.split_once("\r\n\r\n").context("the reply is not HTTP")?;
    let mut message: Value = serde_json::from_str(body).context("the reply is not MCP")?;
    ensure!(message["error"].is_null(), "{method}: {}", message["error"]["message"]);
    Ok(message["result"].take())
}
