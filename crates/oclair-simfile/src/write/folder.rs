//! The files of one capture: `NAME.sim`, and beside it the folder `NAME` with all that it refers to.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

pub(super) struct Folder<'a> {
    parent: &'a Path,
    name: String,
    /// The names of its files, in lower case, since some file systems ignore case.
    taken: BTreeSet<String>,
}

impl<'a> Folder<'a> {
    /// Makes a new folder that is named after `kernel`, so that no earlier capture is lost.
    pub fn create(parent: &'a Path, kernel: &str) -> io::Result<Self> {
        fs::create_dir_all(parent)?;
        for name in numbered(&portable(kernel), "") {
            if parent.join(format!("{name}.sim")).exists() {
                continue;
            }
            match fs::create_dir(parent.join(&name)) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                made => return made.map(|()| Self { parent, name, taken: BTreeSet::new() }),
            }
        }
        Err(ErrorKind::AlreadyExists.into())
    }

    /// Writes a file that is named after the path `like`, and gives its path as the `.sim` file spells it.
    pub fn add(&mut self, like: &str, contents: &[u8]) -> io::Result<String> {
        let like = Path::new(like);
        let [stem, extension] = [like.file_stem(), like.extension()]
            .map(|part| portable(&part.unwrap_or_default().to_string_lossy()));
        let name =
            numbered(&stem, &format!(".{extension}")).find(|name| self.taken.insert(name.to_lowercase()));
        let path = format!("{}/{}", self.name, name.ok_or(ErrorKind::AlreadyExists)?);
        fs::write(self.parent.join(&path), contents)?;
        Ok(path)
    }

    /// Writes the `.sim` file. It comes last, so a capture that has one is complete.
    pub fn finish(self, text: &str) -> io::Result<PathBuf> {
        let path = self.parent.join(self.name + ".sim");
        fs::write(&path, text).map(|()| path)
    }
}

/// `a.h`, `a-2.h`, `a-3.h` and so on.
fn numbered(stem: &str, ending: &str) -> impl Iterator<Item = String> {
    (1..u32::MAX).map(move |number| {
        if number == 1 { format!("{stem}{ending}") } else { format!("{stem}-{number}{ending}") }
    })
}

/// A part of a file name that every system takes, and that is one word in a `.sim` file.
fn portable(text: &str) -> String {
    const LONGEST: usize = 100;
    let name: String =
        text.chars().take(LONGEST).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    if name.is_empty() { "_".into() } else { name }
}
