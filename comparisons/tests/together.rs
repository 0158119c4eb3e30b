//! One program uses `ocl` on a driver's device and oclair on the virtual one, which is linked in beside it.

const SOURCE: &str = "kernel void twice(global int *x) { x[get_global_id(0)] *= 2; }";

#[test]
fn each_library_keeps_its_own_devices() -> anyhow::Result<()> {
    let ours = oclair::VirtualDevice::new()?;
    let theirs = ocl::ProQue::builder().src(SOURCE).dims(2).build()?;
    assert!(!theirs.device().name()?.contains("oclair"));

    let mut our_buffer = ours.buffer_from(&[1, 2])?;
    let their_buffer = theirs.buffer_builder().copy_host_slice(&[3, 4]).build()?;
    ours.build(SOURCE)?.kernel("twice")?.launch(2, oclair::args![&mut our_buffer])?;
    // SAFETY: there is one work-item for each element.
    unsafe { theirs.kernel_builder("twice").arg(&their_buffer).build()?.enq() }?;

    let mut their_result = vec![0; 2];
    their_buffer.read(&mut their_result).enq()?;
    assert_eq!((our_buffer.to_vec()?, their_result), (vec![2, 4], vec![6, 8]));
    Ok(())
}
