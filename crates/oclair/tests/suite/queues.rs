//! Order between queues, events, callbacks and futures.

use std::sync::mpsc::channel;

use oclair::{Device, EventStatus, Launch, Queue, QueueOptions, Result, UserEvent};

use crate::{assert_fails, devices, load_basic, on_devices_with, on_each_device};

/// A queue that runs nothing until the event is completed, so that a missing dependency always shows.
fn held_queue(device: &Device, options: QueueOptions) -> Result<(Queue, UserEvent)> {
    let (queue, gate) = (device.new_queue(options)?, device.user_event()?);
    queue.barrier(&[gate.event()])?;
    Ok((queue, gate))
}

/// Gives a command that lacks a dependency the chance to run too early.
fn release_later(gate: UserEvent, eager: &Queue) -> Result<()> {
    eager.flush()?;
    std::thread::sleep(std::time::Duration::from_millis(30));
    gate.complete()
}

fn each_kind_of_queue(test: impl Fn(&Device, QueueOptions) -> Result<()>) {
    on_each_device(|device| test(device, QueueOptions::new()));
    on_devices_with(|info| info.out_of_order, |device| test(device, QueueOptions::new().out_of_order()));
}

#[test]
fn trap_a_reader_waits_for_the_writer_on_another_queue() {
    each_kind_of_queue(|device, options| {
        let (kernels, mut x, mut y) =
            (load_basic(device)?, device.buffer_from(&[1; 8])?, device.buffer::<i32>(8)?);
        let (held, gate) = held_queue(device, options)?;
        kernels.increase(Launch::new(8).on(&held), &mut x, 1)?;
        kernels.increase(Launch::new(8).on(&held), &mut x, 1)?;
        kernels.copy(8, &x, &mut y)?;
        release_later(gate, device.queue())?;
        assert_eq!(y.to_vec()?, [3; 8]);
        Ok(())
    });
}

#[test]
fn a_writer_waits_for_the_readers_on_other_queues() {
    each_kind_of_queue(|device, options| {
        let (kernels, mut x, mut y) =
            (load_basic(device)?, device.buffer_from(&[1; 8])?, device.buffer::<i32>(8)?);
        kernels.increase(8, &mut x, 1)?;
        let (held, gate) = held_queue(device, options)?;
        kernels.copy(Launch::new(8).on(&held), &x, &mut y)?;
        x.fill(9)?;
        release_later(gate, device.queue())?;
        assert_eq!((x.to_vec()?, y.to_vec()?), (vec![9; 8], vec![2; 8]));
        Ok(())
    });
}

#[test]
fn a_long_chain_over_several_queues_keeps_its_order() {
    each_kind_of_queue(|device, options| {
        let (kernels, queues) = (
            load_basic(device)?,
            [device.queue().clone(), device.new_queue(options)?, device.new_queue(options)?],
        );
        let (mut x, mut y) = (device.buffer_from(&[0; 256])?, device.buffer::<i32>(256)?);
        for step in 0..60 {
            let on = |turn: usize| Launch::new(256).on(&queues[turn % 3]);
            kernels.increase(on(step / 2), &mut x, 1)?;
            kernels.copy(on(step * step), &x, &mut y)?;
            std::mem::swap(&mut x, &mut y);
        }
        assert_eq!(x.to_vec()?, [60; 256]);
        Ok(())
    });
}

#[test]
fn devices_that_are_opened_together_share_buffers() {
    for first in devices() {
        let siblings = Vec::from_iter(
            oclair::devices().iter().filter(|info| std::ptr::eq(info.platform, first.platform)),
        );
        let opened = Device::open_together(&siblings).unwrap();
        let mut x = opened[0].buffer_from(&[0; 8]).unwrap();
        for device in &opened {
            x = x.on(device.queue());
            x.migrate().and_then(|()| load_basic(device)?.increase(8, &mut x, 1)).unwrap();
        }
        assert_eq!(x.to_vec().unwrap(), [opened.len() as i32; 8]);
    }
    assert_fails(Device::open_together(&[]), "there are none");
}

#[test]
fn a_launch_waits_for_its_list_and_then_calls_back() {
    on_each_device(|device| {
        let (kernels, mut x, gate) = (load_basic(device)?, device.buffer_from(&[1])?, device.user_event()?);
        let event =
            oclair::record(|| kernels.increase(Launch::new(1).after(&[gate.event()]), &mut x, 1))?.remove(0);
        let (sender, receiver) = channel();
        // A blocking read would be undefined in a driver's own callback.
        event.on_complete(move |outcome| sender.send(outcome.and_then(|()| x.to_vec())).unwrap())?;
        assert!(event.status()? < EventStatus::Running);
        drop(gate);
        assert_eq!((receiver.recv().unwrap()?, event.status()?), (vec![2], EventStatus::Complete));
        Ok(())
    });
}

#[test]
fn a_failed_user_event_ends_the_commands_that_wait_for_it() {
    for info in devices() {
        let run = || {
            let device = Device::open(info)?;
            let (kernels, mut x, gate) =
                (load_basic(&device)?, device.buffer_from(&[1])?, device.user_event()?);
            let (list, (sender, receiver)) = ([gate.event()], channel());
            let launch =
                oclair::record(|| kernels.increase(Launch::new(1).after(&list), &mut x, 1))?.remove(0);
            launch.on_complete(move |outcome| sender.send(outcome).unwrap())?;
            unsafe { gate.fail() }?;
            assert!(list[0].status().is_err() && launch.wait().is_err() && receiver.recv().unwrap().is_err());
            assert!(pollster::block_on(launch.into_future()).is_err());
            if info.kind == oclair::DeviceKind::Virtual {
                assert_eq!(x.to_vec()?, [1]);
            }
            Result::<()>::Ok(())
        };
        run().unwrap();
    }
}

#[test]
fn profiling_needs_its_option_and_sees_each_command() {
    on_each_device(|device| {
        let mut x = device.buffer::<u8>(1 << 20)?;
        assert_fails(oclair::time(|| x.fill(1)), "QueueOptions::profiling");
        let mut x = x.on(&device.new_queue(QueueOptions::new().profiling())?);
        let events = oclair::record(|| x.fill(2).and_then(|()| x.to_vec().map(drop)))?;
        let [fill, read] = [events[0].profile()?, events[1].profile()?];
        assert!(
            events.len() == 2
                && fill.queued <= fill.started
                && fill.started <= fill.ended
                && fill.ended <= read.ended
        );
        Ok(())
    });
}

#[test]
fn events_and_transfers_can_be_awaited() {
    on_each_device(|device| {
        let (mut x, pinned) = (device.buffer::<i32>(3)?, device.pinned(3)?);
        let (written, gate) = (x.write_async(vec![1, 2, 3])?, device.user_event()?);
        device.queue().barrier(&[gate.event()])?;
        let (read, marker, queue) = (x.read_async(pinned)?, device.queue().marker()?, device.queue().clone());
        let opener = std::thread::spawn(move || release_later(gate, &queue));
        pollster::block_on(async {
            assert_eq!(*read.await?, written.await?[..]);
            marker.await
        })?;
        opener.join().unwrap()
    });
}

#[test]
fn trap_a_dropped_or_forgotten_transfer_keeps_its_memory() {
    const LEN: usize = 1 << 16;
    on_each_device(|device| {
        let (mut x, mut y) = (device.buffer::<u8>(LEN)?, device.buffer::<u8>(LEN)?);
        let (mut ones, mut twos, spare) = (device.pinned(LEN)?, device.pinned(LEN)?, device.pinned(LEN)?);
        ones.fill(1);
        twos.fill(2);
        let (held, gate) = held_queue(device, QueueOptions::new())?;
        drop(x.view_mut(..)?.on(&held).write_async(ones)?);
        std::mem::forget(y.view_mut(..)?.on(&held).write_async(twos)?);
        drop(x.view(..)?.on(&held).read_async(spare)?);
        // These would take the place of memory that had been freed.
        let others = [device.pinned::<u8>(LEN)?, device.pinned(LEN)?];
        gate.complete()?;
        assert!(x.to_vec()? == [1; LEN] && y.to_vec()? == [2; LEN]);
        held.finish().map(|()| assert!(others.iter().all(|other| **other == [0; LEN])))
    });
}
