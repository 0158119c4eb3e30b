//! Loads, stores and atomics. Each turns its index into a position in its [`BoundsWindow`], and takes a side exit
//! unless every active lane's is inside.

use std::mem::offset_of;

use oclair_mir::scalar::{Primitive, ValueKind};

use super::Lowerer;
use super::fusion::LoopBuilder;
use super::scalar::is_zero;
use crate::abi::Temporary::{self, A, B};
use crate::abi::{Address, Base, SCALAR_BYTES};
use crate::bounds::{AccessShape, BoundsWindow};
use crate::bytecode::{Access, Action, Definition, Offset, Register, Storage};
use crate::frame::FrameLayout;
use crate::lir::Width::{Narrow, Wide};
use crate::lir::{
    AccessSite, AluOp, Comparison, Component, Condition, Expression, Instruction, Label, SideExit, Statement,
    Value, VectorPlace,
};

/// With the lanes of private memory, this keeps the pitch of a window within 32 bits.
const MAX_SCALE: u64 = 1 << 20;

/// The address of a field of the window at an address.
macro_rules! field {
    ($window:expr, $field:ident) => {
        $window.plus(offset_of!(BoundsWindow, $field))
    };
}

/// The scale of a uniform offset, and its constant for an index that is extended by its sign and not flipped.
fn immediates(offset: &Offset) -> Option<[i32; 2]> {
    let constant = offset.constant.wrapping_add(offset.scale.wrapping_mul(offset.sign_flip.into()));
    Some([(offset.scale as i64).try_into().ok()?, (constant as i64).try_into().ok()?])
}

/// The size of the one word that an access moves, if it has one component or packs into one word.
fn single_word(access: &Access) -> Option<usize> {
    (access.count == 1 || matches!(access.bytes(), 2 | 4)).then_some(access.bytes())
}

fn interleaving(access: &Access) -> Option<usize> {
    if let Storage::Interleaved { lanes } = access.storage { Some(lanes) } else { None }
}

impl Lowerer<'_> {
    pub(super) fn can_compile(&self, access: &Access, is_varying: bool) -> bool {
        let is_simple = match access.action {
            Action::Atomic { .. } if !is_varying => return false,
            _ if !is_varying => return immediates(&access.offset).is_some(),
            // The interpreter does better when all lanes share an address.
            Action::Atomic { op, result, .. } => {
                access.size == 4
                    && interleaving(access).is_none()
                    && !matches!(access.offset.index, Register::Scalar(_))
                    && (self.target.can_compile_atomic)(op, result.is_some())
            }
            _ => access.size == 4 || interleaving(access).is_none(),
        };
        is_simple
            && matches!(access.region, Register::Scalar(_))
            && (1..=MAX_SCALE).contains(&access.offset.scale)
    }

    /// A load or a store that is the same in every lane. Its window counts in bytes.
    pub(super) fn uniform_access(&mut self, access: &Access, side_exit: Label) {
        let (offset, align) = (&access.offset, access.align);
        let Some([scale, constant]) = immediates(offset) else {
            return self.push(Instruction::Jump(side_exit));
        };
        if let Some(is_faulty) = access.is_faulty {
            self.jump_unless(is_zero(self.read(is_faulty.index())), side_exit);
        }
        let shape = AccessShape {
            constant: 0,
            scale: 1,
            is_wide: true,
            bytes: access.bytes(),
            align,
            is_atomic: false,
            contiguous_span: None,
            interleaving: None,
        };
        let (window, if_outside) = self.ensure_window(access, None, shape, side_exit);
        self.load_uniform_index(offset);
        if offset.sign_flip != 0 {
            self.alu(AluOp::SignExtend, Wide, A, A);
        }
        if scale != 1 {
            self.alu(AluOp::Mul, Wide, A, scale);
        }
        if self.constant(offset.base) != Some(0) {
            self.alu(AluOp::Add, Wide, A, self.read(offset.base));
        }
        if constant != 0 {
            self.alu(AluOp::Add, Wide, A, constant);
        }
        self.jump_unless(
            Condition::Compare(Comparison::Less, Wide, A.into(), field!(window, count).into()),
            if_outside,
        );
        let zeros = (self.constant(offset.base))
            .map_or(0, |base| (base | constant as u64).trailing_zeros().min(offset.trailing_zeros.into()));
        if zeros < align.ilog2() {
            self.exit_unless_aligned(A, align, side_exit);
        }
        self.alu(AluOp::Add, Wide, A, field!(window, start));

        let (size, word) = (access.size, |at| Address::new(Base::Temporary(A), at));
        match &access.action {
            Action::Load(components) => {
                for &(at, result) in components {
                    let to = self.write(result);
                    self.push(Instruction::Load { to: B, from: word(at), size });
                    self.push(Instruction::Store { to, from: B, size: SCALAR_BYTES });
                }
            }
            Action::Store(values) => {
                for (position, value) in values.iter().enumerate() {
                    self.push(Instruction::Load {
                        to: B,
                        from: self.read(value.index()),
                        size: SCALAR_BYTES,
                    });
                    self.push(Instruction::Store { to: word(position * size), from: B, size });
                }
            }
            Action::Atomic { .. } => unreachable!("a uniform atomic is interpreted"),
        }
    }

    /// Emits code that refreshes an access's window if its region or base has changed. Gives the window, and where to
    /// jump if an index is outside it. A window that never changes is refreshed only on that path: it starts empty, so
    /// its first bounds check fails.
    fn ensure_window(
        &mut self,
        access: &Access,
        base: Option<u32>,
        shape: AccessShape,
        side_exit: Label,
    ) -> (Address, Label) {
        let (window, region) = (FrameLayout::window(access.index), access.region.index());
        let region_key = (self.read(region), field!(window, region));
        let keys = [Some(region_key), base.map(|base| (self.read(base), field!(window, base)))]
            .into_iter()
            .flatten();
        let is_refreshed = self.new_label();
        let refresh = self.cold(|this| {
            keys.clone().for_each(|(value, key)| this.copy_scalar(value, key));
            this.exit_here(SideExit::RefreshBounds(access.index, shape), Some(is_refreshed));
        });
        let check_keys = |this: &mut Self| {
            for (value, key) in keys {
                this.push(Instruction::Load { to: A, from: value, size: SCALAR_BYTES });
                this.jump_unless(Condition::Compare(Comparison::Equal, Wide, A.into(), key.into()), refresh);
            }
        };
        let if_outside = if self.constant(region).is_some() && base.is_none() {
            self.cold(|this| {
                check_keys(this);
                this.push(Instruction::Jump(side_exit));
            })
        } else {
            check_keys(self);
            side_exit
        };
        self.place(is_refreshed);
        (window, if_outside)
    }

    /// Puts a uniform index with its bias in [`A`].
    fn load_uniform_index(&mut self, offset: &Offset) {
        self.push(Instruction::Load { to: A, from: self.read(offset.index.index()), size: SCALAR_BYTES });
        if !offset.is_wide && self.constant(offset.bias) != Some(0) {
            self.alu(AluOp::Add, Narrow, A, self.read(offset.bias));
        }
    }

    fn exit_unless_aligned(&mut self, offset: Temporary, align: u32, side_exit: Label) {
        self.jump_if(Condition::AnyBits(offset, align - 1), side_exit);
    }
}

impl LoopBuilder<'_, '_> {
    pub fn access(&mut self, access: &Access) {
        if let Some(is_faulty) = access.is_faulty {
            self.exit_if(is_faulty);
        }
        let site = self.site(access);
        match access.action {
            Action::Load(ref components) => self.load(access, site, components),
            Action::Store(ref registers) => self.store(access, site, registers),
            Action::Atomic { op, operand, result: definition } => {
                let (operand, result) = (self.read(operand), definition.map(|_| self.new_value()));
                let is_shared = matches!(access.storage, Storage::Linear { is_shared: true, .. });
                self.body.push(Statement::Atomic { site, op, operand, result, is_shared });
                definition
                    .into_iter()
                    .zip(result)
                    .for_each(|(definition, old)| self.write_value(definition, old));
            }
        }
    }

    fn load(&mut self, access: &Access, site: AccessSite, wanted: &[(usize, Definition)]) {
        let size = access.size;
        let values: Vec<_> = match single_word(access).filter(|_| !wanted.is_empty()) {
            _ if site.interleaving.is_some() && !wanted.is_empty() => {
                wanted.iter().map(|&(at, _)| self.load_word(site, size, at)).collect()
            }
            Some(bytes) => {
                let word = self.load_word(site, bytes, 0);
                wanted.iter().map(|&(at, _)| self.extract(word, bytes, at, size)).collect()
            }
            None => {
                let components: Vec<_> =
                    wanted.iter().map(|&(at, _)| Component { at, result: self.new_value() }).collect();
                let values = components.iter().map(|it| it.result).collect();
                self.body.push(Statement::LoadComponents { site, size, bytes: access.bytes(), components });
                values
            }
        };
        wanted.iter().zip(values).for_each(|(&(_, definition), value)| self.write_value(definition, value));
    }

    fn load_word(&mut self, site: AccessSite, size: usize, at: usize) -> Value {
        let result = self.new_value();
        self.body.push(Statement::LoadWord { site, size, at, result });
        result
    }

    /// The `size` bytes at an offset in a word.
    fn extract(&mut self, mut word: Value, word_size: usize, at: usize, size: usize) -> Value {
        if at > 0 {
            word = self.apply_with_constant(Primitive::UnsignedShr, word, 8 * at as u32);
        }
        if at + size == word_size { word } else { self.low_bytes(word, size) }
    }

    fn low_bytes(&mut self, word: Value, size: usize) -> Value {
        self.apply_with_constant(Primitive::And, word, (1 << (8 * size)) - 1)
    }

    fn store(&mut self, access: &Access, site: AccessSite, registers: &[Register]) {
        let values: Vec<_> = registers.iter().map(|&register| self.read(register)).collect();
        let statement = match single_word(access) {
            Some(size) if access.size < 4 => {
                Statement::StoreWord { site, size, value: self.pack(&values, access.size) }
            }
            Some(size) => Statement::StoreWord { site, size, value: values[0] },
            None => Statement::StoreComponents { site, size: access.size, values },
        };
        self.body.push(statement);
    }

    /// Components of fewer than four bytes as one word.
    fn pack(&mut self, values: &[Value], size: usize) -> Value {
        let first = self.low_bytes(values[0], size);
        values.iter().enumerate().skip(1).fold(first, |word, (position, &value)| {
            let field = self.low_bytes(value, size);
            let raised = self.apply_with_constant(Primitive::Shl, field, (8 * size * position) as u32);
            self.apply(Primitive::Or, ValueKind::Bits32, &[word, raised])
        })
    }

    fn site(&mut self, access: &Access) -> AccessSite {
        let (offset, interleaving) = (&access.offset, interleaving(access));
        let (scale, vector_lanes) = (offset.scale as usize, self.lowerer.target.vector_lanes);
        let contiguous_stride = match single_word(access) {
            _ if interleaving.is_some() => Some(0),
            word => word.filter(|size| size.is_multiple_of(scale)).map(|size| (size / scale) as u32),
        };
        let is_atomic = matches!(access.action, Action::Atomic { .. });
        let align = access.align.max(if interleaving.is_some() || is_atomic { 4 } else { 1 });
        let shape = AccessShape {
            constant: offset.constant,
            scale: scale as i64,
            is_wide: offset.is_wide,
            bytes: access.bytes(),
            align,
            is_atomic,
            contiguous_span: contiguous_stride.map(|stride| stride * (vector_lanes as u32 - 1)),
            interleaving,
        };
        let base = (self.lowerer.constant(offset.base) != Some(0)).then_some(offset.base);
        let (window, if_outside) = self.lowerer.ensure_window(access, base, shape, self.preheader_exit);
        self.lowerer.jump_if(is_zero(field!(window, count)), if_outside);

        let unproven = (u32::from(offset.trailing_zeros) < align.ilog2()).then_some(align);
        let (index, stride) = match offset.index {
            Register::Scalar(_) => (self.uniform_index(offset, window, unproven), Some(0)),
            _ if offset.is_wide => (self.wide_index(offset, window, unproven), offset.stride),
            _ => (self.narrow_index(offset, window, unproven), offset.stride),
        };
        let groups = matches!(access.storage, Storage::Linear { is_per_group: true, .. }).then(|| {
            let groups = self.lowerer.program.lane_groups.iter().step_by(vector_lanes);
            self.lowerer.function.frame.constant(&Vec::from_iter(groups.map(|&group| group as u8)))
        });
        AccessSite { window, index, stride, contiguous_stride, scale, interleaving, groups }
    }

    /// The window's shift is all of the position, so the lanes have zeros. `align` is what must still be checked.
    fn uniform_index(&mut self, offset: &Offset, window: Address, align: Option<u32>) -> Value {
        let (lowerer, side_exit) = (&mut *self.lowerer, self.preheader_exit);
        lowerer.load_uniform_index(offset);
        if offset.sign_flip != 0 {
            lowerer.alu(AluOp::Add, Narrow, A, offset.sign_flip as i32);
        }
        if let Some(align) = align {
            lowerer.alu(AluOp::Move, Narrow, B, A);
            lowerer.alu(AluOp::Mul, Narrow, B, offset.scale as i32);
            lowerer.exit_unless_aligned(B, align, side_exit);
        }
        lowerer.alu(AluOp::Sub, Wide, A, field!(window, lowest));
        lowerer.push(Instruction::Load {
            to: B,
            from: field!(window, last_position),
            size: size_of::<u32>(),
        });
        lowerer.jump_unless(Condition::Compare(Comparison::LessEqual, Wide, A.into(), B.into()), side_exit);
        lowerer.push(Instruction::Store { to: field!(window, shift), from: A, size: size_of::<u32>() });
        self.define(Expression::Constant(0))
    }

    fn narrow_index(&mut self, offset: &Offset, window: Address, align: Option<u32>) -> Value {
        let lowerer = &mut *self.lowerer;
        lowerer.alu(AluOp::Move, Narrow, A, offset.sign_flip as i32);
        lowerer.alu(AluOp::Add, Narrow, A, lowerer.read(offset.bias));
        lowerer.alu(AluOp::Sub, Narrow, A, field!(window, lowest));
        lowerer.push(Instruction::Store { to: field!(window, shift), from: A, size: size_of::<u32>() });
        let index = self.read(offset.index);
        if let Some(align) = align {
            let bias = self.read(Register::Scalar(offset.bias));
            let biased = self.apply(Primitive::Add, ValueKind::Bits32, &[index, bias]);
            self.exit_if_misaligned(biased, offset.scale, align);
        }
        index
    }

    /// The lanes have all of the position, or all ones if that is too large, and the window's shift stays zero.
    fn wide_index(&mut self, offset: &Offset, window: Address, align: Option<u32>) -> Value {
        let (index, lowest) =
            (self.read(offset.index), self.splat(ValueKind::Bits64, field!(window, lowest)));
        if let Some(align) = align {
            let low = self.apply(Primitive::Truncate, ValueKind::Bits64, &[index]);
            self.exit_if_misaligned(low, offset.scale, align);
        }
        let lowest = self.define(Expression::Read(VectorPlace::Splat(lowest)));
        let position = self.apply(Primitive::Sub, ValueKind::Bits64, &[index, lowest]);
        self.define(Expression::SaturatingTruncate(position))
    }

    fn exit_if_misaligned(&mut self, index: Value, scale: u64, align: u32) {
        let offset =
            if scale == 1 { index } else { self.apply_with_constant(Primitive::Mul, index, scale as u32) };
        let excess = self.apply_with_constant(Primitive::And, offset, align - 1);
        let is_misaligned = self.apply_with_constant(Primitive::NotEqual, excess, 0);
        self.body.push(Statement::ExitIf(is_misaligned));
    }
}
