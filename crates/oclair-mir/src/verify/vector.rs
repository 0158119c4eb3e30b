//! Checks that vectorised MIR has uniform values, vectors and addresses where the code generator expects
//! each.

use super::{Problem, Verdict, at_block, at_node, require};
use crate::analysis::Divergence;
use crate::ssa::access_operand::{LEN, OFFSET, SUBOBJECT_OFFSET};
use crate::ssa::{BlockId, Cfg, Mir, NodeId, Op, Terminator};

/// What an operand must be.
#[derive(Clone, Copy)]
enum Shape {
    Uniform,
    /// Varying, or a splat.
    Vector,
    /// Uniform or varying, but not a splat.
    Either,
}

pub fn check(mir: &Mir, cfg: &Cfg, divergence: &Divergence) -> Verdict {
    let checker = Checker { mir, cfg, divergence };
    for &block in &cfg.order {
        for &node in &mir.blocks[block].nodes {
            checker.node(node).map_err(at_node(mir, node))?;
        }
        checker.terminator(block).map_err(at_block(block))?;
    }
    Ok(())
}

struct Checker<'a> {
    mir: &'a Mir,
    cfg: &'a Cfg,
    divergence: &'a Divergence,
}

impl Checker<'_> {
    fn node(&self, id: NodeId) -> Verdict<Problem> {
        let (mir, node) = (self.mir, &self.mir[id]);
        for (position, &(mut operand)) in node.operands.iter().enumerate() {
            if node.op.access().is_some() && matches!(position, OFFSET | SUBOBJECT_OFFSET) {
                require(matches!(mir[operand].op, Op::Address(_)), Problem::NotAnAddress(position))?;
                // The access itself reads the index.
                operand = mir[operand].operands[1];
            }
            let shape = match node.op {
                Op::Address(_) if position == 1 => Shape::Either,
                _ if !self.divergence.is_varying(id) => Shape::Uniform,
                Op::Address(_) | Op::Splat => Shape::Uniform,
                Op::Primitive(_) | Op::Intrinsic(_) | Op::LiveOut => Shape::Vector,
                Op::Store(_) if position >= LEN => Shape::Vector,
                _ => Shape::Either,
            };
            self.operand(operand, position, shape, node.block)?;
        }
        Ok(())
    }

    fn terminator(&self, block: BlockId) -> Verdict<Problem> {
        match &self.mir.blocks[block].terminator {
            Terminator::Jump(target, arguments) => {
                let mut passed = arguments.iter().zip(&self.mir.blocks[*target].parameters).enumerate();
                passed.try_for_each(|(position, (&argument, &parameter))| {
                    let shape =
                        if self.divergence.is_varying(parameter) { Shape::Vector } else { Shape::Uniform };
                    self.operand(argument, position, shape, block)
                })
            }
            Terminator::Branch(condition, _) => self.operand(*condition, 0, Shape::Either, block),
            Terminator::Return => Ok(()),
        }
    }

    fn operand(&self, value: NodeId, position: usize, shape: Shape, block: BlockId) -> Verdict<Problem> {
        let mir = self.mir;
        let (is_varying, is_splat) = (self.divergence.is_varying(value), mir[value].op == Op::Splat);
        match shape {
            Shape::Uniform => require(!is_varying && !is_splat, Problem::NotUniform(position))?,
            Shape::Vector => require(is_varying || is_splat, Problem::NotAVector(position))?,
            Shape::Either => require(!is_splat, Problem::NotUniform(position))?,
        }
        // A splat has the same value in every iteration if its operand has.
        let value = mir.unsplat(value);
        let escapes = self.divergence.crosses_divergent_exit(mir, self.cfg, value, block);
        require(!escapes || mir[value].op == Op::LiveOut, Problem::NotLiveOut(position))
    }
}
