//! Loads the shared libraries of `--plugins`.

use std::path::{Path, PathBuf};

use oclair_launch::Observers;
use oclair_observe::abi::{ForeignPlugin, START, Start};

/// A plugin cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("cannot use the plugin {}: {cause}", path.display())]
pub struct PluginError {
    path: PathBuf,
    cause: String,
}

/// Starts a plugin from each library. They are finished when the last clone of the observers is dropped.
pub fn start(libraries: &[PathBuf]) -> Result<Observers, PluginError> {
    let mut observers = Observers::default();
    for path in libraries {
        observers.add(start_one(path).map_err(|cause| PluginError { path: path.clone(), cause })?);
    }
    Ok(observers)
}

#[allow(unsafe_code)]
fn start_one(path: &Path) -> Result<ForeignPlugin, String> {
    // SAFETY: the user named the library to have its code run.
    let library = unsafe { libloading::Library::new(path) }
        .map_err(|error| std::error::Error::source(&error).unwrap_or(&error).to_string())?;
    // It is never unloaded, since it may have left threads or exit handlers behind.
    let library = std::mem::ManuallyDrop::new(library);
    // SAFETY: the header gives the function of this name this type.
    let start = unsafe { library.get::<Start>(START) }.map_err(|_| {
        format!("it does not define `{START}`; a plugin for Oclgrind must be ported to `oclair_plugin.h`")
    })?;
    // SAFETY: the header says what it must give.
    unsafe { ForeignPlugin::new(start()) }
}
