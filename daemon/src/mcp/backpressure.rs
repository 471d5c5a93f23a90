//! Ties a connection's input to its output, since the MCP library would read requests and queue
//! replies without end.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_util::sync::CancellationToken;

#[derive(Default)]
struct Valve {
    is_output_blocked: bool,
    reader: Option<Waker>,
}

/// Reads nothing while the client is not reading its replies.
pub(super) struct Input<R> {
    stream: R,
    valve: Arc<Mutex<Valve>>,
    gone: CancellationToken,
}

pub(super) struct Output<W> {
    stream: W,
    valve: Arc<Mutex<Valve>>,
}

/// `gone` is cancelled at the end of the input. A shim closes its connection only when it wants no
/// more answers, so its calls can stop at once.
pub(super) fn tie<R, W>(input: R, output: W, gone: CancellationToken) -> (Input<R>, Output<W>) {
    let valve = Arc::default();
    (Input { stream: input, valve: Arc::clone(&valve), gone }, Output { stream: output, valve })
}

impl<R: AsyncRead + Unpin> AsyncRead for Input<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        if let valve @ Valve { is_output_blocked: true, .. } = &mut *self.valve.lock() {
            valve.reader = Some(context.waker().clone());
            return Poll::Pending;
        }
        let room = buffer.remaining();
        let result = ready!(Pin::new(&mut self.stream).poll_read(context, buffer));
        if room > 0 && buffer.remaining() == room {
            self.gone.cancel();
        }
        Poll::Ready(result)
    }
}

impl<W: AsyncWrite + Unpin> AsyncWrite for Output<W> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write(context, bytes);
        let mut valve = self.valve.lock();
        valve.is_output_blocked = written.is_pending();
        if let Some(reader) = valve.reader.take_if(|_| written.is_ready()) {
            reader.wake();
        }
        written
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
