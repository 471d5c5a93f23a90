//! Threads that help one caller with its work.
//!
//! Each calling thread has its own, so a long search never queues a short one behind it, and they
//! take on its priority. They sleep between its calls, and end with it.

use std::cell::RefCell;
use std::num::NonZero;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, LazyLock};
use std::thread;

use parking_lot::RwLock;

/// Beyond this, threads that read small files mostly contend in the kernel.
const MAX_THREADS: usize = 12;

/// A helper holds the lock while it works. `None` once the work has been withdrawn.
type Offer = Arc<RwLock<Option<&'static (dyn Fn() + Sync)>>>;

thread_local! {
    static HELPERS: RefCell<Vec<Sender<Offer>>> = const { RefCell::new(Vec::new()) };
}

/// A caller and its helpers.
pub(crate) fn threads() -> usize {
    static THREADS: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS));
    *THREADS
}

/// Whether this thread's helpers need only be woken.
pub(crate) fn are_started() -> bool {
    HELPERS.with_borrow(|helpers| !helpers.is_empty())
}

/// Runs `lead`, which can call its argument to have each helper run `help`. It then waits only for
/// those that have begun: on a busy machine the others may not get a core for milliseconds.
pub(crate) fn with_help(help: &(dyn Fn() + Sync), lead: impl FnOnce(&dyn Fn())) {
    struct Withdraw(Offer);
    impl Drop for Withdraw {
        fn drop(&mut self) {
            *self.0.write() = None;
        }
    }
    // SAFETY: helpers use it only under the lock, and `Withdraw` takes it from under that lock
    // before this function returns or unwinds.
    let help =
        unsafe { std::mem::transmute::<&(dyn Fn() + Sync), &'static (dyn Fn() + Sync)>(help) };
    let offer = Withdraw(Arc::new(RwLock::new(Some(help))));
    lead(&|| HELPERS.with_borrow_mut(|helpers| send_to_all(helpers, &offer.0)));
}

fn send_to_all(helpers: &mut Vec<Sender<Offer>>, offer: &Offer) {
    helpers.retain(|helper| helper.send(Arc::clone(offer)).is_ok());
    // With no thread to be had, the caller does the work alone.
    helpers.extend((1 + helpers.len()..threads()).map_while(|_| start_helper(Arc::clone(offer))));
}

fn start_helper(first: Offer) -> Option<Sender<Offer>> {
    let (helper, later) = mpsc::channel();
    let serve = move || {
        for offer in [first].into_iter().chain(later) {
            let held = offer.read();
            if let Some(help) = *held {
                help();
            }
        }
    };
    thread::Builder::new().spawn(serve).ok().map(|_| helper)
}
