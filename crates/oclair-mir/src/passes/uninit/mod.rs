//! Uninitialised values: reported where one decides a branch or an address, or is stored whole to global
//! memory.
//!
//! This pass compiles the check into the kernel. `taint` finds the values that can be uninitialised at all,
//! and [`instrument()`] gives each a shadow, made of ordinary operations that the optimiser then folds.
//! Memory has one shadow bit for each bit, which ordinary accesses load and store.

mod instrument;
mod rules;
mod taint;

pub use self::instrument::instrument;
