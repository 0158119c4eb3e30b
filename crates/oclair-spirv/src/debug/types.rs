//! The types of the source, which have the signs and the names that SPIR-V's own lack.

use oclair_ir::{AddressSpace, Layout, Member, Record, RecordId, Scalar, Type, TypeId, Types};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{NonsemanticShaderDebuginfo100Op as DebugOp, StorageClass};

use super::{Entry, MAX_CHAIN};
use crate::binary::Id;
use crate::index::{DebugFormat, Index};
use crate::names;

const MAX_DEPTH: usize = 48;

#[derive(Default)]
pub struct DebugTypes {
    known: FxHashMap<Id, Option<TypeId>>,
    /// The records whose members are still to be read, each with its `DebugTypeComposite`.
    unread: FxHashMap<RecordId, Id>,
    /// The records that are being read. One that holds itself loses that member.
    open: FxHashSet<RecordId>,
    pending: Vec<RecordId>,
    depth: usize,
}

/// What the qualifiers of a pointer and of its pointee say.
#[derive(Default)]
pub struct Qualifiers {
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
}

/// The entries from a type to what it is once typedefs, qualifiers and templates are left out.
fn layers(entry: Entry<'_>) -> impl Iterator<Item = Entry<'_>> {
    let inner = |entry: &Entry<'_>| match entry.op? {
        DebugOp::DebugTypeQualifier | DebugOp::DebugTypeTemplate => Some(0),
        DebugOp::DebugTypedef => Some(1),
        _ => None,
    };
    std::iter::successors(Some(entry), move |entry| entry.entry(inner(entry)?)).take(MAX_CHAIN)
}

impl DebugTypes {
    pub fn get(&mut self, index: &Index<'_>, types: &mut Types, id: Id) -> Option<TypeId> {
        let ty = self.shallow(index, types, id);
        while let Some(record) = self.pending.pop() {
            self.read_members(index, types, record);
        }
        ty
    }

    /// A type as the source spells it, without qualifiers.
    pub fn spelling(index: &Index<'_>, id: Id) -> Option<String> {
        let unqualified = |entry| layers(entry).find(|it| it.op != Some(DebugOp::DebugTypeQualifier));
        let outer = unqualified(Entry::at(index, id)?)?;
        let (named, star) = match outer.op? {
            DebugOp::DebugTypePointer => (unqualified(outer.entry(0)?)?, "*"),
            _ => (outer, ""),
        };
        let name =
            named.string(0).filter(|name| named.op == Some(DebugOp::DebugTypedef) && !name.is_empty())?;
        Some(name + star)
    }

    pub fn qualifiers(index: &Index<'_>, id: Id) -> Qualifiers {
        let has = |entry: Option<Entry<'_>>, code| {
            let mut all = entry.into_iter().flat_map(layers);
            all.any(|it| it.op == Some(DebugOp::DebugTypeQualifier) && it.number(1) == Some(code))
        };
        let outer = Entry::at(index, id);
        let pointer =
            outer.and_then(|it| layers(it).last()).filter(|it| it.op == Some(DebugOp::DebugTypePointer));
        let pointee = pointer.and_then(|it| it.entry(0));
        Qualifiers { is_const: has(pointee, 0), is_volatile: has(pointee, 1), is_restrict: has(outer, 2) }
    }

    /// The records that it mentions may still lack their members.
    fn shallow(&mut self, index: &Index<'_>, types: &mut Types, id: Id) -> Option<TypeId> {
        if let Some(&known) = self.known.get(&id) {
            return known;
        }
        self.depth += 1;
        let ty = if self.depth > MAX_DEPTH { None } else { self.translate(index, types, id) };
        self.depth -= 1;
        self.known.insert(id, ty);
        ty
    }

    fn translate(&mut self, index: &Index<'_>, types: &mut Types, id: Id) -> Option<TypeId> {
        let entry = Entry::at(index, id)?;
        let ty = match entry.op? {
            DebugOp::DebugTypeQualifier | DebugOp::DebugTypeTemplate => {
                return self.shallow(index, types, entry.id(0)?);
            }
            DebugOp::DebugTypedef => {
                let ty = self.shallow(index, types, entry.id(1)?)?;
                if let Type::Record(record) = types[ty] {
                    let name = &mut types.records[record].name;
                    *name = name.take().or(entry.string(0));
                }
                return Some(ty);
            }
            DebugOp::DebugTypeBasic => Type::Numeric(scalar(entry.number(2)?, entry.constant(1)?)?, 1),
            DebugOp::DebugTypeEnum => Type::Numeric(scalar(4, entry.constant(6)?)?, 1),
            DebugOp::DebugTypeVector => {
                let element = self.shallow(index, types, entry.id(0)?)?;
                let Type::Numeric(scalar, 1) = types[element] else { return None };
                Type::Numeric(scalar, entry.number(1).filter(|width| matches!(width, 2..=4 | 8 | 16))? as u8)
            }
            DebugOp::DebugTypePointer => Type::Pointer {
                pointee: self.shallow(index, types, entry.id(0)?).unwrap_or_else(|| types.intern(Type::Void)),
                space: match entry.number(1).and_then(StorageClass::from_u32) {
                    Some(StorageClass::CrossWorkgroup) => AddressSpace::Global,
                    Some(StorageClass::Workgroup) => AddressSpace::Local,
                    Some(StorageClass::UniformConstant) => AddressSpace::Constant,
                    Some(StorageClass::Function) => AddressSpace::Private,
                    _ => AddressSpace::Generic,
                },
            },
            DebugOp::DebugTypeArray => {
                // A length is a constant or the count of a subrange. Lower bounds follow, as zeros or nothing.
                let length = |at| entry.constant(at).or_else(|| entry.entry(at)?.constant(2));
                let lengths = (1..entry.operands.len().min(8)).filter_map(length).filter(|&it| it > 0);
                let element = self.shallow(index, types, entry.id(0)?)?;
                return Some(
                    lengths
                        .rev()
                        .fold(element, |element, length| types.intern(Type::Array { element, length })),
                );
            }
            DebugOp::DebugTypeComposite => {
                let name = entry.string(0).filter(|name| !name.is_empty()).map(|name| names::readable(&name));
                let layout = Layout { size: entry.constant(7).unwrap_or(0) / 8, align: 1 };
                let is_union = entry.number(1) == Some(2);
                let record = types.records.push(Record { name, is_union, members: Vec::new(), layout });
                self.unread.insert(record, id);
                self.pending.push(record);
                Type::Record(record)
            }
            _ => return None,
        };
        Some(types.intern(ty))
    }

    fn read_members(&mut self, index: &Index<'_>, types: &mut Types, record: RecordId) {
        let Some(entry) = self.unread.remove(&record).and_then(|id| Entry::at(index, id)) else { return };
        self.open.insert(record);
        let size = types.records[record].layout.size;
        let mut members: Vec<_> =
            (9..entry.operands.len()).filter_map(|at| self.member(index, types, entry.entry(at)?)).collect();
        members.retain(|it| it.offset.saturating_add(types.layout(it.ty).size) <= size);
        members.sort_by_key(|it| it.offset);
        let widest = members.iter().map(|it| types.layout(it.ty).align).max().unwrap_or(1);
        // The size and the offsets show whether it is packed.
        let all_bits = members.iter().fold(size | widest, |bits, it| {
            bits | (it.offset * u64::from(it.offset % types.layout(it.ty).align != 0))
        });
        let record_type = &mut types.records[record];
        (record_type.members, record_type.layout.align) = (members, 1 << all_bits.trailing_zeros());
        self.open.remove(&record);
    }

    /// Leaves out static members and bit fields.
    fn member(&mut self, index: &Index<'_>, types: &mut Types, entry: Entry<'_>) -> Option<Member> {
        let parent = usize::from(entry.format == DebugFormat::OpenCl100);
        let (name, ty, offset, bits) = match entry.op? {
            DebugOp::DebugTypeMember => {
                let name = entry.string(0).filter(|name| !name.is_empty());
                (name, entry.id(1)?, entry.constant(5 + parent)?, Some(entry.constant(6 + parent)?))
            }
            DebugOp::DebugTypeInheritance => (None, entry.id(parent)?, entry.constant(1 + parent)?, None),
            _ => return None,
        };
        let ty = self.shallow(index, types, ty)?;
        let inner =
            |&ty: &TypeId| if let Type::Array { element, .. } = types[ty] { Some(element) } else { None };
        if let Type::Record(held) = types[std::iter::successors(Some(ty), inner).last()?] {
            if self.open.contains(&held) || self.open.len() > MAX_DEPTH {
                return None;
            }
            self.read_members(index, types, held);
            // An empty base class takes no room.
            if bits.is_none() && types.records[held].members.is_empty() {
                return None;
            }
        }
        let is_whole = offset % 8 == 0 && bits.is_none_or(|bits| bits / 8 == types.layout(ty).size);
        is_whole.then_some(Member { name, ty, offset: offset / 8 })
    }
}

fn scalar(encoding: u32, bits: u64) -> Option<Scalar> {
    let unsigned = [Scalar::UChar, Scalar::UShort, Scalar::UInt, Scalar::ULong];
    let unsigned = unsigned.into_iter().find(|it| u64::from(it.bits()) == bits)?;
    match encoding {
        3 => {
            [Scalar::Half, Scalar::Float, Scalar::Double].into_iter().find(|it| it.bits() == unsigned.bits())
        }
        4 | 5 => Some(unsigned.to_signed()),
        _ => Some(unsigned),
    }
}
