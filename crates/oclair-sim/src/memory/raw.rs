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

/// The host could not give the memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot allocate {bytes} bytes")]
pub struct OutOfMemory {
    /// How much was asked for.
    pub bytes: u64,
}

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
    const ALIGN: usize = 128;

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
    pub fn fill(self, byte: u8) {
        // SAFETY: the range is valid.
        unsafe { access::fill(self.start.as_ptr(), byte, self.len) }
    }

    /// Replaces the integer of 4 or 8 bytes at `offset` by `change` of it, indivisibly, and gives the old one.
    #[inline(always)]
    pub fn update<const SIZE: usize>(self, offset: usize, change: impl Fn(u64) -> u64) -> Option<u64> {
        const ORDER: Ordering = Ordering::SeqCst;
        let at = self.range(offset, SIZE)?.start.as_ptr();
        if !at.addr().is_multiple_of(SIZE) {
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

#[cfg(target_arch = "x86_64")]
#[path = "x86_64.rs"]
mod access;

#[cfg(not(target_arch = "x86_64"))]
#[path = "portable.rs"]
mod access;
