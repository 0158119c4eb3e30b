//! Constants, specialisation constants and global variables, each read when it is first used.

use std::rc::Rc;

use oclair_ir::eval::{self, Components};
use oclair_ir::{self as ir, AddressSpace, GlobalId, Linkage, Relocation, Scalar, Span, sampler};
use rustc_hash::FxHashMap;
use smallvec::smallvec;
use spirv::{BuiltIn, Decoration, Op};

use crate::binary::{self, Id, Instruction};
use crate::error::{Result, ensure, invalid, unsupported};
use crate::reader::Reader;
use crate::reader::types::{Kind, Type, differ_only_in_sign};
use crate::{debug, names};

/// The most bytes that an initial value may spell out. A few nested constants can describe any number.
const MAX_INITIAL_BYTES: u64 = 256 << 20;

#[derive(Clone)]
pub enum Constant {
    /// A number, a vector or a handle; or a pointer that is made from a number.
    Bits(Components),
    Zero,
    Undefined,
    /// The parts of an array or a struct.
    Aggregate(Rc<[Id]>),
    /// So many bytes into a global.
    Address(GlobalId, i64),
    /// The address of a built-in variable, or of one of its components.
    Input(BuiltIn, Option<u64>),
}

#[derive(Default)]
pub struct Constants {
    known: FxHashMap<Id, (Rc<Type>, Constant)>,
    literals: FxHashMap<Id, GlobalId>,
    /// Initial values are read later, since they may point to their own variables.
    pending: Vec<(GlobalId, Id)>,
}

impl Reader<'_> {
    pub fn constant(&mut self, id: Id) -> Result<(Rc<Type>, Constant)> {
        if let Some(known) = self.constants.known.get(&id) {
            return Ok(known.clone());
        }
        let it = self.index.definition(id)?;
        ensure!(it.get(1) == Some(id), "%{id} is used as a value, but is {it}");
        let ty = self.ty(it.word(0)?)?;
        let constant = self.nested(1, |this| this.read_constant(id, &ty, it))?;
        self.constants.known.insert(id, (ty.clone(), constant.clone()));
        Ok((ty, constant))
    }

    pub fn integer_constant(&mut self, id: Id) -> Result<u64> {
        let (ty, constant) = self.constant(id)?;
        match (&ty.kind, constant) {
            (Kind::Numeric(_, 1), Constant::Bits(bits)) => Ok(bits[0]),
            (Kind::Numeric(_, 1), Constant::Zero | Constant::Undefined) => Ok(0),
            _ => Err(invalid!("%{id} is not a constant number")),
        }
    }

    fn read_constant(&mut self, id: Id, ty: &Type, it: Instruction<'_>) -> Result<Constant> {
        let given = self.index.decoration(id, Decoration::SpecId);
        let given = given.and_then(|number| self.options.specialisations.get(&number).copied());
        let scalar = |bits: u64| match ty.kind {
            Kind::Numeric(Scalar::Bool, 1) => Ok(Constant::Bits(smallvec![(bits != 0).into()])),
            Kind::Numeric(scalar, 1) => {
                Ok(Constant::Bits(smallvec![eval::integer_bits(scalar, bits.into())]))
            }
            _ => Err(invalid!("the type of {it} is not a scalar")),
        };
        match it.op().ok_or_else(|| it.unsupported())? {
            Op::Constant => scalar(binary::literal(it.rest(2))),
            Op::ConstantTrue => scalar(1),
            Op::ConstantFalse => scalar(0),
            Op::SpecConstant => scalar(given.unwrap_or(binary::literal(it.rest(2)))),
            Op::SpecConstantTrue => scalar(given.unwrap_or(1)),
            Op::SpecConstantFalse => scalar(given.unwrap_or(0)),
            Op::ConstantNull => Ok(Constant::Zero),
            Op::Undef => Ok(Constant::Undefined),
            Op::ConstantComposite | Op::SpecConstantComposite => self.composite(id, ty),
            Op::ConstantSampler => {
                ensure!(matches!(ty.kind, Kind::Sampler) && it.word(2)? <= 4, "{it} is not a sampler");
                let filter = if it.word(4)? == 0 { sampler::FILTER_NEAREST } else { sampler::FILTER_LINEAR };
                Ok(Constant::Bits(smallvec![(it.word(2)? << 1 | it.word(3)? & 1 | filter).into()]))
            }
            Op::SpecConstantOp => self.nested(8, |this| this.specialisation_operation(it)),
            Op::Variable => {
                let stored = self.pointee(ty)?;
                self.variable(id, ty, &stored, it.get(3))
            }
            Op::UntypedVariableKHR => {
                let stored = self.ty(it.word(3)?)?;
                self.variable(id, ty, &stored, it.get(4))
            }
            _ => Err(it.unsupported()),
        }
    }

    fn composite(&mut self, id: Id, ty: &Type) -> Result<Constant> {
        let parts = self.index.all_operands(id, 2)?;
        let count = match &ty.kind {
            Kind::Numeric(_, width) => u64::from(*width),
            Kind::Array(_, length) => *length,
            Kind::Struct(record) => record.members.len() as u64,
            _ => return Err(invalid!("the type of the composite %{id} has no parts")),
        };
        ensure!(parts.len() as u64 == count, "the composite %{id} has {} parts, not {count}", parts.len());
        let Kind::Numeric(scalar, _) = ty.kind else { return Ok(Constant::Aggregate(parts.into())) };
        let component = |&part| Ok(eval::integer_bits(scalar, self.integer_constant(part)?.into()));
        parts.iter().map(component).collect::<Result<_>>().map(Constant::Bits)
    }

    fn specialisation_operation(&mut self, it: Instruction<'_>) -> Result<Constant> {
        let (opcode, mut operands) = (it.word(2)?, [&it.operands[..2], it.rest(3)].concat());
        if opcode == Op::CompositeExtract as u32 {
            // Aggregates live in memory, so they are taken apart here.
            while let [_, _, whole, position, ..] = operands[..]
                && let (_, Constant::Aggregate(parts)) = self.constant(whole)?
            {
                operands[2] =
                    *parts.get(position as usize).ok_or_else(|| invalid!("{it} is out of range"))?;
                operands.remove(3);
            }
            if let [ty, _, part] = operands[..] {
                let (own, constant) = self.constant(part)?;
                ensure!(own.id == ty, "{it} has the wrong type");
                return Ok(constant);
            }
        }
        self.evaluate(Instruction { opcode, operands: &operands, ..it })
    }

    fn variable(&mut self, id: Id, pointer: &Type, stored: &Type, initial: Option<Id>) -> Result<Constant> {
        let Kind::Pointer(space, _) = pointer.kind else {
            return Err(invalid!("the variable %{id} is no pointer"));
        };
        if let Some(number) = self.index.decoration(id, Decoration::BuiltIn) {
            let input = BuiltIn::from_u32(number).ok_or_else(|| invalid!("there is no built-in {number}"))?;
            return Ok(Constant::Input(input, None));
        }
        // LLVM leaves the values that it copies into private arrays and structs in such variables.
        let space =
            if space == AddressSpace::Private && initial.is_some() { AddressSpace::Constant } else { space };
        let is_shared = !matches!(space, AddressSpace::Private | AddressSpace::Generic);
        ensure!(is_shared, "the variable %{id} is {space}, but outside every function");
        let ((symbol, linkage), declaration) = (self.linkage(id), self.declaration(id));
        // Linking goes by the name. LLVM calls a variable of a function `function.variable`, and a literal `.str`.
        let name = match &declaration {
            _ if linkage != Linkage::Internal => symbol,
            Some(declaration) => declaration.name.clone(),
            None if symbol.starts_with('.') => String::new(),
            None => names::readable(&symbol).rsplit(['.', ':', ' ']).next().unwrap_or_default().into(),
        };
        let span = declaration.as_ref().and_then(|it| self.span_of(it.line));
        let span = span.unwrap_or_else(|| self.span_without_line(&name));
        let is_in_function =
            declaration.as_ref().is_some_and(|it| debug::is_in_function(self.index, it.scope));
        let ty = self.source_type(stored, declaration.map(|it| it.ty));
        let global = ir::Global {
            name,
            ty,
            align: self.declared_align(id, stored),
            linkage,
            scope: is_in_function.then_some(span),
            ..unnamed(stored, space, span)
        };
        let global = self.module.globals.push(global);
        self.constants
            .pending
            .extend(initial.filter(|_| space != AddressSpace::Local).map(|it| (global, it)));
        Ok(Constant::Address(global, 0))
    }

    pub fn declared_align(&self, id: Id, ty: &Type) -> u64 {
        let declared = self.index.decoration(id, Decoration::Alignment).filter(|it| it.is_power_of_two());
        declared.map_or(ty.layout.align, u64::from)
    }

    /// A global that holds a constant aggregate.
    pub fn literal(&mut self, id: Id, ty: &Type, span: Span) -> GlobalId {
        *self.constants.literals.entry(id).or_insert_with(|| {
            let global = self.module.globals.push(unnamed(ty, AddressSpace::Constant, span));
            self.constants.pending.push((global, id));
            global
        })
    }

    /// Gives the globals that are known so far their initial values.
    pub fn initialise_globals(&mut self) -> Result {
        while let Some((global, value)) = self.constants.pending.pop() {
            let size = self.module.types.layout(self.module.globals[global].ty).size;
            let (ty, constant) = self.constant(value)?;
            ensure!(ty.layout.size == size, "the initial value %{value} has not the size of its variable");
            if size > MAX_INITIAL_BYTES && matches!(constant, Constant::Aggregate(_)) {
                return Err(unsupported!(
                    "the initial value %{value} has more than {MAX_INITIAL_BYTES} bytes"
                ));
            }
            self.write(global, 0, &ty, value)?;
        }
        Ok(())
    }

    /// Parts are written in the order of their offsets.
    fn write(&mut self, global: GlobalId, at: u64, expected: &Type, id: Id) -> Result {
        let (ty, constant) = self.constant(id)?;
        let is_alike = differ_only_in_sign(ty.value_type(), expected.value_type());
        ensure!(is_alike && ty.layout.size == expected.layout.size, "the constant %{id} has the wrong type");
        match constant {
            _ if ty.layout.size == 0 => {}
            Constant::Zero | Constant::Undefined => {}
            Constant::Bits(components) => {
                let size = ty.value_type().scalar().map_or(8, Scalar::bytes);
                let bytes = &mut self.module.globals[global].bytes;
                bytes.resize(at as usize, 0);
                bytes.extend(
                    components.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(size.into())),
                );
            }
            Constant::Aggregate(parts) => {
                for (&part, position) in parts.iter().zip(0..) {
                    let (expected, offset) = ty.part(position)?;
                    self.nested(1, |this| this.write(global, at + offset, &expected, part))?;
                }
            }
            Constant::Address(target, offset) => {
                self.module.globals[global].relocations.push(Relocation { at, target, offset });
            }
            Constant::Input(..) => return Err(invalid!("an initial value points to a built-in variable")),
        }
        Ok(())
    }
}

fn unnamed(ty: &Type, space: AddressSpace, span: Span) -> ir::Global {
    ir::Global {
        name: String::new(),
        ty: ty.stored,
        align: ty.layout.align,
        space,
        linkage: Linkage::Internal,
        bytes: Vec::new(),
        relocations: Vec::new(),
        span,
        scope: None,
    }
}
