//! The only code that touches the host's memory.

#![allow(unsafe_code)]

use std::ops::Range;

use oclair_api::{HostMemory, Result, error, process};
use oclair_ir::Access;
use oclair_sim::Buffer;

use crate::region::{Region, out_of_memory, out_of_range};

/// Bytes that the client has left to a command or a buffer, or that the driver has allocated for the client.
///
/// A faulty client may free them too early. So code that runs after the client's call has returned asks
/// [`Self::is_mapped`] first, and writes only to bytes that have not changed.
#[derive(Clone, Copy)]
pub(crate) struct HostBytes(Region);

impl HostBytes {
    /// `region` must come from the call that passed `host`.
    pub fn new(host: HostMemory, region: Region) -> Self {
        Self(region.moved_by(host.pointer().expose_provenance().get()))
    }

    /// A buffer's own bytes, which it must outlive.
    pub fn of(buffer: &Buffer) -> Self {
        Self(Region::linear(buffer.host_pointer().expose_provenance().get(), buffer.size()))
    }

    /// Some of them, counted from the first.
    pub fn part(self, region: Region) -> Self {
        Self(region.moved_by(self.start()))
    }

    pub fn start(self) -> usize {
        self.0.span().start
    }

    pub fn size(self) -> usize {
        self.0.size()
    }

    pub fn span(self) -> Range<u64> {
        self.start() as u64..self.0.span().end as u64
    }

    pub fn ranges(self) -> impl Iterator<Item = Range<usize>> {
        self.0.ranges()
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.0.overlaps(other.0)
    }

    pub fn is_mapped(self) -> bool {
        process::is_mapped(self.0.span())
    }

    /// A buffer whose bytes are the `size` at `host`.
    pub fn as_buffer(host: HostMemory, size: usize, access: Access) -> Result<Buffer> {
        // SAFETY: the client leaves these bytes to the buffer.
        unsafe { Buffer::over_host_memory(host.pointer(), size, access) }.map_err(out_of_memory)
    }

    fn rows<'a>(self) -> impl Iterator<Item = &'a [u8]> {
        // SAFETY: the bytes are valid, as the type says, and no caller keeps a row.
        self.ranges().map(|row| unsafe {
            std::slice::from_raw_parts(std::ptr::with_exposed_provenance(row.start), row.len())
        })
    }

    fn rows_mut<'a>(self) -> impl Iterator<Item = &'a mut [u8]> {
        // SAFETY: as above. Rows do not overlap.
        self.ranges().map(|row| unsafe {
            std::slice::from_raw_parts_mut(std::ptr::with_exposed_provenance_mut(row.start), row.len())
        })
    }

    pub fn checksum(self) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        self.rows().for_each(|row| hasher.update(row));
        hasher.finalize()
    }

    /// Its rows, one after the other.
    pub fn to_packed(self) -> Result<Vec<u8>> {
        let mut packed = room_for(self.size())?;
        self.rows().for_each(|row| packed.extend(row));
        Ok(packed)
    }

    pub fn fill(self, byte: u8) {
        self.rows_mut().for_each(|row| row.fill(byte));
    }

    pub fn set_packed(self, packed: &[u8]) {
        self.rows_mut()
            .zip(packed.chunks(self.0.width.max(1)))
            .for_each(|(row, new)| row.copy_from_slice(new));
    }

    /// Copies them to a region of the same shape.
    pub fn copy_to(self, buffer: &Buffer, region: Region) -> Result {
        if self.overlaps(Self::of(buffer)) {
            return unpack(&self.to_packed()?, buffer, region);
        }
        self.rows().zip(region.rows()).try_for_each(|(row, at)| buffer.write(at, row)).map_err(out_of_range)
    }

    /// Copies a region of the same shape to them.
    pub fn copy_from(self, buffer: &Buffer, region: Region) -> Result {
        if self.overlaps(Self::of(buffer)) {
            return pack(buffer, region).map(|packed| self.set_packed(&packed));
        }
        self.rows_mut()
            .zip(region.rows())
            .try_for_each(|(row, at)| buffer.read(at, row))
            .map_err(out_of_range)
    }

    /// The offset in `buffer` of the first byte that differs from a region of the same shape.
    pub fn first_difference(self, buffer: &Buffer, region: Region) -> Option<usize> {
        const CHUNK: usize = 4096;
        let mut theirs = [0; CHUNK];
        let rows = self.rows().zip(region.rows());
        rows.flat_map(|(row, at)| row.chunks(CHUNK).zip((at..).step_by(CHUNK))).find_map(|(own, at)| {
            let theirs = &mut theirs[..own.len()];
            buffer.read(at, theirs).ok().filter(|()| own != theirs)?;
            Some(at + own.iter().zip(theirs).position(|(a, b)| a != b)?)
        })
    }
}

fn room_for(size: usize) -> Result<Vec<u8>> {
    let mut room = Vec::new();
    room.try_reserve_exact(size)
        .map_err(|_| error!(CL_OUT_OF_HOST_MEMORY, "cannot allocate {size} bytes for a transfer"))?;
    Ok(room)
}

/// The rows of a buffer's region, one after the other.
pub(super) fn pack(buffer: &Buffer, region: Region) -> Result<Vec<u8>> {
    let mut packed = room_for(region.size())?;
    packed.resize(region.size(), 0);
    let mut rows = packed.chunks_mut(region.width.max(1)).zip(region.rows());
    rows.try_for_each(|(row, at)| buffer.read(at, row)).map_err(out_of_range)?;
    Ok(packed)
}

pub(super) fn unpack(packed: &[u8], buffer: &Buffer, region: Region) -> Result {
    let mut rows = packed.chunks(region.width.max(1)).zip(region.rows());
    rows.try_for_each(|(row, at)| buffer.write(at, row)).map_err(out_of_range)
}
