//! SPIR-V's types, each read when it is first used.

use std::rc::Rc;

use oclair_ir::{
    self as ir, Access, AddressSpace, ImageShape, Layout, Member, Record, RecordLayout, Scalar, ValueType,
};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{AccessQualifier, Decoration, Dim, Op, StorageClass};

use crate::binary::{Id, Instruction};
use crate::error::{Result, ensure, invalid, unsupported};
use crate::reader::Reader;

pub struct Type {
    pub id: Id,
    pub kind: Kind,
    /// How memory holds it. A pointer leads to `void`, and integers have the likelier sign.
    pub stored: ir::TypeId,
    pub layout: Layout,
    /// The width of an integer that fills no scalar, as LLVM has for bit-fields and short copies. Its values lie in the
    /// next wider scalar, extended with zeros.
    pub odd_bits: Option<u32>,
}

pub enum Kind {
    Void,
    /// Integers have no sign in SPIR-V, and are unsigned here.
    Numeric(Scalar, u8),
    Pointer(AddressSpace, Option<Id>),
    Array(Rc<Type>, u64),
    Struct(Struct),
    Image(ImageShape),
    SampledImage(ImageShape),
    Sampler,
    Event,
}

pub struct Struct {
    /// Each with its offset.
    pub members: Vec<(Rc<Type>, u64)>,
    /// A union has become a struct of its widest member, so only the name tells.
    pub is_union: bool,
    /// The number or vector that it stands for, if it is one of the classes that C++ has for those.
    pub number: Option<ValueType>,
}

#[derive(Default)]
pub struct TypeTable {
    known: FxHashMap<Id, Rc<Type>>,
    /// The name of each struct's member at each offset, where debug information has given it.
    pub member_names: FxHashMap<(Id, u64), String>,
    described: FxHashSet<Id>,
    inner_arrays: FxHashMap<(String, bool, ir::TypeId), ir::InnerArrayId>,
}

impl Type {
    /// What an instruction of the IR gives for it, with unsigned integers. An aggregate is a pointer to its bytes.
    pub fn value_type(&self) -> ValueType {
        match self.kind {
            Kind::Void | Kind::SampledImage(_) => ValueType::Void,
            Kind::Numeric(scalar, width) => ValueType::Numeric(scalar, width),
            Kind::Pointer(..) | Kind::Array(..) | Kind::Struct(_) => ValueType::Pointer,
            Kind::Image(_) | Kind::Event => Scalar::ULong.into(),
            Kind::Sampler => Scalar::UInt.into(),
        }
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self.kind, Kind::Array(..) | Kind::Struct(_))
    }

    /// Adds the components of so many of it to a count of scalars of one type. It gives `None` if it holds anything else.
    fn add_components(&self, sum: Option<(Scalar, u64)>, copies: u64) -> Option<(Scalar, u64)> {
        let (scalar, width) = match &self.kind {
            &Kind::Numeric(scalar, width) if scalar != Scalar::Bool && self.odd_bits.is_none() => {
                (scalar, width)
            }
            Kind::Array(element, length) => return element.add_components(sum, copies.checked_mul(*length)?),
            &Kind::Struct(Struct { number: Some(ValueType::Numeric(scalar, width)), .. }) => (scalar, width),
            Kind::Struct(Struct { members, .. })
                if members.len() <= 2 && (1..=128).contains(&self.layout.size) =>
            {
                return members
                    .iter()
                    .try_fold(sum, |sum, (ty, _)| ty.add_components(sum, copies).map(Some))?;
            }
            _ => return None,
        };
        let (own, count) = sum.unwrap_or((scalar, 0));
        (own == scalar).then_some((scalar, count.checked_add(copies.checked_mul(width.into())?)?))
    }

    /// A member or an element of an aggregate, with its offset.
    pub fn part(&self, position: u64) -> Result<(Rc<Type>, u64)> {
        let part = match &self.kind {
            Kind::Array(element, length) if position < *length => {
                Some((element.clone(), element.layout.size.saturating_mul(position)))
            }
            Kind::Struct(record) => record.members.get(position as usize).cloned(),
            _ => None,
        };
        part.ok_or_else(|| invalid!("the type %{} has no part {position}", self.id))
    }
}

/// The same type with integers of the given sign.
pub fn with_sign(ty: ValueType, is_signed: bool) -> ValueType {
    match ty {
        ValueType::Numeric(scalar, width) if scalar.is_integer() => {
            ValueType::Numeric(if is_signed { scalar.to_signed() } else { scalar.to_unsigned() }, width)
        }
        other => other,
    }
}

/// Whether two types are the same to SPIR-V.
pub fn differ_only_in_sign(a: ValueType, b: ValueType) -> bool {
    with_sign(a, false) == with_sign(b, false)
}

pub fn address_space(class: u32) -> Result<AddressSpace> {
    Ok(match StorageClass::from_u32(class).ok_or_else(|| invalid!("there is no storage class {class}"))? {
        StorageClass::Function | StorageClass::Input => AddressSpace::Private,
        StorageClass::CrossWorkgroup | StorageClass::DeviceOnlyALTERA | StorageClass::HostOnlyALTERA => {
            AddressSpace::Global
        }
        StorageClass::UniformConstant => AddressSpace::Constant,
        StorageClass::Workgroup => AddressSpace::Local,
        StorageClass::Generic => AddressSpace::Generic,
        other => return Err(unsupported!("the device does not have the storage class `{other:?}`")),
    })
}

impl Reader<'_> {
    pub fn ty(&mut self, id: Id) -> Result<Rc<Type>> {
        if let Some(known) = self.types.known.get(&id) {
            return Ok(known.clone());
        }
        let it = self.index.definition(id)?;
        let (kind, stored) = self.nested(1, |this| this.read_type(id, it))?;
        let stored = self.module.types.intern(stored);
        let layout = self.module.types.layout(stored);
        let odd_bits =
            it.get(1).filter(|&bits| it.op() == Some(Op::TypeInt) && u64::from(bits) != 8 * layout.size);
        let ty = Rc::new(Type { id, kind, stored, layout, odd_bits });
        self.types.known.insert(id, ty.clone());
        Ok(ty)
    }

    /// What a pointer type points to.
    pub fn pointee(&mut self, pointer: &Type) -> Result<Rc<Type>> {
        let Kind::Pointer(_, Some(pointee)) = pointer.kind else {
            return Err(invalid!("the type %{} is not a pointer to a type", pointer.id));
        };
        self.ty(pointee)
    }

    pub fn inner_array(&mut self, name: String, is_row: bool, ty: ir::TypeId) -> ir::InnerArrayId {
        let known = self.types.inner_arrays.entry((name.clone(), is_row, ty));
        *known.or_insert_with(|| self.module.inner_arrays.push(ir::InnerArray { name, is_row, ty }))
    }

    fn read_type(&mut self, id: Id, it: Instruction<'_>) -> Result<(Kind, ir::Type)> {
        let numeric = |scalar: Scalar, width| {
            let is_likely_signed = scalar.is_integer() && scalar.bytes() >= 4;
            let stored = if is_likely_signed { scalar.to_signed() } else { scalar };
            (Kind::Numeric(scalar, width), ir::Type::Numeric(stored, width))
        };
        let scalar_of = |choices: &[Scalar], kind: &str| {
            let bits = it.word(1)?;
            let fits = |scalar: &&Scalar| {
                scalar.bits() == bits || scalar.is_integer() && (1..scalar.bits()).contains(&bits)
            };
            let scalar = choices.iter().find(fits);
            Ok(numeric(*scalar.ok_or_else(|| unsupported!("the device has no {kind} of {bits} bits"))?, 1))
        };
        Ok(match it.op().ok_or_else(|| it.unsupported())? {
            Op::TypeVoid | Op::TypeOpaque => (Kind::Void, ir::Type::Void),
            Op::TypeBool => numeric(Scalar::Bool, 1),
            Op::TypeInt => {
                scalar_of(&[Scalar::UChar, Scalar::UShort, Scalar::UInt, Scalar::ULong], "integers")?
            }
            Op::TypeFloat if it.get(2).is_some() => {
                return Err(unsupported!("the device has only IEEE 754 floats"));
            }
            Op::TypeFloat => scalar_of(&[Scalar::Half, Scalar::Float, Scalar::Double], "floats")?,
            Op::TypeVector if let Some(bits) = self.ty(it.word(1)?)?.odd_bits => {
                return Err(unsupported!("the device has no vectors of integers of {bits} bits"));
            }
            Op::TypeVector => match (&self.ty(it.word(1)?)?.kind, it.word(2)?) {
                (&Kind::Numeric(scalar, 1), width @ (1..=4 | 8 | 16)) => numeric(scalar, width as u8),
                (Kind::Numeric(_, 1), width) => return Err(invalid!("{it} has {width} components")),
                _ => return Err(unsupported!("the components of {it} are not numbers")),
            },
            op @ (Op::TypePointer | Op::TypeUntypedPointerKHR) => {
                let (space, void) = (address_space(it.word(1)?)?, self.module.types.intern(ir::Type::Void));
                let pointee = (op == Op::TypePointer).then(|| it.word(2)).transpose()?;
                (Kind::Pointer(space, pointee), ir::Type::Pointer { pointee: void, space })
            }
            op @ (Op::TypeArray | Op::TypeRuntimeArray) => {
                let element = self.ty(it.word(1)?)?;
                let length = if op == Op::TypeArray { self.integer_constant(it.word(2)?)? } else { 0 };
                let stored = ir::Type::Array { element: element.stored, length };
                (Kind::Array(element, length), stored)
            }
            Op::TypeStruct => self.read_struct(id)?,
            Op::TypeImage => {
                let (shape, access) = image(it)?;
                (Kind::Image(shape), ir::Type::Image(shape, access))
            }
            Op::TypeSampledImage => match self.ty(it.word(1)?)?.kind {
                Kind::Image(shape) => (Kind::SampledImage(shape), ir::Type::Void),
                _ => return Err(invalid!("{it} is not of an image")),
            },
            Op::TypeSampler => (Kind::Sampler, ir::Type::Sampler),
            Op::TypeEvent => (Kind::Event, ir::Type::Event),
            op if op != Op::TypeFunction && format!("{op:?}").starts_with("Type") => {
                return Err(it.unsupported());
            }
            _ => return Err(invalid!("%{id} is used as the type of data, but is {it}")),
        })
    }

    fn read_struct(&mut self, id: Id) -> Result<(Kind, ir::Type)> {
        let (is_packed, mut layout) = (self.index.has(id, Decoration::CPacked), RecordLayout::new(false));
        let mut members = Vec::new();
        for member in self.index.all_operands(id, 1)? {
            let ty = self.ty(member)?;
            let offset =
                layout.place(Layout { align: if is_packed { 1 } else { ty.layout.align }, ..ty.layout });
            members.push((ty, offset));
        }
        // LLVM calls them `struct.Node`, `class.sycl::range.12` and so on.
        let llvm_name = self.index.name(id).unwrap_or_default();
        let (tag, name) = llvm_name.split_once('.').unwrap_or(("", &llvm_name));
        let name = name.split('.').next().filter(|name| !name.is_empty()).map(str::to_owned);
        let number = name.as_deref().filter(|name| is_number_class(name)).and_then(|_| {
            let (scalar, count) =
                members.iter().try_fold(None, |sum, (ty, _)| ty.add_components(sum, 1).map(Some))??;
            matches!(count, 1..=4 | 8 | 16).then_some(ValueType::Numeric(scalar, count as u8))
        });
        let member = |(position, (ty, offset)): (usize, &(Rc<Type>, u64))| Member {
            name: Some(format!("_{position}")),
            ty: ty.stored,
            offset: *offset,
        };
        let stored = members.iter().enumerate().map(member).collect();
        let record = Record { name, is_union: false, members: stored, layout: layout.finish(1) };
        let stored = ir::Type::Record(self.module.types.records.push(record));
        Ok((Kind::Struct(Struct { members, is_union: tag == "union", number }), stored))
    }

    /// The type to give a variable or a parameter: that of its debug information, if that fits.
    pub fn source_type(&mut self, ty: &Type, debug_type: Option<Id>) -> ir::TypeId {
        let described =
            debug_type.and_then(|id| self.debug_types.get(self.index, &mut self.module.types, id));
        let types = &self.module.types;
        let described = described.filter(|&it| {
            let is_alike = match (types.value_type(it), types.value_type(ty.stored)) {
                (Some(a), Some(b)) => differ_only_in_sign(a, b),
                (a, b) => a == b,
            };
            let is_handle = matches!(ty.kind, Kind::Image(_) | Kind::Sampler | Kind::Event);
            is_alike && !is_handle && types.layout(it).size == ty.layout.size
        });
        described.inspect(|&it| self.learn_member_names(ty.id, it));
        let Kind::Pointer(space, own) = ty.kind else { return described.unwrap_or(ty.stored) };
        let pointee = match described.map(|it| self.module.types[it]) {
            Some(ir::Type::Pointer { pointee, .. }) => Some(pointee),
            // Bytes are what LLVM's pointers lead to if nothing says otherwise.
            _ => (own.and_then(|own| self.ty(own).ok()))
                .filter(|own| space != AddressSpace::Local || own.layout.size > 1)
                .map(|own| own.stored),
        };
        pointee.map_or(ty.stored, |pointee| self.module.types.intern(ir::Type::Pointer { pointee, space }))
    }

    /// Walks a type and its description side by side.
    fn learn_member_names(&mut self, id: Id, described: ir::TypeId) {
        let mut pending = vec![(id, described)];
        while let Some((id, described)) = pending.pop() {
            let Some(ty) = self.types.described.insert(id).then(|| self.ty(id).ok()).flatten() else {
                continue;
            };
            match (&ty.kind, self.module.types[described]) {
                (Kind::Pointer(_, Some(own)), ir::Type::Pointer { pointee, .. }) => {
                    pending.push((*own, pointee))
                }
                (Kind::Array(own, _), ir::Type::Array { element, .. }) => pending.push((own.id, element)),
                (Kind::Struct(own), ir::Type::Record(record)) => {
                    for member in &self.module.types.records[record].members {
                        let position = own.members.binary_search_by_key(&member.offset, |it| it.1);
                        pending.extend(position.ok().map(|at| (own.members[at].0.id, member.ty)));
                        let name = member.name.clone().map(|name| ((id, member.offset), name));
                        self.types.member_names.extend(name);
                    }
                }
                _ => {}
            }
        }
    }
}

/// By LLVM's name for the class, which has no template arguments.
fn is_number_class(name: &str) -> bool {
    let own = name.rsplit("::").next().unwrap_or_default();
    name.starts_with("sycl::") && matches!(own, "vec" | "marray" | "half" | "bfloat16")
        || name == "std::complex"
}

fn image(it: Instruction<'_>) -> Result<(ImageShape, Access)> {
    if it.word(3)? == 1 || it.word(5)? == 1 {
        return Err(unsupported!("the device has no depth images and no multisampled images"));
    }
    let shape = match (Dim::from_u32(it.word(2)?), it.word(4)? == 1) {
        (Some(Dim::Dim1D), false) => ImageShape::D1,
        (Some(Dim::Dim1D), true) => ImageShape::D1Array,
        (Some(Dim::DimBuffer), false) => ImageShape::D1Buffer,
        (Some(Dim::Dim2D), false) => ImageShape::D2,
        (Some(Dim::Dim2D), true) => ImageShape::D2Array,
        (Some(Dim::Dim3D), false) => ImageShape::D3,
        _ => return Err(invalid!("{it} has a shape that OpenCL lacks")),
    };
    ensure!(it.word(6)? != 1, "{it} is for shaders");
    let access = match it.get(8).and_then(AccessQualifier::from_u32) {
        Some(AccessQualifier::ReadOnly) | None => Access::ReadOnly,
        Some(AccessQualifier::WriteOnly) => Access::WriteOnly,
        Some(AccessQualifier::ReadWrite) => Access::ReadWrite,
    };
    Ok((shape, access))
}
