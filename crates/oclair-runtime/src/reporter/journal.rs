//! The journal: the file through which programs hand their findings to `oclair run`.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use oclair_report::{Finding, json_lines};

use crate::output::{WriteError, with_locked};

/// Adds findings. The parent made the file, so it is an error if the file is gone.
pub fn append(journal: &Path, findings: &[Finding]) -> Result<(), WriteError> {
    // The first line break ends whatever a process that was killed left unfinished.
    let text = format!("\n{}", json_lines::render_with_programs(findings));
    // Windows locks only a file that is open for reading too.
    let options = File::options().read(true).append(true).clone();
    with_locked(journal, &options, |file| file.write_all(text.as_bytes()))
        .inspect_err(|_| _ = File::create(failure_marker(journal)))
}

/// Takes out the findings that have been added since the last call. If there are none, but a process could not
/// add its own, that is an error, so that the run does not pass for a clean one.
pub fn drain(journal: &Path) -> Result<Vec<Finding>, WriteError> {
    with_locked(journal, File::options().read(true).write(true), |file| {
        let findings = read_findings(file)?;
        if !findings.is_empty() {
            file.set_len(0)?;
        } else if failure_marker(journal).exists() {
            return Err(std::io::Error::other("the program had findings that did not fit, and printed them"));
        }
        Ok(findings)
    })
}

/// The journal for findings that a test runner has shown, which only the report files still need.
pub fn of_shown(journal: &Path) -> PathBuf {
    journal.with_added_extension("shown")
}

/// An empty file, which needs no room on the disk.
fn failure_marker(journal: &Path) -> PathBuf {
    journal.with_added_extension("failed")
}

/// The whole lines of a JSON Lines file.
pub(super) fn read_findings(file: &mut File) -> std::io::Result<Vec<Finding>> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(json_lines::parse(&String::from_utf8_lossy(&bytes)).flatten().collect())
}
