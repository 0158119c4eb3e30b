use cl::{Buffer, Device, Result, Svm};

cl::kernels!(mod math = "scale.cl");

fn overlapping_views(math: &math::Kernels, mut twice: Buffer<f32>) -> Result<()> {
    math.scale(8, &twice.view(..8)?, &mut twice.view_mut(4..)?, 2.0)
    //~ cannot borrow `twice` as mutable because it is also borrowed as immutable
}

fn launch_while_mapped(math: &math::Kernels, mut mapped: Buffer<f32>, b: &mut Buffer<f32>) -> Result<f32> {
    let elements = mapped.map()?;
    math.scale(8, &mapped, b, 2.0)?;
    //~ cannot borrow `mapped` as immutable because it is also borrowed as mutable
    Ok(elements[0])
}

fn free_while_mapped(mut freed: Svm<f32>) -> Result<f32> {
    let elements = freed.map()?;
    drop(freed);
    //~ cannot move out of `freed` because it is borrowed
    Ok(elements[0])
}

fn free_before_the_unmap(mut image: cl::image::Image<cl::image::D1Buffer>) -> Result<()> {
    let _unused = image.map_mut(image.whole())?;
    drop(image);
    //~ cannot move out of `image` because it is borrowed
    Ok(())
}

fn touch_during_a_read(a: &Buffer<f32>, in_flight: Vec<f32>) -> Result<f32> {
    std::mem::forget(a.read_async(in_flight)?);
    Ok(in_flight[0])
    //~ borrow of moved value: `in_flight`
}

fn lend_the_stack(device: &Device) -> Result<Buffer<f32>> {
    let mut on_stack = [0.0; 8];
    device.buffer_in(&mut on_stack)
    //~ `on_stack` does not live long enough
}

fn no_promise(device: &Device) -> Result<Buffer<f32>> {
    math::load(device)?;
    //~ call to unsafe function `load` is unsafe
    Buffer::from_raw(device, std::ptr::null_mut())
    //~ from_raw` is unsafe
}
