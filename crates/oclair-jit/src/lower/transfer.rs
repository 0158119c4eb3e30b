//! Moves the data of an access whose addresses have been checked. Its components are packed into *words*, each of which
//! is one number in a lane.

use oclair_ir::AtomicOp;
use oclair_mir::ssa::Primitive::*;
use oclair_mir::ssa::{self, Access, NodeId, ValueKind, access_operand};

use super::Lowerer;
use super::value::{Lanes, Value};
use crate::abi::{Address, Width};
use crate::exit::{Field, Results};
use crate::kernel::Storage;
use crate::lir::{Class, MAX_QUADS, Op, Operand, Packing, Pointer, QUAD_BYTES, Scattering, Var};

/// The first lane of each quad of a vector.
type Quads = [usize; MAX_QUADS];

#[derive(Clone)]
pub struct Transfer {
    pub storage: Storage,
    /// Whether it is made once, for all the vector's lanes.
    pub is_uniform: bool,
    pub action: Action,
    bytes: usize,
    /// What is written. A compare-and-swap has what it expects first.
    pub inputs: Vec<(Field, Value)>,
    /// The variables for what is read, and the components that they hold.
    pub outputs: Vec<(Field, Value)>,
    components: Vec<(NodeId, Field)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Load,
    Store,
    Atomic { op: AtomicOp, is_signed: bool },
}

impl Transfer {
    pub fn is_load(&self) -> bool {
        self.action == Action::Load
    }

    /// Whether other threads may use the memory.
    pub fn is_shared(&self) -> bool {
        matches!(self.storage, Storage::Linear { is_shared: true, .. })
    }

    pub fn is_atomic(&self) -> bool {
        matches!(self.action, Action::Atomic { .. })
    }
}

/// Lane `k`'s access starts `k * step + positions[k] * pitch` bytes from the pointer. Every lane's may be read.
#[derive(Clone, Copy)]
pub struct Addresses {
    pub pointer: Pointer,
    pub step: i64,
    /// A list in the frame, and its pitch.
    pub positions: Option<(Address, u64)>,
}

impl Addresses {
    pub fn strided(pointer: Pointer, step: i64) -> Self {
        Self { pointer, step, positions: None }
    }

    fn is_contiguous(&self, size: usize) -> bool {
        self.positions.is_none() && self.step == size as i64
    }
}

fn kind_of(field: Field) -> ValueKind {
    ValueKind::of_size(field.size as u8)
}

/// For a vector of a width that starts at a lane.
fn quads(width: Width, first: usize) -> Quads {
    std::array::from_fn(|quad| first + quad * QUAD_BYTES / width.bytes())
}

impl Lowerer<'_> {
    pub(super) fn prepare_transfer(
        &mut self,
        node: NodeId,
        access: Access,
        storage: Storage,
        has_one_address: bool,
    ) -> Transfer {
        let (size, bytes) = (usize::from(access.size), access.bytes());
        let field = |k: usize| Field { at: k * size, size };
        let operands = &self.mir[node].operands[access_operand::LEN..];
        let (action, written, components) = match self.mir[node].op {
            ssa::Op::Store(_) => (Action::Store, operands, Vec::new()),
            ssa::Op::Atomic(_, op, ty) => {
                let result = self.plan.kernel.accesses[&node].is_result_used.then_some((node, field(0)));
                (Action::Atomic { op, is_signed: ty.is_signed() }, &operands[..1], Vec::from_iter(result))
            }
            _ => {
                let components = self.plan.kernel.accesses[&node].components.iter();
                (Action::Load, &[][..], components.map(|&(k, node)| (node, field(k.into()))).collect())
            }
        };
        let may_have_junk = size < 4
            && written.iter().any(|&it| self.plan.known_bits.get(self.mir, it).max >> (8 * size) != 0);
        let written: Vec<_> = written.iter().enumerate().map(|(k, &it)| (field(k), self.value(it))).collect();
        let is_uniform = has_one_address
            && storage != Storage::Interleaved
            && !matches!(action, Action::Atomic { .. })
            && written.iter().all(|it| it.1.is_uniform);
        let word_size = match bytes {
            _ if is_uniform => size,
            _ if storage == Storage::Interleaved => bytes.min(4),
            1 | 2 | 4 | 8 => bytes,
            _ if size < 4 && bytes.is_multiple_of(4) => 4,
            _ => size,
        };
        let words = (0..bytes).step_by(word_size).map(|at| Field { at, size: word_size });
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        for word in words {
            if !written.is_empty() {
                let value = if is_uniform {
                    written[word.at / size].1
                } else {
                    self.repack(word, &written, may_have_junk)
                };
                let form =
                    if is_uniform { value } else { Value { lanes: Some(self.vectors(value)), ..value } };
                inputs.push((word, form));
            }
            if components.iter().any(|it| it.1.overlaps(word)) {
                let variables = match is_uniform {
                    true => Value {
                        lanes: (size >= 4).then(|| [[self.lir.variable(Class::Vector); 2]; _]),
                        ..Value::scalar(kind_of(word), self.lir.variable(Class::Scalar))
                    },
                    false => Value::lanes(kind_of(word), self.lane_variables(kind_of(word))),
                };
                outputs.push((word, variables));
            }
        }
        if let Action::Atomic { op: AtomicOp::CompareExchange, .. } = action {
            let new = self.value(operands[1]);
            inputs.push((field(0), Value { lanes: Some(self.vectors(new)), ..new }));
        }
        Transfer { storage, is_uniform, action, bytes, inputs, outputs, components }
    }

    /// Some bytes of an access, from values that have others. Those `may_have_junk` above their size.
    fn repack(&mut self, wanted: Field, given: &[(Field, Value)], may_have_junk: bool) -> Value {
        let mut whole = None;
        for &(field, value) in given.iter().filter(|it| it.0.overlaps(wanted)) {
            let (start, end) =
                (field.at.max(wanted.at), (field.at + field.size).min(wanted.at + wanted.size));
            // Shifts cost half as much on 32 bits.
            let (mut piece, mut skipped) = (value, 8 * (start - field.at) as u64);
            if field.size == 8 && wanted.size < 8 {
                piece = self.with_scalar(UnsignedShr, piece, skipped & 32);
                (piece, skipped) = (self.resize(piece, ValueKind::Bits32), skipped % 32);
            }
            piece = self.with_scalar(UnsignedShr, piece, skipped);
            if end - start < 4
                && (may_have_junk || skipped / 8 + ((end - start) as u64) < field.size.min(4) as u64)
            {
                piece = self.with_scalar(And, piece, (1u64 << (8 * (end - start))) - 1);
            }
            piece = self.resize(piece, kind_of(wanted));
            piece = self.with_scalar(Shl, piece, 8 * (start - wanted.at) as u64);
            whole = Some(whole.map_or(piece, |whole| self.binary(Or, whole, piece)));
        }
        whole.unwrap_or(Value::scalar(kind_of(wanted), 0))
    }

    pub(super) fn define_results(&mut self, transfer: &Transfer) {
        for &(node, field) in &transfer.components {
            let value = self.repack(field, &transfer.outputs, false);
            self.define(node, value);
        }
    }

    /// Where the lanes of the `k`th word pass through the frame.
    fn staging(&mut self, transfer: &Transfer, k: usize) -> Address {
        let words = transfer.inputs.len().max(transfer.outputs.len());
        self.lir.frame.scratch(Results::WORD_BYTES * words.next_power_of_two()).plus(k * Results::WORD_BYTES)
    }

    pub(super) fn interpret_access(&mut self, node: NodeId, transfer: &Transfer) {
        let results = Results {
            components: transfer
                .components
                .iter()
                .map(|&(it, field)| (self.plan.kernel.home(it), field))
                .collect(),
            words: transfer
                .outputs
                .iter()
                .enumerate()
                .map(|(k, it)| (self.staging(transfer, k), it.0))
                .collect(),
            is_uniform: transfer.is_uniform,
        };
        self.interpret(node, None, results);
        self.read_staged(transfer);
    }

    fn read_staged(&mut self, transfer: &Transfer) {
        for (k, &(word, variables)) in transfer.outputs.iter().enumerate() {
            let (from, size) = (self.staging(transfer, k).into(), word.width().bytes());
            match transfer.is_uniform {
                true => self.load_once(variables, size, from),
                false => self.load_word(variables, size, Addresses::strided(from, size as i64)),
            }
        }
    }

    fn load_once(&mut self, variables: Value, size: usize, from: Pointer) {
        if let Some(root) = variables.affine.and_then(|it| it.root) {
            let scalar = self.lir.load(size, from);
            self.lir.copy(root, scalar);
        }
        if let Some([[vector, _], ..]) = variables.lanes {
            let loaded = self.lir.load_vector(Packing::Broadcast(variables.width()), from);
            self.lir.copy(vector, loaded);
        }
    }

    /// The addresses of a word of each lane's access.
    pub(super) fn of_word(&self, transfer: &Transfer, addresses: Addresses, at: usize) -> Addresses {
        let spread = if transfer.storage == Storage::Interleaved { self.plan.kernel.lanes } else { 1 };
        Addresses { pointer: addresses.pointer.plus((at * spread) as i64), ..addresses }
    }

    /// Whether the `k`th word is one of four that move together, and are transposed.
    pub(super) fn is_in_quad(transfer: &Transfer, words: &[(Field, Value)], k: usize) -> bool {
        let quad = words[k].0.at / QUAD_BYTES;
        transfer.storage != Storage::Interleaved
            && words[k].0.size == 4
            && (quad + 1) * QUAD_BYTES <= transfer.bytes
            && words.iter().filter(|it| it.0.at / QUAD_BYTES == quad).count() > 1
    }

    pub(super) fn transfer(&mut self, transfer: &Transfer, addresses: Addresses) {
        if transfer.is_uniform {
            for &(word, variables) in &transfer.outputs {
                self.load_once(variables, word.size, addresses.pointer.plus(word.at as i64));
            }
            for &(word, value) in &transfer.inputs {
                let scalar = self.scalar(value);
                self.lir.store(word.size, addresses.pointer.plus(word.at as i64), scalar);
            }
            return;
        }
        match transfer.action {
            Action::Load => self.load(transfer, addresses),
            Action::Store => self.store(transfer, addresses),
            Action::Atomic { .. } => self.lane_by_lane(transfer, addresses),
        }
    }

    fn load(&mut self, transfer: &Transfer, addresses: Addresses) {
        let mut quad: Option<(usize, Vec<[Var; 4]>)> = None;
        for (k, &(word, variables)) in transfer.outputs.iter().enumerate() {
            let is_broadcast = addresses.positions.is_none() && addresses.step == 0;
            if is_broadcast || !Self::is_in_quad(transfer, &transfer.outputs, k) {
                self.load_word(variables, word.size, self.of_word(transfer, addresses, word.at));
                continue;
            }
            let at = word.at / QUAD_BYTES * QUAD_BYTES;
            let (_, columns) = quad.insert(
                quad.clone()
                    .filter(|it| it.0 == at)
                    .unwrap_or_else(|| (at, self.load_quads(self.of_word(transfer, addresses, at)))),
            );
            let (to, from) =
                (self.vectors(variables), self.make_pairs(|_, part| [columns[part][(word.at - at) / 4]; 2]));
            self.copy_lanes(Width::Narrow, to, from);
        }
    }

    /// For each part: the four words of the lanes' quads.
    pub(super) fn load_quads(&mut self, from: Addresses) -> Vec<[Var; 4]> {
        let parts = 0..self.parts;
        let load = |part| {
            let first = self.first_lane(Width::Narrow, part);
            let rows =
                [0, 1, 2, 3].map(|row| self.gather(from, QUAD_BYTES, quads(Width::Narrow, first + row)));
            (self.target.transpose)(&mut self.lir, rows)
        };
        parts.map(load).collect()
    }

    fn load_word(&mut self, variables: Value, size: usize, from: Addresses) {
        let (width, to) = (variables.width(), self.vectors(variables));
        for (k, vector) in self.each_vector(width, to).enumerate() {
            let quads = quads(width, self.first_lane(width, k));
            let loaded = match (from.positions, from.step) {
                _ if from.is_contiguous(size) => self.lir.load_vector(
                    Packing::Contiguous(size.min(4) as u8),
                    from.pointer.plus((quads[0] * size) as i64),
                ),
                (None, 0) if size >= 4 => self.lir.load_vector(Packing::Broadcast(width), from.pointer),
                (None, 0) => {
                    let scalar = self.lir.load(size, from.pointer);
                    self.lir.broadcast(width, scalar)
                }
                (None, step)
                    if size <= 4
                        && let Some(vector) = self.pick_bytes(from.pointer, step, size, quads) =>
                {
                    vector
                }
                _ => self.gather(from, size, quads),
            };
            self.lir.copy(vector, loaded);
        }
    }

    /// Where four lanes' words lie close together, loads them at once with the bytes between, and picks them out.
    fn pick_bytes(&mut self, pointer: Pointer, step: i64, size: usize, quads: Quads) -> Option<Var> {
        let (quad, last) = (QUAD_BYTES as i64, step * (self.lanes() as i64 - 1));
        let (start, end) = (last.min(0), last.max(0) + size as i64);
        if 3 * step.abs() + size as i64 > quad || end - start < quad {
            return None;
        }
        // Each load stays among the bytes that have been checked.
        let loads = quads.map(|lane| (step * lane as i64 + 3 * step.min(0)).clamp(start, end - quad));
        let choice = std::array::from_fn(|byte| {
            let (quad, lane, within) = (byte / QUAD_BYTES, byte % QUAD_BYTES / 4, byte % 4);
            let at = step * (quads[quad] + lane) as i64 + within as i64 - loads[quad];
            (within < size).then_some(at as u8)
        });
        let from = Addresses::strided(pointer.plus(start), 1);
        let all = self.gather(from, QUAD_BYTES, loads.map(|at| (at - start) as usize));
        Some((self.target.pick_bytes)(&mut self.lir, all, choice))
    }

    fn scattering(&mut self, addresses: Addresses, size: usize, quads: Quads) -> (Scattering, Operand) {
        let (indexing, [base, index]) = self.lir.indexing(addresses.pointer);
        let distance = self.lir.wide(Mul, index, u64::from(indexing.scale));
        let (positions, pitch) =
            addresses.positions.map_or((0, 0), |(list, pitch)| (list.offset as i32, pitch as i32));
        let (size, quads, offset) = (size as u8, quads.map(|it| it as u8), indexing.offset as i32);
        (
            Scattering { size, quads, offset, step: addresses.step as i32, positions, pitch },
            self.lir.wide(Add, base, distance),
        )
    }

    fn gather(&mut self, from: Addresses, size: usize, quads: Quads) -> Var {
        let (scattering, pointer) = self.scattering(from, size, quads);
        self.lir.compute(Class::Vector, Op::Gather(scattering), &[pointer])
    }

    fn scatter(&mut self, to: Addresses, size: usize, quads: Quads, vector: Var) {
        let (scattering, pointer) = self.scattering(to, size, quads);
        self.lir.effect(Op::Scatter(scattering), &[pointer, vector.into()]);
    }

    fn store(&mut self, transfer: &Transfer, addresses: Addresses) {
        let has_words = transfer.inputs.iter().all(|it| it.0.size >= 4);
        let is_contiguous = transfer.inputs.iter().all(|it| addresses.is_contiguous(it.0.size))
            && (has_words || self.target.truth_class() == Class::Mask);
        // Where no other thread can tell, inactive lanes write back what they have read.
        let is_masked = !has_words || transfer.is_shared();
        if is_contiguous && !is_masked && self.mask != self.entry_mask {
            return self.store_contiguous_lanes(transfer, addresses, false);
        }
        let (partial, done) = (self.lir.label(), self.lir.label());
        let is_partial = self.lir.narrow(NotEqual, self.mask, self.all_lanes());
        self.lir.branch(is_partial, true, partial);
        let outer = self.lir.start_arm();
        self.store_all_lanes(transfer, addresses);
        self.lir.end_arm(outer);
        // Lanes that have entered together have seldom diverged.
        let is_rare = self.mask == self.entry_mask;
        let outer = if is_rare {
            self.lir.start_cold(partial)
        } else {
            self.lir.jump(done);
            self.lir.place(partial);
            self.lir.start_arm()
        };
        match is_contiguous {
            true => self.store_contiguous_lanes(transfer, addresses, is_masked),
            false => self.lane_by_lane(transfer, addresses),
        }
        self.lir.jump(done);
        if is_rare {
            self.lir.end_cold(outer)
        } else {
            self.lir.end_arm(outer)
        }
        self.lir.place(done);
    }

    fn store_all_lanes(&mut self, transfer: &Transfer, addresses: Addresses) {
        for (k, &(word, value)) in transfer.inputs.iter().enumerate() {
            let (to, lanes) = (self.of_word(transfer, addresses, word.at), self.vectors(value));
            if !Self::is_in_quad(transfer, &transfer.inputs, k) {
                for (k, vector) in self.each_vector(word.width(), lanes).enumerate() {
                    let quads = quads(word.width(), self.first_lane(word.width(), k));
                    match to.is_contiguous(word.size) {
                        true => self.lir.store_vector(
                            word.size,
                            to.pointer.plus((quads[0] * word.size) as i64),
                            vector,
                        ),
                        false => self.scatter(to, word.size, quads, vector),
                    }
                }
            } else if word.at.is_multiple_of(QUAD_BYTES) {
                let columns: [Lanes; 4] = std::array::from_fn(|it| self.vectors(transfer.inputs[k + it].1));
                for part in 0..self.parts {
                    let rows = (self.target.transpose)(&mut self.lir, columns.map(|it| it[part][0]));
                    for (lane, row) in (self.first_lane(Width::Narrow, part)..).zip(rows) {
                        self.scatter(to, QUAD_BYTES, quads(Width::Narrow, lane), row);
                    }
                }
            }
        }
    }

    /// Writes the active lanes.
    fn store_contiguous_lanes(&mut self, transfer: &Transfer, addresses: Addresses, is_masked: bool) {
        for &(word, value) in &transfer.inputs {
            let (width, start) = (word.width(), self.of_word(transfer, addresses, word.at).pointer);
            let bytes = self.first_lane(width, 1) * word.size;
            let place = |k: usize| start.plus((k * bytes) as i64);
            if !is_masked {
                let old = self
                    .make_lanes(width, |this, _, k| this.lir.load_vector(Packing::Contiguous(4), place(k)));
                let merged = self.merge(value, Value::lanes(value.kind, old));
                (self.each_vector(width, merged).enumerate())
                    .for_each(|(k, it)| self.lir.store_vector(4, place(k), it));
                continue;
            }
            let (lanes, masks) = (self.vectors(value), self.truths(self.mask, width));
            for (k, (vector, mask)) in
                self.each_vector(width, lanes).zip(self.each_vector(width, masks)).enumerate()
            {
                let (indexing, [base, index]) = self.lir.indexing(place(k));
                self.lir.effect(
                    Op::StoreMasked(word.size as u8, indexing),
                    &[base, index, vector.into(), mask.into()],
                );
            }
        }
    }

    /// Puts a value in the frame, to be read lane by lane.
    pub(super) fn stage(&mut self, value: Value, to: Address) {
        let lanes = self.vectors(value);
        for (k, vector) in self.each_vector(value.width(), lanes).enumerate() {
            self.lir.effect(Op::Stage(to.plus(k * self.vector_bytes())), &[vector.into()]);
        }
    }

    /// A loop over the active lanes, lowest first.
    pub(super) fn lane_by_lane(&mut self, transfer: &Transfer, addresses: Addresses) {
        for (k, &(_, value)) in transfer.inputs.iter().enumerate().filter(|it| it.1.1.as_constant().is_none())
        {
            let to = self.staging(transfer, k);
            self.stage(value, to);
        }
        let (left, again) = (self.lir.variable(Class::Scalar), self.lir.label());
        self.lir.copy(left, self.mask);
        self.lir.start_loop();
        self.lir.place(again);
        let lane = self.lir.compute(Class::Scalar, Op::TrailingZeros, &[left.into()]);
        let mut pointer = addresses.pointer;
        let listed = (addresses.positions)
            .map(|(list, pitch)| (self.lir.load(4, Pointer::element(list, lane, 4)), pitch));
        for (index, scale) in
            [(lane.into(), addresses.step as u64)].into_iter().chain(listed).filter(|it| it.1 != 0)
        {
            let distance = self.lir.wide(Mul, pointer.index, pointer.scale);
            pointer = Pointer { base: self.lir.wide(Add, pointer.base, distance), index, scale, ..pointer };
        }
        let staged = |this: &mut Self, k, word: Field| {
            Pointer::element(this.staging(transfer, k), lane, word.width().bytes())
        };
        let place = |this: &Self, word: Field| {
            this.of_word(transfer, Addresses { pointer, ..addresses }, word.at).pointer
        };
        let (mut old, mut expected) = (None, Operand::ZERO);
        for (k, &(word, value)) in transfer.inputs.iter().enumerate() {
            let (from, to) = (staged(self, k, word), place(self, word));
            let given =
                value.as_constant().map_or_else(|| self.lir.load(word.width().bytes(), from), Operand::from);
            match transfer.action {
                Action::Atomic { op: AtomicOp::CompareExchange, .. } if k == 0 => expected = given,
                Action::Atomic { op: AtomicOp::CompareExchange, .. } => {
                    old = Some(self.compare_exchange(transfer, word, to, [expected, given]))
                }
                Action::Atomic { op, is_signed } => old = self.atomic(transfer, op, is_signed, to, given),
                _ => self.lir.store(word.size, to, given),
            }
        }
        for (k, &(word, _)) in transfer.outputs.iter().enumerate() {
            let (from, to) = (place(self, word), staged(self, k, word));
            let loaded = old.unwrap_or_else(|| self.lir.load(word.size, from));
            self.lir.store(word.width().bytes(), to, loaded);
        }
        self.lir.assign(left, Op::ClearLowestBit, &[left.into()]);
        self.lir.branch(left.into(), true, again);
        self.lir.end_loop();
        self.read_staged(transfer);
    }

    fn compare_exchange(
        &mut self,
        transfer: &Transfer,
        word: Field,
        at: Pointer,
        [expected, new]: [Operand; 2],
    ) -> Operand {
        if transfer.is_shared() {
            let (indexing, [base, index]) = self.lir.indexing(at);
            let op = Op::CompareExchange(word.width(), indexing);
            return self.lir.compute(Class::Scalar, op, &[base, index, expected, new]).into();
        }
        let old = self.lir.load(word.size, at);
        let succeeds = self.lir.apply(Equal.at(kind_of(word)), &[old, expected]);
        let kept = self.lir.apply(Select.at(kind_of(word)), &[succeeds, new, old]);
        self.lir.store(word.size, at, kept);
        old
    }

    /// Gives the old value, if that is wanted. It must be indivisible only if other threads share the memory.
    fn atomic(
        &mut self,
        transfer: &Transfer,
        op: AtomicOp,
        is_signed: bool,
        word: Pointer,
        given: Operand,
    ) -> Option<Operand> {
        if transfer.is_shared() {
            let given = if op == AtomicOp::Sub { self.lir.narrow(Sub, 0, given) } else { given };
            let (indexing, [base, index]) = self.lir.indexing(word);
            let (op, operands) = (Op::Atomic(op, indexing), [base, index, given]);
            if transfer.outputs.is_empty() {
                self.lir.effect(op, &operands);
                return None;
            }
            return Some(self.lir.compute(Class::Scalar, op, &operands).into());
        }
        let primitive = match (op, is_signed) {
            (AtomicOp::Add, _) => Add,
            (AtomicOp::Sub, _) => Sub,
            (AtomicOp::And, _) => And,
            (AtomicOp::Or, _) => Or,
            (AtomicOp::Xor, _) => Xor,
            (AtomicOp::Min, true) => SignedMin,
            (AtomicOp::Min, false) => UnsignedMin,
            (AtomicOp::Max, true) => SignedMax,
            (AtomicOp::Max, false) => UnsignedMax,
            _ => unreachable!("the plan leaves {op:?} to the interpreter"),
        };
        let old = self.lir.load(4, word);
        let new = self.lir.narrow(primitive, old, given);
        self.lir.store(4, word, new);
        Some(old)
    }
}
