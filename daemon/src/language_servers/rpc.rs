//! JSON-RPC with a language server, on its standard input and output.

use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use lsp_server::{Message, Notification, Request, RequestId, Response, ResponseError};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::task::AbortOnDropHandle;

const MAX_HEADER_BYTES: u64 = 1024;
const MAX_MESSAGE_BYTES: usize = 32 << 20;
const MAX_UNSENT_MESSAGES: usize = 4096;
const MAX_OPEN_TASKS: usize = 1000;

/// What the server has said of its own work.
#[derive(Default)]
pub(super) struct Activity {
    pub(super) open_tasks: HashSet<String>,
    /// How often it has begun some.
    pub(super) beginnings: u64,
    /// rust-analyzer's word for having loaded all that it knows of.
    pub(super) is_quiescent: bool,
    /// It could load only a part of the project.
    pub(super) is_troubled: bool,
    /// pyright has no other sign than a line of its log.
    pub(super) has_listed_sources: bool,
}

type Outcome = Result<Value, ResponseError>;
/// The error says why the conversation is over.
type Waiting = Mutex<Result<HashMap<RequestId, oneshot::Sender<Outcome>>, String>>;

pub(super) struct Rpc {
    messages: mpsc::Sender<Message>,
    waiting: Arc<Waiting>,
    last_id: AtomicI32,
    pub(super) activity: watch::Receiver<Activity>,
    _tasks: [AbortOnDropHandle<()>; 2],
}

impl Rpc {
    /// The server may ask for any section of `settings`.
    pub(super) fn new(input: ChildStdin, output: ChildStdout, settings: Value) -> Rpc {
        let (messages, unsent) = mpsc::channel(MAX_UNSENT_MESSAGES);
        let waiting = Arc::new(Mutex::new(Ok(HashMap::new())));
        let (reported, activity) = watch::channel(Activity::default());
        let reader =
            Reader { replies: messages.clone(), waiting: Arc::clone(&waiting), reported, settings };
        let tasks = [tokio::spawn(write_messages(input, unsent)), tokio::spawn(reader.run(output))];
        let _tasks = tasks.map(AbortOnDropHandle::new);
        Rpc { messages, waiting, last_id: 0.into(), activity, _tasks }
    }

    pub(super) async fn notify(&self, method: &str, params: Value) -> io::Result<()> {
        self.send(Notification::new(method.into(), params).into()).await
    }

    /// Dropping the future cancels the request.
    pub(super) async fn request(&self, method: &str, params: Value) -> io::Result<Outcome> {
        let id = RequestId::from(self.last_id.fetch_add(1, Ordering::Relaxed));
        let (sender, outcome) = oneshot::channel();
        if let Ok(waiting) = &mut *self.waiting.lock() {
            waiting.insert(id.clone(), sender);
        } else {
            drop(sender);
        }
        let _unfinished = CancelOnDrop { rpc: self, id: id.clone() };
        self.send(Request::new(id, method.into(), params).into()).await?;
        outcome.await.map_err(|_| self.ending())
    }

    async fn send(&self, message: Message) -> io::Result<()> {
        self.messages.send(message).await.map_err(|_| self.ending())
    }

    pub(super) fn ending(&self) -> io::Error {
        io::Error::other(self.waiting.lock().as_ref().err().map_or("it ended", String::as_str))
    }
}

struct CancelOnDrop<'a> {
    rpc: &'a Rpc,
    id: RequestId,
}

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        if self.rpc.waiting.lock().as_mut().is_ok_and(|waiting| waiting.remove(&self.id).is_some())
        {
            let cancel = Notification::new("$/cancelRequest".into(), json!({"id": self.id}));
            let _ = self.rpc.messages.try_send(cancel.into());
        }
    }
}

async fn write_messages(mut input: ChildStdin, mut unsent: mpsc::Receiver<Message>) {
    let (mut messages, mut bytes) = (Vec::new(), Vec::new());
    while unsent.recv_many(&mut messages, MAX_UNSENT_MESSAGES).await > 0 {
        bytes.clear();
        let encoded = messages.drain(..).try_for_each(|message| message.write(&mut bytes));
        if encoded.is_err() || input.write_all(&bytes).await.is_err() {
            return;
        }
    }
}

struct Reader {
    replies: mpsc::Sender<Message>,
    waiting: Arc<Waiting>,
    reported: watch::Sender<Activity>,
    settings: Value,
}

impl Reader {
    async fn run(self, output: ChildStdout) {
        let mut output = BufReader::with_capacity(64 << 10, output);
        let ending = loop {
            match read_message(&mut output).await {
                Ok(Message::Response(Response { id, response_result })) => {
                    let asker = self.waiting.lock().as_mut().ok().and_then(|it| it.remove(&id));
                    asker.map(|asker| asker.send(response_result));
                }
                Ok(Message::Notification(notification)) => self.note(&notification),
                Ok(Message::Request(request)) => {
                    if self.replies.try_send(self.reply_to(request).into()).is_err() {
                        break "it asks, and does not read the answers";
                    }
                }
                Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                    break "it wrote something that is not LSP";
                }
                Err(_) => break "it ended",
            }
        };
        *self.waiting.lock() = Err(ending.into());
    }

    /// Whatever it asks us to do, such as an edit, is not done.
    fn reply_to(&self, Request { id, method, params }: Request) -> Response {
        let section = |item: &Value| {
            let keys = item["section"].as_str().unwrap_or_default().split_terminator('.');
            keys.fold(&self.settings, |table, key| &table[key]).clone()
        };
        let result = match params["items"].as_array() {
            Some(items) if method == "workspace/configuration" => {
                items.iter().map(section).collect()
            }
            _ => Value::Null,
        };
        Response::new_ok(id, result)
    }

    fn note(&self, Notification { method, params }: &Notification) {
        self.reported.send_if_modified(|activity| {
            match (method.as_str(), params["value"]["kind"].as_str()) {
                ("$/progress", Some("begin")) if activity.open_tasks.len() < MAX_OPEN_TASKS => {
                    activity.open_tasks.insert(format!("{:.200}", params["token"].to_string()));
                    activity.beginnings += 1;
                }
                ("$/progress", Some("end")) => {
                    activity.open_tasks.remove(&format!("{:.200}", params["token"].to_string()));
                }
                ("experimental/serverStatus", _) => {
                    activity.is_quiescent = params["quiescent"] == true;
                    activity.is_troubled = params["health"] != "ok";
                }
                ("window/logMessage", _) => {
                    let line = params["message"].as_str().unwrap_or_default();
                    activity.has_listed_sources |= line.starts_with("No source files found")
                        || (line.starts_with("Found ") && line.contains(" source file"));
                }
                _ => return false,
            }
            true
        });
    }
}

/// The readers of the LSP crates allocate whatever length a header claims, which would let one
/// line from a server end the daemon.
async fn read_message(output: &mut BufReader<ChildStdout>) -> io::Result<Message> {
    let (mut header, mut line, mut length) = (output.take(MAX_HEADER_BYTES), String::new(), None);
    loop {
        line.clear();
        if header.read_line(&mut line).await? == 0 && header.limit() > 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        match line.split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("content-length") => {
                length = value.trim().parse().ok().filter(|length| *length <= MAX_MESSAGE_BYTES);
            }
            Some((name, _)) if name.eq_ignore_ascii_case("content-type") => {}
            _ if line == "\r\n" => break,
            _ => return Err(io::ErrorKind::InvalidData.into()),
        }
    }
    let mut body = vec![0; length.ok_or(io::ErrorKind::InvalidData)?];
    output.read_exact(&mut body).await?;
    serde_json::from_slice(&body).map_err(|_| io::ErrorKind::InvalidData.into())
}
