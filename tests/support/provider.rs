//! An OpenAI-compatible server on loopback, which answers as a test tells it to.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Request {
    /// With its query.
    pub path: String,
    /// By name, in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Value,
}

impl Request {
    /// The texts to embed.
    pub fn inputs(&self) -> Vec<&str> {
        self.body["input"].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
    }

    /// The text of each chat message with this role.
    pub fn said_by(&self, role: &str) -> Vec<&str> {
        let messages = self.body["messages"].as_array().into_iter().flatten();
        messages.filter(|it| it["role"] == role).filter_map(|it| it["content"].as_str()).collect()
    }
}

#[derive(Clone)]
pub struct Response {
    status: u16,
    headers: String,
    body: Vec<u8>,
    stalls: bool,
}

impl Response {
    pub fn raw(status: u16, kind: &str, body: impl Into<Vec<u8>>) -> Response {
        Response { status, headers: String::new(), body: body.into(), stalls: false }
            .header("Content-Type", kind)
    }

    pub fn json(status: u16, body: Value) -> Response {
        Response::raw(status, "application/json", body.to_string())
    }

    pub fn error(status: u16, code: &str, message: &str) -> Response {
        Response::json(status, json!({"error": {"code": code, "message": message}}))
    }

    /// A vector for each input. They come in reverse, since only `index` gives the order.
    pub fn embeddings(request: &Request, embed: impl Fn(&str) -> Vec<f32>) -> Response {
        let row = |(index, text)| json!({"index": index, "embedding": embed(text)});
        let rows: Value = request.inputs().into_iter().enumerate().rev().map(row).collect();
        Response::json(200, json!({"data": rows}))
    }

    /// The start of a chat stream, with no end.
    pub fn deltas(deltas: impl IntoIterator<Item = Value>) -> Response {
        let event = |delta| format!("data: {}\n\n", json!({"choices": [{"delta": delta}]}));
        Response::raw(200, "text/event-stream", deltas.into_iter().map(event).collect::<String>())
    }

    pub fn finished(mut self, reason: &str) -> Response {
        let last = json!({"choices": [{"delta": {}, "finish_reason": reason}]});
        self.body.extend(format!("data: {last}\n\ndata: [DONE]\n\n").bytes());
        self
    }

    pub fn says(text: &str) -> Response {
        Response::deltas(pieces(text).map(|piece| json!({"content": piece}))).finished("stop")
    }

    /// Each tool's name, and its arguments as the model writes them.
    pub fn calls(calls: &[(&str, &str)]) -> Response {
        let parts = calls.iter().enumerate().flat_map(|(index, (name, arguments))| {
            let id = format!("call_{index}");
            let rest = move |piece| json!({"index": index, "function": {"arguments": piece}});
            [json!({"index": index, "id": id, "function": {"name": name}})]
                .into_iter()
                .chain(pieces(arguments).map(rest))
        });
        Response::deltas(parts.map(|part| json!({"tool_calls": [part]}))).finished("tool_calls")
    }

    pub fn header(mut self, name: &str, value: &str) -> Response {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    /// Stays open after its body, until the client hangs up.
    pub fn stalling(self) -> Response {
        Response { stalls: true, ..self }
    }
}

fn pieces(text: &str) -> impl Iterator<Item = String> + use<> {
    let characters: Vec<char> = text.chars().collect();
    characters.chunks(3).map(String::from_iter).collect::<Vec<_>>().into_iter()
}

pub struct Provider {
    /// Such as `http://127.0.0.1:4000`.
    pub origin: String,
    shared: Arc<Shared>,
}

struct Shared {
    script: Mutex<VecDeque<Response>>,
    otherwise: Box<dyn Fn(&Request) -> Response + Send + Sync>,
    requests: Mutex<Vec<Request>>,
    hang_ups: AtomicUsize,
    is_closed: AtomicBool,
}

impl Provider {
    /// `otherwise` answers whenever nothing is queued.
    pub fn start(otherwise: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Provider {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let shared = Arc::new(Shared {
            script: Mutex::default(),
            otherwise: Box::new(otherwise),
            requests: Mutex::default(),
            hang_ups: 0.into(),
            is_closed: false.into(),
        });
        let served = Arc::clone(&shared);
        std::thread::spawn(move || {
            let is_open = |_: &TcpStream| !served.is_closed.load(Ordering::SeqCst);
            for stream in listener.incoming().flatten().take_while(is_open) {
                let served = Arc::clone(&served);
                std::thread::spawn(move || served.answer(stream));
            }
        });
        Provider { origin, shared }
    }

    pub fn scripted(responses: impl IntoIterator<Item = Response>) -> Provider {
        let provider = Provider::start(|_| Response::error(400, "unscripted", ""));
        provider.queue(responses);
        provider
    }

    pub fn queue(&self, responses: impl IntoIterator<Item = Response>) {
        self.shared.script.lock().unwrap().extend(responses);
    }

    /// Lines of `config.toml`. `kind` is `chat` or `embedding`.
    pub fn settings(&self, kind: &str) -> String {
        format!("{kind}_url = '{}/v1'\n{kind}_model = 'test-model'\n", self.origin)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().unwrap().clone()
    }

    /// How many stalling responses the client has given up on.
    pub fn hang_ups(&self) -> usize {
        self.shared.hang_ups.load(Ordering::SeqCst)
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        self.shared.is_closed.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(self.origin.trim_start_matches("http://"));
    }
}

impl Shared {
    fn answer(&self, mut stream: TcpStream) -> io::Result<()> {
        let request = read_request(&stream)?;
        self.requests.lock().unwrap().push(request.clone());
        let queued = self.script.lock().unwrap().pop_front();
        let Response { status, headers, body, stalls } =
            queued.unwrap_or_else(|| (self.otherwise)(&request));
        let head = format!("HTTP/1.1 {status} Scripted\r\n{headers}Connection: close\r\n\r\n");
        stream.write_all(&[head.as_bytes(), &body].concat())?;
        if stalls {
            let _ = stream.read(&mut [0]);
            self.hang_ups.fetch_add(1, Ordering::SeqCst);
        }
        Ok(())
    }
}

fn read_request(stream: &TcpStream) -> io::Result<Request> {
    let mut input = BufReader::new(stream);
    let mut head = input.by_ref().lines().map_while(Result::ok).take_while(|it| !it.is_empty());
    let first = head.next().ok_or(io::ErrorKind::UnexpectedEof)?;
    let header = |line: String| {
        line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().to_owned()))
    };
    let headers: BTreeMap<_, _> = head.filter_map(header).collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |it| it.parse().unwrap())];
    input.read_exact(&mut body)?;
    let path = first.split(' ').nth(1).unwrap_or_default().into();
    Ok(Request { path, headers, body: serde_json::from_slice(&body).unwrap_or_default() })
}
