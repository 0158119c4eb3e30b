//! Observers of the virtual device.

use std::sync::mpsc::{self, Receiver, TryRecvError};

use oclair::observe::{Event, Kind};
use oclair::{Result, VirtualDevice, args};

const SOURCE: &str = "int twice(int x) { return 2 * x; }
kernel void k(global int *x) {
    *x = twice(*x);
    barrier(CLK_GLOBAL_MEM_FENCE);
    atomic_inc(x);
}";

/// What `describe` says of each later event.
fn listen(device: &VirtualDevice, describe: fn(&Event) -> Option<String>) -> Result<Receiver<String>> {
    let (sender, receiver) = mpsc::channel();
    device
        .observe(move |event: &Event| describe(event).into_iter().for_each(|text| _ = sender.send(text)))?;
    Ok(receiver)
}

#[test]
fn a_launch_is_told_in_the_order_of_its_source() -> Result<()> {
    let device = VirtualDevice::new()?;
    let (kernel, mut x) = (device.build(SOURCE)?.kernel("k")?, device.buffer_from(&[3i32])?);
    let heard =
        listen(&device, |it| Some(format!("{:?} {} {} {:?}", it.kind, it.line, it.name, it.data.first())))?;
    kernel.launch(1, args![&mut x])?;
    device.queue().finish()?;
    let expected = [
        "KernelBegin 0  None",
        "GroupBegin 0  None",
        "WorkItemBegin 0  None",
        "Statement 3 k None",
        "Operation 3 call twice() None",
        "Load 3 x Some(3)",
        "Statement 1 twice None",
        "Operation 1 mul None",
        "Operation 1 ret None",
        "Store 3 x Some(6)",
        "Statement 4 k None",
        "Operation 4 call work_group_barrier() None",
        "Barrier 4 k None",
        "Statement 5 k None",
        "Operation 5 call atomic_add() None",
        "Operation 6 ret None",
        "Atomic 5 x Some(6)",
        "WorkItemEnd 0  None",
        "GroupEnd 0  None",
        "KernelEnd 0  None",
    ];
    assert_eq!(heard.try_iter().collect::<Vec<_>>(), expected);
    Ok(())
}

#[test]
fn each_work_item_of_a_batch_tells_its_own_store() -> Result<()> {
    let device = VirtualDevice::new()?;
    let kernel = device.build("kernel void k(global int *x) { *x = get_global_id(0); }")?.kernel("k")?;
    let heard = listen(&device, |it| match it.kind {
        Kind::Store => Some(format!("{} {}", it.work_item[0], it.data[0])),
        Kind::Finding => Some(it.name.into()),
        _ => None,
    })?;
    kernel.launch(4, args![&mut device.buffer::<i32>(1)?])?;
    assert!(device.queue().finish().is_err());
    assert_eq!(heard.try_iter().collect::<Vec<_>>(), ["0 0", "1 1", "2 2", "3 3", "data-race"]);
    Ok(())
}

#[test]
fn the_life_of_a_buffer_is_told_and_the_observer_ends_with_its_device() -> Result<()> {
    let device = VirtualDevice::new()?;
    let heard = listen(&device, |it| Some(format!("{:?} {} {}", it.kind, it.size, it.flags)))?;
    let mut buffer = device.buffer_from(&[1i32, 2])?;
    buffer.map_mut()?[0] = 5;
    assert_eq!(buffer.to_vec()?, [5, 2]);
    drop((buffer, device));
    let expected = ["Allocate 8 0", "HostWrite 8 0", "Map 8 1", "Unmap 8 1", "HostRead 8 0", "Free 8 0"];
    assert_eq!(heard.try_iter().collect::<Vec<_>>(), expected);
    assert_eq!(heard.try_recv(), Err(TryRecvError::Disconnected));
    Ok(())
}

#[test]
fn a_panic_poisons_the_observer_and_spares_the_device() -> Result<()> {
    let device = VirtualDevice::new()?;
    let observer = device.observe(|event: &Event| assert_ne!(event.kind, Kind::Allocate))?;
    assert_eq!(device.buffer_from(&[7])?.to_vec()?, [7]);
    assert!(observer.is_poisoned());
    Ok(())
}
