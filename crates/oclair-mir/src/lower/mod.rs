//! Turns a kernel and all that it calls into one [`Mir`].

mod assembly;
mod ballot;
mod block_io;
mod builtin;
mod denormal;
mod function_info;
mod group;
mod image;
mod inline;
mod instruction;
mod memory;
mod misuse;
mod pointer_checks;
mod result_checks;
mod sampler;
mod stop_point;
mod sub_group;
mod trace;
mod variable;
mod work_item;

use std::rc::Rc;
use std::time::Instant;

use oclair_ir::{self as ir, AddressSpace, OutOfMemory, Scalar, ValueType};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use self::function_info::FunctionInfo;
use self::group::Scratch;
use self::inline::Call;
use self::memory::Pointer;
use self::pointer_checks::Lifetimes;
pub use self::pointer_checks::PADDING_SHADOW;
pub use self::stop_point::{Breakpoint, Expression, Name, StopPoints};
use crate::Specialisation;
use crate::builtins::Components;
use crate::ssa::*;

/// The most operations that a kernel may have once its calls are inlined and its vectors split.
pub const MAX_OPERATIONS: usize = 8_000_000;

/// Why a kernel cannot be lowered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LowerError {
    /// It has more than [`MAX_OPERATIONS`].
    TooManyOperations,
    /// It uses this, which the device does not have.
    Unsupported(String),
    /// It was not ready by its deadline.
    OutOfTime,
    /// The host has too little memory to go on with it.
    OutOfMemory(OutOfMemory),
}

/// The most memory that one step of compiling takes for each node that it is given.
pub(crate) const BYTES_PER_NODE: usize = 400;

/// Lowering checks its resources after so many nodes.
const NODES_PER_CHECK: usize = 1 << 14;

/// Fails unless there is time and memory for one more step of compiling.
pub fn check_resources(mir: &Mir, deadline: Option<Instant>) -> Result<(), LowerError> {
    if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
        return Err(LowerError::OutOfTime);
    }
    ir::check_headroom((mir.nodes.len() + mir.blocks.len()) * BYTES_PER_NODE).map_err(LowerError::OutOfMemory)
}

pub fn lower(
    module: &ir::Module,
    kernel: &ir::Kernel,
    spec: &Specialisation,
    stop_points: StopPoints<'_>,
    deadline: Option<Instant>,
) -> Result<Mir, LowerError> {
    ir::check_headroom(ir::LEAST_HEADROOM).map_err(LowerError::OutOfMemory)?;
    let mut mir = Mir::new();
    let start = mir.add_block();
    mir.blocks[Mir::PROLOGUE].terminator = Terminator::jump(start);
    let no_events = mir.constant(ValueKind::Bits64, 0);
    let mut builder = Builder { mir, block: start };
    let last_event = builder.variable(no_events);
    let mut lowerer = Lowerer {
        module,
        spec,
        stop_points,
        deadline,
        next_check: NODES_PER_CHECK,
        builder,
        calls: Vec::new(),
        function_infos: FxHashMap::default(),
        globals: FxHashMap::default(),
        scratch: FxHashMap::default(),
        last_event,
        lifetimes: Lifetimes::default(),
    };
    let arguments = kernel
        .parameters
        .iter()
        .zip(0..)
        .map(|(parameter, position)| lowerer.argument(parameter, position))
        .collect();
    let [entry, after] = [(); 2].map(|()| lowerer.builder.mir.add_block());
    lowerer.trace(TracePoint::Begin);
    lowerer.builder.jump(entry, None);
    lowerer.builder.block = after;
    lowerer.trace(TracePoint::End);
    lowerer.calls.push(Call {
        function: kernel.function,
        arguments,
        caller: None,
        entry,
        after,
        result: Vec::new(),
    });
    while let Some(call) = lowerer.calls.pop() {
        lowerer.inline(call)?;
    }
    check_resources(&lowerer.builder.mir, deadline)?;
    lowerer.add_reachable_globals();
    lowerer.check_pointers();
    Ok(lowerer.builder.mir)
}

struct Lowerer<'a> {
    module: &'a ir::Module,
    spec: &'a Specialisation,
    stop_points: StopPoints<'a>,
    deadline: Option<Instant>,
    /// At how many nodes and blocks its resources are next checked.
    next_check: usize,
    builder: Builder,
    /// Calls wait here to be inlined, so that deep ones need no deep stack.
    calls: Vec<Call>,
    function_infos: FxHashMap<ir::FunctionId, Rc<FunctionInfo>>,
    globals: FxHashMap<ir::GlobalId, RegionId>,
    /// The scratch memory of the collective functions.
    scratch: FxHashMap<Scratch, RegionId>,
    /// The event of the work-item's latest asynchronous copy.
    last_event: VariableId,
    lifetimes: Lifetimes,
}

/// The types of the scalars that a value is split into.
fn component_types(ty: ValueType) -> impl Iterator<Item = Scalar> {
    let pointer = (ty == ValueType::Pointer).then_some(Pointer::TYPES).into_iter().flatten();
    pointer
        .chain(ty.scalar().into_iter().flat_map(move |scalar| std::iter::repeat_n(scalar, ty.width().into())))
}

impl Lowerer<'_> {
    fn check_growth(&mut self) -> Result<(), LowerError> {
        let mir = &self.builder.mir;
        if mir.nodes.len() > MAX_OPERATIONS {
            return Err(LowerError::TooManyOperations);
        }
        if mir.nodes.len() + mir.blocks.len() >= self.next_check {
            self.next_check += NODES_PER_CHECK;
            check_resources(mir, self.deadline)?;
        }
        Ok(())
    }

    fn scalar(&mut self) -> &mut dyn ScalarBuilder {
        &mut self.builder
    }

    fn argument(&mut self, parameter: &ir::KernelParameter, position: u32) -> Components {
        let types = &self.module.types;
        let (space, ty) = match (types[parameter.ty], types.value_type(parameter.ty)) {
            (ir::Type::Pointer { pointee, space }, _) => (space, pointee),
            (ir::Type::Image(..), _) => return smallvec![self.image_argument(position)],
            (_, None) => (AddressSpace::Constant, parameter.ty),
            (_, Some(value)) => {
                let component = |(ty, k): (Scalar, u8)| {
                    let input =
                        Input::Argument { parameter: position, offset: k * ty.bytes(), size: ty.bytes() };
                    self.builder.value(Op::Input(input), ty, &[])
                };
                return component_types(value).zip(0..).map(component).collect();
            }
        };
        let region = self
            .builder
            .mir
            .regions
            .push(Region::new(Object::Parameter(position), space).with_type(ty, &self.module.types));
        let start = self.start_of(region);
        if !self.spec.has_interior_pointers || space == AddressSpace::Local || ty == parameter.ty {
            return start.into();
        }
        let offset = Input::Argument { parameter: position, offset: 0, size: 8 };
        let offset = self.builder.value(Op::Input(offset), Scalar::ULong, &[]);
        self.advance(start, offset).into()
    }

    /// `condition ? then : otherwise`, where only the chosen side runs.
    fn if_else(
        &mut self,
        condition: TypedValue,
        site: SiteId,
        then: impl FnOnce(&mut Self) -> Components,
        otherwise: impl FnOnce(&mut Self) -> Components,
    ) -> Components {
        let ([first, second], after) =
            (self.builder.branch(condition, Some(site)), self.builder.mir.add_block());
        self.builder.block = first;
        let value = then(self);
        let result: Vec<_> = value.iter().map(|component| self.zeroed_variable(component.ty)).collect();
        let leave = |this: &mut Self, value: &Components| {
            result
                .iter()
                .zip(value)
                .for_each(|(&variable, component)| this.builder.set(variable, component.node));
            this.builder.jump(after, Some(site));
        };
        leave(self, &value);
        self.builder.block = second;
        let other = otherwise(self);
        leave(self, &other);
        self.builder.block = after;
        result
            .iter()
            .zip(value)
            .map(|(&variable, component)| self.builder.get(variable, component.ty))
            .collect()
    }

    fn zeroed_variable(&mut self, ty: Scalar) -> VariableId {
        let zero = self.builder.bits(ty, 0);
        self.builder.variable(zero.node)
    }
}
