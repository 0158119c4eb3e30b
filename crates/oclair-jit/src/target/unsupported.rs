//! Stands in for an architecture that has no back end, where everything is interpreted.

use super::Target;
use crate::abi::Pointers;

pub fn detect() -> Option<&'static Target> {
    None
}

/// Runs compiled code until it takes a side exit. Gives the number of that exit, and, if it came from a vector loop,
/// the number of the vector that was running.
///
/// # Safety
/// `entry` is a label in code that this architecture assembled, and the pointers are as that code's program needs.
pub unsafe fn call(_entry: *const u8, _pointers: Pointers) -> (u32, u32) {
    unreachable!("there is no target, and so no compiled code")
}
