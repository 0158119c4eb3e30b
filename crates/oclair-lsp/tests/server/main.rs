//! The server as an editor sees it. In a text, `§` marks the cursor.

mod cuts;
mod diagnostics;
mod editor;
mod requests;
