//! Which files under the working folder have which fragments. The search is bounded, since that folder may be
//! anything.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::Gitignore;
use oclair_api::process::Locked;
use rustc_hash::FxHashMap;

use super::fragments::{self, Contents, MIN_LENGTH};

const MAX_ENTRIES: usize = 20_000;
const MAX_BYTES: u64 = 16 << 20;
const MAX_FILE_BYTES: u64 = 2 << 20;
/// What looking at an entry costs, in bytes read.
const ENTRY_COST: u64 = MAX_BYTES / MAX_ENTRIES as u64;

/// Folders of other people's code.
const FOREIGN_FOLDERS: &[&str] = &["node_modules", "site-packages", "dist-packages", "__pycache__"];
/// Files that mark a folder as generated.
const GENERATED_MARKERS: &[&str] =
    &["CACHEDIR.TAG", "CMakeCache.txt", "meson-info", "pyvenv.cfg", "conda-meta"];

#[derive(Default)]
pub(super) struct Index {
    /// By the bytes in the middle of a fragment, which are less alike than the first.
    files: FxHashMap<[u8; MIN_LENGTH], Vec<Arc<Path>>>,
    /// The work that went into it, in bytes read.
    cost: u64,
}

impl Index {
    /// That of this process. A program may write a kernel and then build it, so the index is made anew until
    /// all have together cost a quarter of the largest.
    pub fn shared(root: &Path) -> Arc<Self> {
        static LAST: Locked<Option<Arc<Index>>> = Locked::new(None);
        let last = LAST.with(|last| last.clone());
        let spent = last.as_ref().map_or(0, |last| last.cost);
        last.filter(|_| spent > MAX_BYTES / 4).unwrap_or_else(|| {
            let elsewhere = std::fs::canonicalize(".").ok().filter(|folder| !folder.starts_with(root));
            let mut index = Self::of([root.into()].into_iter().chain(elsewhere));
            index.cost += spent;
            let index = Arc::new(index);
            LAST.with(|last| last.replace(index.clone()));
            index
        })
    }

    pub fn of(folders: impl IntoIterator<Item = PathBuf>) -> Self {
        let (mut index, mut bytes) = (Self::default(), 0);
        let (mut files, entries) = walk(folders);
        // The likeliest come first, in case the bytes run out.
        files.sort_by_key(|path| Contents::of(path));
        for path in files.into_iter().map(Arc::<Path>::from) {
            let size = path.metadata().map_or(u64::MAX, |file| file.len());
            if size > MAX_FILE_BYTES.min(MAX_BYTES - bytes) {
                continue;
            }
            bytes += size;
            let text = oclair_clc::files::read_source(&path).unwrap_or_default();
            for (fragment, _) in fragments::of_file(&path, &text) {
                let middle = fragment.bytes[(fragment.bytes.len() - MIN_LENGTH) / 2..].first_chunk();
                middle.into_iter().for_each(|key| index.files.entry(*key).or_default().push(path.clone()));
            }
        }
        Self { cost: bytes + entries as u64 * ENTRY_COST, ..index }
    }

    /// The files that may have a fragment of a squeezed program, some of them many times.
    pub fn files_with_part_of<'a>(&'a self, program: &'a [u8]) -> impl Iterator<Item = &'a Path> {
        program.array_windows().filter_map(|key| self.files.get(key)).flatten().map(|path| &**path)
    }
}

/// The files that may have fragments, nearest first, and how many entries it looked at. It follows no link.
fn walk(folders: impl IntoIterator<Item = PathBuf>) -> (Vec<PathBuf>, usize) {
    let mut pending: VecDeque<_> = folders.into_iter().map(|it| (it, None::<Vec<Arc<Gitignore>>>)).collect();
    let (mut files, mut count) = (Vec::new(), 0);
    while let Some((folder, inherited)) = pending.pop_front().filter(|_| count < MAX_ENTRIES) {
        let listed = folder.read_dir().into_iter().flatten().flatten().take(MAX_ENTRIES - count);
        let mut entries: Vec<_> =
            listed.filter_map(|it| Some((it.file_name(), it.file_type().ok()?))).collect();
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        count += entries.len() + 1;
        let has = |wanted: &&str| entries.iter().any(|(name, _)| name == wanted);
        // A project that is built in its own folder has a marker too.
        if inherited.is_some() && GENERATED_MARKERS.iter().any(has) && !has(&"CMakeLists.txt") {
            continue;
        }
        let mut rules = inherited.unwrap_or_default();
        if entries.iter().any(|(name, kind)| name == ".gitignore" && kind.is_file()) {
            rules.push(Gitignore::new(folder.join(".gitignore")).0.into());
        }
        for (name, kind) in entries {
            let path = folder.join(&name);
            let is_wanted = match kind.is_dir() {
                true => !FOREIGN_FOLDERS.iter().any(|foreign| name == *foreign),
                false => kind.is_file() && Contents::of(&path).is_some(),
            };
            let mut verdicts = rules.iter().rev().map(|rules| rules.matched(&path, kind.is_dir()));
            let is_hidden = name.as_encoded_bytes().starts_with(b".");
            if !is_wanted || is_hidden || verdicts.find(|it| !it.is_none()).is_some_and(|it| it.is_ignore()) {
                continue;
            }
            match kind.is_dir() {
                true => pending.push_back((path, Some(rules.clone()))),
                false => files.push(path),
            }
        }
    }
    (files, count)
}
