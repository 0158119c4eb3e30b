//! The IR as text, for people and for snapshot tests. Nothing reads it back.

use std::fmt::{self, Display, Formatter};

use crate::{
    Builtin, Function, Global, GroupOperation, Instruction, Kernel, Module, Op, Span, SubGroupFn, Terminator,
    Value, ValueType,
};

fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn name(value: Value) -> String {
    format!("%{}", value.index())
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (id, global) in self.globals.iter() {
            write!(f, "g{} = ", id.index())?;
            self.write_global(global, f)?;
        }
        for (id, array) in self.inner_arrays.iter() {
            let kind = if array.is_row { "row of" } else { "member" };
            writeln!(f, "a{} = {kind} {}: {}", id.index(), array.name, self.types.name(array.ty))?;
        }
        for (id, function) in self.functions.iter() {
            write!(f, "f{} = ", id.index())?;
            self.write_function(function, f)?;
        }
        self.kernels.iter().try_for_each(|kernel| self.write_kernel(kernel, f))
    }
}

impl Module {
    fn write_global(&self, global: &Global, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}: {}", global.linkage, global.space, global.name, self.types.name(global.ty))?;
        if !global.bytes.is_empty() {
            write!(f, " = \"{}\"", global.bytes.escape_ascii())?;
        }
        for pointer in &global.relocations {
            write!(f, ", at {} g{}{:+}", pointer.at, pointer.target.index(), pointer.offset)?;
        }
        writeln!(f)
    }

    fn write_function(&self, function: &Function, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{} {}({}) -> {}",
            function.linkage,
            function.symbol,
            list(&function.parameters),
            function.result
        )?;
        for (id, variable) in function.variables.iter() {
            writeln!(f, "    v{} = {}: {}", id.index(), variable.name, self.types.name(variable.ty))?;
        }
        for (id, block) in function.blocks.iter() {
            writeln!(f, "  b{}:", id.index())?;
            for &value in &block.instructions {
                match &function.instructions[value] {
                    Instruction { op: Op::Statement, span, .. } => {
                        writeln!(f, "    statement {}", self.place(*span))?
                    }
                    instruction if instruction.ty == ValueType::Void => writeln!(f, "    {instruction}")?,
                    instruction => writeln!(f, "    {} = {instruction}", name(value))?,
                }
            }
            writeln!(f, "    {}", block.terminator)?;
        }
        Ok(())
    }

    fn write_kernel(&self, kernel: &Kernel, f: &mut Formatter<'_>) -> fmt::Result {
        let parameters =
            kernel.parameters.iter().map(|given| format!("{}: {}", given.name, self.types.name(given.ty)));
        write!(f, "kernel {}({}) = f{}", kernel.name, list(parameters), kernel.function.index())?;
        kernel.attributes.iter().try_for_each(|attribute| write!(f, " {attribute}"))?;
        writeln!(f)
    }

    fn place(&self, span: Span) -> String {
        let position = self.sources.get(span.file).map(|file| file.position(span.start));
        position.map_or("?".into(), |position| format!("{}:{}", position.line, position.column))
    }
}

/// The type unless it is void, the operation, and the operands.
impl Display for Instruction {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.ty != ValueType::Void {
            write!(f, "{} ", self.ty)?;
        }
        match &self.op {
            Op::Constant(bits @ ..1024) => write!(f, "{bits}"),
            Op::Constant(bits) => write!(f, "{bits:#x}"),
            Op::Uninitialised => f.write_str("uninitialised"),
            Op::Parameter(position) => write!(f, "parameter {position}"),
            Op::VariableAddress(variable) => write!(f, "&v{}", variable.index()),
            Op::GlobalAddress(global) => write!(f, "&g{}", global.index()),
            Op::Statement => f.write_str("statement"),
            Op::Declare(variable) => write!(f, "declare v{}", variable.index()),
            Op::Unary(operator, _) => operator.fmt(f),
            Op::Binary(operator, ..) => operator.fmt(f),
            Op::Compare(comparison, ..) => comparison.fmt(f),
            Op::Select { .. } => f.write_str("select"),
            Op::Convert { rounding, saturate, .. } => {
                write!(f, "convert{}_{rounding}", if *saturate { "_sat" } else { "" })
            }
            Op::Bitcast(_) => f.write_str("bitcast"),
            Op::Compose(_) => f.write_str("compose"),
            Op::Swizzle(_, picks) => write!(f, "swizzle[{}]", list(picks)),
            Op::Index { stride, .. } => write!(f, "index[stride {stride}]"),
            Op::Member(_, offset) => write!(f, "member[offset {offset}]"),
            Op::Narrow(_, array) => write!(f, "narrow[a{}]", array.index()),
            Op::Load { align, volatile, .. } => {
                write!(f, "load[align {align}{}]", if *volatile { ", volatile" } else { "" })
            }
            Op::Store { align, .. } => write!(f, "store[align {align}]"),
            Op::Copy { size, align, .. } => write!(f, "copy[size {size}, align {align}]"),
            Op::Zero { size, align, .. } => write!(f, "zero[size {size}, align {align}]"),
            Op::Call(callee, _) => write!(f, "call[f{}]", callee.index()),
            Op::Builtin(builtin, _) => write!(f, "@{builtin}"),
            Op::Assembly(assembly, _) => {
                let [outputs, inputs] = [&assembly.outputs, &assembly.inputs]
                    .map(|operands| list(operands.iter().map(|operand| &operand.constraint)));
                let volatility = if assembly.is_volatile { " volatile" } else { "" };
                write!(
                    f,
                    "asm{volatility}[{:?} : {outputs} : {inputs} : {}]",
                    assembly.text,
                    list(&assembly.clobbers)
                )
            }
        }?;
        let operands = list(self.op.operands().into_iter().map(name));
        if operands.is_empty() { Ok(()) } else { write!(f, " {operands}") }
    }
}

impl Display for Terminator {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Jump(target) => write!(f, "jump b{}", target.index()),
            Self::Branch { condition, then, otherwise } => {
                write!(f, "branch {} ? b{} : b{}", name(*condition), then.index(), otherwise.index())
            }
            Self::Switch { selector, cases, default } => {
                let cases = list(cases.iter().map(|(value, target)| format!("{value}: b{}", target.index())));
                write!(f, "switch {} [{cases}] else b{}", name(*selector), default.index())
            }
            Self::Return(Some(value)) => write!(f, "return {}", name(*value)),
            Self::Return(None) => f.write_str("return"),
            Self::Unreachable => f.write_str("unreachable"),
        }
    }
}

/// Its name in OpenCL C, or the nearest thing to one.
impl Display for Builtin {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::WorkItem(function) => function.fmt(f),
            Self::Math(function) => function.fmt(f),
            Self::MathWithOutput(function) => function.fmt(f),
            Self::Integer(function) => function.fmt(f),
            Self::Bit(function) => function.fmt(f),
            Self::Media(function) => function.fmt(f),
            Self::Common(function) => function.fmt(f),
            Self::Geometric(function) => function.fmt(f),
            Self::Relational(function) => function.fmt(f),
            Self::Shuffle => f.write_str("shuffle"),
            Self::Atomic(op) => write!(f, "atomic_{op}"),
            Self::Barrier(group) => write!(f, "{group}_barrier"),
            Self::Fence => f.write_str("fence"),
            Self::AsyncCopy { element_size } => write!(f, "async_copy[size {element_size}]"),
            Self::WaitEvents => f.write_str("wait_group_events"),
            Self::Printf => f.write_str("printf"),
            Self::Image(function, shape) => write!(f, "image_{function}[{shape}]"),
            Self::Group(function, group) => write!(f, "{group}_{function}"),
            Self::GroupArithmetic(_, operation @ GroupOperation::ClusteredReduce, reduction) => {
                write!(f, "sub_group_{operation}_{reduction}")
            }
            Self::GroupArithmetic(participants, operation, reduction) => {
                write!(f, "{participants}_{operation}_{reduction}")
            }
            Self::SubGroup(function) => {
                use SubGroupFn::*;
                let name = function.to_string();
                match (function, name.strip_prefix("intel_")) {
                    (EqMask | GeMask | GtMask | LeMask | LtMask, _) => write!(f, "get_sub_group_{name}"),
                    (_, Some(name)) => write!(f, "intel_sub_group_{name}"),
                    (_, None) => write!(f, "sub_group_{name}"),
                }
            }
            Self::PointsInto(space) => write!(f, "points_into_{space}"),
        }
    }
}
