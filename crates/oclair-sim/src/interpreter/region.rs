//! The objects that a launch's pointers can point into, and where their bytes are.

use oclair_ir::{self as ir, Access, AddressSpace};
use oclair_mir::ssa::{AccessKind, Mir, Object};

use super::access::{FastPath, Word};
use super::addresses::AddressMap;
use super::code::{AccessCode, Code, RegionCode};
use super::machine::Machine;
use super::mask::CHUNK;
use crate::config::limits::{LimitError, MAX_LOCAL_BYTES};
use crate::error::LaunchError;
use crate::memory::image::{self, Image};
use crate::memory::raw::Bytes;
use crate::memory::{Buffer, FIRST_LAUNCH_ADDRESS, Inaccessible, SPACING};

#[derive(Clone, Copy, Debug)]
pub struct Region<'a> {
    pub storage: Storage<'a>,

    pub size: usize,
    /// Zero for a null pointer.
    pub address: u64,
    pub access: Access,
    pub space: AddressSpace,
    pub object: Object,
    pub ty: Option<ir::TypeId>,
    pub image: Option<&'a image::Layout>,
    /// The buffer that the launch binds to it.
    pub buffer: Option<&'a Buffer>,
}

impl Region<'_> {
    /// If the kernel must not use it: why, and how many bytes it stands for.
    pub fn inaccessibility(&self) -> Option<(Inaccessible, usize)> {
        self.buffer?.inaccessibility()
    }

    fn empty(&self) -> Self {
        Region { storage: Storage::Shared(Bytes::EMPTY), size: 0, ..*self }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Storage<'a> {
    Shared(Bytes<'a>),
    /// At this offset in each group's local memory.
    Local(usize),
    /// At this offset in each work-item's private memory.
    Private(usize),
}

/// What the launch binds to a parameter or a global.
#[derive(Clone, Copy)]
pub enum Binding<'a> {
    Buffer(&'a Buffer),
    Image(&'a Image),
    Local(u64),
    /// Null, or else whatever the code says.
    None,
}

pub struct Regions<'a> {
    /// The regions, and in the same order their shadows, which are empty where there are none.
    tables: [Vec<Region<'a>>; 2],
    addresses: AddressMap,
    /// One for each access of the code.
    pub fast_paths: Vec<FastPath<'a>>,
    /// The local memory of one group.
    pub local_bytes: usize,
    /// How much of that comes before the shadows.
    unshadowed_local_bytes: usize,
}

impl<'a> Regions<'a> {
    pub fn new(
        code: &Code,
        bind: impl Fn(Object) -> Binding<'a>,
        indirect: &'a [Buffer],
    ) -> Result<Self, LaunchError> {
        let mut local_bytes = 0u64;
        let mut all = Vec::with_capacity(code.regions.len());
        for used in &code.regions {
            let oclair_mir::ssa::Region { object, space, ty, .. } = used.region;
            let address = FIRST_LAUNCH_ADDRESS + used.id.index() as u64 % (1 << 19) * SPACING;
            let binding = bind(object);
            let image = if let Binding::Image(image) = binding { Some(&image.layout) } else { None };
            let buffer = if let Binding::Buffer(buffer) = binding { Some(buffer) } else { None };
            let (storage, size, address, access) = match (binding, space) {
                (Binding::Buffer(buffer) | Binding::Image(Image { buffer, .. }), _) => {
                    (Storage::Shared(buffer.bytes()), buffer.size() as u64, buffer.address(), buffer.access())
                }
                (binding, AddressSpace::Local) => {
                    let size = if let Binding::Local(size) = binding { size } else { used.size };
                    let start = local_bytes;
                    // Aligned to a cache line, so that a row of lanes does not straddle two.
                    local_bytes += size.min(MAX_LOCAL_BYTES + 1).next_multiple_of(64);
                    (Storage::Local(start as usize), size, address, Access::ReadWrite)
                }
                (_, AddressSpace::Private) => {
                    (Storage::Private(used.private_start as usize), used.size, address, Access::ReadWrite)
                }
                _ => (Storage::Shared(Bytes::EMPTY), 0, 0, Access::ReadWrite),
            };
            all.push(Region {
                storage,
                size: size as usize,
                address,
                access,
                space,
                object,
                ty,
                image,
                buffer,
            });
        }
        if local_bytes > MAX_LOCAL_BYTES {
            return Err(LimitError::LocalMemory.into());
        }
        let unshadowed_local_bytes = local_bytes as usize;
        let shadow = |(region, used): (&Region<'a>, &RegionCode)| {
            let storage = match (region.storage, bind(region.object)) {
                _ if !used.region.is_shadowed => return Ok(region.empty()),
                (Storage::Local(start), _) => Storage::Local(unshadowed_local_bytes + start),
                (Storage::Private(_), _) => Storage::Private(used.shadow_start as usize),
                (_, Binding::Buffer(buffer) | Binding::Image(Image { buffer, .. })) => {
                    Storage::Shared(buffer.shadow()?)
                }
                _ => return Ok(region.empty()),
            };
            Ok::<_, LaunchError>(Region { storage, access: Access::ReadWrite, ..*region })
        };
        let is_checked = code.key.checks.uninitialized;
        let mut shadows: Vec<_> =
            all.iter().zip(&code.regions).filter(|_| is_checked).map(shadow).collect::<Result<_, _>>()?;
        all.extend(indirect.iter().map(|buffer| Region {
            storage: Storage::Shared(buffer.bytes()),

            size: buffer.size(),
            address: buffer.address(),
            access: buffer.access(),
            space: AddressSpace::Global,
            object: Object::Indirect(buffer.address()),
            ty: None,
            image: None,
            buffer: Some(buffer),
        }));
        if code.key.mir.has_uninit_indirect_buffers {
            for (region, buffer) in all[code.regions.len()..].iter().zip(indirect) {
                shadows.push(match buffer.may_be_uninit() {
                    true => Region {
                        storage: Storage::Shared(buffer.shadow()?),
                        access: Access::ReadWrite,
                        ..*region
                    },
                    false => region.empty(),
                });
            }
        }
        let local_bytes = unshadowed_local_bytes << u32::from(is_checked);
        let addresses = AddressMap::new(&all);
        let mut regions = Self {
            tables: [all, shadows],
            addresses,
            fast_paths: Vec::new(),
            local_bytes,
            unshadowed_local_bytes,
        };
        regions.fast_paths = code.accesses.iter().map(|access| FastPath::new(access, &regions)).collect();
        Ok(regions)
    }

    #[inline(always)]
    pub fn get(&self, number: u64) -> &Region<'a> {
        self.look_up(false, number)
    }

    pub fn shadow(&self, number: u64) -> &Region<'a> {
        self.look_up(true, number)
    }

    #[inline(always)]
    pub fn for_access(&self, code: &AccessCode, number: u64) -> &Region<'a> {
        self.look_up(code.access.kind == AccessKind::Shadow, number)
    }

    #[inline(always)]
    fn look_up(&self, is_shadow: bool, number: u64) -> &Region<'a> {
        self.tables[usize::from(is_shadow)]
            .get(number as usize)
            .unwrap_or_else(|| &self.tables[0][Mir::INVALID.index()])
    }

    pub fn all(&self) -> &[Region<'a>] {
        &self.tables[0]
    }

    /// From now on, accesses that leave a sub-buffer are dropped, even inside its parent.
    pub fn confine_to_sub_buffers(&mut self) {
        self.tables
            .iter_mut()
            .flatten()
            .for_each(|region| _ = region.buffer.take_if(|it| it.is_sub_buffer()));
    }

    /// The bytes of a region or of its shadow, if all groups share them.
    pub fn shared_bytes(&self, number: u32, is_shadow: bool) -> Option<Bytes<'a>> {
        match self.look_up(is_shadow, number.into()).storage {
            Storage::Shared(bytes) if bytes.len() > 0 => Some(bytes),
            _ => None,
        }
    }

    /// The bytes of each region and shadow that all groups share, with the region's number.
    pub fn shared_mut(&mut self) -> impl Iterator<Item = (u32, &mut Bytes<'a>)> {
        let regions = self.tables.iter_mut().flat_map(|table| (0..).zip(table));
        regions.filter_map(|(number, region)| match &mut region.storage {
            Storage::Shared(bytes) if region.size > 0 => Some((number, bytes)),
            _ => None,
        })
    }

    /// Makes the local memory of each group of a pack zeros, and uninitialised.
    pub fn clear_local(&self, memory: Bytes<'_>) {
        memory.fill(0);
        if self.local_bytes > self.unshadowed_local_bytes {
            for start in (self.unshadowed_local_bytes..memory.len()).step_by(self.local_bytes) {
                memory.range(start, self.unshadowed_local_bytes).inspect(|shadow| shadow.fill(u8::MAX));
            }
        }
    }

    /// The region that holds an address, or else the nearest one, if that is near.
    pub fn find(&self, address: u64) -> u32 {
        self.addresses.find(address)
    }
}

/// A region's bytes, as the lanes of one batch see them.
#[derive(Clone, Copy)]
pub enum Memory<'m> {
    Linear(Linear<'m>),
    Interleaved(Interleaved<'m>),
}

/// Contiguous bytes: one range for all groups, or one for each group.
#[derive(Clone, Copy)]
pub struct Linear<'m> {
    all: Bytes<'m>,
    size: usize,
    pub group_stride: usize,
}

impl<'m> Linear<'m> {
    pub fn differs_by_group(self) -> bool {
        self.group_stride != 0
    }

    #[inline(always)]
    pub fn of_group(self, group: u32) -> Bytes<'m> {
        self.all.range(group as usize * self.group_stride, self.size).unwrap_or(Bytes::EMPTY)
    }
}

/// Private memory. The lanes' copies of each 32-bit word are adjacent, so a uniform offset is a contiguous
/// access.
#[derive(Clone, Copy)]
pub struct Interleaved<'m> {
    pub words: Bytes<'m>,
    pub size: usize,
    /// The bytes from one word of a lane to its next.
    pub row: usize,
}

impl Interleaved<'_> {
    #[inline(always)]
    pub fn position(self, offset: usize, lane: usize) -> usize {
        offset / 4 * self.row + lane * 4 + offset % 4
    }

    #[inline(always)]
    pub fn holds(self, offset: u64, bytes: usize) -> bool {
        self.size.checked_sub(bytes).is_some_and(|last| offset <= last as u64)
    }

    /// Reads bytes that it [`holds`](Self::holds).
    #[inline(always)]
    pub fn load<W: Word>(self, offset: usize, lane: usize) -> u64 {
        let at = |k: usize| self.position(offset + k, lane);
        match offset % 4 {
            within if within + W::SIZE <= 4 => W::load(self.words, at(0)).unwrap_or(0),
            0 => self.words.load::<4>(at(0)).unwrap_or(0) | self.words.load::<4>(at(4)).unwrap_or(0) << 32,
            _ => self.load_bytes(offset, W::SIZE, lane),
        }
    }

    /// Writes bytes that it [`holds`](Self::holds).
    #[inline(always)]
    pub fn store<W: Word>(self, offset: usize, lane: usize, value: u64) {
        let at = |k: usize| self.position(offset + k, lane);
        match offset % 4 {
            within if within + W::SIZE <= 4 => W::store(self.words, at(0), value),
            0 => self.words.store::<4>(at(0), value).and(self.words.store::<4>(at(4), value >> 32)),
            _ => self.store_bytes(offset, W::SIZE, lane, value),
        };
    }

    #[cold]
    fn load_bytes(self, offset: usize, size: usize, lane: usize) -> u64 {
        (0..size).map(|k| self.words.load::<1>(self.position(offset + k, lane)).unwrap_or(0) << (8 * k)).sum()
    }

    #[cold]
    fn store_bytes(self, offset: usize, size: usize, lane: usize, value: u64) -> Option<()> {
        (0..size).try_for_each(|k| self.words.store::<1>(self.position(offset + k, lane), value >> (8 * k)))
    }
}

impl Machine<'_> {
    #[inline(always)]
    pub fn memory<'m>(&'m self, region: &Region<'m>) -> Memory<'m> {
        let size = region.size;
        let linear = |all, group_stride| Memory::Linear(Linear { all, size, group_stride });
        match region.storage {
            Storage::Shared(all) => linear(all, 0),
            Storage::Local(start) => linear(
                self.local.bytes().after(start),
                if self.code.layout.has_several_groups() { self.run.regions.local_bytes } else { 0 },
            ),
            Storage::Private(start) => match self.code.layout.lanes {
                1 => linear(self.private.bytes().after(start), 0),
                lanes => Memory::Interleaved(Interleaved {
                    words: self.private.bytes().after(start * lanes),
                    size,
                    row: 4 * lanes,
                }),
            },
        }
    }

    /// Which of the pack's groups a chunk of lanes is in, if the kernel has local memory.
    #[inline(always)]
    pub fn group_of_chunk(&self, chunk: usize) -> u32 {
        self.code.lane_groups[chunk % super::mask::CHUNKS][0]
    }

    /// What one lane reads at an offset, if that is inside the region.
    #[inline]
    pub fn load<W: Word>(&self, memory: Memory<'_>, offset: u64, lane: usize) -> Option<u64> {
        match memory {
            Memory::Linear(memory) => {
                W::load(memory.of_group(self.group_of_chunk(lane / CHUNK)), offset as usize)
            }
            Memory::Interleaved(memory) => {
                memory.holds(offset, W::SIZE).then(|| memory.load::<W>(offset as usize, lane))
            }
        }
    }

    /// The text at a device address, if it ends inside its region.
    pub fn string_at(&self, address: u64, lane: usize) -> Option<Vec<u8>> {
        let region = self.run.regions.get(self.run.regions.find(address).into());
        let (memory, start) = (self.memory(region), address.checked_sub(region.address)?);
        let bytes =
            (start..u64::MAX).map(|offset| self.load::<u8>(memory, offset, lane).map(|byte| byte as u8));
        bytes.take_while(|&byte| byte != Some(0)).collect()
    }
}
