//! What counts as an operation, and its name in the histogram. The names are LLVM's, as Oclgrind's are.

use std::borrow::Cow;

use oclair_ir::{self as ir, BinaryOp, Builtin, GeometricFn, MathFn, Op, Scalar, UnaryOp};
use oclair_mir::ssa::TracedBlock;

/// Something that a work-item computes. Loads and stores are not among these: their space is known only as
/// they happen.
pub struct Operation {
    pub name: Cow<'static, str>,
    pub span: ir::Span,
    /// How many floating-point operations it stands for.
    pub flops: u64,
}

impl Operation {
    /// What a traced block computes, in order.
    pub fn all_in(traced: TracedBlock, module: &ir::Module) -> impl Iterator<Item = Self> {
        let (function, start) = (&module.functions[traced.function], traced.start as usize);
        let block = &function.blocks[traced.block];
        let is_inside = move |&position: &usize| {
            position == start
                || TracedBlock::starting(module, traced.function, traced.block, position).is_none()
        };
        (start..=block.instructions.len()).take_while(is_inside).filter_map(move |position| {
            match traced.instruction(module, position) {
                Some(instruction) => Self::of(module, function, instruction),
                None => Self::ending(block),
            }
        })
    }

    fn of(module: &ir::Module, function: &ir::Function, instruction: &ir::Instruction) -> Option<Self> {
        let ir::Instruction { ref op, ty, span } = *instruction;
        let first = op.operands().first().map_or(ty, |&value| function.instructions[value].ty);
        let is_float = first.scalar().is_some_and(Scalar::is_float);
        let either = |float, integer| Cow::Borrowed(if is_float { float } else { integer });
        let name = match *op {
            Op::Unary(UnaryOp::Neg, _) => either("fneg", "sub"),
            Op::Unary(UnaryOp::Not, _) => "xor".into(),
            Op::Binary(op, ..) => binary(op, ty.scalar()?).into(),
            Op::Compare(..) => either("fcmp", "icmp"),
            Op::Select { .. } => "select".into(),
            Op::Convert { .. } => conversion(first.scalar(), ty.scalar())?.into(),
            Op::Bitcast(_) => "bitcast".into(),
            Op::Swizzle(..) if ty.width() == 1 => "extractelement".into(),
            Op::Compose(_) | Op::Swizzle(..) => "shufflevector".into(),
            Op::Index { .. } | Op::Member(..) => "getelementptr".into(),
            Op::Call(callee, _) => format!("call {}()", module.functions[callee].name).into(),
            Op::Builtin(builtin, _) => {
                let name = builtin.to_string();
                format!("call {}()", name.split('[').next().unwrap_or_default()).into()
            }
            _ => return None,
        };
        let flops = if is_float { flops_per_component(op) * u64::from(first.width()) } else { 0 };
        Some(Self { name, span, flops })
    }

    /// A block's terminator, unless that is a plain jump.
    fn ending(block: &ir::Block) -> Option<Self> {
        let name = match block.terminator {
            ir::Terminator::Branch { .. } => "br",
            ir::Terminator::Switch { .. } => "switch",
            ir::Terminator::Return(_) => Self::RETURN,
            ir::Terminator::Jump(_) | ir::Terminator::Unreachable => return None,
        };
        Some(Self { name: name.into(), span: block.span, flops: 0 })
    }

    pub const RETURN: &str = "ret";
}

fn binary(op: BinaryOp, ty: Scalar) -> &'static str {
    let [float, signed, unsigned] = match op {
        BinaryOp::Add => ["fadd", "add", "add"],
        BinaryOp::Sub => ["fsub", "sub", "sub"],
        BinaryOp::Mul => ["fmul", "mul", "mul"],
        BinaryOp::Div => ["fdiv", "sdiv", "udiv"],
        BinaryOp::Rem => ["frem", "srem", "urem"],
        BinaryOp::And => return "and",
        BinaryOp::Or => return "or",
        BinaryOp::Xor => return "xor",
        BinaryOp::Shl => return "shl",
        BinaryOp::Shr => return if ty.is_signed() { "ashr" } else { "lshr" },
    };
    match ty {
        _ if ty.is_float() => float,
        _ if ty.is_signed() => signed,
        _ => unsigned,
    }
}

/// A pointer has no scalar type. A change of sign alone computes nothing.
fn conversion(from: Option<Scalar>, to: Option<Scalar>) -> Option<&'static str> {
    let Some(from) = from else { return Some("ptrtoint") };
    let Some(to) = to else { return Some("inttoptr") };
    Some(match (from.is_float(), to.is_float()) {
        (true, _) if to == Scalar::Bool => "fcmp",
        (false, _) if to == Scalar::Bool => "icmp",
        (true, false) if to.is_signed() => "fptosi",
        (true, false) => "fptoui",
        (false, true) if from.is_signed() => "sitofp",
        (false, true) => "uitofp",
        _ if from == Scalar::Bool => "zext",
        _ if from.bytes() == to.bytes() => return None,
        (true, true) if from.bytes() < to.bytes() => "fpext",
        (true, true) => "fptrunc",
        _ if from.bytes() > to.bytes() => "trunc",
        _ if from.is_signed() => "sext",
        _ => "zext",
    })
}

/// For an operation whose first operand is floating-point.
fn flops_per_component(op: &Op) -> u64 {
    match op {
        Op::Builtin(Builtin::Math(MathFn::Fma | MathFn::Mad) | Builtin::Geometric(GeometricFn::Dot), _) => 2,
        Op::Binary(..)
        | Op::Builtin(
            Builtin::Math(_) | Builtin::MathWithOutput(_) | Builtin::Common(_) | Builtin::Geometric(_),
            _,
        ) => 1,
        _ => 0,
    }
}
