//! Sharing with OpenGL, on EGL without a display.

#[allow(dead_code, reason = "its `main` reads the arguments")]
#[path = "../../examples/draw/main.rs"]
mod draw;

use std::panic::{AssertUnwindSafe, catch_unwind};

use glow::{HasContext, PixelPackData, PixelUnpackData};
use khronos_egl::{OPENGL_API, OPENGL_ES_API};
use oclair::gl::GlContext;
use oclair::image::{ChannelType, Channels, D1, D1Array, D1Buffer, D2, D2Array, D3, Format, Image, Shape};
use oclair::{Buffer, Device, DeviceKind, GraphicsMemory, Result, args};

use crate::{assert_fails, devices, in_child, skip};

fn open_gl(api: u32) -> Option<glow::Context> {
    draw::headless::make_current(api)
        .inspect_err(|error| skip(&format!("there is no EGL, such as Mesa's: {error}")))
        .ok()
}

fn on_sharing_devices(api: u32, test: impl Fn(&glow::Context, &Device) -> Result<()>) {
    let Some(gl) = open_gl(api) else { return };
    let is_mesa = unsafe { gl.get_parameter_string(glow::VERSION) }.contains("Mesa");
    for info in devices().into_iter().filter(|_| api == OPENGL_API || is_mesa) {
        let opened = unsafe { Device::open_for_gl(info, GlContext::current().unwrap()) };
        match opened {
            Ok(device) => test(&gl, &device).unwrap_or_else(|error| panic!("on {}: {error}", info.name)),
            Err(_) if !info.has_extension("cl_khr_gl_sharing") => assert_fails(opened, "sharing with OpenGL"),
            // A GPU shares only with a context of its own.
            Err(error) if info.kind != DeviceKind::Virtual => eprintln!("{error}"),
            Err(error) => panic!("{error}"),
        }
        assert_eq!(unsafe { gl.get_error() }, glow::NO_ERROR);
    }
}

/// It stays bound to `ARRAY_BUFFER`.
fn new_buffer(gl: &glow::Context, data: &[i32]) -> glow::Buffer {
    unsafe {
        let buffer = gl.create_buffer().unwrap();
        gl.bind_buffer(glow::ARRAY_BUFFER, Some(buffer));
        gl.buffer_data_u8_slice(glow::ARRAY_BUFFER, bytemuck::cast_slice(data), glow::DYNAMIC_DRAW);
        buffer
    }
}

fn contents<const N: usize>(gl: &glow::Context) -> [i32; N] {
    unsafe {
        let at = gl.map_buffer_range(glow::ARRAY_BUFFER, 0, size_of::<[i32; N]>() as i32, glow::MAP_READ_BIT);
        let numbers = at.cast::<[i32; N]>().read();
        gl.unmap_buffer(glow::ARRAY_BUFFER);
        numbers
    }
}

fn new_texture(gl: &glow::Context, target: u32) -> u32 {
    let texture = unsafe { gl.create_texture() }.unwrap();
    unsafe { gl.bind_texture(target, Some(texture)) };
    texture.0.get()
}

#[test]
fn a_kernel_and_opengl_take_turns_with_two_buffers() {
    for api in [OPENGL_API, OPENGL_ES_API] {
        on_sharing_devices(api, |gl, device| {
            let text = "kernel void add(const global int *a, global int *b) { b[get_global_id(0)] += a[get_global_id(0)]; }";
            let add = unsafe { device.build(text) }?.kernel("add")?;
            let mut a = unsafe { device.gl_buffer::<i32>(new_buffer(gl, &[1, 2, 3]).0.get()) }?;
            let mut b = unsafe { device.gl_buffer::<i32>(new_buffer(gl, &[10, 20, 30]).0.get()) }?;
            let mut step = || a.acquire(|a| b.acquire(|b| add.launch(b.len(), args![&*a, b])));
            step()?;
            assert_eq!(contents(gl), [11, 22, 33]);
            unsafe { gl.buffer_sub_data_u8_slice(glow::ARRAY_BUFFER, 4, &[0; 4]) };
            unsafe { gl.finish() };
            // A thread without an OpenGL context can take its turn too.
            std::thread::scope(|threads| threads.spawn(step).join()).unwrap()?;
            assert_eq!(contents(gl), [12, 2, 36]);
            Ok(())
        });
    }
}

/// Writes bytes through OpenCL, and reads them back through both APIs.
fn passes_bytes<S: Shape>(
    mut shared: GraphicsMemory<Image<S>>,
    bytes: usize,
    read_back: impl Fn(&mut [u8]),
) -> Result<(S::Size, Format)> {
    let pattern = Vec::from_iter((0..bytes).map(|at| (at * 7 % 60 + 1) as u8));
    shared.acquire(|image| image.write(image.whole(), &pattern))?;
    let mut seen = vec![0; bytes];
    read_back(&mut seen);
    assert_eq!(seen, pattern);
    shared.acquire(|image| {
        assert_eq!(image.to_vec::<u8>()?, pattern);
        Ok((image.size(), image.format()))
    })
}

#[test]
fn textures_of_each_target_and_renderbuffers_are_images() {
    use glow::{
        ARRAY_BUFFER, COLOR_ATTACHMENT0, FLOAT, FRAMEBUFFER, HALF_FLOAT, PACK_ALIGNMENT, R8, R32UI, RED,
        RED_INTEGER, RENDERBUFFER, RG_INTEGER, RG16I, RGBA, RGBA8, RGBA8UI, RGBA16F, RGBA32F, SHORT,
        TEXTURE_1D, TEXTURE_1D_ARRAY, TEXTURE_2D, TEXTURE_2D_ARRAY, TEXTURE_3D, TEXTURE_BUFFER,
        TEXTURE_CUBE_MAP, TEXTURE_CUBE_MAP_NEGATIVE_Y, UNSIGNED_BYTE, UNSIGNED_INT,
    };
    on_sharing_devices(OPENGL_API, |gl, device| unsafe {
        gl.pixel_store_i32(PACK_ALIGNMENT, 1);
        let texels = |target, level, format, ty| {
            move |into: &mut [u8]| {
                gl.get_tex_image(target, level, format, ty, PixelPackData::Slice(Some(into)))
            }
        };
        let name = new_texture(gl, TEXTURE_2D);
        gl.tex_storage_2d(TEXTURE_2D, 2, R8, 6, 4);
        let found = passes_bytes::<D2>(
            device.gl_texture(TEXTURE_2D, 1, name)?,
            6,
            texels(TEXTURE_2D, 1, RED, UNSIGNED_BYTE),
        )?;
        assert_eq!(found, ([3, 2], Format::new(Channels::R, ChannelType::Unorm8)));

        let name = new_texture(gl, TEXTURE_1D);
        gl.tex_storage_1d(TEXTURE_1D, 1, RGBA32F, 5);
        let found = passes_bytes::<D1>(
            device.gl_texture(TEXTURE_1D, 0, name)?,
            80,
            texels(TEXTURE_1D, 0, RGBA, FLOAT),
        )?;
        assert_eq!(found, (5, Format::new(Channels::Rgba, ChannelType::F32)));

        let (name, target) = (new_texture(gl, TEXTURE_1D_ARRAY), TEXTURE_1D_ARRAY);
        gl.tex_storage_2d(target, 1, RG16I, 3, 2);
        let found = passes_bytes::<D1Array>(
            device.gl_texture(target, 0, name)?,
            24,
            texels(target, 0, RG_INTEGER, SHORT),
        )?;
        assert_eq!(found.0, [3, 2]);

        let (name, target) = (new_texture(gl, TEXTURE_2D_ARRAY), TEXTURE_2D_ARRAY);
        gl.tex_storage_3d(target, 1, RGBA16F, 2, 3, 4);
        let found = passes_bytes::<D2Array>(
            device.gl_texture(target, 0, name)?,
            192,
            texels(target, 0, RGBA, HALF_FLOAT),
        )?;
        assert_eq!(found.0, [2, 3, 4]);

        let name = new_texture(gl, TEXTURE_3D);
        gl.tex_storage_3d(TEXTURE_3D, 1, R32UI, 4, 3, 2);
        let read_back = texels(TEXTURE_3D, 0, RED_INTEGER, UNSIGNED_INT);
        assert_eq!(passes_bytes::<D3>(device.gl_texture(TEXTURE_3D, 0, name)?, 96, read_back)?.0, [4, 3, 2]);

        let (name, face) = (new_texture(gl, TEXTURE_CUBE_MAP), TEXTURE_CUBE_MAP_NEGATIVE_Y);
        gl.tex_storage_2d(TEXTURE_CUBE_MAP, 1, RGBA8, 2, 2);
        passes_bytes::<D2>(device.gl_texture(face, 0, name)?, 16, texels(face, 0, RGBA, UNSIGNED_BYTE))?;

        let (buffer, name) = (new_buffer(gl, &[0; 6]), new_texture(gl, TEXTURE_BUFFER));
        gl.tex_buffer(TEXTURE_BUFFER, RGBA8UI, Some(buffer));
        let read_back = |into: &mut [u8]| gl.get_buffer_sub_data(ARRAY_BUFFER, 0, into);
        assert_eq!(
            passes_bytes::<D1Buffer>(device.gl_texture(TEXTURE_BUFFER, 0, name)?, 24, read_back)?.0,
            6
        );

        let target = gl.create_renderbuffer().unwrap();
        gl.bind_renderbuffer(RENDERBUFFER, Some(target));
        gl.renderbuffer_storage(RENDERBUFFER, RGBA8, 3, 2);
        gl.bind_framebuffer(FRAMEBUFFER, gl.create_framebuffer().ok());
        gl.framebuffer_renderbuffer(FRAMEBUFFER, COLOR_ATTACHMENT0, RENDERBUFFER, Some(target));
        let read_back = |into: &mut [u8]| {
            gl.read_pixels(0, 0, 3, 2, RGBA, UNSIGNED_BYTE, PixelPackData::Slice(Some(into)))
        };
        assert_eq!(passes_bytes(device.gl_renderbuffer(target.0.get())?, 24, read_back)?.0, [3, 2]);
        Ok(())
    });
}

#[test]
fn a_panic_gives_the_object_back() {
    on_sharing_devices(OPENGL_API, |gl, device| {
        let mut shared = unsafe { device.gl_buffer::<i32>(new_buffer(gl, &[1, 2]).0.get()) }?;
        let work =
            |buffer: &mut Buffer<i32>| buffer.fill(7).map(|()| std::panic::resume_unwind(Box::new(())));
        assert!(catch_unwind(AssertUnwindSafe(|| shared.acquire::<()>(work))).is_err());
        assert_eq!(contents(gl), [7, 7]);
        Ok(())
    });
}

fn virtual_for_gl() -> Device {
    let info = oclair::devices().iter().find(|info| info.kind == DeviceKind::Virtual).unwrap();
    unsafe { Device::open_for_gl(info, GlContext::current().unwrap()) }.unwrap()
}

#[test]
fn what_cannot_be_shared_is_named() {
    assert_fails(GlContext::current(), "is current on this thread");
    let Some(gl) = open_gl(OPENGL_API) else { return };
    let (device, name) = (virtual_for_gl(), new_texture(&gl, glow::TEXTURE_2D));
    unsafe {
        assert_fails(
            Device::open(device.info()).unwrap().gl_buffer::<u8>(1),
            "not opened with `Device::for_gl`",
        );
        assert_fails(device.gl_buffer::<u8>(77), "no such object");
        let define = |format: u32| {
            let nothing = PixelUnpackData::Slice(None);
            gl.tex_image_2d(
                glow::TEXTURE_2D,
                0,
                format as i32,
                4,
                4,
                0,
                glow::RGBA,
                glow::UNSIGNED_BYTE,
                nothing,
            );
        };
        define(glow::RGBA);
        assert_fails(device.gl_texture::<D2>(glow::TEXTURE_2D, 0, name), "without the mipmaps");
        gl.tex_parameter_i32(glow::TEXTURE_2D, glow::TEXTURE_MIN_FILTER, glow::LINEAR as i32);
        device.gl_texture::<D2>(glow::TEXTURE_2D, 0, name).unwrap();
        assert_fails(device.gl_texture::<D3>(glow::TEXTURE_2D, 0, name), "another shape");
        assert_fails(device.gl_texture::<D3>(glow::TEXTURE_3D, 0, name), "no such object");
        assert_fails(device.gl_texture::<D2>(glow::TEXTURE_2D, 9, name), "CL_INVALID_MIP_LEVEL");
        define(glow::RGB8);
        assert_fails(
            device.gl_texture::<D2>(glow::TEXTURE_2D, 0, name),
            "CL_INVALID_IMAGE_FORMAT_DESCRIPTOR",
        );
    }
}

/// Each of these breaks a promise that the library asks for, as a program in C easily does.
#[test]
fn the_virtual_device_reports_use_out_of_turn() {
    let Some(gl) = open_gl(OPENGL_API) else { return };
    let device = virtual_for_gl();
    let mut shared = unsafe { device.gl_buffer::<i32>(new_buffer(&gl, &[1, 2]).0.get()) }.unwrap();

    let raw = shared.acquire(|buffer| buffer.as_raw()).unwrap();
    let mut escaped = unsafe { Buffer::<i32>::from_raw(&device, raw) }.unwrap();
    assert_fails(escaped.write(&[5, 6]), "a command uses an object of OpenGL that is not acquired");
    assert_eq!(contents(&gl), [1, 2]);

    let meddle = |_: &mut _| {
        unsafe { gl.buffer_sub_data_u8_slice(glow::ARRAY_BUFFER, 0, &[9]) };
        Ok(())
    };
    assert_fails(shared.acquire(meddle), "OpenGL changed an object while OpenCL had acquired it");

    unsafe { gl.buffer_data_size(glow::ARRAY_BUFFER, 4096, glow::DYNAMIC_DRAW) };
    assert_fails(shared.acquire(|_| Ok(())), "changed its size or format");
}

#[test]
fn a_device_posing_as_one_without_the_extension_refuses() {
    in_child(&[("OCLAIR_LIKE", "pocl".as_ref())], || {
        let info = oclair::devices().iter().find(|info| info.kind == DeviceKind::Virtual).unwrap();
        let context = GlContext::Egl { display: std::ptr::null_mut(), context: std::ptr::null_mut() };
        assert_fails(unsafe { Device::open_for_gl(info, context) }, "`cl_khr_gl_sharing`) is not supported");
    });
}

#[test]
fn the_example_draws_a_picture() {
    if open_gl(OPENGL_API).is_some() {
        let file = tempfile::NamedTempFile::new().unwrap();
        draw::draw_to(file.path()).unwrap();
        assert!(std::fs::read(file.path()).unwrap().starts_with(b"\x89PNG"));
    }
}
