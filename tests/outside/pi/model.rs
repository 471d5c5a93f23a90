//! A model on loopback that makes a given list of tool calls, and keeps what pi says they returned.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::thread::JoinHandle;

use serde_json::{Value, json};

/// A tool's name and its input.
pub type Call = (&'static str, Value);

pub struct Model {
    address: SocketAddr,
    conversation: JoinHandle<Value>,
}

impl Model {
    /// pi runs the calls of one turn side by side.
    pub fn making(calls: &[Call], per_turn: usize) -> Model {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let calls = calls.iter().enumerate().map(|(index, (name, input))| {
            let function = json!({"name": name, "arguments": input.to_string()});
            json!({"index": index, "id": format!("call{index}"), "type": "function", "function": function})
        });
        let calls: Vec<_> = calls.collect();
        let conversation = std::thread::spawn(move || {
            for turn in calls.chunks(per_turn) {
                answer(&listener, json!({"tool_calls": turn}), "tool_calls");
            }
            answer(&listener, json!({"content": "done"}), "stop")
        });
        Model { address, conversation }
    }

    /// The content of pi's `models.json`.
    pub fn definition(&self) -> Value {
        json!({"providers": {"scripted": {
            "baseUrl": format!("http://{}/v1", self.address),
            "api": "openai-completions",
            "apiKey": "none",
            "models": [{"id": "scripted", "contextWindow": 10_000_000}],
        }}})
    }

    /// What the model was told, call by call. Only for after pi has finished its turn.
    pub fn tool_messages(self) -> Vec<String> {
        let request = self.conversation.join().unwrap();
        let messages = request["messages"].as_array().unwrap().iter();
        messages
            .filter(|message| message["role"] == "tool")
            .map(|message| message["content"].as_str().unwrap().to_owned())
            .collect()
    }
}

/// Returns the request.
fn answer(listener: &TcpListener, delta: Value, finish_reason: &str) -> Value {
    let (mut stream, _) = listener.accept().unwrap();
    let request = read_body(&stream);
    let chunk = json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]});
    let head = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n";
    write!(stream, "{head}data: {chunk}\n\ndata: [DONE]\n\n").unwrap();
    request
}

fn read_body(stream: &TcpStream) -> Value {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map(|line| line.unwrap().to_lowercase());
    let headers: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let length = headers.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    serde_json::from_reader(reader.take(length.parse().unwrap())).unwrap()
}
