//! What a real device's compiler wants to know of a function, and the virtual device does not.

use super::{BlockId, Value};

/// Requests of the source that change how fast a function runs, or how it rounds within what the language allows.
#[derive(Clone, Debug, Default)]
pub struct Hints {
    /// The first blocks of loops, with how to unroll them.
    pub unrolled: Vec<(BlockId, Unroll)>,
    /// The stores that are volatile.
    pub volatile_stores: Vec<Value>,
    /// The floating-point operations that must not be contracted with another.
    pub uncontracted: Vec<Value>,
    /// Calls of built-in functions by another OpenCL C name than their own, such as `native_sin`.
    pub called_as: Vec<(Value, String)>,
}

/// How to unroll a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unroll {
    /// As far as the compiler can.
    Fully,
    /// So many times; 1 means not at all.
    By(u32),
}
