//! How much memory processes hold.

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};
use tokio::task::spawn_blocking;

use crate::language_servers::Child;
use crate::roots::{Root, Roots};

pub(crate) fn resident_bytes(pid: u32) -> u64 {
    let (Ok(mut system), pid) = (System::new(), Pid::from_u32(pid)) else { return 0 };
    let only_memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, only_memory);
    system.process(pid).map_or(0, sysinfo::Process::memory)
}

pub(crate) fn of_children(roots: &Roots) -> u64 {
    roots.all().iter().map(|root| of_root(root)).sum()
}

pub(crate) fn of_root(root: &Root) -> u64 {
    let tgrep = root.tgrep().and_then(|tgrep| tgrep.status().pid);
    let analyzer = root.analyzer().and_then(|analyzer| analyzer.status().pid);
    let own = root.worker.status().pid.into_iter().chain(tgrep).chain(analyzer).map(resident_bytes);
    own.chain(root.language_servers.all().iter().map(of_server)).sum()
}

pub(crate) fn of_server(child: &Child) -> u64 {
    let descendants = child.program().descendants.lock().clone();
    child.status().pid.into_iter().chain(descendants).map(resident_bytes).sum()
}

/// Finds the language servers' own children, so that the figures above count them.
pub(crate) async fn list_descendants(roots: &Roots) {
    let servers: Vec<Child> = roots.all().iter().flat_map(|it| it.language_servers.all()).collect();
    if servers.is_empty() {
        return;
    }
    let Ok(Some(system)) = spawn_blocking(every_process).await else { return };
    for server in servers {
        let found = server.status().pid.map(|pid| descendants(&system, pid));
        *server.program().descendants.lock() = found.unwrap_or_default();
    }
}

fn every_process() -> Option<System> {
    let (mut system, nothing) =
        (System::new().ok()?, ProcessRefreshKind::nothing().without_tasks());
    system.refresh_processes_specifics(ProcessesToUpdate::All, false, nothing);
    Some(system)
}

fn descendants(system: &System, pid: u32) -> Vec<u32> {
    /// The ids of parents that have ended can form a loop on Windows.
    const MAX_DEPTH: usize = 16;
    let parent = |child: &Pid| system.process(*child)?.parent();
    let descends = |child: &&Pid| {
        std::iter::successors(parent(child), parent).take(MAX_DEPTH).any(|it| it.as_u32() == pid)
    };
    system.processes().keys().filter(descends).map(|child| child.as_u32()).collect()
}
