//! Replaces each pointer by four integers: its object's number, its offset, the inner array that it is confined to, and
//! its offset in that. Most of them turn out to be constants.

use std::collections::BTreeSet;

use oclair_ir::BinaryOp::{Add, And, Mul, Or, Shr, Sub};
use oclair_ir::Scalar::{Bool, Long, UInt, ULong};
use oclair_ir::{AddressSpace, Builtin, Comparison, InnerArrayId, Module, Scalar, ValueType};
use rustc_hash::FxHashMap;

use super::inline::global_object;
use super::points_to::PointsTo;
use super::simplify::Replacements;
use crate::body::{
    Access, Body, Builder, Cfg, Instruction, Object, ObjectId, ObjectKind, Op, Operands, Targets, Value,
    inner_array,
};

type Parts = [Value; 4];

const PART_TYPES: [Scalar; 4] = [UInt, Long, Long, Long];

pub fn run(module: &Module, body: &mut Body, cfg: &Cfg) {
    let points_to = PointsTo::of(body, cfg);
    let (exposed, origin) = (points_to.exposed(body, cfg), body.blocks[Cfg::ENTRY].origin);
    let mut splitter = Splitter {
        module,
        builder: Builder { body, block: Cfg::ENTRY, origin },
        points_to,
        exposed,
        findable: None,
        parts: FxHashMap::default(),
        lists: FxHashMap::default(),
    };
    let (mut replacements, mut phis) = (Replacements::default(), Vec::new());
    for &block in &cfg.order {
        splitter.builder.block = block;
        for value in std::mem::take(&mut splitter.builder.body.blocks[block].instructions) {
            let instruction = splitter.builder.body[value].clone();
            splitter.builder.origin = instruction.origin;
            if instruction.ty == ValueType::Pointer {
                let parts = splitter.pointer(value, &instruction);
                splitter.parts.insert(value, parts);
                phis.extend((instruction.op == Op::Phi).then_some(value));
            } else if let Some(new) = splitter.user(&instruction) {
                replacements.add(value, new);
            } else {
                splitter.builder.body.blocks[block].instructions.push(value);
            }
        }
    }
    phis.into_iter().for_each(|phi| splitter.finish_phi(phi));
    replacements.apply(body, cfg);
}

struct Splitter<'a> {
    module: &'a Module,
    builder: Builder<'a>,
    points_to: PointsTo,
    exposed: BTreeSet<ObjectId>,
    /// The objects that an address can belong to.
    findable: Option<BTreeSet<ObjectId>>,
    parts: FxHashMap<Value, Parts>,
    lists: FxHashMap<BTreeSet<ObjectId>, Targets>,
}

impl Splitter<'_> {
    fn parts(&mut self, pointer: Value) -> Parts {
        let Op::Object(object) = self.builder.body[pointer].op else { return self.parts[&pointer] };
        let zero = self.builder.long(0);
        [self.number(object), zero, zero, zero]
    }

    fn number(&mut self, object: ObjectId) -> Value {
        self.builder.uint(object.index() as u32)
    }

    fn list(&mut self, objects: BTreeSet<ObjectId>) -> Targets {
        let lists = &mut self.builder.body.targets;
        *self.lists.entry(objects).or_insert_with_key(|objects| lists.push(objects.iter().copied().collect()))
    }

    fn targets(&mut self, pointer: Value) -> Targets {
        self.list(self.points_to.get(pointer).objects.clone())
    }

    /// The parts of an instruction's result, which is a pointer.
    fn pointer(&mut self, value: Value, instruction: &Instruction) -> Parts {
        let (operands, zero) = (&instruction.operands, self.builder.long(0));
        let mut parts = match instruction.op {
            Op::Index(stride) => {
                let [object, offset, inner, inner_offset] = self.parts(operands[0]);
                let (index, stride) =
                    (self.builder.convert(operands[1], Long), self.builder.long(stride.into()));
                let distance = self.builder.binary(Mul, index, stride);
                let [offset, inner_offset] =
                    [offset, inner_offset].map(|it| self.builder.binary(Add, it, distance));
                [object, offset, inner, inner_offset]
            }
            Op::Narrow(array) => self.narrow(operands[0], array),
            Op::Phi => PART_TYPES.map(|ty| self.builder.emit(Op::Phi, &[], ty.into())),
            Op::Select => {
                let [then, otherwise] = [operands[1], operands[2]].map(|it| self.parts(it));
                [0, 1, 2, 3].map(|part| self.builder.select(operands[0], then[part], otherwise[part]))
            }
            Op::Access(access) => {
                let address = self.access(access, operands, ULong.into());
                [zero, self.builder.convert(address, Long), zero, zero]
            }
            _ => [zero, self.builder.convert(operands[0], Long), zero, zero],
        };
        let pointees = self.points_to.get(value);
        if instruction.op != Op::Phi && !pointees.may_be_confined {
            parts[2..].fill(zero);
        }
        if instruction.op != Op::Phi
            && pointees.objects.len() == 1
            && let Some(&only) = pointees.objects.first()
        {
            parts[0] = self.number(only);
        }
        parts
    }

    fn finish_phi(&mut self, phi: Value) {
        let incoming: Vec<_> =
            self.builder.body[phi].operands.clone().into_iter().map(|it| self.parts(it)).collect();
        for (part, value) in self.parts[&phi].into_iter().enumerate() {
            self.builder.body.instructions[value].operands =
                incoming.iter().map(|parts| parts[part]).collect();
        }
    }

    /// If the array lies outside the pointer's present one, none of it may be accessed.
    fn narrow(&mut self, pointer: Value, array: InnerArrayId) -> Parts {
        let size = self.module.types.layout(self.module.inner_arrays[array].ty).size;
        let ([object, offset, ..], leaves) = (self.parts(pointer), self.leaves_inner(pointer, size));
        let [empty, whole] = [0, size].map(|size| self.builder.long(inner_array::pack(array, size).into()));
        [object, offset, self.builder.select(leaves, empty, whole), self.builder.long(0)]
    }

    /// Whether so many bytes at a pointer leave its inner array.
    fn leaves_inner(&mut self, pointer: Value, bytes: u64) -> Value {
        if !self.points_to.get(pointer).may_be_confined {
            return self.builder.body.zero(Bool.into());
        }
        let ([_, _, inner, offset], builder) = (self.parts(pointer), &mut self.builder);
        let [zero, id_bits, bytes] =
            [0, inner_array::ID_BITS.into(), bytes.into()].map(|it| builder.long(it));
        let room = builder.binary(Shr, inner, id_bits);
        let last = builder.binary(Sub, room, bytes);
        let (before, after) =
            (builder.compare(Comparison::Lt, offset, zero), builder.compare(Comparison::Gt, offset, last));
        let (is_confined, is_outside) =
            (builder.compare(Comparison::Ne, inner, zero), builder.binary(Or, before, after));
        builder.binary(And, is_confined, is_outside)
    }

    fn base(&mut self, object: Value, targets: Targets) -> Value {
        let body = &*self.builder.body;
        match body.targets[targets].iter().all(|&it| body.objects[it].is_nothing()) {
            true => self.builder.body.zero(ULong.into()),
            false => self.builder.emit(Op::Base(targets), &[object], ULong.into()),
        }
    }

    fn address(&mut self, pointer: Value) -> Value {
        let ([object, offset, ..], targets) = (self.parts(pointer), self.targets(pointer));
        let (base, offset) = (self.base(object, targets), self.builder.convert(offset, ULong));
        self.builder.binary(Add, base, offset)
    }

    /// Besides what the kernel exposes itself, the host or an earlier launch may have stored the address of whatever
    /// outlives a launch.
    fn findable(&mut self) -> BTreeSet<ObjectId> {
        let (module, objects) = (self.module, &mut self.builder.body.objects);
        let find_all = || {
            let pointed_to = BTreeSet::from_iter(
                module.globals.values().flat_map(|it| &it.relocations).map(|it| it.target),
            );
            let lasts = |id| {
                let global: &oclair_ir::Global = &module.globals[id];
                global.space != AddressSpace::Local && (!global.name.is_empty() || pointed_to.contains(&id))
            };
            let present = BTreeSet::from_iter(objects.values().map(|object| object.kind));
            let missing =
                module.globals.ids().filter(|&id| lasts(id) && !present.contains(&ObjectKind::Global(id)));
            objects.extend(missing.map(|id| global_object(module, id)));
            objects.push(Object::undeclared(ObjectKind::Indirect));
            let outlives = |object: &Object| match object.kind {
                ObjectKind::Global(id) => lasts(id),
                _ => object.space == AddressSpace::Global,
            };
            objects
                .iter()
                .filter(|(id, object)| outlives(object) || self.exposed.contains(id))
                .map(|it| it.0)
                .collect()
        };
        self.findable.get_or_insert_with(find_all).clone()
    }

    /// A pointer's object and offset, with the objects that it may be. An unknown one is looked up only now, since a
    /// pointer just past one buffer may be the start of the next.
    fn resolve(&mut self, pointer: Value) -> (Value, Value, Targets) {
        let ([object, offset, ..], mut objects) =
            (self.parts(pointer), self.points_to.get(pointer).objects.clone());
        if !objects.contains(&Object::UNKNOWN) {
            return (object, offset, self.list(objects));
        }
        let findable = self.findable();
        objects.extend(&findable);
        let (findable, address) = (self.list(findable), self.builder.convert(offset, ULong));
        let found = self.builder.emit(Op::Find(findable), &[address], UInt.into());
        let (base, unknown) = (self.base(found, findable), self.number(Object::UNKNOWN));
        let (base, is_unknown) =
            (self.builder.convert(base, Long), self.builder.compare(Comparison::Eq, object, unknown));
        let inside = self.builder.binary(Sub, offset, base);
        (
            self.builder.select(is_unknown, found, object),
            self.builder.select(is_unknown, inside, offset),
            self.list(objects),
        )
    }

    fn access(&mut self, mut access: Access, operands: &[Value], ty: ValueType) -> Value {
        let ((pointers, values), mut split) =
            (operands.split_at(access.action.place_count()), Operands::new());
        for (place, &pointer) in pointers.iter().enumerate() {
            let ((object, offset, targets), [.., inner, inner_offset]) =
                (self.resolve(pointer), self.parts(pointer));
            split.extend([object, offset, self.leaves_inner(pointer, access.bytes), inner, inner_offset]);
            access.targets[place] = Some(targets);
        }
        split.extend(
            values.iter().map(|&value| if self.is_pointer(value) { self.address(value) } else { value }),
        );
        self.builder.emit(Op::Access(access), &split, ty)
    }

    fn is_pointer(&self, value: Value) -> bool {
        self.builder.body[value].ty == ValueType::Pointer
    }

    /// What replaces an instruction that takes pointers, and gives none.
    fn user(&mut self, Instruction { op, operands, ty, .. }: &Instruction) -> Option<Value> {
        operands.iter().find(|&&operand| self.is_pointer(operand))?;
        Some(match *op {
            Op::Access(access) => self.access(access, operands, *ty),
            Op::Compare(comparison) => {
                let [a, b] = [operands[0], operands[1]].map(|it| self.parts(it));
                let objects = &self.points_to.get(operands[0]).objects;
                let is_one_object = objects.len() == 1 && *objects == self.points_to.get(operands[1]).objects;
                let [a, b] = match is_one_object {
                    true => [a[1], b[1]],
                    false => [operands[0], operands[1]].map(|it| self.address(it)),
                };
                self.builder.compare(comparison, a, b)
            }
            Op::Builtin(Builtin::PointsInto(space), _) => self.points_into(operands[0], space),
            Op::Builtin(..) => {
                let real = |&operand: &Value| {
                    if !self.is_pointer(operand) {
                        return operand;
                    }
                    let (object, offset, targets) = self.resolve(operand);
                    self.builder.emit(Op::Pointer(targets), &[object, offset], ValueType::Pointer)
                };
                let operands: Operands = operands.iter().map(real).collect();
                self.builder.emit(op.clone(), &operands, *ty)
            }
            _ => self.address(operands[0]),
        })
    }

    fn points_into(&mut self, pointer: Value, space: AddressSpace) -> Value {
        let ((number, _, targets), mut result) = (self.resolve(pointer), self.builder.body.zero(Bool.into()));
        for id in self.builder.body.targets[targets].clone() {
            let object = self.builder.body.objects[id];
            if object.space == space && !object.is_nothing() {
                let comparison =
                    if object.kind == ObjectKind::Indirect { Comparison::Ge } else { Comparison::Eq };
                let own = self.number(id);
                let is_it = self.builder.compare(comparison, number, own);
                result = self.builder.binary(Or, result, is_it);
            }
        }
        result
    }
}
