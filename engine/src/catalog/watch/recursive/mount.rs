//! Tells the file systems that only this machine changes from those that others can.

use std::path::Path;

#[cfg(target_os = "macos")]
pub(super) fn is_local(path: &Path) -> bool {
    rustix::fs::statfs(path).is_ok_and(|mount| {
        // A FUSE mount may call itself local.
        let kind = mount.f_fstypename.map(|letter| letter as u8);
        mount.f_flags & libc::MNT_LOCAL as u32 != 0
            && memchr::memmem::find(&kind, b"fuse").is_none()
    })
}

/// The real path of a mapped drive is that of its share, which has no drive letter.
#[cfg(windows)]
pub(super) fn is_local(path: &Path) -> bool {
    use std::path::{Component, Prefix};

    use windows_sys::Win32::Storage::FileSystem::GetDriveTypeW;
    use windows_sys::Win32::System::WindowsProgramming::DRIVE_REMOTE;

    let Some(Component::Prefix(prefix)) = path.components().next() else { return false };
    let (Prefix::Disk(letter) | Prefix::VerbatimDisk(letter)) = prefix.kind() else { return false };
    let drive = [letter, b':', b'\\', 0].map(u16::from);
    // SAFETY: the name ends in a NUL.
    unsafe { GetDriveTypeW(drive.as_ptr()) != DRIVE_REMOTE }
}

/// Where there is no telling, nothing is taken on trust outside the unit tests.
#[cfg(not(any(windows, target_os = "macos")))]
pub(super) fn is_local(_: &Path) -> bool {
    cfg!(test)
}
