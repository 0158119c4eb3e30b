//! Writing from inside someone else's process.
//!
//! Files are opened for each use, since the program may close descriptors that it does not know.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// A file for findings or counts could not be written.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}", path.display())]
pub struct WriteError {
    path: PathBuf,
    cause: io::Error,
}

/// Whether it is a pipe or a device, which cannot be rewritten.
pub(super) fn is_stream(path: &Path) -> bool {
    // `/dev/stdout` may lead to a plain file, but other output goes there too.
    path.starts_with("/dev/fd")
        || path.parent() == Some(Path::new("/dev"))
        || path.metadata().is_ok_and(|file| !file.is_file() && !file.is_dir())
}

/// Opens a file and works on it while no other process does.
pub(super) fn with_locked<T>(
    path: &Path,
    options: &OpenOptions,
    work: impl FnOnce(&mut File) -> io::Result<T>,
) -> Result<T, WriteError> {
    let done = options.open(path).and_then(|mut file| {
        // Some file systems have no locks, and writing without one is better than not writing.
        let _ = file.lock();
        let done = work(&mut file);
        // Closing would not release the lock if another thread has forked meanwhile.
        let _ = file.unlock();
        done
    });
    done.map_err(|cause| WriteError { path: path.into(), cause })
}

/// Writes to standard error. There is nowhere to report a failure.
pub(super) fn to_stderr(text: &str) {
    // The standard library's handle has a lock, which a forked child may inherit held.
    #[cfg(unix)]
    let stream = std::os::fd::AsFd::as_fd(&io::stderr()).try_clone_to_owned().map(File::from);
    #[cfg(not(unix))]
    let stream = io::Result::Ok(io::stderr());
    let _ = stream.and_then(|mut stream| stream.write_all(text.as_bytes()));
}

/// Runs `work` so that a closed pipe or a limit on file sizes is an error, and not a signal that ends the
/// program. Such a signal goes to the thread that wrote, and is dropped when that thread ends.
pub(crate) fn without_signals(work: impl FnOnce() + Send) {
    let mut work = Some(work);
    let mut run_once = || work.take().map(|work| work());
    #[cfg(unix)]
    std::thread::scope(|scope| {
        use nix::sys::signal::Signal::{SIGPIPE, SIGXFSZ};
        let thread = std::thread::Builder::new().spawn_scoped(scope, || {
            let _ = (SIGPIPE | SIGXFSZ).thread_block();
            run_once();
        });
        let _ = thread.map(|thread| thread.join());
    });
    // If there was no thread to be had, it is done here.
    run_once();
}
