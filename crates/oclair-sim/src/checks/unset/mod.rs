//! Unset values: reported where one decides a branch or an address, or is stored whole to global memory.
//!
//! This checker is compiled into the kernel. [`taint`] finds the values that can be unset at all, and
//! [`instrument`] gives each a shadow, made of ordinary operations that the optimiser then folds. Memory has
//! one shadow bit for each bit, which ordinary accesses load and store.

mod instrument;
mod rules;
mod taint;
mod words;

pub use self::instrument::instrument;
pub use self::words::findings;
use crate::graph::Op;

/// Gives its operand, a branch's condition, as a value that is set. An unset condition is reported at its branch,
/// so a choice that has replaced the branch must not pass it on. [`instrument`] takes these out.
pub fn decided() -> Op {
    Op::Call(routine!(|condition: bool| -> bool { condition }))
}
