//! Turns a kernel and all that it calls into one [`Mir`].

mod builtin;
mod denormal;
mod group;
mod image;
mod marks;
mod memory;
mod plan;
mod sampler;
mod trace;
mod work_item;

use std::rc::Rc;

use oclair_ir::{self as ir, AddressSpace, BinaryOp, Comparison, Scalar, ValueType};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

pub use self::marks::{Breakpoint, Expression, Name, StopPoints};
use self::memory::Pointer;
use self::plan::Plan;
use crate::Specialisation;
use crate::builtins::{self, Components};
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
}

pub fn lower(
    module: &ir::Module,
    kernel: &ir::Kernel,
    key: &Specialisation,
    marks: StopPoints<'_>,
) -> Result<Mir, LowerError> {
    let mut mir = Mir::new();
    let start = mir.add_block();
    mir.blocks[Mir::PROLOGUE].terminator = Terminator::jump(start);
    let no_events = mir.constant(ValueKind::Bits64, 0);
    let mut build = Builder { mir, block: start };
    let last_event = build.variable(no_events);
    let mut lowerer = Lowerer {
        module,
        key,
        marks,
        build,
        calls: Vec::new(),
        plans: FxHashMap::default(),
        globals: FxHashMap::default(),
        scratch: FxHashMap::default(),
        last_event,
    };
    let arguments = kernel
        .parameters
        .iter()
        .zip(0..)
        .map(|(parameter, position)| lowerer.argument(parameter, position))
        .collect();
    let [entry, after] = [(); 2].map(|()| lowerer.build.mir.add_block());
    lowerer.trace(TracePoint::Begin);
    lowerer.build.jump(entry, None);
    lowerer.build.block = after;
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
    lowerer.add_reachable_globals();
    Ok(lowerer.build.mir)
}

struct Lowerer<'a> {
    module: &'a ir::Module,
    key: &'a Specialisation,
    marks: StopPoints<'a>,
    build: Builder,
    /// Calls wait here to be inlined, so that deep ones need no deep stack.
    calls: Vec<Call>,
    plans: FxHashMap<ir::FunctionId, Rc<Plan>>,
    globals: FxHashMap<ir::GlobalId, RegionId>,
    /// The hidden memory of the collective functions, for each size of value.
    scratch: FxHashMap<(ir::Collective, u8), RegionId>,
    /// The event of the work-item's latest asynchronous copy.
    last_event: VariableId,
}

struct Call {
    function: ir::FunctionId,
    arguments: Vec<Components>,
    caller: Option<SiteId>,
    entry: BlockId,
    after: BlockId,
    result: Vec<VariableId>,
}

/// One inlined call.
struct Frame<'a> {
    call: Call,
    function: &'a ir::Function,
    plan: Rc<Plan>,
    values: SideTable<ir::Instruction, Components>,
    homes: SideTable<ir::Variable, Home>,
    /// Where the debugger finds a copy of a variable that lives in registers.
    mirrors: SideTable<ir::Variable, Option<RegionId>>,
}

/// Where a variable of the source lives.
#[derive(Clone, Default)]
enum Home {
    #[default]
    Undecided,
    Registers(Vec<VariableId>),
    Memory(RegionId),
}

/// The types of the scalars that a value is split into.
fn component_types(ty: ValueType) -> impl Iterator<Item = Scalar> {
    let pointer = (ty == ValueType::Pointer).then_some(Pointer::TYPES).into_iter().flatten();
    pointer
        .chain(ty.scalar().into_iter().flat_map(move |scalar| std::iter::repeat_n(scalar, ty.width().into())))
}

impl<'a> Lowerer<'a> {
    fn emit(&mut self) -> &mut dyn ScalarBuilder {
        &mut self.build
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
                    self.build.number(Op::Input(input), ty, &[])
                };
                return component_types(value).zip(0..).map(component).collect();
            }
        };
        let region = self.build.mir.regions.push(Region::new(Object::Parameter(position), space, Some(ty)));
        let start = self.start_of(region);
        if !self.key.has_inner_pointers || space == AddressSpace::Local || ty == parameter.ty {
            return start.into();
        }
        let offset = Input::Argument { parameter: position, offset: 0, size: 8 };
        let offset = self.build.number(Op::Input(offset), Scalar::ULong, &[]);
        self.advance(start, offset).into()
    }

    /// `condition ? then : otherwise`, where only the chosen side runs.
    fn either(
        &mut self,
        condition: TypedValue,
        site: SiteId,
        then: impl FnOnce(&mut Self) -> Components,
        otherwise: impl FnOnce(&mut Self) -> Components,
    ) -> Components {
        let ([first, second], after) = (self.build.branch(condition, Some(site)), self.build.mir.add_block());
        self.build.block = first;
        let value = then(self);
        let result: Vec<_> = value.iter().map(|part| self.zeroed_variable(part.ty)).collect();
        let leave = |this: &mut Self, value: &Components| {
            result.iter().zip(value).for_each(|(&variable, part)| this.build.set(variable, part.node));
            this.build.jump(after, Some(site));
        };
        leave(self, &value);
        self.build.block = second;
        let other = otherwise(self);
        leave(self, &other);
        self.build.block = after;
        result.iter().zip(value).map(|(&variable, part)| self.build.get(variable, part.ty)).collect()
    }

    fn zeroed_variable(&mut self, ty: Scalar) -> VariableId {
        let zero = self.build.bits(ty, 0);
        self.build.variable(zero.node)
    }

    fn global(&mut self, id: ir::GlobalId) -> RegionId {
        let global = &self.module.globals[id];
        let region = Region::new(Object::Global(id), global.space, Some(global.ty));
        *self.globals.entry(id).or_insert_with(|| self.build.mir.regions.push(region))
    }

    /// A pointer that comes out of memory may lead to a global that the kernel never names.
    fn add_reachable_globals(&mut self) {
        if self.build.mir.nodes.values().any(|node| node.op == Op::FindRegion) {
            for (id, global) in self.module.globals.iter() {
                if global.space != AddressSpace::Local {
                    self.global(id);
                }
            }
        }
    }

    fn inline(&mut self, call: Call) -> Result<(), LowerError> {
        let function = &self.module.functions[call.function];
        if function.blocks.is_empty() {
            return Err(LowerError::Unsupported(format!(
                "calling `{}`, which is not defined",
                function.name
            )));
        }
        let plan = self
            .plans
            .entry(call.function)
            .or_insert_with(|| Plan::new(self.module, function).into())
            .clone();
        let mut blocks = SideTable::<ir::Block, Option<BlockId>>::default();
        blocks[ir::Function::ENTRY] = Some(call.entry);
        let mut block_for = |mir: &mut Mir, id| *blocks[id].get_or_insert_with(|| mir.add_block());
        let mut frame = Frame {
            call,
            function,
            plan: plan.clone(),
            values: SideTable::default(),
            homes: SideTable::default(),
            mirrors: SideTable::default(),
        };
        for &id in &plan.order {
            let block = &function.blocks[id];
            self.build.block = block_for(&mut self.build.mir, id);
            for (position, &value) in block.instructions.iter().enumerate() {
                self.trace_stretch(frame.call.function, id, position);
                frame.values[value] = self.instruction(&mut frame, &function.instructions[value])?;
                if self.build.mir.nodes.len() > MAX_OPERATIONS {
                    return Err(LowerError::TooManyOperations);
                }
            }
            let mut targets: Vec<_> =
                block.terminator.successors().iter().map(|&id| block_for(&mut self.build.mir, id)).collect();
            self.trace_exit(frame.call.function, id, &mut targets);
            self.terminator(&frame, block, &targets);
        }
        Ok(())
    }

    fn site(&mut self, frame: &Frame<'_>, span: ir::Span) -> SiteId {
        self.build.mir.sites.push(Site { span, function: frame.call.function, caller: frame.call.caller })
    }

    fn terminator(&mut self, frame: &Frame<'_>, block: &ir::Block, targets: &[BlockId]) {
        let site = self.site(frame, block.span);
        if let (true, Some(decider), [_, _, ..]) =
            (self.key.tracks_uninit, block.terminator.operand(), targets)
        {
            let always = self.build.bits(Scalar::Bool, 1);
            self.build.effect(Op::BranchUse(site), &[frame.values[decider][0], always]);
        }
        let site = Some(site);
        match &block.terminator {
            ir::Terminator::Jump(_) => self.build.jump(targets[0], site),
            ir::Terminator::Branch { condition, .. } => {
                for (edge, &target) in
                    self.build.branch(frame.values[*condition][0], site).into_iter().zip(targets)
                {
                    self.build.block = edge;
                    self.build.jump(target, site);
                }
            }
            ir::Terminator::Switch { selector, cases, .. } => {
                let mut sorted: Vec<_> =
                    cases.iter().zip(targets).map(|(case, &target)| (case.0, target)).collect();
                sorted.sort_unstable();
                self.build.switch(frame.values[*selector][0], &sorted, targets[cases.len()], site);
            }
            ir::Terminator::Return(value) => {
                for (&variable, component) in
                    frame.call.result.iter().zip(value.iter().flat_map(|&value| &frame.values[value]))
                {
                    self.build.set(variable, component.node);
                }
                self.build.jump(frame.call.after, site);
            }
            ir::Terminator::Unreachable => {}
        }
    }

    fn instruction(
        &mut self,
        frame: &mut Frame<'a>,
        instruction: &ir::Instruction,
    ) -> Result<Components, LowerError> {
        let ir::Instruction { op, ty, span } = instruction;
        let scalar = ty.scalar().unwrap_or(Scalar::ULong);
        let is_pointer = |value: ir::Value| frame.function.instructions[value].ty == ValueType::Pointer;
        let values = &frame.values;
        Ok(match *op {
            ir::Op::Constant(_) if *ty == ValueType::Pointer => self.start_of(Mir::NULL).into(),
            ir::Op::Constant(bits) => smallvec![self.build.bits(scalar, bits); ty.width().into()],
            ir::Op::Uninitialised => self.unset(*ty, Object::Expression(*span)),
            ir::Op::Parameter(position) => frame.call.arguments[position as usize].clone(),
            ir::Op::VariableAddress(variable) => match self.home(frame, variable) {
                Home::Memory(region) => self.start_of(region).into(),
                _ => smallvec![],
            },
            ir::Op::GlobalAddress(global) => {
                let region = self.global(global);
                self.start_of(region).into()
            }
            ir::Op::Statement => {
                self.mark(frame, *span)?;
                smallvec![]
            }
            ir::Op::Declare(variable) => {
                self.declare(frame, variable);
                smallvec![]
            }
            ir::Op::Binary(op, a, b) if frame.flushes(a) => {
                let [a, b] = [a, b].map(|operand| self.flushed(&values[operand]));
                let exact: Components =
                    a.iter().zip(&b).map(|(&a, &b)| self.emit().binary(op, a, b)).collect();
                self.flushed(&exact)
            }
            ir::Op::Compare(comparison, a, b) if frame.flushes(a) => {
                let [a, b] = [a, b].map(|operand| self.flushed(&values[operand]));
                a.iter().zip(&b).map(|(&a, &b)| self.emit().compare(comparison, a, b)).collect()
            }
            ir::Op::Unary(op, a) => values[a].iter().map(|&a| self.emit().unary(op, a)).collect(),
            ir::Op::Binary(op, a, b) => {
                if matches!(op, BinaryOp::Div | BinaryOp::Rem) && !scalar.is_float() {
                    let site = self.site(frame, *span);
                    self.check_divisor(&values[b], site);
                }
                values[a].iter().zip(&values[b]).map(|(&a, &b)| self.emit().binary(op, a, b)).collect()
            }
            ir::Op::Compare(comparison, a, b) if is_pointer(a) => {
                let [a, b] = [a, b].map(|pointer| self.address_of(Pointer::from(&values[pointer])));
                smallvec![self.emit().compare(comparison, a, b)]
            }
            ir::Op::Compare(comparison, a, b) => values[a]
                .iter()
                .zip(&values[b])
                .map(|(&a, &b)| self.emit().compare(comparison, a, b))
                .collect(),
            ir::Op::Select { condition, then, otherwise } => {
                let choices =
                    values[condition].iter().cycle().zip(values[then].iter().zip(&values[otherwise]));
                choices.map(|(&condition, (&a, &b))| self.emit().select(condition, a, b)).collect()
            }
            ir::Op::Convert { value, .. } if is_pointer(value) => {
                smallvec![self.address_of(Pointer::from(&values[value]))]
            }
            ir::Op::Convert { value, .. } if *ty == ValueType::Pointer => {
                self.pointer_at(values[value][0]).into()
            }
            ir::Op::Convert { value, rounding, saturate } => values[value]
                .iter()
                .map(|&a| builtins::convert(self.emit(), a, scalar, rounding, saturate))
                .collect(),
            ir::Op::Bitcast(value) => builtins::bitcast(self.emit(), &values[value], scalar, ty.width()),
            ir::Op::Compose(ref parts) => parts.iter().flat_map(|&part| values[part].clone()).collect(),
            ir::Op::Swizzle(value, ref picks) => {
                picks.iter().map(|&pick| values[value][usize::from(pick)]).collect()
            }
            ir::Op::Index { pointer, index, stride } => {
                let index = self.emit().resize(values[index][0], Scalar::ULong);
                let distance = self.build.with_constant(BinaryOp::Mul, index, stride as u64);
                self.advance(Pointer::from(&values[pointer]), distance).into()
            }
            ir::Op::Member(pointer, offset) => {
                self.advance_by(Pointer::from(&values[pointer]), offset).into()
            }
            ir::Op::Narrow(pointer, array) => self.narrow(Pointer::from(&values[pointer]), array).into(),
            ir::Op::Load { pointer, align, volatile } => match frame.registers_at(pointer) {
                Some(parts) => parts
                    .iter()
                    .zip(component_types(*ty))
                    .map(|(&part, ty)| self.build.get(part, ty))
                    .collect(),
                None => {
                    let (site, kind) = (
                        self.site(frame, *span),
                        if volatile { AccessKind::Volatile } else { AccessKind::Plain },
                    );
                    self.load(Pointer::from(&values[pointer]), *ty, align, kind, site)
                }
            },
            ir::Op::Store { pointer, value, align } => {
                match frame.registers_at(pointer) {
                    Some(parts) => {
                        parts
                            .iter()
                            .zip(&values[value])
                            .for_each(|(&part, value)| self.build.set(part, value.node));
                        self.mirror(frame, pointer, value, *span);
                    }
                    None => {
                        let site = self.site(frame, *span);
                        let stored = match is_pointer(value) {
                            true => smallvec![self.address_of(Pointer::from(&values[value]))],
                            false => values[value].clone(),
                        };
                        self.store(Pointer::from(&values[pointer]), &stored, align, AccessKind::Plain, site);
                    }
                }
                smallvec![]
            }
            ir::Op::Copy { to, from, size, align } => {
                let site = self.site(frame, *span);
                self.copy(
                    Pointer::from(&values[to]),
                    Some(Pointer::from(&values[from])),
                    size,
                    align,
                    AccessKind::Bytes,
                    site,
                );
                smallvec![]
            }
            ir::Op::Zero { pointer, size, align } => {
                let site = self.site(frame, *span);
                self.copy(Pointer::from(&values[pointer]), None, size, align, AccessKind::Bytes, site);
                smallvec![]
            }
            ir::Op::Call(function, ref arguments) => {
                let site = self.site(frame, *span);
                self.call(
                    function,
                    arguments.iter().map(|&argument| values[argument].clone()).collect(),
                    site,
                )
            }
            ir::Op::Builtin(builtin, ref arguments) => {
                let site = self.site(frame, *span);
                let types: Vec<_> =
                    arguments.iter().map(|&argument| frame.function.instructions[argument].ty).collect();
                let arguments: Vec<_> = arguments.iter().map(|&argument| values[argument].clone()).collect();
                self.builtin(builtin, &arguments, &types, *ty, site)?
            }
        })
    }

    fn unset(&mut self, ty: ValueType, origin: Object) -> Components {
        let op = if self.key.tracks_uninit { Op::Uninit(origin) } else { Op::Constant(0) };
        component_types(ty).map(|ty| self.build.number(op, ty, &[])).collect()
    }

    fn home(&mut self, frame: &mut Frame<'_>, id: ir::VariableId) -> Home {
        if let Home::Undecided = frame.homes[id] {
            let (function, ty) = (frame.call.function, frame.function.variables[id].ty);
            let is_shown = self.marks.shows(&frame.function.variables[id]);
            let is_in_memory = frame.plan.is_in_memory[id]
                || is_shown && matches!(self.module.types[ty], ir::Type::Numeric(..));
            let region = Region::new(Object::Variable(function, id), AddressSpace::Private, Some(ty));
            frame.homes[id] = match self.module.types.value_type(ty).filter(|_| !is_in_memory) {
                Some(value) => {
                    frame.mirrors[id] = is_shown.then(|| self.build.mir.regions.push(region));
                    let unset = self.unset(value, Object::Variable(function, id));
                    Home::Registers(unset.iter().map(|part| self.build.variable(part.node)).collect())
                }
                None => Home::Memory(self.build.mir.regions.push(region)),
            };
        }
        frame.homes[id].clone()
    }

    fn declare(&mut self, frame: &mut Frame<'_>, variable: ir::VariableId) {
        let region = match self.home(frame, variable) {
            Home::Registers(parts) => {
                parts
                    .into_iter()
                    .for_each(|part| self.build.set(part, self.build.mir.variables[part].initial));
                frame.mirrors[variable]
            }
            Home::Memory(region) => Some(region),
            Home::Undecided => None,
        };
        if let Some(region) = region.filter(|_| self.key.tracks_uninit) {
            let region = self.start_of(region).region();
            self.build.effect(Op::Declare, &[region]);
        }
    }

    fn check_divisor(&mut self, divisor: &[TypedValue], site: SiteId) {
        let mut any_zero = self.build.bits(Scalar::Bool, 0);
        for &component in divisor {
            let is_zero = self.build.compare_with(Comparison::Eq, component, 0);
            any_zero = self.emit().binary(BinaryOp::Or, any_zero, is_zero);
        }
        self.build.effect(Op::Check(Defect::DivisionByZero, site), &[any_zero]);
    }

    fn call(&mut self, function: ir::FunctionId, arguments: Vec<Components>, site: SiteId) -> Components {
        let ty = self.module.functions[function].result;
        let result: Vec<_> = component_types(ty).map(|ty| self.zeroed_variable(ty)).collect();
        let [entry, after] = [(); 2].map(|()| self.build.mir.add_block());
        self.build.jump(entry, Some(site));
        self.build.block = after;
        let value =
            result.iter().zip(component_types(ty)).map(|(&part, ty)| self.build.get(part, ty)).collect();
        self.calls.push(Call { function, arguments, caller: Some(site), entry, after, result });
        value
    }
}

impl Frame<'_> {
    /// The parts of the variable that `pointer` is the address of, if it lives in registers.
    fn registers_at(&self, pointer: ir::Value) -> Option<&[VariableId]> {
        let ir::Op::VariableAddress(variable) = self.function.instructions[pointer].op else { return None };
        if let Home::Registers(parts) = &self.homes[variable] { Some(parts) } else { None }
    }
}
