//! The language server for OpenCL C, which `oclair lsp` runs.
//!
//! This crate is internal to oclair and has no stable interface.
//!
//! The front end checks a large file in milliseconds. So there is one thread, and each change checks the whole unit again.
//!
//! Each module uses only those above it:
//!
//! | Module | Contents |
//! |---|---|
//! | `files` | URIs and paths, and noticing that a file has changed |
//! | `positions` | Byte offsets, and the protocol's lines and UTF-16 columns |
//! | `cursor` | What the text before the cursor says, when it does not parse yet |
//! | `project` | The options and the report file of a folder |
//! | `workspace` | The open documents, and the units that they belong to |
//! | `findings`, `diagnostics` | What is marked in the editor |
//! | `navigation`, `hover`, `completion`, `signatures`, `symbols` | The answers to requests |
//! | `server` | The main loop |

#![forbid(unsafe_code)]
#![warn(clippy::panic, clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr, clippy::exit)]

mod completion;
mod cursor;
mod diagnostics;
mod files;
mod findings;
mod hover;
mod navigation;
mod positions;
mod project;
mod server;
mod signatures;
mod symbols;
mod workspace;

pub use project::Options;
pub use server::{serve, serve_stdio};
