use cl::{Buffer, Result};

cl::kernels!(mod math = "scale.cl");

fn count(math: &math::Kernels, a: &Buffer<f32>, b: &mut Buffer<f32>) -> Result<()> {
    math.scale(8, a, b)
    //~ this method takes 4 arguments but 3 arguments were supplied
    //~ argument #4 of type `f32` is missing
}

fn scalar(math: &math::Kernels, a: &Buffer<f32>, b: &mut Buffer<f32>) -> Result<()> {
    math.scale(8, a, b, 2.0f64)
    //~ expected `f32`, found `f64`
}

fn elements(math: &math::Kernels, a: &Buffer<i32>, b: &mut Buffer<f32>) -> Result<()> {
    math.scale(8, a, b, 2.0)
    //~ the kernel reads `f32` elements here, and `Buffer<i32>` does not hold those
}

fn mutability(math: &math::Kernels, a: &Buffer<f32>, b: &Buffer<f32>) -> Result<()> {
    math.scale(8, a, b, 2.0)
    //~ types differ in mutability
}

fn shared_view(math: &math::Kernels, a: &Buffer<f32>) -> Result<()> {
    math.scale(8, a, &mut a.view(..)?, 2.0)
    //~ a `View` cannot be written to
}
