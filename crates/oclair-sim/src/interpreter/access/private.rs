//! Loads and stores in private memory. Each returns whether every lane was in bounds.

use super::offsets::Pattern;
use super::{Index, Offsets, RegionLanes, Word};
use crate::interpreter::code::AccessCode;
use crate::interpreter::machine::Machine;
use crate::interpreter::mask::{CHUNK, Mask, SetBits};
use crate::interpreter::moves::blend;
use crate::interpreter::region::Interleaved;
use crate::memory::raw::Isa;

/// The offset that all of a chunk's lanes access, if they agree on it and it is aligned and in bounds.
#[inline(always)]
fn shared_offset<W: Word, I: Index>(
    memory: Interleaved<'_>,
    code: &AccessCode,
    offsets: &Offsets<'_, I>,
    chunk: usize,
) -> Option<usize> {
    match offsets.pattern(chunk, None) {
        Pattern::Uniform(offset)
            if memory.holds(offset, code.access.bytes())
                && (offset as usize).is_multiple_of(W::SIZE.min(4)) =>
        {
            Some(offset as usize)
        }
        _ => None,
    }
}

/// A chunk's copies of the 32 bits around `offset`.
#[inline(always)]
fn row(isa: impl Isa, memory: Interleaved<'_>, offset: usize, chunk: usize) -> [u32; CHUNK] {
    memory.words.load_chunk(isa, memory.position(offset & !3, chunk * CHUNK)).unwrap_or_default()
}

#[inline(always)]
pub fn load<W: Word, I: Index>(
    isa: impl Isa,
    machine: &Machine<'_>,
    code: &AccessCode,
    memory: Interleaved<'_>,
    offsets: &Offsets<'_, I>,
    lanes: &RegionLanes,
) -> bool {
    let mut rest = 0;
    for component in &code.components {
        let result = machine.registers.view(W::KIND, component.register);
        for chunk in machine.chunks {
            if lanes.owns_chunks
                && let Some(offset) = shared_offset::<W, I>(memory, code, offsets, chunk)
            {
                let offset = offset + component.at as usize;
                let low = row(isa, memory, offset, chunk);
                let high = if W::SIZE == 8 { row(isa, memory, offset + 4, chunk) } else { [0; CHUNK] };
                let shift = if W::SIZE < 4 { offset % 4 * 8 } else { 0 };
                let mut words = [W::from_bits(0); CHUNK];
                for lane in 0..CHUNK {
                    words[lane] = W::from_bits(u64::from(low[lane] >> shift) | u64::from(high[lane]) << 32);
                }
                result.set_chunk(chunk, words);
            } else {
                rest |= 1 << chunk;
            }
        }
    }
    // With nothing to load, nothing here has looked at the bounds.
    !code.components.is_empty()
        && (rest == 0 || by_lanes::<W, I, false>(machine, code, memory, lanes.mask.within(SetBits(rest))))
}

#[inline(always)]
pub fn store<W: Word, I: Index>(
    isa: impl Isa,
    machine: &Machine<'_>,
    code: &AccessCode,
    memory: Interleaved<'_>,
    offsets: &Offsets<'_, I>,
    lanes: &RegionLanes,
) -> bool {
    let mut rest = 0;
    for component in &code.components {
        let value = machine.registers.view(W::KIND, component.register);
        for chunk in machine.chunks {
            let mask = lanes.mask.0[chunk];
            if let Some(offset) = shared_offset::<W, I>(memory, code, offsets, chunk) {
                let (offset, words) = (offset + component.at as usize, value.chunk::<W>(chunk));
                let shift = if W::SIZE < 4 { offset % 4 * 8 } else { 0 };
                let kept_bits = !(u32::MAX >> (32 - 8 * W::SIZE.min(4)) << shift);
                for half in 0..W::SIZE.div_ceil(4) {
                    let old = row(isa, memory, offset + 4 * half, chunk);
                    let mut new = old;
                    for lane in 0..CHUNK {
                        new[lane] =
                            old[lane] & kept_bits | ((words[lane].to_bits() >> (32 * half)) as u32) << shift;
                    }
                    let position = memory.position((offset & !3) + 4 * half, chunk * CHUNK);
                    memory.words.store_chunk(isa, position, blend(mask, new, old));
                }
            } else {
                rest |= 1 << chunk;
            }
        }
    }
    rest == 0 || by_lanes::<W, I, true>(machine, code, memory, lanes.mask.within(SetBits(rest)))
}

#[inline(never)]
fn by_lanes<W: Word, I: Index, const STORES: bool>(
    machine: &Machine<'_>,
    code: &AccessCode,
    memory: Interleaved<'_>,
    lanes: Mask,
) -> bool {
    let offsets = Offsets::<I>::new(&code.offset, &machine.registers);
    let (mut all_inside, extent) = (true, code.access.bytes());
    for component in &code.components {
        let (at, value) = (component.at as usize, machine.registers.flat(component.register));
        lanes.for_each(
            #[inline(always)]
            |lane| {
                let offset = offsets.of_lane(lane);
                match memory.holds(offset, extent) {
                    true if STORES => memory.store::<W>(offset as usize + at, lane, value.get::<W>(lane)),
                    true => value.set::<W>(lane, memory.load::<W>(offset as usize + at, lane)),
                    false => {
                        std::hint::cold_path();
                        all_inside = false;
                        if !STORES {
                            value.set::<W>(lane, 0);
                        }
                    }
                }
            },
        );
    }
    all_inside
}
