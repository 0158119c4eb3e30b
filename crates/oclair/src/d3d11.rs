//! Sharing buffers and textures with Direct3D 11, on Windows.
//!
//! ```no_run
//! use oclair::Device;
//!
//! # let (d3d_device, vertex_buffer) = (std::ptr::null_mut(), std::ptr::null_mut());
//! // SAFETY: both are live interfaces, and Direct3D leaves the buffer alone inside `acquire`.
//! let device = unsafe { Device::for_d3d11(d3d_device) }?;
//! let mut vertices = unsafe { device.d3d11_buffer::<f32>(vertex_buffer) }?;
//! vertices.acquire(|vertices| vertices.fill(1.0))?;
//! // Direct3D can draw them now.
//! # oclair::Result::<()>::Ok(())
//! ```
//!
//! Any binding will do, since interfaces are passed as pointers. The `windows` crate's come from `as_raw`.

use opencl_sys::cl_d3d11::*;
use opencl_sys::*;

use crate::context::Context;
use crate::graphics::{GraphicsMemory, Protocol};
use crate::image::{D2, D3, Image, Shape};
use crate::sys::{Handle, RawHandle, check, missing};
use crate::{Buffer, Device, DeviceInfo, Element, Error, Queue, QueueOptions, Result, Selector};

/// Each extension with its functions' suffix. NVIDIA's has the same signatures and constants as the standard one.
const EXTENSIONS: [(&str, &str); 2] = [("cl_khr_d3d11_sharing", "KHR"), ("cl_nv_d3d11_sharing", "NV")];

type CreateBuffer = unsafe extern "C" fn(RawHandle, cl_mem_flags, RawHandle, *mut cl_int) -> RawHandle;
type CreateImage = unsafe extern "C" fn(RawHandle, cl_mem_flags, RawHandle, u32, *mut cl_int) -> RawHandle;

fn suffix(info: &DeviceInfo) -> Result<&'static str> {
    let found = EXTENSIONS.into_iter().find(|(name, _)| info.has_extension(name));
    let feature = || format!("sharing with Direct3D 11 (`{}`)", EXTENSIONS[0].0);
    found
        .map(|(_, suffix)| suffix)
        .ok_or_else(|| Error::Unsupported { feature: feature(), by: info.name.clone() })
}

impl Device {
    /// Opens the best device that can share resources with this `ID3D11Device`. As a rule that is the same GPU. The
    /// virtual device can share with any, by copying.
    ///
    /// # Safety
    /// The pointer must be a live `ID3D11Device`.
    pub unsafe fn for_d3d11(device: RawHandle) -> Result<Self> {
        // SAFETY: the caller guarantees this.
        Self::select_with(Selector::Fastest, |info| unsafe { Self::open_for_d3d11(info, device) })
    }

    /// Like [`for_d3d11`](Self::for_d3d11), for exactly this one of [`devices`](crate::devices).
    ///
    /// # Safety
    /// As for [`for_d3d11`](Self::for_d3d11).
    pub unsafe fn open_for_d3d11(info: &'static DeviceInfo, device: RawHandle) -> Result<Self> {
        suffix(info)?;
        let properties = [CL_CONTEXT_D3D11_DEVICE_KHR as isize, device as isize];
        // SAFETY: the caller guarantees this, and the context takes a reference of its own.
        let context = unsafe { Context::with_properties(&[info], &properties) }.map_err(|error| {
            Error::invalid("share with this Direct3D device", format!("on {}, {error}", info.name))
        })?;
        Ok(Queue::new(&context, info, QueueOptions::new())?.device())
    }

    /// Shares an `ID3D11Buffer`, as many elements as fit in it.
    ///
    /// # Safety
    /// - The pointer must be a live interface of that type, and the resource must be initialised.
    /// - While [`acquire`](GraphicsMemory::acquire) runs, nothing else may use the resource, and no other thread may
    ///   use Direct3D's immediate context.
    /// - The closure must not move the memory out, as [`std::mem::swap`] could.
    pub unsafe fn d3d11_buffer<T: Element>(&self, buffer: RawHandle) -> Result<GraphicsMemory<Buffer<T>>> {
        const NAME: &str = "clCreateFromD3D11Buffer";
        // SAFETY: the function has this signature, the context is alive, and the caller guarantees the rest.
        unsafe {
            let (create, mut status) = (self.d3d11_function::<CreateBuffer>(NAME)?, 0);
            let raw = create(self.as_raw_context(), CL_MEM_READ_WRITE, buffer, &mut status);
            GraphicsMemory::of_buffer(self, self.d3d11_handle(NAME, raw, status)?, self.d3d11_protocol()?)
        }
    }

    /// Shares one mipmap level of one slice of an `ID3D11Texture2D`. `subresource` is `level + slice * levels`.
    ///
    /// # Safety
    /// As for [`d3d11_buffer`](Self::d3d11_buffer).
    pub unsafe fn d3d11_texture_2d(
        &self,
        texture: RawHandle,
        subresource: u32,
    ) -> Result<GraphicsMemory<Image<D2>>> {
        // SAFETY: the caller guarantees this.
        unsafe { self.d3d11_image("clCreateFromD3D11Texture2D", texture, subresource) }
    }

    /// Shares one mipmap level of an `ID3D11Texture3D`.
    ///
    /// # Safety
    /// As for [`d3d11_buffer`](Self::d3d11_buffer).
    pub unsafe fn d3d11_texture_3d(
        &self,
        texture: RawHandle,
        level: u32,
    ) -> Result<GraphicsMemory<Image<D3>>> {
        // SAFETY: the caller guarantees this.
        unsafe { self.d3d11_image("clCreateFromD3D11Texture3D", texture, level) }
    }

    /// # Safety
    /// As for [`d3d11_buffer`](Self::d3d11_buffer), with a texture of the kind that the function of this name takes.
    unsafe fn d3d11_image<S: Shape>(
        &self,
        name: &'static str,
        texture: RawHandle,
        subresource: u32,
    ) -> Result<GraphicsMemory<Image<S>>> {
        // SAFETY: the function has this signature, the context is alive, and the caller guarantees the rest.
        unsafe {
            let (create, mut status) = (self.d3d11_function::<CreateImage>(name)?, 0);
            let raw = create(self.as_raw_context(), CL_MEM_READ_WRITE, texture, subresource, &mut status);
            GraphicsMemory::of_image(self, self.d3d11_handle(name, raw, status)?, self.d3d11_protocol()?)
        }
    }

    /// # Safety
    /// The memory object and the status are what the call gave.
    unsafe fn d3d11_handle(&self, call: &'static str, raw: RawHandle, status: cl_int) -> Result<Handle> {
        if status == CL_INVALID_CONTEXT {
            return Err(Error::invalid(
                "share this resource",
                "the device was not opened with `Device::for_d3d11`",
            ));
        }
        // SAFETY: the caller guarantees this.
        check(call, status).map(|()| unsafe { Handle::new(raw, self.queue.api().clReleaseMemObject) })
    }

    fn d3d11_protocol(&self) -> Result<Protocol> {
        // SAFETY: both functions have the signature of a hand-over.
        let named = |name| unsafe { self.d3d11_function(name) }.map(|function| (name, function));
        let (acquire, release) =
            (named("clEnqueueAcquireD3D11Objects")?, named("clEnqueueReleaseD3D11Objects")?);
        Ok(Protocol { finish: || (), acquire, release })
    }

    /// # Safety
    /// `F` is the type of the function whose name, without its suffix, this is.
    unsafe fn d3d11_function<F: Copy>(&self, name: &str) -> Result<F> {
        let name = format!("{name}{}", suffix(self.info())?);
        let address = self.info().platform.extension_function(&name).ok_or_else(|| missing(&name))?;
        // SAFETY: the caller guarantees this.
        Ok(unsafe { std::mem::transmute_copy(&address) })
    }
}
