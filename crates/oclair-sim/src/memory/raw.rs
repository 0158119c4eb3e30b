//! The only code that touches device memory.
//!
//! A racy kernel must not make our own program undefined, so no reference to device memory is ever made.
//! On x86-64 each access is inline assembly, which the compiler must treat as relaxed atomic accesses to
//! bytes. Elsewhere it is relaxed atomics outright. A [`Bytes`] checks each offset after it is in a
//! register, so nothing that a kernel does can reach other memory.

use std::alloc::{self, Layout};
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use bytemuck::Pod;
pub use oclair_ir::OutOfMemory;

/// A block of bytes that any thread may read and write.
#[derive(Debug)]
pub struct Block {
    start: NonNull<u8>,
    len: usize,
    /// What to free; `None` for the host's own memory.
    owned: Option<(NonNull<u8>, Layout)>,
}

// SAFETY: the bytes are only reached through `Bytes`, whose accesses may race.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Block {
    /// That of the largest type, `long16`.
    pub const ALIGN: usize = 128;

    /// Blocks of these sizes get huge pages, since faults on small ones hardly gain from threads. A larger block could
    /// waste too much if it is used sparsely.
    #[cfg(target_os = "linux")]
    const HUGE_SIZES: std::ops::RangeInclusive<usize> = 4 << 20..=256 << 20;

    /// Allocates zeros. Their pages are not touched until they are used.
    pub fn zeroed(bytes: u64) -> Result<Self, OutOfMemory> {
        let failed = OutOfMemory { bytes };
        let len = usize::try_from(bytes).map_err(|_| failed)?;
        // Aligned by hand, because asking the allocator for it makes it write every page.
        let layout = Layout::array::<u8>(len.saturating_add(Self::ALIGN)).map_err(|_| failed)?;
        // SAFETY: the size is not zero.
        let allocation = NonNull::new(unsafe { alloc::alloc_zeroed(layout) }).ok_or(failed)?;
        // SAFETY: the allocation has `ALIGN` bytes to spare.
        let start = unsafe { allocation.add(allocation.addr().get().wrapping_neg() % Self::ALIGN) };
        #[cfg(target_os = "linux")]
        if Self::HUGE_SIZES.contains(&len) {
            const HUGE_PAGE: usize = 2 << 20;
            let skipped = start.addr().get().wrapping_neg() % HUGE_PAGE;
            let (first, bytes) =
                (start.as_ptr().wrapping_add(skipped), (len - skipped) / HUGE_PAGE * HUGE_PAGE);
            // SAFETY: the pages lie in the allocation, and the advice changes none of their bytes.
            unsafe { nix::libc::madvise(first.cast(), bytes, nix::libc::MADV_HUGEPAGE) };
        }
        Ok(Self { start, len, owned: Some((allocation, layout)) })
    }

    /// Wraps memory that belongs to the host program.
    ///
    /// # Safety
    /// The `len` bytes at `start` stay valid, and free of references, whenever the block is accessed.
    pub unsafe fn borrowed(start: NonNull<u8>, len: usize) -> Self {
        Self { start, len, owned: None }
    }

    pub fn bytes(&self) -> Bytes<'_> {
        Bytes { start: self.start, len: self.len, block: PhantomData }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if let Some((allocation, layout)) = self.owned {
            // SAFETY: `zeroed` made this allocation with this layout.
            unsafe { alloc::dealloc(allocation.as_ptr(), layout) }
        }
    }
}

/// A range of a [`Block`]. An access outside it does nothing and says so.
#[derive(Clone, Copy, Debug)]
pub struct Bytes<'a> {
    start: NonNull<u8>,
    len: usize,
    block: PhantomData<&'a Block>,
}

// SAFETY: it stands for a `&Block`.
unsafe impl Send for Bytes<'_> {}
// SAFETY: as above.
unsafe impl Sync for Bytes<'_> {}

impl<'a> Bytes<'a> {
    pub const EMPTY: Bytes<'static> = Bytes { start: NonNull::dangling(), len: 0, block: PhantomData };

    #[expect(clippy::len_without_is_empty, reason = "nothing asks")]
    #[inline(always)]
    pub fn len(self) -> usize {
        self.len
    }

    pub fn host_pointer(self) -> NonNull<u8> {
        self.start
    }

    /// The `len` bytes at `offset`.
    #[inline(always)]
    pub fn range(self, offset: usize, len: usize) -> Option<Bytes<'a>> {
        // In this order the subtraction can be hoisted out of a loop over offsets.
        (offset <= self.len.checked_sub(len)?).then(|| {
            // SAFETY: just checked to be inside.
            let start = unsafe { self.start.add(offset) };
            Bytes { start, len, block: PhantomData }
        })
    }

    /// Prepares the bounds check for words of `size` bytes that lie `at` bytes into accesses of `extent`
    /// bytes.
    #[inline(always)]
    pub fn hoist_bounds(self, at: usize, extent: usize, size: usize) -> HoistedBounds<'a> {
        let count = if at.saturating_add(size) <= extent { (self.len + 1).saturating_sub(extent) } else { 0 };
        HoistedBounds { start: self.after(at).start, count, size, block: PhantomData }
    }

    /// All from `offset` on, which may be nothing.
    #[inline(always)]
    pub fn after(self, offset: usize) -> Bytes<'a> {
        self.range(offset, self.len.saturating_sub(offset)).unwrap_or(Bytes::EMPTY)
    }

    /// Reads `N` words, which take a multiple of 16 bytes.
    #[inline(always)]
    pub fn load_chunk<W: Pod, const N: usize>(self, isa: impl Isa, offset: usize) -> Option<[W; N]> {
        let from = self.range(offset, size_of::<[W; N]>())?.start.as_ptr();
        let mut words = [W::zeroed(); N];
        let (blocks, rest) = bytemuck::cast_slice_mut::<W, u8>(&mut words).as_chunks_mut::<32>();
        for (k, block) in blocks.iter_mut().enumerate() {
            // SAFETY: the range holds every block.
            *block = unsafe { isa.load_block(from.add(32 * k)) };
        }
        for (k, word) in rest.as_chunks_mut::<8>().0.iter_mut().enumerate() {
            // SAFETY: the range holds the rest too.
            *word = unsafe { access::load::<8>(from.add(32 * blocks.len() + 8 * k)) }.to_le_bytes();
        }
        Some(words)
    }

    /// Writes `N` words, which take a multiple of 16 bytes.
    #[inline(always)]
    pub fn store_chunk<W: Pod, const N: usize>(
        self,
        isa: impl Isa,
        offset: usize,
        words: [W; N],
    ) -> Option<()> {
        let to = self.range(offset, size_of::<[W; N]>())?.start.as_ptr();
        let (blocks, rest) = bytemuck::cast_slice::<W, u8>(&words).as_chunks::<32>();
        for (k, &block) in blocks.iter().enumerate() {
            // SAFETY: the range holds every block.
            unsafe { isa.store_block(to.add(32 * k), block) };
        }
        for (k, &word) in rest.as_chunks::<8>().0.iter().enumerate() {
            // SAFETY: the range holds the rest too.
            unsafe { access::store::<8>(to.add(32 * blocks.len() + 8 * k), u64::from_le_bytes(word)) };
        }
        Some(())
    }

    /// Reads a little-endian integer of `SIZE` bytes: 1, 2, 4 or 8.
    #[inline(always)]
    pub fn load<const SIZE: usize>(self, offset: usize) -> Option<u64> {
        // SAFETY: the range holds `SIZE` bytes.
        self.range(offset, SIZE).map(|at| unsafe { access::load::<SIZE>(at.start.as_ptr()) })
    }

    /// Writes the low `SIZE` bytes of `value`.
    #[inline(always)]
    pub fn store<const SIZE: usize>(self, offset: usize, value: u64) -> Option<()> {
        // SAFETY: the range holds `SIZE` bytes.
        self.range(offset, SIZE).map(|at| unsafe { access::store::<SIZE>(at.start.as_ptr(), value) })
    }

    /// Copies the first bytes into `to`.
    pub fn read(self, to: &mut [u8]) -> Option<()> {
        // SAFETY: both hold `to.len()` bytes, and a reference cannot overlap device memory.
        self.range(0, to.len())
            .map(|from| unsafe { access::copy(from.start.as_ptr(), to.as_mut_ptr(), to.len()) })
    }

    /// Copies `from` over the first bytes.
    pub fn write(self, from: &[u8]) -> Option<()> {
        // SAFETY: both hold `from.len()` bytes, and a reference cannot overlap device memory.
        self.range(0, from.len())
            .map(|to| unsafe { access::copy(from.as_ptr(), to.start.as_ptr(), from.len()) })
    }

    /// Copies `from` over the first bytes, lowest address first.
    pub fn copy_from(self, from: Bytes<'_>) -> Option<()> {
        // SAFETY: both hold `from.len` bytes, and `copy` allows overlap.
        self.range(0, from.len)
            .map(|to| unsafe { access::copy(from.start.as_ptr(), to.start.as_ptr(), from.len) })
    }

    /// Sets every byte.
    #[inline]
    pub fn fill(self, byte: u8) {
        if self.len > 0 {
            // SAFETY: the range is valid.
            unsafe { access::fill(self.start.as_ptr(), byte, self.len) }
        }
    }

    /// Replaces the integer at `offset` by `change` of it, indivisibly, and returns the old one.
    #[inline(always)]
    pub fn update<const SIZE: usize>(self, offset: usize, change: impl Fn(u64) -> u64) -> Option<u64> {
        const ORDER: Ordering = Ordering::SeqCst;
        let at = self.range(offset, SIZE)?.start.as_ptr();
        if SIZE < 4 || !at.addr().is_multiple_of(SIZE) {
            static MISALIGNED: Mutex<()> = Mutex::new(());
            let _alone = MISALIGNED.lock();
            let old = self.load::<SIZE>(offset)?;
            return self.store::<SIZE>(offset, change(old)).map(|()| old);
        }
        // An unchanged value is not written, so that a spinning reader leaves its cache line shared.
        let changed = |old: u64| Some(change(old)).filter(|&new| new != old);
        let (Ok(old) | Err(old)) = if SIZE == 4 {
            // SAFETY: valid and aligned, as checked above.
            let cell = unsafe { AtomicU32::from_ptr(at.cast()) };
            let outcome = cell.try_update(ORDER, ORDER, |old| changed(old.into()).map(|new| new as u32));
            outcome.map(u64::from).map_err(u64::from)
        } else {
            // SAFETY: valid and aligned, as checked above.
            unsafe { AtomicU64::from_ptr(at.cast()) }.try_update(ORDER, ORDER, changed)
        };
        Some(old)
    }
}

/// A bounds check with its loop-invariant part done, which leaves one comparison for each lane.
#[derive(Clone, Copy)]
pub struct HoistedBounds<'a> {
    start: NonNull<u8>,
    /// At each offset below this, `size` bytes are valid.
    count: usize,
    size: usize,
    block: PhantomData<&'a Block>,
}

impl<'a> HoistedBounds<'a> {
    #[inline(always)]
    pub fn get(self, offset: usize) -> Option<Bytes<'a>> {
        // SAFETY: it is only used for an offset that is inside.
        let start = || unsafe { self.start.add(offset) };
        (offset < self.count).then(|| Bytes { start: start(), len: self.size, block: PhantomData })
    }
}

/// Proof that some vector instructions can be used, and the widest accesses that they have.
pub trait Isa: Copy {
    /// # Safety
    /// The 32 bytes at `at` are valid.
    unsafe fn load_block(self, at: *const u8) -> [u8; 32];

    /// # Safety
    /// The 32 bytes at `at` are valid.
    unsafe fn store_block(self, at: *mut u8, block: [u8; 32]);
}

/// What every processor has.
#[derive(Clone, Copy)]
pub struct Portable;

impl Isa for Portable {
    #[inline(always)]
    unsafe fn load_block(self, at: *const u8) -> [u8; 32] {
        // SAFETY: the four words make up the block.
        bytemuck::cast([0, 8, 16, 24].map(|k| unsafe { access::load::<8>(at.add(k)) }))
    }

    #[inline(always)]
    unsafe fn store_block(self, at: *mut u8, block: [u8; 32]) {
        for (k, word) in bytemuck::cast::<_, [u64; 4]>(block).into_iter().enumerate() {
            // SAFETY: the four words make up the block.
            unsafe { access::store::<8>(at.add(8 * k), word) }
        }
    }
}

#[cfg(target_arch = "x86_64")]
pub use access::Avx;

#[cfg(target_arch = "x86_64")]
#[path = "x86_64.rs"]
mod access;

#[cfg(not(target_arch = "x86_64"))]
#[path = "portable.rs"]
mod access;
