//! Writing from inside someone else's process.
//!
//! Files are opened for each use, since the program may close descriptors that it does not know.

use std::fmt::Display;
use std::fs::{File, OpenOptions};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use oclair_api::process::without_signals;

/// A file for findings or counts could not be written.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}", path.display())]
pub struct WriteError {
    path: PathBuf,
    cause: io::Error,
}

/// Says something on standard error that is not a finding.
pub fn warn(message: impl Display) {
    to_stderr(&format!("oclair: {message}\n"));
}

/// Whether it is a pipe or a device, which cannot be rewritten.
pub(crate) fn is_stream(path: &Path) -> bool {
    is_descriptor_or_device(path) || path.metadata().is_ok_and(|file| !file.is_file() && !file.is_dir())
}

/// `/dev/stdout` may lead to a plain file, but other output goes there too.
fn is_descriptor_or_device(path: &Path) -> bool {
    path.starts_with("/dev/fd") || path.parent() == Some(Path::new("/dev"))
}

/// Opens a file and works on it while no other process does.
pub(crate) fn with_locked<T>(
    path: &Path,
    options: &OpenOptions,
    work: impl FnOnce(&mut File) -> io::Result<T>,
) -> Result<T, WriteError> {
    let done = options.open(path).and_then(|mut file| {
        // Some file systems have no locks, and writing without one is better than not writing.
        let _ = file.lock();
        let done = without_signals(|| work(&mut file));
        // Closing would not release the lock if another thread has forked meanwhile.
        let _ = file.unlock();
        done
    });
    done.map_err(|cause| WriteError { path: path.into(), cause })
}

/// Writes over a file and only then cuts it, so that it is never found empty. `text` may read what it holds.
pub(crate) fn rewrite(
    path: &Path,
    text: impl FnOnce(&mut File) -> io::Result<String>,
) -> Result<(), WriteError> {
    with_locked(path, File::options().read(true).write(true).create(true).truncate(false), |file| {
        let text = text(file)?;
        file.rewind()?;
        file.write_all(text.as_bytes())?;
        file.set_len(text.len() as u64)
    })
}

/// Adds to the end of a file or a stream. If that is a named pipe, the result is its open end: the reader takes
/// the closing of the last one for the end of the text.
pub(crate) fn append(path: &Path, text: &str) -> Result<Option<File>, WriteError> {
    #[cfg(unix)]
    if is_named_pipe(path) {
        return write_to_pipe(path, text).map(Some).map_err(|cause| WriteError { path: path.into(), cause });
    }
    with_locked(path, File::options().append(true).create(true), |file| file.write_all(text.as_bytes()))?;
    Ok(None)
}

#[cfg(unix)]
fn is_named_pipe(path: &Path) -> bool {
    use std::os::unix::fs::FileTypeExt;
    !is_descriptor_or_device(path) && path.metadata().is_ok_and(|file| file.file_type().is_fifo())
}

/// Opening a pipe that has no reader would wait for ever, so only the writing waits.
#[cfg(unix)]
#[allow(unsafe_code)]
fn write_to_pipe(path: &Path, text: &str) -> io::Result<File> {
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::OpenOptionsExt;
    let opened = File::options().write(true).custom_flags(libc::O_NONBLOCK).open(path);
    let mut pipe = opened.map_err(|cause| match cause.raw_os_error() {
        Some(libc::ENXIO) => io::Error::other("the pipe has no reader"),
        _ => cause,
    })?;
    // SAFETY: it only clears the flags of a descriptor that is ours.
    unsafe { libc::fcntl(pipe.as_raw_fd(), libc::F_SETFL, 0) };
    without_signals(|| pipe.write_all(text.as_bytes())).map(|()| pipe)
}

/// Writes to standard error. There is nowhere to report a failure.
pub(crate) fn to_stderr(text: &str) {
    // The standard library's handle has a lock, which a forked child may inherit held.
    #[cfg(unix)]
    let stream = std::os::fd::AsFd::as_fd(&io::stderr()).try_clone_to_owned().map(File::from);
    #[cfg(not(unix))]
    let stream = io::Result::Ok(io::stderr());
    let _ = stream.and_then(|mut stream| without_signals(|| stream.write_all(text.as_bytes())));
}
