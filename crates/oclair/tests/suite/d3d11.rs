//! Sharing with Direct3D 11. `scripts/wine` runs these on Linux.

use oclair::image::{ChannelType, Channels, Format};
use oclair::{Buffer, Device, DeviceKind, Result, args};
use windows::Win32::Graphics::Direct3D::{D3D_DRIVER_TYPE_HARDWARE, D3D_DRIVER_TYPE_WARP};
use windows::Win32::Graphics::Direct3D11::*;
use windows::Win32::Graphics::Dxgi::Common::*;
use windows::core::Interface;

use crate::{assert_fails, skip};

struct Direct3d(ID3D11Device);

impl Direct3d {
    fn open() -> Option<Self> {
        [D3D_DRIVER_TYPE_HARDWARE, D3D_DRIVER_TYPE_WARP].into_iter().find_map(|kind| {
            let (mut device, none, version) = (None, Default::default(), D3D11_SDK_VERSION);
            unsafe {
                D3D11CreateDevice(
                    None,
                    kind,
                    none,
                    Default::default(),
                    None,
                    version,
                    Some(&mut device),
                    None,
                    None,
                )
            }
            .ok()?;
            device.map(Self)
        })
    }

    fn context(&self) -> ID3D11DeviceContext {
        unsafe { self.0.GetImmediateContext() }.unwrap()
    }

    fn buffer(&self, numbers: &[i32], usage: D3D11_USAGE) -> ID3D11Buffer {
        let is_staging = usage == D3D11_USAGE_STAGING;
        let description = D3D11_BUFFER_DESC {
            ByteWidth: size_of_val(numbers) as u32,
            Usage: usage,
            BindFlags: if is_staging { 0 } else { D3D11_BIND_VERTEX_BUFFER.0 as u32 },
            CPUAccessFlags: if is_staging { D3D11_CPU_ACCESS_READ.0 as u32 } else { 0 },
            ..Default::default()
        };
        let (mut buffer, data) =
            (None, D3D11_SUBRESOURCE_DATA { pSysMem: numbers.as_ptr().cast(), ..Default::default() });
        unsafe { self.0.CreateBuffer(&description, Some(&data), Some(&mut buffer)) }.unwrap();
        buffer.unwrap()
    }

    /// It has two slices of two levels, and the larger level is 10 by 6.
    fn texture(&self, format: DXGI_FORMAT, usage: D3D11_USAGE) -> ID3D11Texture2D {
        let is_staging = usage == D3D11_USAGE_STAGING;
        let description = D3D11_TEXTURE2D_DESC {
            Width: 10,
            Height: 6,
            MipLevels: 2,
            ArraySize: 2,
            Format: format,
            SampleDesc: DXGI_SAMPLE_DESC { Count: 1, Quality: 0 },
            Usage: usage,
            BindFlags: if is_staging { 0 } else { D3D11_BIND_SHADER_RESOURCE.0 as u32 },
            CPUAccessFlags: if is_staging { D3D11_CPU_ACCESS_READ.0 as u32 } else { 0 },
            MiscFlags: 0,
        };
        let mut texture = None;
        unsafe { self.0.CreateTexture2D(&description, None, Some(&mut texture)) }.unwrap();
        texture.unwrap()
    }

    /// `pitches` are those of a row and of a slice.
    fn upload<T>(&self, resource: &ID3D11Resource, index: u32, data: &[T], pitches: [u32; 2]) {
        unsafe {
            self.context().UpdateSubresource(
                resource,
                index,
                None,
                data.as_ptr().cast(),
                pitches[0],
                pitches[1],
            )
        }
    }

    /// The start of one row, through a staging resource of the same kind.
    fn row<T>(&self, resource: &ID3D11Resource, staging: &ID3D11Resource, index: u32, row: u32) -> T {
        let (context, mut map) = (self.context(), D3D11_MAPPED_SUBRESOURCE::default());
        unsafe {
            context.CopyResource(staging, resource);
            context.Map(staging, index, D3D11_MAP_READ, 0, Some(&mut map)).unwrap();
            let start = map.pData.byte_add((row * map.RowPitch) as usize).cast::<T>().read_unaligned();
            context.Unmap(staging, index);
            start
        }
    }

    fn contents(&self, buffer: &ID3D11Buffer) -> [i32; 3] {
        self.row(buffer, &self.buffer(&[0; 3], D3D11_USAGE_STAGING), 0, 0)
    }
}

fn on_sharing_devices(test: impl Fn(&Direct3d, &Device) -> Result<()>) {
    let Some(direct3d) = Direct3d::open() else { return skip("there is no Direct3D 11") };
    for info in oclair::devices() {
        match unsafe { Device::open_for_d3d11(info, direct3d.0.as_raw()) } {
            Ok(device) => {
                test(&direct3d, &device).unwrap_or_else(|error| panic!("on {}: {error}", info.name))
            }
            // A GPU shares only with a device of its own.
            Err(error) if info.kind != DeviceKind::Virtual => eprintln!("{error}"),
            Err(error) => panic!("{error}"),
        }
    }
}

#[test]
fn a_kernel_and_direct3d_take_turns_with_two_buffers() {
    on_sharing_devices(|direct3d, device| {
        let text = "kernel void add(const global int *a, global int *b) { b[get_global_id(0)] += a[get_global_id(0)]; }";
        let add = device.build_guarded(text)?.kernel("add")?;
        let [first, second] = [[1, 2, 3], [10, 20, 30]].map(|it| direct3d.buffer(&it, D3D11_USAGE_DEFAULT));
        let mut a = unsafe { device.d3d11_buffer::<i32>(first.as_raw()) }?;
        let mut b = unsafe { device.d3d11_buffer::<i32>(second.as_raw()) }?;
        let mut turn = || a.acquire(|a| b.acquire(|b| add.launch(3, args![&*a, b])));
        turn()?;
        assert_eq!(direct3d.contents(&second), [11, 22, 33]);
        direct3d.upload(&first, 0, &[100, 200, 300], [0; 2]);
        turn()?;
        assert_eq!(direct3d.contents(&second), [111, 222, 333]);
        Ok(())
    });
}

#[test]
fn a_level_of_a_slice_of_a_texture_is_an_image() {
    on_sharing_devices(|direct3d, device| {
        let [texture, staging] = [D3D11_USAGE_DEFAULT, D3D11_USAGE_STAGING]
            .map(|usage| direct3d.texture(DXGI_FORMAT_R8_UINT, usage));
        let pixels = Vec::from_iter(0..15u8);
        direct3d.upload(&texture, 1, &[7u8; 15], [5, 0]);
        direct3d.upload(&texture, 3, &pixels, [5, 0]);
        unsafe { device.d3d11_texture_2d(texture.as_raw(), 3) }?.acquire(|image| {
            assert_eq!((image.size(), image.format()), ([5, 3], Format::new(Channels::R, ChannelType::U8)));
            assert_eq!(image.to_vec::<u8>()?, pixels);
            image.write(image.whole(), &Vec::from_iter(100..115u8))
        })?;
        assert_eq!(direct3d.row::<[u8; 5]>(&texture, &staging, 3, 2), [110, 111, 112, 113, 114]);
        assert_eq!(direct3d.row::<[u8; 5]>(&texture, &staging, 1, 2), [7; 5]);
        Ok(())
    });
}

#[test]
fn a_volume_keeps_its_rows_and_slices() {
    on_sharing_devices(|direct3d, device| {
        let description = D3D11_TEXTURE3D_DESC {
            Width: 3,
            Height: 2,
            Depth: 4,
            MipLevels: 1,
            Format: DXGI_FORMAT_R16_UINT,
            BindFlags: D3D11_BIND_SHADER_RESOURCE.0 as u32,
            ..Default::default()
        };
        let mut texture = None;
        unsafe { direct3d.0.CreateTexture3D(&description, None, Some(&mut texture)) }.unwrap();
        let (texture, pixels) = (texture.unwrap(), Vec::from_iter(0..24u16));
        direct3d.upload(&texture, 0, &pixels, [6, 12]);
        let mut volume = unsafe { device.d3d11_texture_3d(texture.as_raw(), 0) }?;
        assert_eq!(volume.acquire(|image| image.to_vec::<u16>())?, pixels);
        volume.acquire(|image| image.write(image.whole(), &Vec::from_iter(50..74u16)))?;
        assert_eq!(volume.acquire(|image| image.to_vec::<u16>())?, Vec::from_iter(50..74));
        Ok(())
    });
}

#[test]
fn what_cannot_be_shared_is_refused() {
    on_sharing_devices(|direct3d, device| unsafe {
        const REFUSED: &str = "CL_INVALID_D3D11_RESOURCE_KHR";
        let share = |buffer: &ID3D11Buffer| device.d3d11_buffer::<i32>(buffer.as_raw());
        assert_fails(share(&direct3d.buffer(&[1], D3D11_USAGE_IMMUTABLE)), REFUSED);
        assert_fails(share(&Direct3d::open().unwrap().buffer(&[1], D3D11_USAGE_DEFAULT)), REFUSED);
        let buffer = direct3d.buffer(&[1], D3D11_USAGE_DEFAULT);
        assert_fails(device.d3d11_texture_2d(buffer.as_raw(), 0), REFUSED);
        assert_fails(Device::open(device.info())?.d3d11_buffer::<i32>(buffer.as_raw()), "for_d3d11");

        let mut first = share(&buffer)?;
        assert_fails(share(&buffer), REFUSED);
        first.acquire(|buffer| buffer.fill(2))?;
        drop(first);
        assert_eq!(share(&buffer)?.acquire(|buffer| buffer.to_vec())?, [2]);

        let texture = |format| direct3d.texture(format, D3D11_USAGE_DEFAULT);
        assert_fails(device.d3d11_texture_2d(texture(DXGI_FORMAT_R8_UINT).as_raw(), 4), "CL_INVALID_VALUE");
        assert_fails(device.d3d11_texture_2d(texture(DXGI_FORMAT_R11G11B10_FLOAT).as_raw(), 0), "FORMAT");
        Ok(())
    });
}

#[test]
fn the_virtual_device_reports_a_use_out_of_turn() {
    on_sharing_devices(|direct3d, device| {
        if device.info().kind != DeviceKind::Virtual {
            return Ok(());
        }
        let buffer = direct3d.buffer(&[1, 2, 3], D3D11_USAGE_DEFAULT);
        let mut shared = unsafe { device.d3d11_buffer::<i32>(buffer.as_raw()) }?;
        let escaped =
            shared.acquire(|buffer| unsafe { Buffer::<i32>::from_raw(device, buffer.as_raw()?) })?;
        assert_fails(escaped.to_vec(), "an object of Direct3D that is not acquired");
        let changed = shared.acquire(|_| {
            direct3d.upload(&buffer, 0, &[4, 5, 6], [0; 2]);
            Ok(())
        });
        assert_fails(changed, "Direct3D changed an object while OpenCL had acquired it");
        Ok(())
    });
}
