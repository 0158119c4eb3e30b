//! Loads and stores in global, constant and local memory. Each says whether every lane was inside.

use super::offsets::Pattern;
use super::{Index, Lanes, Offsets, Word};
use crate::engine::code::AccessCode;
use crate::engine::machine::Machine;
use crate::engine::mask::CHUNK;
use crate::engine::region::Linear;
use crate::memory::raw::Isa;

#[inline(always)]
pub fn load<W: Word, I: Index>(
    isa: impl Isa,
    machine: &Machine<'_>,
    code: &AccessCode,
    memory: Linear<'_>,
    offsets: &Offsets<'_, I>,
    lanes: &Lanes,
) -> bool {
    let (extent, ramp) = (code.access.bytes(), offsets.ramp(W::SIZE));
    // With nothing to load, nothing here looks at the bounds.
    let mut all_inside = !code.parts.is_empty();
    for part in &code.parts {
        let (at, result) = (part.at as usize, machine.registers.view(W::KIND, part.register));
        for chunk in machine.chunks {
            let bytes = memory.of_group(machine.group_of_chunk(chunk));
            let word_at = |offset: u64| W::load(bytes.range(offset as usize, extent)?, at);
            let whole = match offsets.pattern(chunk, ramp.as_ref()) {
                _ if !lanes.owns_chunks => None,
                Pattern::Run(offset) => match bytes.range(offset as usize, (CHUNK - 1) * W::SIZE + extent) {
                    Some(run) => run.load_chunk::<W, CHUNK>(isa, at),
                    None => None,
                },
                Pattern::Same(offset) => word_at(offset).map(|bits| [W::from_bits(bits); CHUNK]),
                Pattern::Scattered => None,
            };
            if let Some(words) = whole {
                result.set_chunk(chunk, words);
                continue;
            }
            for_each_lane!(lane in lanes.mask.0[chunk] => {
                let bits = word_at(offsets.of_lane(chunk, lane)).unwrap_or_else(|| {
                    std::hint::cold_path();
                    all_inside = false;
                    0
                });
                result.set(chunk, lane, bits);
            });
        }
    }
    all_inside
}

#[inline(always)]
pub fn store<W: Word, I: Index>(
    isa: impl Isa,
    machine: &Machine<'_>,
    code: &AccessCode,
    memory: Linear<'_>,
    offsets: &Offsets<'_, I>,
    lanes: &Lanes,
) -> bool {
    let (extent, ramp) = (code.access.bytes(), offsets.ramp(W::SIZE));
    let mut all_inside = true;
    for part in &code.parts {
        let (at, value) = (part.at as usize, machine.registers.view(W::KIND, part.register));
        for chunk in machine.chunks {
            let (bytes, mask) = (memory.of_group(machine.group_of_chunk(chunk)), lanes.mask.0[chunk]);
            if mask == u16::MAX
                && ramp.is_some()
                && let Pattern::Run(offset) = offsets.pattern(chunk, ramp.as_ref())
                && let Some(run) = bytes.range(offset as usize, (CHUNK - 1) * W::SIZE + extent)
            {
                run.store_chunk(isa, at, value.chunk::<W>(chunk));
                continue;
            }
            for_each_lane!(lane in mask => {
                match bytes.range(offsets.of_lane(chunk, lane) as usize, extent) {
                    Some(place) => _ = W::store(place, at, value.get(chunk, lane)),
                    None => {
                        std::hint::cold_path();
                        all_inside = false;
                    }
                }
            });
        }
    }
    all_inside
}
