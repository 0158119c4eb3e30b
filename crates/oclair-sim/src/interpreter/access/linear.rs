//! Loads and stores in global, constant and local memory. Each returns whether every lane was in bounds.

use super::offsets::Pattern;
use super::{Index, Offsets, RegionLanes, Word};
use crate::interpreter::code::{AccessCode, AccessComponent};
use crate::interpreter::machine::Machine;
use crate::interpreter::mask::{CHUNK, Mask, SetBits};
use crate::interpreter::region::Linear;
use crate::interpreter::registers::Registers;
use crate::memory::raw::{Bytes, Isa};

/// Vectors of four 32-bit components are common enough to be moved a chunk at a time too.
const QUAD: usize = 4;

#[inline(always)]
fn is_quad<W: Word>(code: &AccessCode) -> bool {
    W::SIZE == 4 && usize::from(code.access.count) == QUAD
}

#[inline(always)]
pub fn load<W: Word, I: Index>(
    isa: impl Isa,
    machine: &Machine<'_>,
    code: &AccessCode,
    memory: Linear<'_>,
    offsets: &Offsets<'_, I>,
    lanes: &RegionLanes,
) -> bool {
    let (extent, ramp) = (code.access.bytes(), offsets.ramp(W::SIZE));
    // The chunks that need not be done lane by lane.
    let mut whole = SetBits(if lanes.owns_chunks { machine.chunks.0 } else { 0 });
    let mut done = 0;
    if let Some(ramp) =
        offsets.ramp(QUAD * W::SIZE).filter(|_| is_quad::<W>(code) && code.components.len() > 1)
    {
        for chunk in whole {
            let bytes = memory.of_group(machine.group_of_chunk(chunk));
            let Pattern::Contiguous(offset) = offsets.pattern(chunk, Some(&ramp)) else { continue };
            let Some(quads) = bytes.load_chunk::<[W; QUAD], CHUNK>(isa, offset as usize) else { continue };
            let mut components = [[W::from_bits(0); CHUNK]; QUAD];
            for (lane, quad) in quads.iter().enumerate() {
                for k in 0..QUAD {
                    components[k][lane] = quad[k];
                }
            }
            for component in &code.components {
                machine
                    .registers
                    .view(W::KIND, component.register)
                    .set_chunk(chunk, components[component.at as usize / W::SIZE % QUAD]);
            }
            done |= 1 << chunk;
        }
        whole.0 &= !done;
    }
    for component in &code.components {
        let (at, result) = (component.at as usize, machine.registers.view(W::KIND, component.register));
        // Chunks mostly behave alike, so if the first two are scattered, the rest are not tested.
        let mut misses_left = 2;
        for chunk in whole {
            let bytes = memory.of_group(machine.group_of_chunk(chunk));
            match offsets.pattern(chunk, ramp.as_ref()) {
                Pattern::Contiguous(offset)
                    if let Some(range) = bytes.range(offset as usize, (CHUNK - 1) * W::SIZE + extent)
                        && let Some(words) = range.load_chunk::<W, CHUNK>(isa, at) =>
                {
                    result.set_chunk(chunk, words);
                }
                Pattern::Uniform(offset)
                    if let Some(place) = bytes.range(offset as usize, extent)
                        && let Some(bits) = W::load(place, at) =>
                {
                    result.set_chunk(chunk, [W::from_bits(bits); CHUNK]);
                }
                _ => {
                    (whole.0, misses_left) = (whole.0 & !(1 << chunk), misses_left - 1);
                    if misses_left == 0 && whole.0 & ((1 << chunk) - 1) == 0 {
                        whole.0 = 0;
                        break;
                    }
                }
            }
        }
    }
    let rest = SetBits(machine.chunks.0 & !(whole.0 | done));
    // With nothing to load, nothing here has looked at the bounds.
    !code.components.is_empty()
        && (rest.0 == 0 || by_lanes::<W, I, false>(machine, code, memory, lanes.mask.within(rest)))
}

#[inline(always)]
pub fn store<W: Word, I: Index>(
    isa: impl Isa,
    machine: &Machine<'_>,
    code: &AccessCode,
    memory: Linear<'_>,
    offsets: &Offsets<'_, I>,
    lanes: &RegionLanes,
) -> bool {
    let mut rest = machine.chunks;
    let value = |k: usize| machine.registers.view(W::KIND, code.components[k].register);
    if code.components.len() == 1 || is_quad::<W>(code) {
        let (first, ramp) = (value(0), offsets.ramp(code.access.bytes()));
        for chunk in lanes.mask.full_chunks() {
            let bytes = memory.of_group(machine.group_of_chunk(chunk));
            let offset = match offsets.pattern(chunk, ramp.as_ref()) {
                Pattern::Contiguous(offset) => offset,
                // The last lane's value is the one that stays.
                Pattern::Uniform(offset) if !is_quad::<W>(code) => {
                    let stored = W::store(bytes, offset as usize, first.get(chunk, CHUNK - 1));
                    rest.0 &= !(u16::from(stored.is_some()) << chunk);
                    continue;
                }
                _ => continue,
            };
            let stored = if is_quad::<W>(code) {
                let components = [
                    first.chunk::<W>(chunk),
                    value(1).chunk(chunk),
                    value(2).chunk(chunk),
                    value(3).chunk(chunk),
                ];
                let mut quads = [[W::from_bits(0); QUAD]; CHUNK];
                for (lane, quad) in quads.iter_mut().enumerate() {
                    for k in 0..QUAD {
                        quad[k] = components[k][lane];
                    }
                }
                bytes.store_chunk(isa, offset as usize, quads)
            } else {
                bytes.store_chunk(isa, offset as usize, first.chunk::<W>(chunk))
            };
            rest.0 &= !(u16::from(stored.is_some()) << chunk);
        }
    }
    rest.0 == 0 || by_lanes::<W, I, true>(machine, code, memory, lanes.mask.within(rest))
}

/// Gathers and scatters. Hardware gathers are no faster, so this needs no vector instructions.
#[inline(never)]
fn by_lanes<W: Word, I: Index, const STORES: bool>(
    machine: &Machine<'_>,
    code: &AccessCode,
    memory: Linear<'_>,
    lanes: Mask,
) -> bool {
    let (quads, singles) = code.components.as_chunks::<QUAD>();
    let move_all = |bytes: Bytes<'_>, lanes: Mask| {
        let quads = quads.iter().map(|components| {
            move_components::<W, I, STORES, QUAD>(&machine.registers, code, components, bytes, lanes)
        });
        let singles = singles.iter().map(|&component| {
            move_components::<W, I, STORES, 1>(&machine.registers, code, &[component], bytes, lanes)
        });
        quads.chain(singles).fold(true, |all, is_inside| all & is_inside)
    };
    if !memory.differs_by_group() {
        return move_all(memory.of_group(0), lanes);
    }
    let chunks_per_group = machine.code.layout.group_stride / CHUNK;
    let of_group = |group: usize| {
        lanes.within(SetBits((((1u32 << chunks_per_group) - 1) << (group * chunks_per_group)) as u16))
    };
    (0..machine.groups.count)
        .fold(true, |all, group| all & move_all(memory.of_group(group as u32), of_group(group)))
}

#[inline(never)]
fn move_components<W: Word, I: Index, const STORES: bool, const N: usize>(
    registers: &Registers,
    code: &AccessCode,
    components: &[AccessComponent; N],
    bytes: Bytes<'_>,
    lanes: Mask,
) -> bool {
    let offsets = Offsets::<I>::new(&code.offset, registers);
    let values = components.map(|component| registers.flat(component.register));
    let bounds =
        components.map(|component| bytes.hoist_bounds(component.at as usize, code.access.bytes(), W::SIZE));
    let (mut all_inside, mut lanes) = (true, lanes);
    // Whole chunks have a loop without a mask. One with a lane out of bounds is done again.
    for chunk in lanes.full_chunks().take_while(|_| N == 1) {
        let (view, bounds) = (registers.view(W::KIND, components[0].register), bounds[0]);
        let mut words = if STORES { view.chunk::<W>(chunk) } else { [W::from_bits(0); CHUNK] };
        let is_done = offsets.each_in(
            chunk,
            #[inline(always)]
            |lane, offset| match bounds.get(offset as usize) {
                Some(place) if STORES => W::store(place, 0, words[lane].to_bits()),
                place => place.and_then(|it| W::load(it, 0)).map(|bits| words[lane] = W::from_bits(bits)),
            },
        );
        if is_done.is_none() {
            break;
        }
        if !STORES {
            view.set_chunk(chunk, words);
        }
        lanes.0[chunk] = 0;
    }
    lanes.for_each(
        #[inline(always)]
        |lane| {
            let offset = offsets.of_lane(lane) as usize;
            for (value, bounds) in values.iter().zip(&bounds) {
                match bounds.get(offset) {
                    Some(place) if STORES => _ = W::store(place, 0, value.get::<W>(lane)),
                    Some(place) => value.set::<W>(lane, W::load(place, 0).unwrap_or(0)),
                    None => {
                        std::hint::cold_path();
                        all_inside = false;
                        if !STORES {
                            value.set::<W>(lane, 0);
                        }
                    }
                }
            }
        },
    );
    all_inside
}
