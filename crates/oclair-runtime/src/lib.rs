//! What oclair needs inside a checked program, whichever device runs its kernels: the settings, the way out for
//! findings, and the places that they name.
//!
//! This crate is internal to oclair and has no stable interface.
//!
//! Each module uses only those above it:
//!
//! | Module | Holds |
//! |---|---|
//! | [`output`] | Writing to files and to standard error from inside the client's process |
//! | [`settings`] | The options: their table, their parsing and their values |
//! | [`workspace`] | The working folder: paths from it, and the files in it that programs were read from |
//! | [`plugins`] | Loading the libraries of `--plugins` |
//! | [`reporter`] | Taking findings and profiles to the terminal, to files or to `oclair run` |
//! | [`call_site`] | Where the client called the driver |
//! | [`program`] | Compiling and linking, and the record of what went into a build |
//! | [`capture`] | Which launch `--capture` saves |

#![warn(clippy::panic, clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr, clippy::exit)]
#![deny(unsafe_code)]

pub mod call_site;
pub mod capture;
pub mod output;
pub mod plugins;
pub mod program;
pub mod reporter;
pub mod settings;
pub mod workspace;
