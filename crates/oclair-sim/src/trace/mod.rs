//! Follows a launch in the terms of its source, for the counting tools and for users' observers.
//!
//! The code of a traced launch says when lanes start each [`Stretch`] of the IR. The optimiser must keep such
//! effects, and the IR itself is never optimised, so what a stretch computes is known without watching it.

mod counter;
mod observers;
mod operation;
mod relay;
mod warps;

use oclair_ir as ir;

use self::counter::Counter;
pub use self::counter::Counts;
pub use self::observers::Observers;
pub use self::operation::Operation;
use self::relay::Relay;
use crate::engine::code::AccessCode;
use crate::engine::observe::Observer;
use crate::graph::Manner;
use crate::profile::Profile;
use crate::{Counting, Kernel, NdRange, Options};

/// A point that lanes pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Trace {
    Begin,
    End,
    Stretch(Stretch),
    /// A block is left for the successor at this position.
    Arm(ir::FunctionId, ir::BlockId, u32),
}

/// Instructions that run together: a block, cut before each statement and after each call. The block's
/// terminator counts as its last instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stretch {
    pub function: ir::FunctionId,
    block: ir::BlockId,
    start: u32,
}

impl Stretch {
    /// The stretch that starts at a position in a block, if one does.
    pub fn starting(
        module: &ir::Module,
        function: ir::FunctionId,
        block: ir::BlockId,
        position: usize,
    ) -> Option<Self> {
        let stretch = Self { function, block, start: position as u32 };
        let op = |position| stretch.instruction(module, position).map(|it| &it.op);
        let starts = position == 0
            || matches!(op(position), Some(ir::Op::Statement))
            || matches!(op(position - 1), Some(ir::Op::Call(..)));
        starts.then_some(stretch)
    }

    fn instruction(self, module: &ir::Module, position: usize) -> Option<&ir::Instruction> {
        let function = &module.functions[self.function];
        function.blocks[self.block].instructions.get(position).map(|&value| &function.instructions[value])
    }

    /// The statement that it starts, if it starts one.
    pub fn statement(self, module: &ir::Module) -> Option<ir::Span> {
        let first = self.instruction(module, self.start as usize)?;
        matches!(first.op, ir::Op::Statement).then_some(first.span)
    }

    /// What it computes, in order.
    pub fn operations(self, module: &ir::Module) -> impl Iterator<Item = Operation> {
        let (function, start) = (&module.functions[self.function], self.start as usize);
        let block = &function.blocks[self.block];
        let is_inside = move |&position: &usize| {
            position == start || Self::starting(module, self.function, self.block, position).is_none()
        };
        (start..=block.instructions.len()).take_while(is_inside).filter_map(move |position| {
            match self.instruction(module, position) {
                Some(instruction) => Operation::of(module, function, instruction),
                None => Operation::ending(block),
            }
        })
    }
}

/// Whether an access is the kernel's, and not a checker's.
fn is_kernels(code: &AccessCode) -> bool {
    code.access.manner != Manner::Shadow
}

/// The tools that follow one launch.
pub struct Tools<'a> {
    kernel: &'a Kernel,
    counter: Option<Counter>,
    relay: Relay<'a>,
}

impl<'a> Tools<'a> {
    pub fn start(kernel: &'a Kernel, range: &'a NdRange, options: &'a Options) -> Self {
        let counter = (options.counting != Counting::Off).then(Counter::default);
        Self { kernel, counter, relay: Relay::start(kernel, range, &options.observers) }
    }

    pub fn observers(&self) -> impl Iterator<Item = &dyn Observer> {
        let relay = self.relay.observers.look_inside_kernels().then_some(&self.relay as _);
        self.counter.iter().map(|counter| counter as _).chain(relay)
    }

    pub fn finish(self, counting: Counting) -> Option<Profile> {
        self.relay.finish();
        self.counter
            .map(|counter| Profile::of_launch(self.kernel, counting.warp_size(), &counter.into_counts()))
    }
}
