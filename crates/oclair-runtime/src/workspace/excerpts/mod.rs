//! The files in the working folder that programs were read from.
//!
//! A client passes its source as a string. That is matched against *fragments*: whole files, and whole string
//! literals in the host's source. A program may have any text around a fragment, and white space is ignored.

mod fragments;
mod index;
mod literals;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use memchr::memmem;
use oclair_ir::{Excerpt, SourceFile};

use self::fragments::Squeezed;
use self::index::Index;
use super::{name_from, root};

/// The parts of a program's source that are in files under the working folder.
pub fn find_excerpts(program: &str) -> Vec<Excerpt> {
    let root = root();
    let arguments: Vec<_> = std::env::args_os().skip(1).flat_map(std::fs::canonicalize).collect();
    // The client's thread may have too small a stack for the patterns of a `.gitignore`.
    oclair_clc::on_deep_stack(|| excerpts(program, &Index::shared(&root), &root, &arguments))
        .unwrap_or_default()
}

/// A fragment that is in the program.
struct Match {
    /// Where it is in the squeezed program.
    range: Range<usize>,
    rank: Rank,
    file: Arc<SourceFile>,
    /// For each of its bytes, where that is in the file.
    offsets: Arc<[u32]>,
}

/// Of two matches that overlap, the greater wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    length: usize,
    /// Whether the command line names the file, as it does a script.
    is_argument: bool,
    /// A literal with a file's text was probably generated from it.
    is_whole_file: bool,
    is_verbatim: bool,
}

fn excerpts(text: &str, index: &Index, root: &Path, arguments: &[PathBuf]) -> Vec<Excerpt> {
    let program = Squeezed::of(text);
    let paths: BTreeSet<_> = index.files_with_part_of(&program.bytes).collect();
    let mut matches: Vec<_> =
        paths.into_iter().flat_map(|path| matches_in(path, text, &program, root, arguments)).collect();
    matches.sort_by_key(|found| Reverse(found.rank));

    let (mut is_taken, mut excerpts) = (vec![false; program.bytes.len()], Vec::new());
    for found in &matches {
        if is_taken[found.range.clone()].contains(&true) {
            continue;
        }
        is_taken[found.range.clone()].fill(true);
        // There is no telling which of two equal texts was read.
        let is_rival = |other: &&Match| other.rank == found.rank && other.range == found.range;
        if matches.iter().filter(is_rival).count() == 1 {
            add_excerpts(found, &program, &mut excerpts);
        }
    }
    excerpts.sort_by_key(|excerpt| excerpt.range.start);
    excerpts
}

/// It reads the file again, which may have changed since it was indexed.
fn matches_in(path: &Path, text: &str, program: &Squeezed, root: &Path, arguments: &[PathBuf]) -> Vec<Match> {
    let Ok(contents) = oclair_clc::files::read_source(path) else { return Vec::new() };
    let file = Arc::new(SourceFile::new(name_from(root, path), contents));
    let (is_argument, mut matches) = (arguments.iter().any(|argument| argument == path), Vec::new());
    for (fragment, is_whole_file) in fragments::of_file(path, &file.text) {
        let (length, offsets) = (fragment.bytes.len(), Arc::<[u32]>::from(fragment.offsets));
        for start in memmem::find_iter(&program.bytes, &fragment.bytes) {
            let is_verbatim = is_whole_file && text.contains(&*file.text);
            let rank = Rank { length, is_argument, is_whole_file, is_verbatim };
            matches.push(Match {
                range: start..start + length,
                rank,
                file: file.clone(),
                offsets: offsets.clone(),
            });
        }
    }
    matches
}

/// One for each run of bytes that lie equally far apart in the program and in the file.
fn add_excerpts(found: &Match, program: &Squeezed, excerpts: &mut Vec<Excerpt>) {
    let pairs: Vec<_> = program.offsets[found.range.clone()].iter().zip(found.offsets.iter()).collect();
    let runs = pairs.chunk_by(|a, b| b.0 - a.0 == b.1 - a.1);
    excerpts.extend(runs.map(|run| Excerpt {
        range: *run[0].0..run[run.len() - 1].0 + 1,
        original: found.file.clone(),
        offset: *run[0].1,
    }));
}
