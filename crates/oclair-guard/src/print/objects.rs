//! The memory that pointers point into: its declarations, addresses and extents.
//!
//! Only a buffer shows its real address to the kernel. Other objects get made-up addresses that lie far apart, since on
//! a GPU each address space counts from zero, and one variable ends where the next starts.

use std::collections::BTreeSet;
use std::fmt::Write;

use oclair_ir::{AddressSpace, GlobalId, Type, TypeId};

use super::function::Printer;
use super::types::{spell, unit_of};
use super::{Unit, list};
use crate::abi::{Word, extent};
use crate::body::{Object, ObjectId, ObjectKind, Op, Targets, Value};

const SPACING_BITS: u32 = 40;

/// What is added to the address of a `constant` argument.
const CONSTANT_START: u64 = 1 << 61;

/// No host has objects below this, so such an address is null with an offset.
const NULL_OFFSET_LIMIT: u64 = 4 << 20;

/// Program-scope variables have the first numbers, so that their addresses are the same in every kernel.
fn made_up_address(number: usize) -> u64 {
    (1 << 62) + ((number as u64) << SPACING_BITS)
}

fn variable_name(object: ObjectId, kind: ObjectKind) -> String {
    match kind {
        ObjectKind::Parameter(position) => format!("a{position}"),
        ObjectKind::Global(global) => format!("oclair_g{}", global.index()),
        ObjectKind::Variable(function, variable) => format!("v{}_{}", function.index(), variable.index()),
        _ => format!("v{}", object.index()),
    }
}

impl Unit<'_> {
    pub(super) fn global_definition(&self, id: GlobalId, align: u64) -> String {
        let global = &self.module.globals[id];
        let (size, mut bytes) = (self.module.types.layout(global.ty).size.max(1), global.bytes.clone());
        for pointer in &global.relocations {
            let (at, address) = (
                pointer.at as usize,
                made_up_address(pointer.target.index()).wrapping_add_signed(pointer.offset),
            );
            bytes.resize(bytes.len().max(at + 8), 0);
            bytes[at..at + 8].copy_from_slice(&address.to_le_bytes());
        }
        let (unit, unit_size) = unit_of(size | align | 4);
        let number = |bytes: &[u8]| {
            bytes.iter().rev().fold(0, |sum, &byte| sum << 8 | u32::from(byte)).to_string() + "u"
        };
        let values =
            if bytes.is_empty() { "0".into() } else { list(bytes.chunks(unit_size as usize).map(number)) };
        let (space, name) = (global.space, variable_name(Object::NULL, ObjectKind::Global(id)));
        format!(
            "{space} {unit} {name}[{}] __attribute__((aligned({align}))) = {{{values}}};\n",
            size / unit_size
        )
    }

    /// An element type for an object, as near to its own as can be, so that the vendor keeps it in registers.
    fn element_type(&self, ty: Option<TypeId>, size: u64, align: u64) -> (String, u64) {
        match ty.map(|ty| self.module.types[ty]) {
            Some(Type::Array { element, .. }) => self.element_type(Some(element), size, align),
            Some(Type::Numeric(scalar, width)) => {
                (spell(self.stored_scalar(scalar), width), oclair_ir::Layout::vector(scalar, width).size)
            }
            _ => unit_of(size | align | 4),
        }
    }
}

impl Printer<'_, '_> {
    /// Each object gets the alignment that its accesses need, so that a check of an offset is one of an address.
    pub fn declare_objects(&mut self) {
        let (body, is_strict) = (self.body, self.unit.options.is_strict);
        let targets_of = |value: Value| match body[value].op {
            Op::Access(access) => access.targets,
            Op::Pointer(targets) => [Some(targets), None],
            Op::Base(targets) | Op::Find(targets) if self.has_assembly => [Some(targets), None],
            _ => [None; 2],
        };
        let lists = BTreeSet::from_iter(body.values(self.code.cfg).flat_map(targets_of).flatten());
        let (mut names, mut zeroing) = (BTreeSet::new(), Vec::new());
        for id in BTreeSet::from_iter(lists.into_iter().flat_map(|targets| &body.targets[targets]).copied()) {
            let (Object { kind, space, ty, size, align }, name) =
                (body.objects[id], variable_name(id, body.objects[id].kind));
            let (size, needed) =
                (size.unwrap_or(0).max(1), align.max(self.alignments.get(&kind).copied().unwrap_or(1)));
            match kind {
                ObjectKind::Global(global) if space != AddressSpace::Local => {
                    let known = self.unit.globals.entry(global).or_default();
                    *known = needed.max(*known);
                }
                ObjectKind::Global(_) | ObjectKind::Variable(..) | ObjectKind::Temporary
                    if names.insert(name.clone()) =>
                {
                    let (element, element_size) = self.unit.element_type(ty, size, align);
                    let count = size.div_ceil(element_size);
                    let initial = if is_strict && space == AddressSpace::Private { " = {0}" } else { "" };
                    _ = writeln!(
                        self.declarations,
                        "    {space} {element} {name}[{count}] __attribute__((aligned({needed}))){initial};"
                    );
                    zeroing.extend((is_strict && space == AddressSpace::Local).then_some((name, count)));
                }
                _ => {}
            }
        }
        self.zero_local_memory(&zeroing);
    }

    /// A compiler may take a read of what was never written to give a different value at each use.
    fn zero_local_memory(&mut self, arrays: &[(String, u64)]) {
        if arrays.is_empty() {
            return;
        }
        let first = "(uint)((get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0))";
        let step = "(uint)(get_local_size(0) * get_local_size(1) * get_local_size(2))";
        for (name, count) in arrays {
            self.line(format!("for (uint i = {first}; i < {count}u; i += {step}) {name}[i] = 0;"));
        }
        self.line("barrier(CLK_LOCAL_MEM_FENCE);");
    }

    /// Picks one of several objects' expressions by the object's number.
    pub fn choose(
        &mut self,
        number: Value,
        objects: &[ObjectId],
        mut of: impl FnMut(&mut Self, ObjectId) -> String,
    ) -> String {
        let mut choices: Vec<_> = objects.iter().map(|&object| (object, of(self, object))).collect();
        let last = choices.pop().unwrap_or((Object::NULL, "0".into())).1;
        let others = choices.into_iter().filter(|(_, text)| *text != last);
        let tests: String =
            others.map(|(object, text)| format!("{} ? {text} : ", self.is_object(number, object))).collect();
        if tests.is_empty() { last } else { format!("({tests}{last})") }
    }

    pub fn is_object(&self, number: Value, object: ObjectId) -> String {
        let operator = if self.body.objects[object].kind == ObjectKind::Indirect { ">=" } else { "==" };
        format!("{} {operator} {}u", self.name(number), object.index())
    }

    /// The table's list of allocations.
    fn allocations(&self) -> String {
        format!("(table + {})", self.code.hidden.words.len() - self.code.hidden.by_value)
    }

    /// The address of the allocation that has a number, or with `part` 1 its extent.
    fn allocation(&self, number: &str, first: ObjectId, part: usize) -> String {
        format!("{}[2 * (ulong)({number} - {}u) + {}]", self.allocations(), first.index(), 1 + part)
    }

    /// A pointer to the first byte of an object, which has the number `number`.
    pub fn base(&self, number: Value, object: ObjectId) -> String {
        let Object { kind, space, size, .. } = self.body.objects[object];
        match kind {
            ObjectKind::Indirect => {
                format!("((global uchar *){})", self.allocation(&self.name(number), object, 0))
            }
            ObjectKind::Parameter(position) if size.is_some() => format!("((private uchar *)&a{position})"),
            _ => format!("(({space} uchar *){})", variable_name(object, kind)),
        }
    }

    pub fn extent(&self, number: Value, object: ObjectId) -> String {
        let Object { kind, space, size, .. } = self.body.objects[object];
        let flags =
            if space == AddressSpace::Constant { extent::UNWRITABLE | extent::IS_CONSTANT } else { 0 };
        match (kind, size) {
            (ObjectKind::Null, _) => "OCLAIR_IS_NULL".into(),
            (_, Some(size)) => format!("{:#x}ul", size.min(extent::SIZE) | flags),
            (ObjectKind::Parameter(position), _) if flags == 0 => self.word(Word::Extent(position)),
            (ObjectKind::Parameter(position), _) => {
                format!("({} | {flags:#x}ul)", self.word(Word::Extent(position)))
            }
            _ => self.allocation(&self.name(number), object, 1),
        }
    }

    pub fn lead(&self, object: ObjectId) -> String {
        match self.body.objects[object].kind {
            ObjectKind::Parameter(position) => self.word(Word::Lead(position)),
            _ => "0ul".into(),
        }
    }

    /// The address that the kernel sees for an object that has no made-up one.
    fn real_address(&self, number: Value, object: ObjectId) -> String {
        let address = format!("(ulong){}", self.base(number, object));
        match self.body.objects[object].space {
            // Constant memory may count from zero.
            AddressSpace::Constant if !self.has_assembly => {
                format!(
                    "({} & OCLAIR_IS_NULL ? 0 : {address} + {CONSTANT_START:#x}ul)",
                    self.extent(number, object)
                )
            }
            _ => address,
        }
    }

    /// `None` if the kernel sees the object's real address, as assembly must.
    fn made_up_address(&self, object: ObjectId) -> Option<u64> {
        let (Object { kind, space, .. }, globals) = (self.body.objects[object], &self.unit.module.globals);
        match kind {
            ObjectKind::Null | ObjectKind::Unknown => Some(0),
            ObjectKind::Global(global) => {
                let is_in_initialiser =
                    globals.values().flat_map(|it| &it.relocations).any(|it| it.target == global);
                (!self.has_assembly || is_in_initialiser).then(|| made_up_address(global.index()))
            }
            _ if matches!(space, AddressSpace::Global | AddressSpace::Constant) || self.has_assembly => None,
            _ => Some(made_up_address(globals.len() + object.index())),
        }
    }

    /// The address of the object that has a number, as a `ulong`.
    pub fn address(&mut self, number: Value, targets: Targets) -> String {
        self.choose(number, &self.body.targets[targets], |this, object| match this.made_up_address(object) {
            Some(address) => format!("{address:#x}ul"),
            None => this.real_address(number, object),
        })
    }

    /// Finds the object that an address lies in, or else the nearest, if that is near.
    pub fn find(&mut self, value: Value, targets: Targets) {
        let (found, address) = (self.name(value), self.name(self.body[value].operands[0]));
        let (null, unknown) = (Object::NULL.index(), Object::UNKNOWN.index());
        self.line(format!(
            "{found} = {address} + {NULL_OFFSET_LIMIT}ul < 2 * {NULL_OFFSET_LIMIT}ul ? {null}u : {unknown}u;"
        ));
        self.line("{ ulong best = ULONG_MAX, misfit;");
        for &object in self.body.targets[targets].iter().filter(|&&it| !self.body.objects[it].is_nothing()) {
            let mut number = format!("{}u", object.index());
            let misfit = if let Some(start) = self.made_up_address(object) {
                format!(
                    "({address} + {:#x}ul) >> {SPACING_BITS} == {:#x}ul ? 0 : ULONG_MAX",
                    1u64 << (SPACING_BITS - 1),
                    start >> SPACING_BITS
                )
            } else if self.body.objects[object].kind == ObjectKind::Indirect {
                let allocations = self.allocations();
                self.line(format!("uint nearest = {number} + oclair_search({allocations}, {address});"));
                number = "nearest".into();
                let [start, extent] = [0, 1].map(|part| self.allocation(&number, object, part));
                format!("{allocations}[0] == 0 ? ULONG_MAX : oclair_misfit({address}, {start}, {extent}, 0)")
            } else {
                let (base, extent) = (self.real_address(value, object), self.extent(value, object));
                format!("oclair_misfit({address}, {base}, {extent}, {})", self.lead(object))
            };
            self.line(format!("misfit = {misfit}; if (misfit < best) best = misfit, {found} = {number};"));
        }
        self.line("}");
    }
}
