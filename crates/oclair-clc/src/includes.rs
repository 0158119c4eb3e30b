//! How the compiler gets the files that `#include` names.

use std::collections::{BTreeMap, HashMap};
use std::hash::BuildHasher;
use std::io;
use std::sync::Arc;

use oclair_ir::FindExcerpts;

/// A source of included files. Closures, maps from path to text and `files::FileSystem` implement it.
///
/// For each `#include` the compiler tries paths in turn: the name in the including file's folder (if it is
/// in quotes), the name in each `-I` folder, and the name as written. It asks for no path twice.
pub trait Includes: Send {
    /// The text at `path`, or `None` if there is no such file.
    fn read(&mut self, path: &str) -> io::Result<Option<String>>;

    /// What finds the files that the main source was copied from, if it is no file itself.
    fn excerpt_finder(&self) -> Option<FindExcerpts> {
        None
    }
}

/// Finds no file.
#[derive(Clone, Copy, Debug, Default)]
pub struct NoIncludes;

impl Includes for NoIncludes {
    fn read(&mut self, _: &str) -> io::Result<Option<String>> {
        Ok(None)
    }
}

impl<F: FnMut(&str) -> io::Result<Option<String>> + Send> Includes for F {
    fn read(&mut self, path: &str) -> io::Result<Option<String>> {
        self(path)
    }
}

impl<S: BuildHasher + Send> Includes for HashMap<String, String, S> {
    fn read(&mut self, path: &str) -> io::Result<Option<String>> {
        Ok(self.get(path).cloned())
    }
}

impl Includes for BTreeMap<String, String> {
    fn read(&mut self, path: &str) -> io::Result<Option<String>> {
        Ok(self.get(path).cloned())
    }
}

/// A file that a build read. A map from each `path` to its `text` repeats the build.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IncludedFile {
    /// The name in the first `#include` that found it, without quotes or brackets.
    pub name: String,
    /// The path that [`Includes::read`] answered.
    pub path: String,
    /// Its text.
    pub text: Arc<str>,
}
