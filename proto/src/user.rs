//! Who this process runs as.

use std::io;

/// The user's number, or on Windows their security identifier.
#[cfg(unix)]
pub fn id() -> io::Result<String> {
    Ok(rustix::process::geteuid().as_raw().to_string())
}

#[cfg(windows)]
pub use windows::{id, owner_of};

#[cfg(windows)]
mod windows {
    use std::os::windows::io::{AsRawHandle, BorrowedHandle, FromRawHandle, OwnedHandle};
    use std::ptr::null_mut;

    use windows_sys::Win32::Foundation::LocalFree;
    use windows_sys::Win32::Security::Authorization::{
        ConvertSidToStringSidW, GetSecurityInfo, SE_KERNEL_OBJECT,
    };
    use windows_sys::Win32::Security::{
        GetTokenInformation, OWNER_SECURITY_INFORMATION, PSID, TOKEN_QUERY, TOKEN_USER, TokenUser,
    };
    use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

    use super::io;

    pub fn id() -> io::Result<String> {
        // Room for the header and the longest identifier, aligned for the pointer in it.
        let (mut token, mut buffer, mut used) = (null_mut(), [0usize; 32], 0);
        // SAFETY: each call gets valid places for its results, which are used only if it succeeds.
        unsafe {
            if OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token) == 0 {
                return Err(io::Error::last_os_error());
            }
            let (_closed, size) =
                (OwnedHandle::from_raw_handle(token), size_of_val(&buffer) as u32);
            if GetTokenInformation(token, TokenUser, buffer.as_mut_ptr().cast(), size, &mut used)
                == 0
            {
                return Err(io::Error::last_os_error());
            }
            to_text((*buffer.as_ptr().cast::<TOKEN_USER>()).User.Sid)
        }
    }

    /// Who made a pipe. Unlike a process's number, that cannot come to mean someone else.
    pub fn owner_of(pipe: BorrowedHandle<'_>) -> io::Result<String> {
        let (mut owner, mut descriptor) = (null_mut(), null_mut());
        // SAFETY: `owner` points into `descriptor`, which is freed only after it has been read.
        unsafe {
            let error = GetSecurityInfo(
                pipe.as_raw_handle(),
                SE_KERNEL_OBJECT,
                OWNER_SECURITY_INFORMATION,
                &mut owner,
                null_mut(),
                null_mut(),
                null_mut(),
                &mut descriptor,
            );
            if error != 0 {
                return Err(io::Error::from_raw_os_error(error as i32));
            }
            let text = if owner.is_null() { Ok(String::new()) } else { to_text(owner) };
            LocalFree(descriptor);
            text
        }
    }

    /// # Safety
    /// `sid` must point to a security identifier.
    unsafe fn to_text(sid: PSID) -> io::Result<String> {
        let mut wide = null_mut();
        // SAFETY: on success `wide` is a terminated string that is ours to free.
        unsafe {
            if ConvertSidToStringSidW(sid, &mut wide) == 0 {
                return Err(io::Error::last_os_error());
            }
            let text = widestring::U16CStr::from_ptr_str(wide).to_string_lossy();
            LocalFree(wide.cast());
            Ok(text)
        }
    }
}
