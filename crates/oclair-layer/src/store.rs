//! Remembers what the vendor's binaries were built from.
//!
//! A client gets the vendor's own binary of its own source, so whatever cache it keeps works without oclair too. When
//! it brings a binary back, its hash leads to the source, which is then guarded again.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use oclair_api::process::without_signals;
use oclair_runtime::program::Binary;
use sha2::{Digest, Sha256};

use crate::vendor::lock;

/// This process's own, which it finds again even if it has no cache folder.
static KNOWN: Mutex<BTreeMap<String, Arc<Binary>>> = Mutex::new(BTreeMap::new());

/// Some vendors' binaries are text, so clients may add or drop a last zero.
fn hash(vendors: &[u8]) -> String {
    let length = vendors.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    Sha256::digest(&vendors[..length]).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn folder() -> Option<PathBuf> {
    Some(dirs::cache_dir()?.join("oclair").join("programs"))
}

/// If the file cannot be written, a later process reports the binary as unchecked.
pub(crate) fn remember(vendors: &[u8], sources: &Arc<Binary>) {
    let hash = hash(vendors);
    let write = || {
        let folder = folder()?;
        std::fs::create_dir_all(&folder).ok()?;
        let mut file = tempfile::NamedTempFile::new_in(&folder).ok()?;
        file.write_all(&sources.encode()).ok()?;
        file.persist(folder.join(&hash)).ok()
    };
    without_signals(write);
    lock(&KNOWN).insert(hash, sources.clone());
}

pub(crate) fn recall(vendors: &[u8]) -> Option<Arc<Binary>> {
    let hash = hash(vendors);
    let known = lock(&KNOWN).get(&hash).cloned();
    known.or_else(|| Binary::decode(&std::fs::read(folder()?.join(&hash)).ok()?).ok().map(Arc::new))
}
