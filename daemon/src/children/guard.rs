//! Ends the children when the daemon ends, where the system will not, and their own children too.
//!
//! Children join the process group of a shell that reads a pipe from the daemon. The pipe closes
//! however the daemon ends, and the shell then kills its own group.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

#[derive(Default)]
pub(super) struct Guard(Option<Child>);

impl Guard {
    /// The process group for a new child.
    pub(super) fn group(&mut self) -> io::Result<i32> {
        if let Some(shell) = &mut self.0
            && shell.try_wait()?.is_none()
        {
            return Ok(shell.id() as i32);
        }
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", "read line; kill -s KILL 0"]).process_group(0).current_dir("/");
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(self.0.insert(shell.spawn()?).id() as i32)
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        // Waiting closes the pipe first.
        let _ = self.0.as_mut().map(Child::wait);
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;

    use super::*;

    #[test]
    fn closing_the_pipe_kills_the_group() {
        let mut guard = Guard::default();
        let group = guard.group().unwrap();
        let mut child = Command::new("sleep").arg("60").process_group(group).spawn().unwrap();
        assert_eq!(guard.group().unwrap(), group);
        drop(guard);
        assert_eq!(child.wait().unwrap().signal(), Some(9));
    }
}
