//! Samplers: how a kernel filters an image, and what it reads outside it.

use std::collections::hash_map::{Entry, HashMap};
use std::sync::{Arc, Mutex};

use opencl_sys::*;

use crate::context::Context;
use crate::sys::{DriverPointer, Handle, RawHandle, create, debug_with, lock};
use crate::{Device, Error, Result};

/// The unit of the coordinates of a read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Coordinates {
    /// From 0 to the image's size.
    Pixels,
    /// From 0 to 1.
    Normalized,
}

/// What a read outside the image gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[repr(u32)]
pub enum Addressing {
    /// The kernel promises not to read there.
    None = CL_ADDRESS_NONE,
    /// The nearest pixel of the edge.
    ClampToEdge = CL_ADDRESS_CLAMP_TO_EDGE,
    /// Black.
    Clamp = CL_ADDRESS_CLAMP,
    /// The image repeats. It needs normalized coordinates.
    Repeat = CL_ADDRESS_REPEAT,
    /// The image repeats, mirrored. It needs normalized coordinates.
    MirroredRepeat = CL_ADDRESS_MIRRORED_REPEAT,
}

/// What a read between pixels gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[repr(u32)]
pub enum Filter {
    /// The nearest pixel.
    Nearest = CL_FILTER_NEAREST,
    /// A weighted mean of the nearest ones.
    Linear = CL_FILTER_LINEAR,
}

/// A context's samplers, of which there can be only a few. They last as long as it does, because PoCL frees one
/// that a queued launch still needs.
#[derive(Default)]
pub(crate) struct Samplers(Mutex<HashMap<(Coordinates, Addressing, Filter), Handle>>);

/// The argument for a `sampler_t` parameter. Clones are cheap.
#[derive(Clone)]
pub struct Sampler {
    /// One of the context's.
    handle: DriverPointer,
    pub(crate) context: Arc<Context>,
    pub(crate) settings: (Coordinates, Addressing, Filter),
}

impl Device {
    /// A sampler, if the device [has images](crate::DeviceInfo::images).
    pub fn sampler(
        &self,
        coordinates: Coordinates,
        addressing: Addressing,
        filter: Filter,
    ) -> Result<Sampler> {
        self.info().require(self.info().images, "a sampler")?;
        let is_normalized = coordinates == Coordinates::Normalized;
        if !is_normalized && matches!(addressing, Addressing::Repeat | Addressing::MirroredRepeat) {
            return Err(Error::invalid("make a repeating sampler", "it needs `Coordinates::Normalized`"));
        }
        let context = self.queue.context();
        let handle = match lock(&context.samplers.0).entry((coordinates, addressing, filter)) {
            Entry::Occupied(known) => known.get().raw(),
            Entry::Vacant(place) => {
                // SAFETY: the context is alive.
                let handle = unsafe {
                    create!(
                        context.api(),
                        clCreateSampler(
                            self.as_raw_context(),
                            is_normalized.into(),
                            addressing as u32,
                            filter as u32
                        ),
                        clReleaseSampler
                    )
                }?;
                place.insert(handle).raw()
            }
        };
        Ok(Sampler {
            handle: DriverPointer(handle),
            context: context.clone(),
            settings: (coordinates, addressing, filter),
        })
    }
}

impl Sampler {
    /// The `cl_sampler`.
    pub fn as_raw(&self) -> RawHandle {
        self.handle.0
    }
}

debug_with!([] Sampler, "Sampler", |this| { settings: this.settings });
