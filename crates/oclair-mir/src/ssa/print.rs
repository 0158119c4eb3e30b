//! MIR as text, for tests and for work on the optimiser.

use std::fmt;

use super::{Cfg, Mir, Terminator};

impl fmt::Display for Mir {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for id in Cfg::of(self).order {
            let block = &self.blocks[id];
            writeln!(f, "block {} {:?}", id.index(), block.parameters)?;
            for &id in &block.nodes {
                let node = &self[id];
                let op = format!("{:?}", node.op).split_whitespace().collect::<Vec<_>>().join(" ");
                writeln!(f, "    {id:?}: {:?} = {op} {:?}", node.kind, node.operands)?;
            }
            match &block.terminator {
                Terminator::Jump(target, arguments) => {
                    writeln!(f, "    jump {} {arguments:?}", target.index())?
                }
                Terminator::Branch(condition, [then, otherwise]) => {
                    writeln!(f, "    branch {condition:?} {} {}", then.index(), otherwise.index())?;
                }
                Terminator::Return => writeln!(f, "    return")?,
            }
        }
        Ok(())
    }
}
