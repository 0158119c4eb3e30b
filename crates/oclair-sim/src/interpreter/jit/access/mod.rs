//! Loads, stores and atomics. Each turns its index into a position `k` in its [`Window`], and gives up unless
//! every active lane's is inside.

mod load;
mod site;
mod store;
mod uniform;

use std::mem::offset_of;

use iced_x86::Code::{Ja_rel32_64, Je_rel32_64, Jne_rel32_64};
use iced_x86::Register::{EAX, ECX, RAX, RCX};
use oclair_ir::AddressSpace;

use self::site::Site;
use super::arithmetic::{AND, EQUAL, MUL, OR, SUB, Width};
use super::assembler::{Address, Assembler, Label};
use super::places;
use super::run::SideExit;
use super::stretch::Stretch;
use super::translate::Translator;
use super::vectors::Vector;
use super::window::{Geometry, Window};
use crate::interpreter::code::{AccessCode, Action, AddressCode, Code};
use crate::interpreter::mask::UNIT;
use crate::interpreter::registers::Operand;
use oclair_mir::ssa::ValueKind;

/// With the lanes of private memory, this keeps the pitch of a window within 32 bits.
const MAX_SCALE: u64 = 1 << 20;

/// The bytes of half a vector.
const QUAD: usize = 16;

pub fn is_possible(code: &Code, access: &AccessCode) -> bool {
    if !access.is_varying {
        return uniform::is_possible(access);
    }
    let is_of_a_known_kind = match &access.action {
        Action::Atomic(atomic) => {
            store::atomic_instruction(access, atomic).is_some() && !is_in(code, access, AddressSpace::Private)
        }
        _ => access.access.size == 4 || !is_in(code, access, AddressSpace::Private),
    };
    is_of_a_known_kind
        && matches!(access.region, Operand::Scalar(_))
        && (1..=MAX_SCALE).contains(&access.offset.scale)
}

/// Whether every region that an access can touch is known to lie in an address space.
fn is_in(code: &Code, access: &AccessCode, space: AddressSpace) -> bool {
    let lies_there = |&number: &u32| code.regions[number as usize].region.space == space;
    access.info.targets.as_ref().is_some_and(|targets| targets.iter().all(lies_there))
}

/// The size of the one word that a linear access moves, if it has one or packs into one.
fn single_word(access: &AccessCode) -> Option<usize> {
    let bytes = access.access.bytes();
    (access.access.count == 1 || matches!(bytes, 2 | 4)).then_some(bytes)
}

impl Translator<'_> {
    /// Has an access's window refreshed if its region or base has changed. Gives it, and where to jump if an index
    /// is outside it. That is all it takes to open a window that never changes, since it starts empty.
    fn open_window(
        &mut self,
        access: &AccessCode,
        base: Option<u32>,
        geometry: Geometry,
        give_up: Label,
    ) -> (Address, Label) {
        let (window, region) = (places::window(access.index), access.region.register().index);
        let key = |scalar, field| (self.read(scalar), window.plus(field));
        let keys = [
            Some(key(region, offset_of!(Window, region))),
            base.map(|base| key(base, offset_of!(Window, base))),
        ];
        let each_key = |assembler: &mut Assembler, then: &dyn Fn(&mut Assembler, Address)| {
            for (value, key) in keys.into_iter().flatten() {
                x86!(assembler, Mov_r64_rm64, RAX, value);
                then(assembler, key);
            }
        };
        let is_open = self.assembler.label();
        let set_keys = |assembler: &mut Assembler| {
            each_key(assembler, &|assembler, key| x86!(assembler, Mov_rm64_r64, key, RAX))
        };
        let refresh = self.exit_after(set_keys, SideExit::Refresh(access.index, geometry), Some(is_open));
        let check_keys = |assembler: &mut Assembler| {
            each_key(assembler, &|assembler, key| {
                x86!(assembler, Cmp_r64_rm64, RAX, key);
                assembler.jump_if(Jne_rel32_64, refresh);
            })
        };
        let if_outside = if self.constant(region).is_some() && base.is_none() {
            self.assembler.aside(|assembler| {
                check_keys(assembler);
                assembler.jump(give_up);
            })
        } else {
            check_keys(&mut self.assembler);
            give_up
        };
        self.assembler.bind(is_open);
        (window, if_outside)
    }

    /// Puts a uniform index with its bias in `rax`.
    fn load_uniform_index(&mut self, offset: &AddressCode) {
        let (index, bias) = (self.read(offset.index.register().index), self.read(offset.bias));
        x86!(self.assembler, Mov_r64_rm64, RAX, index);
        if !offset.is_wide && self.constant(offset.bias) != Some(0) {
            x86!(self.assembler, Add_r32_rm32, EAX, bias);
        }
    }

    fn give_up_unless_aligned(&mut self, value: iced_x86::Register, align: u32, give_up: Label) {
        if align > 1 {
            x86!(self.assembler, Test_rm32_imm32, value, (align - 1) as i32);
            self.assembler.jump_if(Jne_rel32_64, give_up);
        }
    }
}

impl Stretch<'_, '_> {
    pub fn access(&mut self, access: &AccessCode, lasts_until: u32) {
        if let Some(strays) = access.leaves_subobject {
            self.give_up_if(strays);
        }
        let site = self.site(access);
        match &access.action {
            Action::Load => self.load(access, site),
            Action::Store => self.store(access, site),
            Action::Atomic(atomic) => self.atomic(access, atomic, site, lasts_until),
        }
    }

    fn site(&mut self, access: &AccessCode) -> Site {
        let (code, frame, offset) = (self.translator.code, self.translator.frame, &access.offset);
        let is_interleaved = is_in(code, access, AddressSpace::Private);
        let scale = offset.scale as usize;
        let run_step = match single_word(access) {
            _ if is_interleaved => Some(0),
            word => word.filter(|size| size.is_multiple_of(scale)).map(|size| (size / scale) as u32),
        };
        let is_atomic = matches!(access.action, Action::Atomic(_));
        let align = access.access.align.max(if is_interleaved || is_atomic { 4 } else { 1 });
        let geometry = Geometry {
            constant: offset.constant,
            scale: scale as i64,
            is_wide: offset.is_wide,
            align,
            run_step,
            is_interleaved,
        };
        let base = (self.translator.constant(offset.base) != Some(0)).then_some(offset.base);
        let (window, if_outside) = self.translator.open_window(access, base, geometry, self.abandon);
        x86!(self.translator.assembler, Cmp_rm64_imm8, window.plus(offset_of!(Window, count)), 0);
        self.translator.assembler.jump_if(Je_rel32_64, if_outside);

        let unproven = if u32::from(offset.zeros) < align.ilog2() { align } else { 1 };
        let (index, step) = match offset.index {
            Operand::Scalar(_) => (self.uniform_index(offset, window, unproven), Some(0)),
            Operand::Lanes(..) if offset.is_wide => {
                (self.wide_index(offset, window, unproven), access.index_step)
            }
            Operand::Lanes(..) => (self.narrow_index(offset, window, unproven), access.index_step),
        };
        let differs_by_group =
            code.layout.is_shared() && !is_interleaved && !is_in(code, access, AddressSpace::Global);
        let group_of_unit = |unit: usize| code.lane_groups[unit / 2][0] as u8;
        Site {
            window,
            index,
            step,
            run_step,
            falls: frame
                .constant(std::array::from_fn(|lane| (lane as u32 * run_step.unwrap_or(0)).wrapping_neg())),
            scale,
            interleaving: is_interleaved.then_some(code.layout.lanes),
            groups: (differs_by_group
                && code.regions.iter().any(|it| it.region.space == AddressSpace::Local))
            .then(|| {
                frame.constant(bytemuck::cast(std::array::from_fn::<_, { 4 * UNIT }, _>(group_of_unit)))
            }),
            positions: frame.scratch(1),
            give_up: self.give_up,
        }
    }

    /// The window's shift is all of `k`, so the lanes have zeros.
    fn uniform_index(&mut self, offset: &AddressCode, window: Address, align: u32) -> Vector {
        let translator = &mut *self.translator;
        translator.load_uniform_index(offset);
        if offset.flip != 0 {
            x86!(translator.assembler, Add_rm32_imm32, EAX, offset.flip as i32);
        }
        x86!(translator.assembler, Imul_r32_rm32_imm32, ECX, EAX, offset.scale as i32);
        translator.give_up_unless_aligned(ECX, align, self.abandon);
        let assembler = &mut translator.assembler;
        x86!(assembler, Sub_r64_rm64, RAX, window.plus(offset_of!(Window, lowest)));
        x86!(assembler, Mov_r32_rm32, ECX, window.plus(offset_of!(Window, last)));
        x86!(assembler, Cmp_r64_rm64, RAX, RCX);
        assembler.jump_if(Ja_rel32_64, self.abandon);
        x86!(assembler, Mov_rm32_r32, window.plus(offset_of!(Window, shift)), EAX);
        self.steps.splat(Width::Narrow, 0)
    }

    fn narrow_index(&mut self, offset: &AddressCode, window: Address, align: u32) -> Vector {
        let bias = self.translator.read(offset.bias);
        let assembler = &mut self.translator.assembler;
        x86!(assembler, Mov_r32_imm32, EAX, offset.flip as i32);
        x86!(assembler, Add_r32_rm32, EAX, bias);
        x86!(assembler, Sub_r32_rm32, EAX, window.plus(offset_of!(Window, lowest)));
        x86!(assembler, Mov_rm32_r32, window.plus(offset_of!(Window, shift)), EAX);
        let [index, _] = self.lanes(offset.index);
        if align > 1 {
            let [bias, _] = self.lanes(Operand::Scalar(offset.bias));
            let biased = self.steps.commutative(iced_x86::Code::VEX_Vpaddd_ymm_ymm_ymmm256, index, bias);
            self.give_up_where_misaligned(biased, offset.scale, align);
        }
        index
    }

    /// The lanes have all of `k`, or all ones if that is too large, and the window's shift stays zero.
    fn wide_index(&mut self, offset: &AddressCode, window: Address, align: u32) -> Vector {
        let (index, lowest) = (
            self.lanes(offset.index),
            self.splat(ValueKind::Bits64, window.plus(offset_of!(Window, lowest))),
        );
        if align > 1 {
            let low = self.steps.low_words(index);
            self.give_up_where_misaligned(low, offset.scale, align);
        }
        let steps = &mut self.steps;
        let (lowest, zero) = (steps.at(lowest), steps.splat(Width::Narrow, 0));
        let position = index.map(|half| steps.binary(SUB[1], half, lowest));
        let (low, high) = (steps.low_words(position), steps.high_words(position));
        let is_small = steps.binary(EQUAL[0], high, zero);
        let is_large = steps.not(is_small);
        steps.binary(OR, low, is_large)
    }

    fn give_up_where_misaligned(&mut self, index: Vector, scale: u64, align: u32) {
        let steps = &mut self.steps;
        let [factor, low_bits, zero] =
            [scale, (align - 1).into(), 0].map(|bits| steps.splat(Width::Narrow, bits));
        let offset = if scale == 1 { index } else { steps.binary(MUL, index, factor) };
        let excess = steps.binary(AND, offset, low_bits);
        let is_aligned = steps.binary(EQUAL[0], excess, zero);
        let is_misaligned = steps.not(is_aligned);
        self.give_up_where(is_misaligned);
    }
}
