//! The messages of the Debug Adapter Protocol (DAP) that oclair uses.
//!
//! Types and fields have the names that the protocol's specification gives them, and it says what they mean.
//! `oclair dap` turns them into the JSON that an editor sees.

#![allow(missing_docs)]

mod event;
mod request;
mod response;
mod types;

pub use self::event::*;
pub use self::request::*;
pub use self::response::*;
pub use self::types::*;
