//! The roots that a client declares, as each era of MCP asks for them.

// Roots are deprecated in the 2026 revision, and clients of both eras still declare them.
#![expect(deprecated)]

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::{
    InputRequest, InputRequiredResult, InputResponses, ListRootsRequest, ListRootsResult,
    ProtocolVersion,
};
use rmcp::service::RequestContext;
use tokio::sync::Mutex;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::is_at_least;

const ROOTS_TIMEOUT: Duration = Duration::from_secs(5);
/// Names our question in a 2026 `input_required` result.
const ROOTS_REQUEST: &str = "roots";

#[derive(Default)]
pub(super) struct Workspace {
    declared: Arc<parking_lot::Mutex<Vec<PathBuf>>>,
    /// Held while `roots/list` is awaited, so that calls share one question.
    question: Mutex<Question>,
}

#[derive(Default)]
enum Question {
    #[default]
    Unasked,
    Answered,
    /// The client may be asking its user. Its answer counts for later calls.
    Overdue {
        _waiting: AbortOnDropHandle<()>,
    },
}

impl Workspace {
    /// `None` if the client must be asked, and then call again.
    pub(super) async fn roots(
        &self,
        answers: Option<&InputResponses>,
        context: &RequestContext<RoleServer>,
    ) -> Option<Vec<PathBuf>> {
        if context.client_capabilities().is_none_or(|capabilities| capabilities.roots.is_none()) {
            return Some(Vec::new());
        }
        if is_at_least(context, &ProtocolVersion::V_2026_07_28) {
            let answer = answers?.get(ROOTS_REQUEST)?.clone();
            *self.declared.lock() = serde_json::from_value(answer).map(folders).unwrap_or_default();
        } else if let question @ Question::Unasked = &mut *self.question.lock().await {
            let (peer, declared) = (context.peer.clone(), Arc::clone(&self.declared));
            let mut asking = Box::pin(async move {
                let answer = peer.list_roots().await;
                *declared.lock() = answer.map(folders).unwrap_or_default();
            });
            *question = match timeout(ROOTS_TIMEOUT, &mut asking).await {
                Ok(()) => Question::Answered,
                Err(_) => {
                    Question::Overdue { _waiting: AbortOnDropHandle::new(tokio::spawn(asking)) }
                }
            };
        }
        Some(self.last_declared())
    }

    pub(super) fn last_declared(&self) -> Vec<PathBuf> {
        self.declared.lock().clone()
    }

    /// An answer that is still due is out of date too.
    pub(super) async fn forget(&self) {
        *self.question.lock().await = Question::Unasked;
        self.declared.lock().clear();
    }
}

fn folders(answer: ListRootsResult) -> Vec<PathBuf> {
    answer.roots.iter().filter_map(|root| local_path(&root.uri)).collect()
}

/// The path in a `file:` URI that names this machine, or on Windows a share.
fn local_path(uri: &str) -> Option<PathBuf> {
    Some(PathBuf::from(path_in(uri, cfg!(windows))?)).filter(|path| path.is_absolute())
}

fn path_in(uri: &str, is_windows: bool) -> Option<String> {
    let (_, rest) =
        uri.split_once(':').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("file"))?;
    let rest = percent_encoding::percent_decode_str(rest).decode_utf8().ok()?;
    let rest = if is_windows { rest.replace('\\', "/") } else { rest.into_owned() };
    let (host, path) = match rest.strip_prefix("//") {
        Some(rest) => rest.split_at(rest.find('/')?),
        None => ("", &*rest),
    };
    let is_local = host.is_empty() || host.eq_ignore_ascii_case("localhost");
    if !is_windows {
        return is_local.then(|| path.to_owned());
    }
    let path = match is_local {
        true if path.starts_with("//") => path.to_owned(),
        true => path.trim_start_matches('/').to_owned(),
        // Some clients put the drive where the host belongs.
        false if host.ends_with(':') => format!("{host}{path}"),
        false => format!("//{host}{path}"),
    };
    Some(path.replace('/', "\\"))
}

pub(super) fn roots_wanted() -> InputRequiredResult {
    let question = (ROOTS_REQUEST.to_owned(), InputRequest::ListRoots(ListRootsRequest::default()));
    InputRequiredResult::from_input_requests([question].into())
}

#[cfg(test)]
mod tests {
    use super::path_in;

    #[test]
    fn file_uris_become_paths() {
        for (uri, is_windows, path) in [
            ("file:///a%20b/c", false, Some("/a b/c")),
            ("file://localhost/a", false, Some("/a")),
            ("file:/a", false, Some("/a")),
            ("file://server/a", false, None),
            ("other:///a", false, None),
            ("file:///c%3A/a%20b", true, Some(r"c:\a b")),
            (r"FILE://C:\a", true, Some(r"C:\a")),
            ("file://server/share/a", true, Some(r"\\server\share\a")),
            ("file:////server/share", true, Some(r"\\server\share")),
        ] {
            assert_eq!(path_in(uri, is_windows).as_deref(), path, "{uri}");
        }
    }
}
