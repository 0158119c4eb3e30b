//! How large and how deep a program may be. Each limit is far above what real kernels need, and exceeding
//! one is an error that names it.

/// The stack that the compiler runs on. It must hold the deepest recursion that the other limits allow, in
/// an unoptimised build.
pub(crate) const STACK_BYTES: usize = 64 << 20;

/// The bytes of source in one unit, counting a file each time that it is read.
pub(crate) const SOURCE_BYTES: usize = 256 << 20;

/// How deeply `#include` may nest.
pub(crate) const INCLUDE_DEPTH: usize = 200;

/// How many times one unit may enter a file through `#include`.
pub(crate) const INCLUSIONS: usize = 100_000;

/// The tokens that a unit may have after preprocessing, and that macro expansion may hold at one time.
pub(crate) const TOKENS: usize = 4 << 20;

/// The tokens that macro expansion may handle in all, counting those that are expanded further.
pub(crate) const EXPANDED_TOKENS: usize = 32 << 20;

/// The bytes of text that `#` and `##` may make in all.
pub(crate) const PASTED_BYTES: usize = 64 << 20;

/// How deeply macro calls may nest in each other's arguments, and the terms of an `#if` in each other.
pub(crate) const MACRO_NESTING: usize = 1024;

/// How deeply statements, expressions, declarators and initialisers may nest in each other.
pub(crate) const NESTING: u32 = 2048;

/// How deeply pointers, arrays and records may nest in each other.
pub(crate) const TYPE_DEPTH: u32 = 256;

/// The size of an array or record type.
pub(crate) const TYPE_BYTES: u64 = 1 << 48;

/// The size of a variable.
pub(crate) const VARIABLE_BYTES: u64 = 256 << 20;

/// The bytes that the initialisers of a unit's static variables may give in all.
pub(crate) const INITIALIZED_BYTES: u64 = 256 << 20;

/// The values that ranges such as `[0 ... 9] =` may repeat in all.
pub(crate) const REPEATED_VALUES: u64 = 4 << 20;

/// The most memory that the stages after preprocessing take for a token, with room for their lists to double.
pub(crate) const BYTES_PER_TOKEN: usize = 320;

/// The errors after which a build stops.
pub(crate) const ERRORS: usize = 20;

/// The further errors after which an editor's analysis stops too.
pub(crate) const SILENT_ERRORS: usize = 10_000;

/// The warnings after which no more are shown.
pub(crate) const WARNINGS: usize = 100;
