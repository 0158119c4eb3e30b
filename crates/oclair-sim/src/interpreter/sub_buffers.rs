//! Accesses that leave a sub-buffer but stay inside its parent. They are faults, but a GPU carries them out.

use super::atomic::combine;
use super::code::{AccessCode, Action};
use super::machine::Machine;
use super::region::{Region, Storage};

impl Machine<'_> {
    /// Makes a lane's access in the parent of `region`, if it was dropped for lying outside `region`.
    #[cold]
    pub fn access_parent(&self, code: &AccessCode, region: &Region<'_>, offset: u64, lane: usize) {
        let (Some(buffer), Storage::Shared(own)) = (region.buffer, region.storage) else { return };
        // A run on a copy of memory must leave the original alone.
        let is_copy = own.host_pointer() != buffer.host_pointer();
        if is_copy || own.range(offset as usize, code.access.bytes()).is_some() {
            return;
        }
        let Some(bytes) =
            buffer.bytes_in_parent(offset.cast_signed(), code.access.bytes(), code.action.writes())
        else {
            return;
        };
        let (registers, size) = (&self.registers, usize::from(code.access.size));
        if let Action::Atomic(atomic) = &code.action {
            let [operand, replacement] = [0, 1].map(|k| registers.get(atomic.operands[k], lane));
            let change = |old| combine(atomic, old, operand, replacement);
            let old = if size == 4 { bytes.update::<4>(0, change) } else { bytes.update::<8>(0, change) };
            return registers.set(atomic.result, lane, old.unwrap_or(0));
        }
        for component in &code.components {
            let (operand, Some(place)) =
                (code.operand_of(component), bytes.range(component.at as usize, size))
            else {
                continue;
            };
            if code.action.writes() {
                place.write(&registers.get(operand, lane).to_le_bytes()[..size]);
            } else {
                let mut word = [0; 8];
                place.read(&mut word[..size]);
                registers.set(operand, lane, u64::from_le_bytes(word));
            }
        }
    }
}
