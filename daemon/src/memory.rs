//! How much memory processes hold.

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

pub(crate) fn resident_bytes(pid: u32) -> u64 {
    let (Ok(mut system), pid) = (System::new(), Pid::from_u32(pid)) else { return 0 };
    let only_memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, only_memory);
    system.process(pid).map_or(0, sysinfo::Process::memory)
}

/// It lists every process, so it is not for the daemon's own thread.
pub(crate) fn descendants(pid: u32) -> Vec<u32> {
    /// The ids of parents that have ended can form a loop on Windows.
    const MAX_DEPTH: usize = 16;
    let Ok(mut system) = System::new() else { return Vec::new() };
    let nothing = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::All, false, nothing);
    let parent = |child: &Pid| system.process(*child)?.parent();
    let descends = |child: &&Pid| {
        std::iter::successors(parent(child), parent).take(MAX_DEPTH).any(|it| it.as_u32() == pid)
    };
    system.processes().keys().filter(descends).map(|child| child.as_u32()).collect()
}
