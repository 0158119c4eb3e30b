//! Buffers, as the host sees them.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use oclair_ir::Access;

use super::MAX_SVM_DISTANCE;
use super::addresses::Slot;
use super::raw::{Block, Bytes, OutOfMemory};
use super::uninit::UninitBits;

/// A transfer does not lie inside its buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the range does not lie inside the buffer")]
pub struct OutOfRange;

/// Global memory, or a view of part of it. Clones share the bytes, and any thread may use them.
#[derive(Clone, Debug)]
pub struct Buffer {
    allocation: Arc<Allocation>,
    range: Range<usize>,
    access: Access,
}

#[derive(Debug)]
struct Allocation {
    block: Block,
    /// Shared virtual memory has none, since it lies at the host's addresses.
    slot: Option<Slot>,
    /// Where kernels see the block.
    address: u64,
    uninit: UninitBits,
    /// If it only stands for addresses that kernels must not use: why, and how many they are.
    inaccessible: Option<(Inaccessible, usize)>,
}

/// Why a kernel must not use some of the host's addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inaccessible {
    /// They are of an allocation that has been freed.
    Freed,
    /// They are of no allocation, so probably of the host's own memory.
    Unallocated,
    /// They are of an allocation that is no argument, and that the kernel is not said to use.
    Undeclared,
    /// They are of another device's allocation.
    OfAnotherDevice,
}

impl Buffer {
    /// Allocates `size` bytes, which read as zero but count as uninitialised. `access` binds kernels only.
    pub fn new(size: u64, access: Access) -> Result<Self, OutOfMemory> {
        Self::over(Block::zeroed(size)?, access, false)
    }

    /// A buffer whose bytes are the host's own. They count as initialised.
    ///
    /// # Safety
    /// The `size` bytes at `start` stay valid, and free of Rust references, during every transfer and launch
    /// that uses the buffer or a view of it.
    pub unsafe fn over_host_memory(
        start: NonNull<u8>,
        size: usize,
        access: Access,
    ) -> Result<Self, OutOfMemory> {
        // SAFETY: the caller's promise is the same.
        Self::over(unsafe { Block::borrowed(start, size) }, access, true)
    }

    /// Allocates shared virtual memory: initialised zeros, at the same addresses on the host and the device.
    pub fn shared(size: usize, align: usize, access: Access) -> Result<Self, OutOfMemory> {
        Self::with_margins(size, align, Block::ALIGN, access, true)
    }

    /// Like [`Self::shared`], but its zeros may count as uninitialised, and no other object of the host's is near enough
    /// to be taken for it.
    pub fn isolated(
        size: usize,
        align: usize,
        access: Access,
        is_initialised: bool,
    ) -> Result<Self, OutOfMemory> {
        Self::with_margins(size, align, MAX_SVM_DISTANCE as usize, access, is_initialised)
    }

    /// With margins, a pointer just outside it is not inside another.
    fn with_margins(
        size: usize,
        align: usize,
        margin: usize,
        access: Access,
        is_initialised: bool,
    ) -> Result<Self, OutOfMemory> {
        let align = align.max(Block::ALIGN);
        let block =
            Block::zeroed((size as u64).saturating_add(align as u64).saturating_add(2 * margin as u64))?;
        let address = block.bytes().host_pointer().addr().get();
        let start = (address + margin).next_multiple_of(align) - address;
        let uninit =
            UninitBits::new(block.bytes().len(), if is_initialised { 0..0 } else { start..start + size });
        let allocation =
            Allocation { uninit, block, slot: None, address: address as u64, inaccessible: None };
        Ok(Self { allocation: Arc::new(allocation), range: start..start + size, access })
    }

    /// The device's own copy of new shared virtual memory: zeros that kernels see at the same addresses.
    pub fn device_copy(&self) -> Result<Self, OutOfMemory> {
        let uninit = UninitBits::new(self.size(), if self.may_be_uninit() { 0..self.size() } else { 0..0 });
        let block = Block::zeroed(self.size() as u64)?;
        let allocation =
            Allocation { block, slot: None, address: self.address(), uninit, inaccessible: None };
        Ok(Self { allocation: Arc::new(allocation), range: 0..self.size(), access: self.access })
    }

    /// An empty buffer that stands for `size` bytes at one of the host's addresses, so that a kernel's access to them is
    /// reported with the reason.
    pub fn inaccessible(address: u64, size: usize, reason: Inaccessible) -> Self {
        // SAFETY: there are no bytes.
        let block = unsafe { Block::borrowed(NonNull::dangling(), 0) };
        let (uninit, inaccessible) = (UninitBits::new(0, 0..0), Some((reason, size)));
        let allocation = Allocation { block, slot: None, address, uninit, inaccessible };
        Self { allocation: Arc::new(allocation), range: 0..0, access: Access::ReadWrite }
    }

    /// What [`Self::inaccessible`] was given, if that made it.
    pub(crate) fn inaccessibility(&self) -> Option<(Inaccessible, usize)> {
        self.allocation.inaccessible
    }

    fn over(block: Block, access: Access, is_initialised: bool) -> Result<Self, OutOfMemory> {
        let range = 0..block.bytes().len();
        let slot = Slot::take().ok_or(OutOfMemory { bytes: range.len() as u64 })?;
        Ok(Self {
            allocation: Arc::new(Allocation {
                block,
                address: slot.address(),
                slot: Some(slot),
                uninit: UninitBits::new(range.len(), if is_initialised { 0..0 } else { range.clone() }),
                inaccessible: None,
            }),
            range,
            access,
        })
    }

    /// A sub-buffer: `size` bytes at `offset`, outside which a kernel's accesses are out of bounds.
    pub fn view(&self, offset: usize, size: usize, access: Access) -> Result<Self, OutOfRange> {
        self.slice(offset, size)?;
        let start = self.range.start + offset;
        Ok(Self { allocation: self.allocation.clone(), range: start..start + size, access })
    }

    /// The size in bytes.
    pub fn size(&self) -> usize {
        self.range.len()
    }

    /// What kernels may do with it.
    pub fn access(&self) -> Access {
        self.access
    }

    /// The address of its first byte, as a kernel sees it.
    pub fn address(&self) -> u64 {
        self.allocation.address + self.range.start as u64
    }

    /// Copies bytes out.
    pub fn read(&self, offset: usize, to: &mut [u8]) -> Result<(), OutOfRange> {
        self.slice(offset, to.len())?.read(to).ok_or(OutOfRange)
    }

    /// Copies bytes in.
    pub fn write(&self, offset: usize, from: &[u8]) -> Result<(), OutOfRange> {
        self.slice(offset, from.len())?.write(from);
        self.mark_written(offset, from.len())
    }

    /// Repeats `pattern` over the `size` bytes at `offset`.
    pub fn fill(&self, offset: usize, size: usize, pattern: &[u8]) -> Result<(), OutOfRange> {
        let slice = self.slice(offset, size)?;
        let repeated = pattern.repeat(size.min(16 << 10).div_ceil(pattern.len().max(1)));
        for at in (0..size).step_by(repeated.len().max(1)) {
            let piece = &repeated[..repeated.len().min(size - at)];
            slice.range(at, piece.len()).and_then(|to| to.write(piece)).ok_or(OutOfRange)?;
        }
        self.mark_written(offset, size)
    }

    /// Copies `size` bytes from a range that does not overlap this one. Uninitialised bytes stay uninitialised.
    pub fn copy_from(
        &self,
        offset: usize,
        from: &Buffer,
        from_offset: usize,
        size: usize,
    ) -> Result<(), OutOfRange> {
        self.slice(offset, size)?.copy_from(from.slice(from_offset, size)?);
        let start = self.range.start + offset;
        self.allocation.uninit.copy_from(
            start..start + size,
            &from.allocation.uninit,
            from.range.start + from_offset,
        );
        Ok(())
    }

    /// Where the bytes lie in the host's memory, for mapping. It stays valid as long as the buffer.
    pub fn host_pointer(&self) -> NonNull<u8> {
        self.bytes().host_pointer()
    }

    /// Marks bytes as initialised, because the host may have written them through [`Self::host_pointer`].
    pub fn mark_written(&self, offset: usize, size: usize) -> Result<(), OutOfRange> {
        self.slice(offset, size)?;
        let start = self.range.start + offset;
        self.allocation.uninit.mark_initialised(start..start + size);
        Ok(())
    }

    /// Whether the host and kernels use the same bytes at the same addresses, as they may at the same time.
    pub fn is_shared_with_host(&self) -> bool {
        self.address() == self.host_pointer().addr().get() as u64
    }

    pub(crate) fn is_sub_buffer(&self) -> bool {
        self.size() < self.allocation.block.bytes().len()
    }

    pub fn may_be_uninit(&self) -> bool {
        !self.allocation.uninit.is_all_initialised()
    }

    /// Whether nothing else has its allocation.
    pub fn is_unique(&self) -> bool {
        Arc::strong_count(&self.allocation) == 1
    }

    /// Whether both are views of one allocation.
    pub fn shares_allocation_with(&self, other: &Buffer) -> bool {
        Arc::ptr_eq(&self.allocation, &other.allocation)
    }

    /// Its uninitialised bits, for a kernel to keep up to date. [`Self::shadow_changed`] must follow.
    pub(crate) fn shadow(&self) -> Result<Bytes<'_>, OutOfMemory> {
        Ok(self.allocation.uninit.shadow()?.range(self.range.start, self.size()).unwrap_or(Bytes::EMPTY))
    }

    pub fn shadow_changed(&self, gained_uninit_bits: bool) {
        self.allocation.uninit.shadow_changed(gained_uninit_bits.then_some(self.range.start));
    }

    pub(crate) fn bytes(&self) -> Bytes<'_> {
        self.allocation.block.bytes().range(self.range.start, self.size()).unwrap_or(Bytes::EMPTY)
    }

    /// The bytes at an offset from a sub-buffer's start, which may be negative, if its parent has them. Those
    /// that are to be written count as initialised.
    pub(crate) fn bytes_in_parent(&self, offset: i64, size: usize, writes: bool) -> Option<Bytes<'_>> {
        let Allocation { block, slot, uninit, .. } = &*self.allocation;
        // What lies around shared virtual memory is only a margin.
        slot.as_ref()?;
        let start = self.range.start.checked_add_signed(offset.try_into().ok()?)?;
        let bytes = block.bytes().range(start, size)?;
        if writes {
            uninit.mark_initialised(start..start + size);
        }
        Some(bytes)
    }

    fn slice(&self, offset: usize, size: usize) -> Result<Bytes<'_>, OutOfRange> {
        self.bytes().range(offset, size).ok_or(OutOfRange)
    }
}
