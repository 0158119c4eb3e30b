//! A kernel traces a strange attractor into a vertex buffer, and OpenGL draws it. The picture goes to the file that
//! the argument names, or to `attractor.png`.

pub mod headless;

use std::error::Error;
use std::fs::File;
use std::path::Path;

use glow::HasContext;
use oclair::Device;
use oclair::gl::GlContext;
use oclair::vector::Float2;

const POINTS: usize = 200_000;
const SIDE: i32 = 512;

oclair::kernels!(mod attractor = {
    kernel void trace(global float2 *points) {
        float2 p = (float2)((float)get_global_id(0) / get_global_size(0), 0.1f);
        for (int turn = 0; turn < 30; turn++) {
            p = (float2)(sin(-1.4f * p.y) + cos(-1.4f * p.x), sin(1.6f * p.x) + 0.7f * cos(1.6f * p.y));
        }
        points[get_global_id(0)] = p / 2.1f;
    }
});

const SHADERS: [(u32, &str); 2] = [
    (glow::VERTEX_SHADER, "#version 130\nin vec2 point; void main() { gl_Position = vec4(point, 0, 1); }"),
    (
        glow::FRAGMENT_SHADER,
        "#version 130\nout vec4 colour; void main() { colour = vec4(0.05, 0.09, 0.16, 1); }",
    ),
];

/// Runs the example.
pub fn main() -> Result<(), Box<dyn Error>> {
    draw_to(std::env::args_os().nth(1).unwrap_or("attractor.png".into()).as_ref())
}

/// Draws the picture to this file.
pub fn draw_to(path: &Path) -> Result<(), Box<dyn Error>> {
    let gl = headless::make_current(khronos_egl::OPENGL_API)?;
    // SAFETY: the context is current.
    let vertices = unsafe {
        let vertices = gl.create_buffer()?;
        gl.bind_buffer(glow::ARRAY_BUFFER, Some(vertices));
        gl.buffer_data_u8_slice(
            glow::ARRAY_BUFFER,
            &vec![0; POINTS * size_of::<Float2>()],
            glow::DYNAMIC_DRAW,
        );
        vertices
    };

    // SAFETY: the context and the buffer stay as they are to the end, and OpenGL draws only after `acquire`.
    let device = unsafe { Device::for_gl(GlContext::current()?) }?;
    // SAFETY: as above.
    let mut points = unsafe { device.gl_buffer::<Float2>(vertices.0.get()) }?;
    // SAFETY: `trace` is launched with one work-item for each point.
    let attractor = unsafe { attractor::load(&device) }?;
    points.acquire(|points| attractor.trace(points.len(), points))?;

    let pixels = draw(&gl)?;
    let lit = pixels.chunks(4).filter(|pixel| pixel[2] > 0).count();
    assert!(lit > 10_000, "only {lit} pixels are lit");
    let mut encoder = png::Encoder::new(File::create(path)?, SIDE as u32, SIDE as u32);
    encoder.set_color(png::ColorType::Rgba);
    encoder.write_header()?.write_image_data(&pixels)?;
    println!("{} computed {POINTS} points, and OpenGL drew them to {}", device.info().name, path.display());
    Ok(())
}

/// Draws the bound vertex buffer as faint points that add up.
fn draw(gl: &glow::Context) -> Result<Vec<u8>, String> {
    let mut pixels = vec![0; (SIDE * SIDE * 4) as usize];
    // SAFETY: the context is current, and the buffer has `POINTS` pairs of floats.
    unsafe {
        let target = gl.create_renderbuffer()?;
        gl.bind_renderbuffer(glow::RENDERBUFFER, Some(target));
        gl.renderbuffer_storage(glow::RENDERBUFFER, glow::RGBA8, SIDE, SIDE);
        gl.bind_framebuffer(glow::FRAMEBUFFER, Some(gl.create_framebuffer()?));
        gl.framebuffer_renderbuffer(
            glow::FRAMEBUFFER,
            glow::COLOR_ATTACHMENT0,
            glow::RENDERBUFFER,
            Some(target),
        );

        let program = gl.create_program()?;
        for (kind, text) in SHADERS {
            let shader = gl.create_shader(kind)?;
            gl.shader_source(shader, text);
            gl.compile_shader(shader);
            gl.attach_shader(program, shader);
        }
        gl.link_program(program);
        gl.use_program(Some(program));
        gl.bind_vertex_array(Some(gl.create_vertex_array()?));
        gl.vertex_attrib_pointer_f32(0, 2, glow::FLOAT, false, 0, 0);
        gl.enable_vertex_attrib_array(0);

        gl.viewport(0, 0, SIDE, SIDE);
        gl.clear_color(0.0, 0.0, 0.0, 1.0);
        gl.clear(glow::COLOR_BUFFER_BIT);
        gl.enable(glow::BLEND);
        gl.blend_func(glow::ONE, glow::ONE);
        gl.draw_arrays(glow::POINTS, 0, POINTS as i32);
        let into = glow::PixelPackData::Slice(Some(&mut pixels));
        gl.read_pixels(0, 0, SIDE, SIDE, glow::RGBA, glow::UNSIGNED_BYTE, into);
    }
    Ok(pixels)
}
