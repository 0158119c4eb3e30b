//! Prints memory after a run, in Oclgrind's layouts.

use std::io::{self, Write};

use crate::element::Element;

/// Prints the buffer of an argument whose header says `dump`.
pub fn argument(name: &str, element: Element, bytes: &[u8], out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "\nArgument '{name}': {} bytes", bytes.len())?;
    for (index, bytes) in bytes.chunks(element.size()).enumerate() {
        write!(out, "  {name}[{index}] = ")?;
        element.print(bytes, out)?;
        writeln!(out)?;
    }
    writeln!(out)
}

/// Prints the bytes of each object, at the addresses that Oclgrind gives them.
pub fn global_memory(
    objects: impl Iterator<Item = io::Result<Vec<u8>>>,
    out: &mut dyn Write,
) -> io::Result<()> {
    writeln!(out, "\nGlobal Memory:")?;
    for (bytes, number) in objects.zip(1u64..) {
        for (word, address) in bytes?.chunks(4).zip((number << 48..).step_by(4)) {
            write!(out, "\n{address:16X}:")?;
            word.iter().try_for_each(|byte| write!(out, " {byte:02X}"))?;
        }
    }
    writeln!(out)
}
