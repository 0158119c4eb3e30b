//! Images and samplers.
//!
//! ```
//! use oclair::image::{ChannelType, Channels, D2, Format};
//! use oclair::{Device, Region};
//!
//! let device = Device::fastest()?;
//! if device.info().images {
//!     let mut image = device.image::<D2>([2, 2], Format::new(Channels::Rgba, ChannelType::Unorm8))?;
//!     image.fill(Region::new([1, 0], [1, 2]), [1.0, 0.0, 0.0, 1.0])?;
//!     assert_eq!(image.to_vec::<[u8; 4]>()?[..2], [[0, 0, 0, 0], [255, 0, 0, 255]]);
//! }
//! # oclair::Result::<()>::Ok(())
//! ```

mod format;
mod pitch;
mod sampler;
mod transfer;

use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::Arc;

pub use format::{ChannelType, Channels, Color, Format};
use opencl_sys::*;
pub use pitch::Pitch;
pub(crate) use sampler::Samplers;
pub use sampler::{Addressing, Coordinates, Filter, Sampler};
pub use transfer::MappedImage;

use crate::memory::{Allocation, Reservation, UntypedBuffer};
use crate::sys::{Handle, RawHandle, call, create, debug_with, query, retain};
use crate::{Buffer, Device, Dimensions, Element, Error, Queue, Region, Result};

/// The shape of an [`Image`].
pub trait Shape: sealed::Shape + Send + Sync + 'static {
    /// The type of its size. The last number of an array's size counts the layers.
    type Size: Dimensions;
}

mod sealed {
    pub trait Shape {
        const CODE: u32;
        const NAME: &'static str;
    }
}

macro_rules! shapes {
    ($($shape:ident $size:ty, $code:ident $name:literal;)+) => {$(
        #[doc = concat!("The [`Shape`] of an `", $name, "`.")]
        #[derive(Debug)]
        pub enum $shape {}

        impl Shape for $shape {
            type Size = $size;
        }

        impl sealed::Shape for $shape {
            const CODE: u32 = $code;
            const NAME: &'static str = $name;
        }
    )+};
}

shapes! {
    D1 usize, CL_MEM_OBJECT_IMAGE1D "image1d_t";
    D1Buffer usize, CL_MEM_OBJECT_IMAGE1D_BUFFER "image1d_buffer_t";
    D1Array [usize; 2], CL_MEM_OBJECT_IMAGE1D_ARRAY "image1d_array_t";
    D2 [usize; 2], CL_MEM_OBJECT_IMAGE2D "image2d_t";
    D2Array [usize; 3], CL_MEM_OBJECT_IMAGE2D_ARRAY "image2d_array_t";
    D3 [usize; 3], CL_MEM_OBJECT_IMAGE3D "image3d_t";
}

/// Pixels in a device's memory, which kernels read through a sampler.
///
/// The host's side of a transfer is a slice of any [`Element`] that holds the region's pixels row by row,
/// as bytes, channels or whole pixels. It has no gaps, unless the transfer takes a [`Pitch`].
pub struct Image<S: Shape> {
    /// For an image in a buffer, this is the buffer's, so that their commands stay in order.
    pub(crate) memory: Arc<Allocation>,
    /// Where `memory` is a buffer: the image itself, and the bytes that hold its pixels.
    in_buffer: Option<(Handle, UntypedBuffer)>,
    size: [usize; 3],
    format: Format,
    queue: Queue,
    shape: PhantomData<S>,
}

impl Device {
    /// An image of zeros, if the device [has images](crate::DeviceInfo::images). The virtual device reports a kernel
    /// that relies on them before they are written or [filled](Image::fill).
    pub fn image<S: Shape>(&self, size: S::Size, format: Format) -> Result<Image<S>> {
        let size = size.padded(1);
        let bytes = Region::new([0; 3], size).volume().saturating_mul(format.pixel_bytes());
        if S::CODE == CL_MEM_OBJECT_IMAGE1D_BUFFER {
            return Image::backed_by(self.buffer::<u8>(bytes)?, format);
        }
        let reservation = Reservation::new(&self.queue, bytes)?;
        let handle = self.new_image::<S>(size, format, null_mut())?;
        let memory = Arc::new(Allocation::new(handle, bytes, &self.queue, Some(reservation)));
        let mut image =
            Image { memory, in_buffer: None, size, format, queue: self.queue.clone(), shape: PhantomData };
        if !self.queue.context().is_virtual() {
            image.fill(image.whole(), Color::zero(format))?;
        }
        Ok(image)
    }

    /// The formats in which this device has images of the shape `S`.
    pub fn image_formats<S: Shape>(&self) -> Result<Vec<Format>> {
        Ok(self
            .raw_image_formats::<S>(CL_MEM_READ_WRITE)?
            .into_iter()
            .filter_map(Format::from_codes)
            .collect())
    }

    /// The channel orders and types that `clGetSupportedImageFormats` gives for these `cl_mem_flags`.
    pub fn raw_image_formats<S: Shape>(&self, flags: u64) -> Result<Vec<[u32; 2]>> {
        let ask = |room, formats: *mut [u32; 2], count| {
            // SAFETY: there is room for as many formats as it says, and a format is two codes.
            unsafe {
                call!(
                    self.queue.api(),
                    clGetSupportedImageFormats(
                        self.as_raw_context(),
                        flags,
                        S::CODE,
                        room,
                        formats.cast(),
                        count,
                    )
                )
            }
        };
        let mut count = 0;
        if self.info().images {
            ask(0, null_mut(), &mut count)?;
        }
        let mut codes = vec![[0; 2]; count as usize];
        if count > 0 {
            ask(count, codes.as_mut_ptr(), null_mut())?;
        }
        Ok(codes)
    }

    fn new_image<S: Shape>(&self, size: [usize; 3], format: Format, buffer: RawHandle) -> Result<Handle> {
        let feature = format!("an `{}` of {:?} {:?}", S::NAME, format.channels, format.channel_type);
        self.info().require(self.image_formats::<S>()?.contains(&format), &feature)?;
        if size.contains(&0) {
            return Err(Error::invalid(format!("make an image of {size:?}"), "an image cannot be empty"));
        }
        let [width, height, depth] = size;
        let (height, depth, layers) = match S::CODE {
            CL_MEM_OBJECT_IMAGE1D_ARRAY => (1, 1, height),
            CL_MEM_OBJECT_IMAGE2D_ARRAY => (height, 1, depth),
            _ => (height, depth, 0),
        };
        // The C struct, whose last member the bindings name differently from one configuration to another.
        #[repr(C)]
        struct Description(cl_mem_object_type, [usize; 6], [cl_uint; 2], RawHandle);
        let description = Description(S::CODE, [width, height, depth, layers, 0, 0], [0; 2], buffer);
        // An image in a buffer inherits the buffer's access flags.
        let flags = if buffer.is_null() { CL_MEM_READ_WRITE } else { 0 };
        // SAFETY: the context and any buffer are alive, and there is no host pointer.
        unsafe {
            create!(
                self.queue.api(),
                clCreateImage(
                    self.as_raw_context(),
                    flags,
                    &format.to_raw(),
                    (&raw const description).cast(),
                    null_mut()
                ),
                clReleaseMemObject
            )
        }
    }
}

impl Image<D1Buffer> {
    /// Turns a buffer into an image of as many pixels as it holds, without a copy. It keeps the buffer's
    /// [options](crate::BufferOptions).
    pub fn from_buffer<T: Element>(buffer: Buffer<T>, format: Format) -> Result<Self> {
        Self::backed_by(buffer, format)
    }
}

impl<S: Shape> Image<S> {
    fn backed_by<T: Element>(buffer: Buffer<T>, format: Format) -> Result<Self> {
        let (size, queue) =
            ([buffer.untyped.bytes / format.pixel_bytes(), 1, 1], buffer.untyped.queue.clone());
        if !Arc::ptr_eq(queue.context(), buffer.untyped.tracker().context()) {
            return Err(Error::foreign("memory"));
        }
        let start = buffer.untyped.allocation.host_address + buffer.untyped.offset;
        if !start.is_multiple_of(format.pixel_bytes()) {
            let problem = format!(
                "its memory at {start:#x} is not aligned to a pixel of {} bytes",
                format.pixel_bytes()
            );
            return Err(Error::invalid("make an image of this buffer", problem));
        }
        let image = queue.device().new_image::<S>(size, format, buffer.as_raw()?)?;
        let (memory, in_buffer) = (buffer.untyped.allocation.clone(), Some((image, buffer.untyped)));
        Ok(Self { memory, in_buffer, size, format, queue, shape: PhantomData })
    }

    /// The region of all pixels.
    pub fn whole(&self) -> Region {
        Region::new([0; 3], self.size)
    }

    /// The size that it was made with.
    pub fn size(&self) -> S::Size {
        S::Size::from_padded(self.size)
    }

    /// How its pixels are stored.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Sends this image's own commands to another queue.
    #[must_use]
    pub fn on(self, queue: &Queue) -> Self {
        Self { queue: queue.clone(), ..self }
    }

    /// The `cl_mem`.
    pub fn as_raw(&self) -> RawHandle {
        self.in_buffer.as_ref().map_or(&self.memory.handle, |(image, _)| image).raw()
    }

    /// Uses an existing `cl_mem`. The caller keeps its own reference.
    ///
    /// # Safety
    /// `image` must be a live, initialised image of this size in the context of `device`, and of the shape `S`.
    /// Nothing else may use it while this one does.
    pub unsafe fn from_raw(device: &Device, image: RawHandle, size: S::Size) -> Result<Self> {
        let (api, queue) = (device.queue.api(), device.queue.clone());
        // SAFETY: the caller guarantees this.
        let (codes, handle) = unsafe {
            let codes = query!(api, clGetImageInfo(image, CL_IMAGE_FORMAT))?.list();
            (codes, retain!(api, clRetainMemObject(image), clReleaseMemObject)?)
        };
        let format = codes.first().copied().and_then(Format::from_codes);
        let format =
            format.ok_or_else(|| Error::invalid("use this image", "its format is a vendor's own"))?;
        // SAFETY: the image is alive.
        let parent = unsafe { query!(api, clGetMemObjectInfo(image, CL_MEM_ASSOCIATED_MEMOBJECT)) }?.handle();
        let (memory, in_buffer) = if S::CODE == CL_MEM_OBJECT_IMAGE1D_BUFFER && !parent.is_null() {
            // SAFETY: an image keeps its buffer alive, and the caller's promise covers that too.
            let buffer = unsafe { Buffer::<u8>::from_raw(device, parent) }?.untyped;
            (buffer.allocation.clone(), Some((handle, buffer)))
        } else {
            (Arc::new(Allocation::new(handle, 0, &queue, None)), None)
        };
        Ok(Self { memory, in_buffer, size: size.padded(1), format, queue, shape: PhantomData })
    }

    pub(crate) fn type_name() -> &'static str {
        S::NAME
    }
}

debug_with!([S: Shape] Image<S>, "Image", |this| { size: this.size, format: this.format });
