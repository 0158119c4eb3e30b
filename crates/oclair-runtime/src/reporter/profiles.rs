//! Writes a profile in the forms that the user asked for.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use oclair_report::profile::Profile;

use crate::output::{WriteError, append, is_stream, rewrite, to_stderr, with_locked};
use crate::settings::Tools;
use crate::workspace;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Json,
    Html,
    Lcov,
}

fn outputs(tools: &Tools) -> impl Iterator<Item = (Format, &Path)> {
    [(Format::Json, &tools.json), (Format::Html, &tools.html), (Format::Lcov, &tools.coverage)]
        .into_iter()
        .filter_map(|(format, path)| Some((format, path.as_deref()?)))
}

fn files(tools: &Tools) -> impl Iterator<Item = (Format, &Path)> {
    outputs(tools).filter(|(_, path)| !is_stream(path))
}

/// Checks that the files can be written, before any time is spent on what goes in them.
pub fn prepare(tools: &Tools) -> Result<(), WriteError> {
    files(tools)
        .try_for_each(|(_, path)| with_locked(path, File::options().append(true).create(true), |_| Ok(())))
}

/// Replaces the files, prints the table, and writes to the streams.
pub fn publish(tools: &Tools, profile: &Profile) -> Result<(), WriteError> {
    first_failure(files(tools).map(|(format, path)| write(format, path, profile))).and(show(tools, profile))
}

/// Writes what can be written only once: the table, and what goes to a pipe or a device.
pub(super) fn show(tools: &Tools, profile: &Profile) -> Result<(), WriteError> {
    if tools.table {
        to_stderr(&profile.table());
    }
    let streams = outputs(tools).filter(|(_, path)| is_stream(path));
    first_failure(streams.map(|(format, path)| write(format, path, profile)))
}

/// Goes through all, so that a file that cannot be written does not keep the profile from the rest.
fn first_failure(results: impl Iterator<Item = Result<(), WriteError>>) -> Result<(), WriteError> {
    results.reduce(Result::and).unwrap_or(Ok(()))
}

/// What the processes that share a journal have counted.
pub fn from_children(journal: &Path) -> Profile {
    let read = with_locked(&counts_file(journal), File::options().read(true), read_counts);
    read.unwrap_or_default()
}

/// Adds to the counts that `oclair run` will publish.
pub(super) fn add_for_parent(journal: &Path, profile: &Profile) -> Result<(), WriteError> {
    update_counts(&counts_file(journal), |known| known.merge(profile.clone()))
}

/// Adds to the files themselves, for a process with no parent to do it. A page or a tracefile cannot be read
/// back, so its counts lie in a file beside it, which is valid only as long as the file does.
pub(super) fn add_to_files(tools: &Tools, profile: &Profile) -> Result<(), WriteError> {
    let add = |(format, path): (Format, &Path)| {
        if format == Format::Json {
            return update_counts(path, |known| known.merge(profile.clone()));
        }
        let mut written = Ok(());
        update_counts(&counts_file(path), |known| {
            if !path.metadata().is_ok_and(|file| file.len() > 0) {
                *known = Profile::default();
            }
            known.merge(profile.clone());
            written = write(format, path, known);
        })?;
        written
    };
    first_failure(files(tools).map(add))
}

fn counts_file(path: &Path) -> PathBuf {
    path.with_added_extension("counts")
}

/// A new file has no counts, and nor has one of another version.
fn read_counts(file: &mut File) -> io::Result<Profile> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(Profile::from_json(&bytes).unwrap_or_default())
}

fn update_counts(path: &Path, change: impl FnOnce(&mut Profile)) -> Result<(), WriteError> {
    rewrite(path, |file| {
        let mut profile = read_counts(file)?;
        change(&mut profile);
        Ok(profile.to_json())
    })
}

fn write(format: Format, path: &Path, profile: &Profile) -> Result<(), WriteError> {
    let text = match format {
        Format::Json => profile.to_json(),
        Format::Html => profile.to_html(),
        Format::Lcov => {
            profile.to_lcov(|name, id, text| Ok(source_file(name, id, text, path)?.display().to_string()))?
        }
    };
    write_text(path, &text)
}

fn write_text(path: &Path, text: &str) -> Result<(), WriteError> {
    if is_stream(path) { append(path, text).map(drop) } else { rewrite(path, |_| Ok(text.into())) }
}

/// Coverage tools read the source from disk. A program that was built from a string is saved for them.
fn source_file(name: &str, id: u32, text: &str, tracefile: &Path) -> Result<PathBuf, WriteError> {
    // A file that `#line` names may be in the program only in part.
    let agrees = |file: String| {
        let mut own = file.lines();
        // `kernels!` respells the names in `#include` lines.
        let is_include =
            |line: &str| line.split_once('#').is_some_and(|(_, it)| it.trim_start().starts_with("include"));
        let is_same = |own: &str, line: &str| own == line || is_include(own) && is_include(line);
        text.lines().all(|line| own.next().is_some_and(|own| is_same(own, line)) || line.is_empty())
    };
    let is_own = |path: &PathBuf| path.is_file() && oclair_clc::files::read_source(path).is_ok_and(agrees);
    if let Some(own) =
        [name.as_ref(), &*workspace::root().join(name)].into_iter().flat_map(std::path::absolute).find(is_own)
    {
        return Ok(own);
    }
    let beside = if is_stream(tracefile) { Path::new("coverage") } else { tracefile };
    let folder = beside.with_added_extension("sources");
    let copy = folder.join(format!("{id:08x}-{}", Path::new(name).file_name().unwrap_or_default().display()));
    // If the folder cannot be made, writing the copy says so.
    let _ = fs::create_dir(folder);
    write_text(&copy, text).map(|()| copy)
}
