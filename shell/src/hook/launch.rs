//! The harness's own command line, which may hold permission rules that are in no file.

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::settings::UNREADABLE;

/// A shell may stand between the harness and its hook.
const GENERATIONS: usize = 2;

pub(super) struct Launch(Vec<Vec<String>>);

impl Launch {
    pub(super) fn read() -> Result<Launch, &'static str> {
        let (mut system, mut lines) = (System::new().map_err(|_| UNREADABLE)?, Vec::new());
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_cmd(UpdateKind::Always);
        let mut next = Some(Pid::from_u32(std::process::id()));
        for _ in 0..=GENERATIONS {
            let Some(pid) = next else { break };
            system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, wanted);
            let Some(process) = system.process(pid) else { break };
            lines.push(process.cmd().iter().map(|word| word.to_string_lossy().into()).collect());
            next = process.parent();
        }
        Ok(Launch(lines))
    }

    /// The words that follow these flags, up to the next flag.
    pub(super) fn values(&self, flags: &[&str]) -> Vec<&str> {
        let mut values = Vec::new();
        for line in &self.0 {
            let mut is_wanted = false;
            for word in line {
                if word.starts_with('-') {
                    let mut parts = word.splitn(2, '=');
                    is_wanted = parts.next().is_some_and(|flag| flags.contains(&flag));
                    values.extend(parts.filter(|_| is_wanted));
                } else if is_wanted {
                    values.push(word.as_str());
                }
            }
        }
        values
    }
}
