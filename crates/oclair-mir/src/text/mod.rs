//! MIR as text. [`Mir`] displays in this form, and [`parse()`] reads it back.
//!
//! ```
//! let text = "\
//! region out = global parameter(0)
//!
//! prologue:
//!     id: b32 = local_id(0)
//!     jump start
//!
//! start:
//!     jump header(0)
//!
//! header(i: b32):
//!     more: bool = unsigned_less i, id
//!     branch more, body, done
//!
//! body:
//!     next: b32 = add i, 1
//!     jump header(next)
//!
//! done:
//!     store(4) [out, 8L], i
//!     return
//! ";
//! let (mir, names) = oclair_mir::text::parse(text)?;
//! assert_eq!(oclair_mir::text::Printer::new(&mir, &names).to_string(), text);
//! # Ok::<(), oclair_mir::text::ParseError>(())
//! ```
//!
//! Each line holds one item, and `;` starts a comment. The first block is the prologue.
//!
//! | Item | Form |
//! |---|---|
//! | Region | `region NAME = SPACE OBJECT [type=N] [size=N] [shadowed]`; `null` and `invalid` always exist |
//! | Variable | `var NAME = INITIAL` |
//! | Site | `site NAME = span(FILE, START, END) [function=N] [caller=SITE]`, with its caller declared first |
//! | Block | `NAME:` or `NAME(PARAMETER: KIND, ...):`, where a kind is `bool`, `b32` or `b64` |
//! | Node | `[NAME[: KIND] =] OPERATION[(IMMEDIATE, ...)] OPERAND, ... [@SITE]` |
//! | Terminator | `jump BLOCK[(ARGUMENT, ...)]`, `branch CONDITION, BLOCK, BLOCK` or `return`, then `[@SITE]` |
//!
//! An operand is the name of a node or a region, or a constant: `true`, `7`, `-1` or `0xff`, with an `L` for
//! 64 bits. A pointer is `[REGION, OFFSET]`, or all five [operands](crate::ssa::access_operand) in brackets
//! if it is confined to a subobject. A node without `@SITE` is at an empty span.
//!
//! Operations have the names of their [`Op`](crate::ssa::Op) or [`Primitive`](crate::ssa::Primitive) in snake
//! case, and an intrinsic is `call(sqrt)`. `tests/filetests/text/every_operation.mir` shows them all.

mod lexer;
mod operation;
mod parse;
mod print;

use oclair_ir::{Id, Span};

pub use self::lexer::ParseError;
pub use self::parse::parse;
pub use self::print::{Names, Printer};
#[cfg(doc)]
use crate::ssa::Mir;
use crate::ssa::Site;

/// Where a node is if the text does not say.
const DEFAULT_SITE: Site =
    Site { span: Span { file: Id::new(0), start: 0, end: 0 }, function: Id::new(0), caller: None };
