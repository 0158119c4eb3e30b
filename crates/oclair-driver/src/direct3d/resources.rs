//! Measuring Direct3D's resources, and copying their bytes.

#![allow(unsafe_code)]

use std::collections::BTreeSet;
use std::ffi::c_void;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use oclair_api::{ComObject, Properties, Result, ensure, error};
use opencl_sys::cl_d3d11::CL_CONTEXT_D3D11_DEVICE_KHR;
use opencl_sys::*;
use windows::Win32::Graphics::Direct3D11::*;
use windows::Win32::Graphics::Dxgi::Common::{DXGI_FORMAT, DXGI_SAMPLE_DESC};
use windows::core::{IUnknown, Interface};

use super::Layout;
use super::formats::image_format;

/// A resource's address, and the index of a subresource.
type Name = (usize, u32);

/// The device that a context shares with.
pub(crate) struct Device {
    device: ID3D11Device,
    /// Each subresource can be shared only once.
    shared: Arc<Mutex<BTreeSet<Name>>>,
}

/// One buffer, or one level of one slice of a texture.
pub(crate) struct Subresource {
    /// Gone once the client has released the memory object, since a swap chain cannot be resized while it is held.
    resource: Mutex<Option<ID3D11Resource>>,
    device: ID3D11Device,
    name: Name,
    shared: Arc<Mutex<BTreeSet<Name>>>,
    kind: cl_mem_object_type,
    format: DXGI_FORMAT,
    size: [u32; 3],
    row_bytes: usize,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// # Safety
/// The pointer is null, or an interface of a live COM object.
unsafe fn query<T: Interface>(pointer: *mut c_void) -> Option<T> {
    // SAFETY: the caller's promise.
    unsafe { IUnknown::from_raw_borrowed(&pointer) }?.cast().ok()
}

fn filled<T: Default>(fill: impl FnOnce(&mut T)) -> T {
    let mut value = T::default();
    fill(&mut value);
    value
}

fn failed(cause: windows::core::Error) -> oclair_api::Error {
    error!(CL_OUT_OF_RESOURCES, "Direct3D could not copy the resource: {cause}")
}

impl Device {
    /// The one that the properties name, if they name one.
    pub fn from_properties(properties: &Properties<cl_context_properties>) -> Result<Option<Self>> {
        let named = properties
            .pairs()
            .find(|&(name, value)| name == CL_CONTEXT_D3D11_DEVICE_KHR as isize && value != 0);
        let Some((_, address)) = named else { return Ok(None) };
        // SAFETY: the client promises that this property is a live object.
        let device = unsafe { query(std::ptr::with_exposed_provenance_mut(address as usize)) }
            .ok_or_else(|| error!(CL_INVALID_D3D11_DEVICE_KHR, "the object is no `ID3D11Device`"))?;
        Ok(Some(Self { device, shared: Arc::default() }))
    }

    pub fn share(
        &self,
        kind: cl_mem_object_type,
        object: ComObject,
        index: u32,
    ) -> Result<(Subresource, Layout)> {
        let invalid = |why: &str| error!(CL_INVALID_D3D11_RESOURCE_KHR, "the resource {why}");
        // SAFETY: the object is alive.
        let resource: ID3D11Resource =
            unsafe { query(object.pointer()) }.ok_or_else(|| invalid("is not Direct3D 11's"))?;
        let other_kind = |_| invalid("is of another kind than the function takes");
        // SAFETY: each call only fills in a description of its interface's type.
        let (usage, format, size, levels, slices) = unsafe {
            match kind {
                CL_MEM_OBJECT_BUFFER => {
                    let buffer = resource.cast::<ID3D11Buffer>().map_err(other_kind)?;
                    let it: D3D11_BUFFER_DESC = filled(|it| buffer.GetDesc(it));
                    (it.Usage, DXGI_FORMAT::default(), [it.ByteWidth, 1, 1], 1, 1)
                }
                CL_MEM_OBJECT_IMAGE2D => {
                    let texture = resource.cast::<ID3D11Texture2D>().map_err(other_kind)?;
                    let it: D3D11_TEXTURE2D_DESC = filled(|it| texture.GetDesc(it));
                    ensure!(
                        it.SampleDesc.Count == 1,
                        CL_INVALID_D3D11_RESOURCE_KHR,
                        "the texture is multisampled"
                    );
                    (it.Usage, it.Format, [it.Width, it.Height, 1], it.MipLevels, it.ArraySize)
                }
                _ => {
                    let texture = resource.cast::<ID3D11Texture3D>().map_err(other_kind)?;
                    let it: D3D11_TEXTURE3D_DESC = filled(|it| texture.GetDesc(it));
                    (it.Usage, it.Format, [it.Width, it.Height, it.Depth], it.MipLevels, 1)
                }
            }
        };
        // SAFETY: it takes no pointer.
        let is_ours = unsafe { resource.GetDevice() }.is_ok_and(|owner| owner == self.device);
        ensure!(is_ours, CL_INVALID_D3D11_RESOURCE_KHR, "the resource belongs to another Direct3D device");
        ensure!(usage != D3D11_USAGE_IMMUTABLE, CL_INVALID_D3D11_RESOURCE_KHR, "the resource is immutable");
        let count = levels * slices;
        ensure!(index < count, CL_INVALID_VALUE, "the subresource is {index}, but the texture has {count}");
        let no_format =
            || error!(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "DXGI's format {} is none of OpenCL's", format.0);
        let pixel =
            (kind != CL_MEM_OBJECT_BUFFER).then(|| image_format(format).ok_or_else(no_format)).transpose()?;

        let name = (object.pointer().expose_provenance(), index);
        ensure!(
            lock(&self.shared).insert(name),
            CL_INVALID_D3D11_RESOURCE_KHR,
            "the resource is shared already"
        );
        let size = size.map(|side| (side >> (index % levels)).max(1));
        let subresource = Subresource {
            resource: Mutex::new(Some(resource)),
            device: self.device.clone(),
            name,
            shared: self.shared.clone(),
            kind,
            format,
            size,
            row_bytes: size[0] as usize * pixel.map_or(1, |it| it.texel_size()),
        };
        Ok((subresource, Layout { format: pixel, size: size.map(|side| side as usize) }))
    }
}

impl Subresource {
    /// The resource as the client passed it, and the index in it.
    pub fn name(&self) -> (*mut c_void, u32) {
        (std::ptr::with_exposed_provenance_mut(self.name.0), self.name.1)
    }

    /// Its bytes without padding, once Direct3D's earlier commands have ended.
    pub fn read(&self) -> Result<Vec<u8>> {
        let (resource, staging) = (self.resource()?, self.staging(None).map_err(failed)?);
        let mut bytes = bytemuck::try_zeroed_vec::<u8>(self.bytes())
            .map_err(|()| error!(CL_OUT_OF_HOST_MEMORY, "there is no room for a copy of the resource"))?;
        let height = self.size[1] as usize;
        // SAFETY: the client leaves the immediate context to this call. The staging resource has this size and
        // format, so its map has each of the rows.
        unsafe {
            let (context, mut map) = (self.device.GetImmediateContext().map_err(failed)?, Default::default());
            context.CopySubresourceRegion(&staging, 0, 0, 0, 0, &resource, self.name.1, None);
            context.Map(&staging, 0, D3D11_MAP_READ, 0, Some(&mut map)).map_err(failed)?;
            for (number, row) in bytes.chunks_exact_mut(self.row_bytes).enumerate() {
                let start =
                    number / height * map.DepthPitch as usize + number % height * map.RowPitch as usize;
                row.copy_from_slice(std::slice::from_raw_parts(map.pData.cast::<u8>().add(start), row.len()));
            }
            context.Unmap(&staging, 0);
        }
        Ok(bytes)
    }

    /// The reverse of [`Self::read`].
    pub fn write(&self, bytes: &[u8]) -> Result {
        ensure!(bytes.len() == self.bytes(), CL_INVALID_D3D11_RESOURCE_KHR, "the resource has another size");
        let (resource, staging) = (self.resource()?, self.staging(Some(bytes)).map_err(failed)?);
        // SAFETY: the client leaves the immediate context to this call.
        unsafe {
            let context = self.device.GetImmediateContext().map_err(failed)?;
            context.CopySubresourceRegion(&resource, self.name.1, 0, 0, 0, &staging, 0, None);
        }
        Ok(())
    }

    pub fn stop_sharing(&self) {
        if lock(&self.resource).take().is_some() {
            lock(&self.shared).remove(&self.name);
        }
    }

    fn bytes(&self) -> usize {
        self.row_bytes * self.size[1] as usize * self.size[2] as usize
    }

    fn resource(&self) -> Result<ID3D11Resource> {
        lock(&self.resource)
            .clone()
            .ok_or_else(|| error!(CL_INVALID_MEM_OBJECT, "the memory object is released"))
    }

    /// A resource like this one that the processor can read. `contents` are as many bytes as it has.
    #[allow(non_snake_case, reason = "the variables are Direct3D's fields")]
    fn staging(&self, contents: Option<&[u8]>) -> windows::core::Result<ID3D11Resource> {
        let ([Width, Height, Depth], Format) = (self.size, self.format);
        let (Usage, CPUAccessFlags, MipLevels) = (D3D11_USAGE_STAGING, D3D11_CPU_ACCESS_READ.0 as u32, 1);
        let data = contents.map(|bytes| D3D11_SUBRESOURCE_DATA {
            pSysMem: bytes.as_ptr().cast(),
            SysMemPitch: self.row_bytes as u32,
            SysMemSlicePitch: (bytes.len() / Depth as usize) as u32,
        });
        let (device, data) = (&self.device, data.as_ref().map(std::ptr::from_ref));
        // SAFETY: the data, if there is any, fills the resource that is described.
        let made = unsafe {
            match self.kind {
                CL_MEM_OBJECT_BUFFER => {
                    let (mut made, rest) = (None, Default::default());
                    let it = D3D11_BUFFER_DESC { ByteWidth: Width, Usage, CPUAccessFlags, ..rest };
                    device.CreateBuffer(&it, data, Some(&mut made)).map(|()| made.map(Into::into))
                }
                CL_MEM_OBJECT_IMAGE2D => {
                    let (mut made, rest) = (None, Default::default());
                    let (ArraySize, SampleDesc) = (1, DXGI_SAMPLE_DESC { Count: 1, Quality: 0 });
                    let it = D3D11_TEXTURE2D_DESC {
                        Width,
                        Height,
                        MipLevels,
                        ArraySize,
                        Format,
                        SampleDesc,
                        Usage,
                        CPUAccessFlags,
                        ..rest
                    };
                    device.CreateTexture2D(&it, data, Some(&mut made)).map(|()| made.map(Into::into))
                }
                _ => {
                    let (mut made, rest) = (None, Default::default());
                    let it = D3D11_TEXTURE3D_DESC {
                        Width,
                        Height,
                        Depth,
                        MipLevels,
                        Format,
                        Usage,
                        CPUAccessFlags,
                        ..rest
                    };
                    device.CreateTexture3D(&it, data, Some(&mut made)).map(|()| made.map(Into::into))
                }
            }
        };
        made?.ok_or_else(windows::core::Error::empty)
    }
}

impl Drop for Subresource {
    fn drop(&mut self) {
        self.stop_sharing();
    }
}
