//! Prints memory after a run, in Oclgrind's layouts.

use std::io::{self, Write};

use oclair_ir::AddressSpace;
use oclair_sim::Buffer;

use super::Simulation;

impl Simulation {
    /// Prints the buffers whose headers say `dump`.
    pub fn dump_arguments(&self, out: &mut dyn Write) -> io::Result<()> {
        for (binding, parameter) in self.bindings.iter().zip(&self.kernel.signature().parameters) {
            let (Some(buffer), Some(element)) = (binding.argument.buffer(), binding.dump) else {
                continue;
            };
            let name = &parameter.name;
            writeln!(out, "\nArgument '{name}': {} bytes", buffer.size())?;
            for (index, bytes) in contents(buffer)?.chunks(element.size()).enumerate() {
                write!(out, "  {name}[{index}] = ")?;
                element.print(bytes, out)?;
                writeln!(out)?;
            }
            writeln!(out)?;
        }
        Ok(())
    }

    /// Prints the program's constants and then every buffer, at the addresses that Oclgrind gives them.
    pub fn dump_global_memory(&self, out: &mut dyn Write) -> io::Result<()> {
        let module = self.kernel.program().module();
        let constants = module.globals.values().filter(|global| global.space == AddressSpace::Constant);
        let constants = constants.map(|global| {
            let mut bytes = global.bytes.clone();
            bytes.resize(module.types.layout(global.ty).size as usize, 0);
            Ok(bytes)
        });
        let buffers = self.bindings.iter().filter_map(|binding| binding.argument.buffer().map(contents));
        writeln!(out, "\nGlobal Memory:")?;
        for (bytes, number) in constants.chain(buffers).zip(1u64..) {
            for (word, address) in bytes?.chunks(4).zip((number << 48..).step_by(4)) {
                write!(out, "\n{address:16X}:")?;
                word.iter().try_for_each(|byte| write!(out, " {byte:02X}"))?;
            }
        }
        writeln!(out)
    }
}

fn contents(buffer: &Buffer) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; buffer.size()];
    buffer.read(0, &mut bytes).map_err(io::Error::other)?;
    Ok(bytes)
}
