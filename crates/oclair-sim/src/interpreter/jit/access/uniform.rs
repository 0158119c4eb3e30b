//! Loads and stores that are the same in every lane. Their windows count in bytes.

use std::mem::offset_of;

use iced_x86::Code::{self, *};
use iced_x86::Register::{self, DL, DX, EAX, EDX, RAX, RDX};

use crate::interpreter::code::{AccessCode, Action, AddressCode};
use crate::interpreter::jit::assembler::{Address, Label};
use crate::interpreter::jit::translate::Translator;
use crate::interpreter::jit::window::{Geometry, Window};

pub fn is_possible(access: &AccessCode) -> bool {
    !matches!(access.action, Action::Atomic(_)) && immediates(&access.offset).is_some()
}

/// The scale, and the constant for an index that is extended by its sign and not flipped.
fn immediates(offset: &AddressCode) -> Option<[i32; 2]> {
    let constant = offset.constant.wrapping_add(offset.scale.wrapping_mul(offset.flip.into()));
    Some([(offset.scale as i64).try_into().ok()?, (constant as i64).try_into().ok()?])
}

/// The instruction that reads so many bytes into `rdx`, with zeros above.
pub fn load_word(size: usize) -> (Code, Register) {
    match size {
        1 => (Movzx_r32_rm8, EDX),
        2 => (Movzx_r32_rm16, EDX),
        4 => (Mov_r32_rm32, EDX),
        _ => (Mov_r64_rm64, RDX),
    }
}

/// The instruction that writes so many bytes of `rdx`.
pub fn store_word(size: usize) -> (Code, Register) {
    match size {
        1 => (Mov_rm8_r8, DL),
        2 => (Mov_rm16_r16, DX),
        4 => (Mov_rm32_r32, EDX),
        _ => (Mov_rm64_r64, RDX),
    }
}

impl Translator<'_> {
    pub fn uniform_access(&mut self, access: &AccessCode, give_up: Label) {
        let (offset, align) = (&access.offset, access.access.align);
        let Some([scale, constant]) = immediates(offset) else { return self.assembler.jump(give_up) };
        if let Some(strays) = access.leaves_subobject {
            self.give_up_if(strays.register().index, give_up);
        }
        let geometry =
            Geometry { constant: 0, scale: 1, is_wide: true, align, run_step: None, is_interleaved: false };
        let (window, if_outside) = self.open_window(access, None, geometry, give_up);
        self.load_uniform_index(offset);
        if offset.flip != 0 {
            x86!(self.assembler, Movsxd_r64_rm32, RAX, EAX);
        }
        match scale {
            1 => {}
            2.. if scale.count_ones() == 1 => x86!(self.assembler, Shl_rm64_imm8, RAX, scale.ilog2() as i32),
            _ => x86!(self.assembler, Imul_r64_rm64_imm32, RAX, RAX, scale),
        }
        if self.constant(offset.base) != Some(0) {
            let base = self.read(offset.base);
            x86!(self.assembler, Add_r64_rm64, RAX, base);
        }
        if constant != 0 {
            x86!(self.assembler, Add_rm64_imm32, RAX, constant);
        }
        x86!(self.assembler, Cmp_r64_rm64, RAX, window.plus(offset_of!(Window, count)));
        self.assembler.jump_if(Jae_rel32_64, if_outside);
        let zeros = self
            .constant(offset.base)
            .map_or(0, |base| (base | constant as u64).trailing_zeros().min(offset.zeros.into()));
        if zeros < align.ilog2() {
            self.give_up_unless_aligned(EAX, align, give_up);
        }
        x86!(self.assembler, Add_r64_rm64, RAX, window.plus(offset_of!(Window, start)));

        let ((load, loaded), (store, stored)) =
            (load_word(access.access.size.into()), store_word(access.access.size.into()));
        for part in &access.components {
            let word = Address::new(RAX).plus(part.at as usize);
            if access.action.writes() {
                let value = self.read(part.register.index);
                x86!(self.assembler, Mov_r64_rm64, RDX, value);
                self.assembler.put(store, &[word.into(), stored.into()]);
            } else {
                let result = self.write(part.register.index, part.lasts_until);
                self.assembler.put(load, &[loaded.into(), word.into()]);
                x86!(self.assembler, Mov_rm64_r64, result, RDX);
            }
        }
    }
}
