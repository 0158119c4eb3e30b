//! Pinned memory that an asynchronous read goes through, where a driver cannot be given a `Vec`.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Mutex;

use opencl_sys::*;

use super::HostMemory;
use crate::sys::{Api, DriverPointer, Handle, call, create, lock, obtain};
use crate::{Element, Event, Queue, Quirk, Result, Transfer};

/// Pinning takes longer than copying, so a context keeps blocks for later reads: at most so many, and so many bytes.
const MAX_SPARE_BLOCKS: usize = 16;
const MAX_SPARE_BYTES: usize = 1 << 30;

/// A mapped buffer. Unlike a [`Pinned`](crate::Pinned), it does not hold the context, so the context can hold it.
struct Block {
    start: DriverPointer,
    bytes: usize,
    api: &'static Api,
    buffer: Handle,
    /// One of its own, since the user's may be held back.
    queue: Handle,
}

impl Block {
    fn new(queue: &Queue, bytes: usize) -> Result<Self> {
        let (api, context, device) = (queue.api(), queue.context().handle.raw(), queue.info().as_raw());
        // SAFETY: the context is alive, the device is one of its own, and the map is of the whole buffer.
        unsafe {
            let queue = create!(api, clCreateCommandQueue(context, device, 0), clReleaseCommandQueue)?;
            let buffer = create!(
                api,
                clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, bytes, null_mut()),
                clReleaseMemObject
            )?;
            let flags = CL_MAP_WRITE_INVALIDATE_REGION;
            let start = obtain!(
                api,
                clEnqueueMapBuffer(
                    queue.raw(),
                    buffer.raw(),
                    CL_TRUE,
                    flags,
                    0,
                    bytes,
                    0,
                    null(),
                    null_mut()
                )
            )?;
            Ok(Self { start: DriverPointer(start), bytes, api, buffer, queue })
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let (queue, buffer, start) = (self.queue.raw(), self.buffer.raw(), self.start.0);
        // SAFETY: this is the address that the map gave, and no command uses it. A failure only leaks the memory.
        _ = unsafe {
            call!(self.api, clEnqueueUnmapMemObject(queue, buffer, start, 0, null(), null_mut()))
                .and_then(|()| call!(self.api, clFinish(queue)))
        };
    }
}

/// The blocks that no read uses, oldest first.
#[derive(Default)]
pub(crate) struct SpareBlocks(Mutex<Vec<Block>>);

impl SpareBlocks {
    fn take(&self, bytes: usize) -> Option<Block> {
        let mut blocks = lock(&self.0);
        let best =
            (0..blocks.len()).filter(|&at| blocks[at].bytes >= bytes).min_by_key(|&at| blocks[at].bytes)?;
        Some(blocks.remove(best))
    }

    fn keep(&self, block: Block) {
        let mut blocks = lock(&self.0);
        blocks.push(block);
        while blocks.len() > MAX_SPARE_BLOCKS
            || blocks.iter().map(|it| it.bytes).sum::<usize>() > MAX_SPARE_BYTES
        {
            blocks.remove(0);
        }
    }
}

/// The block that takes the place of an `H` in a read.
pub(crate) struct Staging<H> {
    block: Block,
    bytes_of: fn(&mut H) -> &mut [u8],
}

impl<H> Staging<H> {
    /// # Safety
    /// The read has completed, and `host` is the memory that it was started for.
    pub unsafe fn finish(self, host: &mut H, spare: &SpareBlocks) {
        let bytes = (self.bytes_of)(host);
        // SAFETY: the block is at least as large, and the read or `Transfer::read` has written that much of it.
        bytes.copy_from_slice(unsafe { std::slice::from_raw_parts(self.block.start.0.cast(), bytes.len()) });
        spare.keep(self.block);
    }
}

impl<H: Send + 'static> Transfer<H> {
    /// Has `start` enqueue a read to an address that has as much room as `host`. It writes all of that unless it `has_gaps`.
    pub(crate) fn read<T: Element>(
        queue: &Queue,
        mut host: H,
        has_gaps: bool,
        start: impl FnOnce(*mut c_void) -> Result<Event>,
    ) -> Result<Self>
    where
        H: HostMemory<T>,
    {
        if H::IS_PINNED || host.is_empty() || !queue.info().quirks.contains(&Quirk::UnpinnedRead) {
            return Self::new(start(host.as_mut_ptr().cast())?, host, None);
        }
        let bytes_of: fn(&mut H) -> &mut [u8] = |host| bytemuck::cast_slice_mut(host);
        let bytes = bytes_of(&mut host);
        let block = queue
            .context()
            .spare_blocks
            .take(bytes.len())
            .map_or_else(|| Block::new(queue, bytes.len()), Ok)?;
        if has_gaps {
            // SAFETY: the block is at least as large, and no command uses it.
            unsafe { block.start.0.cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        }
        Self::new(start(block.start.0)?, host, Some(Staging { block, bytes_of }))
    }
}

#[cfg(all(test, feature = "sim"))]
mod tests {
    use super::*;
    use crate::image::{ChannelType, Channels, D2, Format, Pitch};
    use crate::{Device, DeviceInfo, DeviceKind, Selector};

    #[test]
    fn staged_reads_arrive_keep_their_gaps_and_share_blocks() -> Result<()> {
        let model = Selector::Kind(DeviceKind::Virtual).find()?;
        let mut info = DeviceInfo::new(model.platform, model.as_raw(), model.index)?;
        info.quirks.push(Quirk::UnpinnedRead);
        let device = Device::open(Box::leak(Box::new(info)))?;
        let spare_sizes =
            || Vec::from_iter(lock(&device.queue().context().spare_blocks.0).iter().map(|it| it.bytes));

        let (long, short) = (device.buffer_from(&[1, 2, 3, 4])?, device.buffer_from(&[5, 6])?);
        assert_eq!(long.read_async(vec![0; 4])?.wait()?, [1, 2, 3, 4]);
        let [first, second] = [(); 2].map(|()| short.read_async(vec![0; 2]));
        assert_eq!([first?.wait()?, pollster::block_on(second?.into_future())?], [[5, 6]; 2]);
        assert_eq!(*long.read_async(device.pinned(4)?)?.wait()?, [1, 2, 3, 4]);
        assert_eq!(spare_sizes(), [16, 8]);

        let mut image = device.image::<D2>([2, 2], Format::new(Channels::R, ChannelType::U8))?;
        image.write(image.whole(), &[1u8, 2, 3, 4])?;
        let pitched = image.read_pitched_async(image.whole(), vec![9u8; 6], Pitch::new(3))?;
        assert_eq!(pitched.wait()?, [1, 2, 9, 3, 4, 9]);
        Ok(())
    }
}
