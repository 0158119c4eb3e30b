//! Stands in for an architecture that has no back end, where everything is interpreted.

use super::Target;
use crate::abi::RegisterFiles;

pub fn detect() -> Option<&'static Target> {
    None
}

/// Runs compiled code until it exits or calls the interpreter, and gives the number of that exit.
///
/// # Safety
/// `entry` is a function's entry, or the label of the latest call, in code that this architecture assembled. The
/// frame and the registers are as that code's kernel needs.
pub unsafe fn call(_entry: *const u8, _frame: *mut u8, _files: RegisterFiles) -> usize {
    unreachable!("there is no target, and so no compiled code")
}
