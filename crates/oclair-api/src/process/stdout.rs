//! The C library's standard output.

use libc::FILE;

use super::without_signals;

#[cfg(unix)]
fn stdout() -> *mut FILE {
    unsafe extern "C" {
        #[cfg_attr(any(target_vendor = "apple", target_os = "freebsd"), link_name = "__stdoutp")]
        static mut stdout: *mut FILE;
    }
    // SAFETY: the C library sets it before any of our code runs.
    unsafe { stdout }
}

#[cfg(windows)]
fn stdout() -> *mut FILE {
    unsafe extern "C" {
        safe fn __acrt_iob_func(descriptor: u32) -> *mut FILE;
    }
    __acrt_iob_func(1)
}

/// Writes through the C library's stream, so that the text keeps its place among what the client has printed but
/// not yet flushed.
pub fn write_to_stdout(bytes: &[u8]) {
    if !bytes.is_empty() {
        // SAFETY: the bytes and the stream are valid. A failure stays in the stream for the client to find.
        without_signals(|| unsafe {
            libc::fwrite(bytes.as_ptr().cast(), 1, bytes.len(), stdout());
            libc::fflush(stdout());
        });
    }
}
