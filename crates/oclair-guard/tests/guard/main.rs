//! The printed source is OpenCL C, so the virtual device can run it. It must find no fault there, and the guard must give
//! the bytes and the findings that the virtual device gives for the original.

mod faults;
mod harness;
mod hosts;
mod language;
mod proofs;
mod strict;
