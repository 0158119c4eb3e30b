//! One entry point: its parameters, variables and control flow.

use std::fmt::Write;

use oclair_ir::{self as ir, AddressSpace, Type, Unroll, ValueType};
use rustc_hash::FxHashMap;

use super::types::unit_of;
use super::{KernelCode, Unit, list, unrolling};
use crate::Refusal;
use crate::abi::{KEYS_PER_INSTRUCTION, Word};
use crate::body::{BlockId, Body, Contraction, Dependence, ObjectKind, Op, Value};
use crate::proof::{Check, Proved};

pub struct Printer<'a, 'unit> {
    pub unit: &'a mut Unit<'unit>,
    pub code: KernelCode<'a>,
    pub body: &'a Body,
    /// The checks that are proved at least so far are left out.
    trusted: Proved,
    /// How to unroll the loops that these blocks start.
    unrolled: FxHashMap<BlockId, Unroll>,
    /// For each value, whether an address, a divisor or a branch depends on it.
    pub is_decisive: Vec<bool>,
    /// The greatest alignment that an access to each object needs.
    pub alignments: FxHashMap<ObjectKind, u64>,
    pub has_assembly: bool,
    /// Whether `FP_CONTRACT` is off for the whole kernel.
    never_contracts: bool,
    /// What comes before the first block.
    pub declarations: String,
    /// The variables that are computed there, by their expressions.
    hoisted: FxHashMap<String, String>,
    text: String,
    /// Faults that are yet to be recorded: for each, a condition and a statement.
    unrecorded: Vec<(String, String)>,
}

/// A call costs a GPU so many registers that fewer work-items run at once, so a few copies of the recorder are better.
const MAX_INLINE_RECORDS: usize = 24;

/// More would keep too many offsets in registers.
const MAX_UNRECORDED: usize = 8;

const CONTRACT_OFF: &str = "#pragma OPENCL FP_CONTRACT OFF";

impl<'a, 'unit> Printer<'a, 'unit> {
    pub fn new(unit: &'a mut Unit<'unit>, code: KernelCode<'a>, trusted: Proved) -> Self {
        let KernelCode { body, cfg, .. } = code;
        let is_decisive = Dependence::decisive_values(body, cfg);
        let mut alignments = FxHashMap::<_, u64>::default();
        for value in body.values(cfg) {
            let Op::Access(access) = body[value].op else { continue };
            for &object in access.targets.into_iter().flatten().flat_map(|targets| &body.targets[targets]) {
                let align = alignments.entry(body.objects[object].kind).or_default();
                *align = (*align).max(access.align.into());
            }
        }
        let contracts =
            |value: Value| matches!(body[value].op, Op::Float(_, it) if it != Contraction::Forbidden);
        let is_forbidden = |value: Value| matches!(body[value].op, Op::Float(_, Contraction::Forbidden));
        let never_contracts = !body.values(cfg).any(contracts) && body.values(cfg).any(is_forbidden);
        let (has_assembly, (declarations, hoisted, text)) = (!body.assemblies.is_empty(), Default::default());
        Self {
            unit,
            code,
            body,
            trusted,
            unrolled: unrolling::hints(&code, trusted),
            is_decisive,
            alignments,
            has_assembly,
            never_contracts,
            declarations,
            hoisted,
            text,
            unrecorded: Vec::new(),
        }
    }

    pub fn print(mut self, name: &str) -> Result<String, Refusal> {
        let KernelCode { kernel, cfg, hidden, .. } = self.code;
        let mut parameters: Vec<_> =
            (0..).zip(&kernel.parameters).map(|(position, it)| self.parameter(position, it)).collect();
        let words = self.unit.define(format!("oclair_{}_words", hidden.by_value), |_, name| {
            format!("typedef struct {{ ulong words[{}]; }} {name};\n", hidden.by_value)
        });
        parameters.extend(["global uint *restrict faults".into(), format!("{words} hidden")]);
        parameters.extend(hidden.has_table().then(|| "const global ulong *restrict table".into()));
        parameters.extend(self.unit.options.has_signal.then(|| "global uint *restrict signal".into()));

        self.declarations = format!("    const uint key = (uint){};\n", self.word(Word::Key));
        if self.unit.device.info.is_cpu {
            self.declarations += "    const ulong4 item = oclair_item();\n";
        }
        self.declare_objects();
        for (position, &block) in cfg.order.iter().enumerate() {
            self.block(block, cfg.order.get(position + 1).copied())?;
        }
        if self.text.matches("oclair_record(").count() > MAX_INLINE_RECORDS {
            self.text = self.text.replace("oclair_record(OCLAIR_SITE", "oclair_call_record(OCLAIR_SITE");
        }
        let pragma = if self.never_contracts { format!("{CONTRACT_OFF}\n") } else { String::new() };
        let (attributes, parameters) = (attributes(kernel), list(parameters));
        Ok(format!(
            "\nkernel {attributes}void {name}({parameters}) {{\n{pragma}{}{}}}\n",
            self.declarations, self.text
        ))
    }

    fn parameter(&mut self, position: u32, parameter: &ir::KernelParameter) -> String {
        let types = &self.unit.module.types;
        let restrict = if parameter.is_restrict && !self.unit.options.is_strict { "restrict " } else { "" };
        let ty = match types[parameter.ty] {
            // A driver aligns local memory for the type of its parameter.
            Type::Pointer { pointee, space: AddressSpace::Local } => {
                let needed = self.alignments.get(&ObjectKind::Parameter(position)).copied().unwrap_or(1);
                format!("local {} *{restrict}", unit_of(needed.max(types.layout(pointee).align)).0)
            }
            Type::Pointer { space, .. } => format!("{space} uchar *{restrict}"),
            Type::Numeric(scalar, width) => {
                format!("{} ", ValueType::Numeric(self.unit.stored_scalar(scalar), width))
            }
            Type::Image(shape, access) => format!("{access} {shape} "),
            Type::Sampler => "sampler_t ".into(),
            _ => {
                let ir::Layout { size, align } = types.layout(parameter.ty);
                self.unit.bytes(size, align) + " "
            }
        };
        format!("{ty}a{position}")
    }

    /// One of the words that the host passes.
    pub fn word(&self, word: Word) -> String {
        let hidden = self.code.hidden;
        match hidden.words.iter().position(|&it| it == word) {
            Some(at) if at < hidden.by_value => format!("hidden.words[{at}]"),
            Some(at) => format!("table[{}]", at - hidden.by_value),
            None => "0ul".into(),
        }
    }

    /// The arguments that tell the slow path which instruction calls it.
    pub fn site(&self, value: Value) -> String {
        format!("OCLAIR_SITE({}u)", value.index() as u32 * KEYS_PER_INSTRUCTION)
    }

    pub fn is_proved(&self, value: Value, check: Check) -> bool {
        self.code.proofs.get(value, check) >= self.trusted
    }

    /// A variable for an expression that depends only on the arguments.
    pub fn hoist(&mut self, ty: &str, expression: String) -> String {
        let name = format!("h{}", self.hoisted.len());
        let declare = |expression: &String| {
            _ = writeln!(self.declarations, "    const {ty} {name} = {expression};");
            name
        };
        self.hoisted.entry(expression).or_insert_with_key(declare).clone()
    }

    pub fn declare(&mut self, ty: ValueType, name: &str) {
        _ = writeln!(self.declarations, "    {} {name};", self.unit.type_name(ty));
    }

    pub fn line(&mut self, statement: impl AsRef<str>) {
        _ = writeln!(self.text, "    {}", statement.as_ref());
    }

    /// Records a fault with these details if a condition holds. That is put off, so that loads can be in flight together.
    pub fn record_if(&mut self, condition: String, value: Value, error: u32, details: &str) {
        let site = format!("OCLAIR_SITE({}u)", value.index() as u32 * KEYS_PER_INSTRUCTION + error);
        self.unrecorded.push((condition, format!("oclair_record({site}, {details});")));
    }

    /// Faults must be recorded in their order, so this comes before any that is not put off.
    pub fn record_pending(&mut self) {
        let pending = std::mem::take(&mut self.unrecorded);
        if !pending.is_empty() {
            let any =
                Vec::from_iter(pending.iter().map(|(condition, _)| format!("({condition})"))).join(" | ");
            self.line(format!("if (!OCLAIR_LIKELY(!({any}))) {{"));
            pending
                .iter()
                .for_each(|(condition, record)| self.line(format!("    if ({condition}) {record}")));
            self.line("}");
        }
    }

    pub fn refuse<T>(&self, value: Value, reason: &str) -> Result<T, Refusal> {
        Err(Refusal::at(&self.unit.module.sources, self.body[value].origin.span, reason))
    }

    /// A primary or postfix expression for a value.
    pub fn name(&self, value: Value) -> String {
        match self.body[value].op {
            Op::Constant(bits) => self.unit.constant(bits, self.body[value].ty),
            Op::Parameter(position) => format!("a{position}"),
            Op::Output(position) => format!("t{}_{position}", self.body[value].operands[0].index()),
            _ => self.in_sum(value).unwrap_or_else(|| format!("t{}", value.index())),
        }
    }

    pub fn names(&self, values: &[Value]) -> Vec<String> {
        values.iter().map(|&value| self.name(value)).collect()
    }

    fn block(&mut self, block: BlockId, next: Option<BlockId>) -> Result<(), Refusal> {
        let (body, number) = (self.body, block.index());
        _ = writeln!(self.text, "b{number}:;");
        if let Some(&unroll) = self.unrolled.get(&block) {
            // A compiler gives the hint to the jump from the end of this loop to its start, so the body can be elsewhere.
            let count = if let Unroll::By(count) = unroll { format!(" {count}") } else { String::new() };
            _ = writeln!(
                self.text,
                "#pragma unroll{count}\n    for (;;) {{ goto in{number}; again{number}:; }}\nin{number}:;"
            );
        }
        for &value in &body.blocks[block].instructions {
            let is_in_order =
                matches!(body[value].op, Op::Access(_) | Op::Binary(_)) || body[value].op.is_pure();
            if !is_in_order || self.unrecorded.len() >= MAX_UNRECORDED {
                self.record_pending();
            }
            self.instruction(value)?;
        }
        self.record_pending();
        self.exit(block, next);
        Ok(())
    }

    fn instruction(&mut self, value: Value) -> Result<(), Refusal> {
        let (instruction, name) = (&self.body[value], self.name(value));
        self.check_handles(value)?;
        if matches!(instruction.op, Op::Output(_) | Op::Pointer(_)) || self.in_sum(value).is_some() {
            return Ok(());
        } else if instruction.ty != ValueType::Void {
            self.declare(instruction.ty, &name);
        }
        match instruction.op {
            Op::Phi => {
                self.declare(instruction.ty, &format!("p{}", value.index()));
                self.line(format!("{name} = p{};", value.index()));
            }
            Op::Access(access) => self.access(value, access)?,
            Op::Base(targets) => {
                let address = self.address(instruction.operands[0], targets);
                self.line(format!("{name} = {address};"));
            }
            Op::Find(targets) => self.find(value, targets),
            Op::Builtin(builtin, alias) => self.builtin(value, builtin, alias)?,
            Op::External(function) => self.external(value, function),
            Op::Assembly(assembly) => self.assembly(value, &self.body.assemblies[assembly]),
            Op::Unreachable => self.line(format!("oclair_record({}, 0, 0, 0, 0, 0);", self.site(value))),
            Op::CheckFinite(calculation) => self.check_finite(value, calculation),
            Op::Agree => self.agree(value),
            Op::Float(_, Contraction::Forbidden) if !self.never_contracts => {
                self.line(format!("{{\n{CONTRACT_OFF}"));
                self.arithmetic(value)?;
                self.line("}");
            }
            _ => self.arithmetic(value)?,
        }
        Ok(())
    }

    /// Images and samplers are numbers in the IR, but in OpenCL C they can only be passed on.
    fn check_handles(&self, value: Value) -> Result<(), Refusal> {
        let is_handle = |&operand: &Value| {
            let Op::Parameter(position) = self.body[operand].op else { return false };
            let ty = self.unit.module.types[self.code.kernel.parameters[position as usize].ty];
            matches!(ty, Type::Image(..) | Type::Sampler)
        };
        if !matches!(self.body[value].op, Op::Builtin(..)) && self.body[value].operands.iter().any(is_handle)
        {
            return self.refuse(value, "an image or a sampler is chosen while the kernel runs");
        }
        Ok(())
    }

    fn exit(&mut self, from: BlockId, next: Option<BlockId>) {
        let (body, block) = (self.body, &self.body.blocks[from]);
        let mut successors = block.successors.to_vec();
        successors.sort_unstable();
        successors.dedup();
        // A phi is read only where its block starts, so it does no harm to set one for a branch that is not taken.
        for to in successors {
            let position =
                self.code.cfg.predecessors[to.index()].iter().take_while(|&&it| it != from).count();
            for &phi in body.blocks[to].instructions.iter().take_while(|&&it| body[it].op == Op::Phi) {
                self.line(format!("p{} = {};", phi.index(), self.name(body[phi].operands[position])));
            }
        }
        let jump = |to: BlockId| match self.unrolled.contains_key(&to) && self.code.cfg.is_back_edge(from, to)
        {
            true => format!("goto again{};", to.index()),
            false => format!("goto b{};", to.index()),
        };
        let statement = match (block.selector, &block.successors[..]) {
            (_, []) => "return;".into(),
            (_, &[only]) if Some(only) == next => return,
            (Some(condition), &[then, otherwise]) if block.cases.is_empty() => {
                format!("if ({}) {} else {}", self.name(condition), jump(then), jump(otherwise))
            }
            (Some(selector), &[ref targets @ .., default]) => {
                let case = |(&bits, &to)| {
                    format!("case {}: {} ", self.unit.constant(bits, body[selector].ty), jump(to))
                };
                let cases: String = block.cases.iter().zip(targets).map(case).collect();
                format!("switch ({}) {{ {cases}default: {} }}", self.name(selector), jump(default))
            }
            (None, &[first, ..]) => jump(first),
        };
        self.line(statement);
    }
}

fn attributes(kernel: &ir::Kernel) -> String {
    let local_size =
        kernel.required_local_size.map(|[x, y, z]| format!("reqd_work_group_size({x}, {y}, {z})"));
    let sub_group_size =
        kernel.required_sub_group_size.map(|size| format!("intel_reqd_sub_group_size({size})"));
    let hints = kernel.attributes.iter().filter(|it| it.starts_with("work_group_size_hint")).cloned();
    local_size
        .into_iter()
        .chain(sub_group_size)
        .chain(hints)
        .map(|it| format!("__attribute__(({it})) "))
        .collect()
}
