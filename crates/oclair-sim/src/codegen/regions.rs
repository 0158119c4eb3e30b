//! Numbers the regions that are left after optimisation, and lays out the private ones.

use oclair_ir::{self as ir, AddressSpace};
use rustc_hash::FxHashMap;

use crate::config::limits::{LimitError, MAX_PRIVATE_BYTES};
use crate::error::LaunchError;
use crate::interpreter::code::RegionCode;
use oclair_mir::ssa::{Mir, Object, Op, Region, RegionId, SideTable};

pub struct Regions {
    pub used: Vec<RegionCode>,
    pub numbers: SideTable<Region, u32>,
    pub private_bytes: u64,
}

impl Regions {
    pub fn of(mir: &Mir, module: &ir::Module) -> Result<Regions, LaunchError> {
        let mut is_named = SideTable::<Region, bool>::default();
        for &node in &mir.blocks[Mir::PROLOGUE].nodes {
            if let Op::Region(region) = mir[node].op {
                is_named[region] = true;
            }
        }
        // A pointer that comes out of memory can lead to any region that others know of.
        let is_used = |&(id, region): &(RegionId, &Region)| {
            is_named[id] || !matches!(region.space, AddressSpace::Private | AddressSpace::Local)
        };

        let mut regions = Regions { used: Vec::new(), numbers: SideTable::default(), private_bytes: 0 };
        // Without recursion, the inlined copies of a variable are never alive together.
        let mut starts = FxHashMap::default();
        // Shadows do not count towards the limit.
        let (mut own_bytes, mut counted) = (0, 0);
        for (id, &region) in mir.regions.iter().filter(is_used) {
            let size = match region.object {
                Object::Scratch(size) => size,
                _ => region.ty.map_or(0, |ty| module.types.layout(ty).size),
            };
            let [private_start, shadow_start] = [false, true].map(|is_shadow| {
                if region.space != AddressSpace::Private || size == 0 || is_shadow && !region.is_shadowed {
                    return 0;
                }
                let start = *starts.entry((region.object, is_shadow)).or_insert(regions.private_bytes);
                regions.private_bytes =
                    regions.private_bytes.max(start + size.min(2 * MAX_PRIVATE_BYTES).next_multiple_of(4));
                own_bytes += if is_shadow { 0 } else { regions.private_bytes - counted };
                counted = regions.private_bytes;
                start
            });
            regions.numbers[id] = regions.used.len() as u32;
            regions.used.push(RegionCode { id, region, size, private_start, shadow_start });
        }
        if own_bytes > MAX_PRIVATE_BYTES {
            return Err(LimitError::PrivateMemory.into());
        }
        Ok(regions)
    }
}
