//! Many threads, callbacks that use the library, and ends that come while work is in flight.

use std::sync::mpsc::{Receiver, channel};
use std::sync::{Barrier, Mutex};
use std::time::Duration;

use oclair::{BufferOptions, Device, EventStatus, Launch, Pool, QueueOptions, Result};

use crate::{devices, in_child, load_basic, on_each_device};

const THREADS: i32 = 16;

/// Runs `work` with the numbers from 1, on threads that start together.
fn at_once(work: impl Fn(i32) -> Result<()> + Sync) -> Result<()> {
    let (start, work) = (&Barrier::new(THREADS as usize), &work);
    std::thread::scope(|scope| {
        let spawn = |number| {
            scope.spawn(move || {
                start.wait();
                work(number)
            })
        };
        Vec::from_iter((1..=THREADS).map(spawn)).into_iter().try_for_each(|thread| thread.join().unwrap())
    })
}

/// A deadlock fails the test instead of hanging it.
fn next<T>(receiver: &Receiver<T>) -> T {
    receiver.recv_timeout(Duration::from_secs(120)).unwrap()
}

#[test]
fn threads_make_use_and_drop_everything_on_one_device() {
    on_each_device(|device| {
        let (kernels, pool, mut ones) = (load_basic(device)?, Pool::new(device), device.array::<i32>(64)?);
        ones.host_mut(..)?.fill(1);
        at_once(|number| {
            for round in 0..10 {
                let is_unordered = round % 2 == 1 && device.info().out_of_order;
                let options =
                    if is_unordered { QueueOptions::new().out_of_order() } else { QueueOptions::new() };
                let queue = device.new_queue(options)?;
                let (on_queue, mut x) = (Launch::new(64).on(&queue), pool.buffer::<i32>(64)?);
                kernels.copy(on_queue, &ones, &mut x)?;
                kernels.increase(64, &mut x, number)?;
                kernels.kernel("increase")?.launch(on_queue, oclair::args![&mut x, round])?;
                let mut y = device.buffer_with::<i32>(64, BufferOptions::new().mappable())?.on(&queue);
                y.copy_from(&x)?;
                drop((x.read_async(vec![0; 64])?, x));
                kernels.increase(on_queue, &mut device.buffer_in(vec![0; 64])?, 1)?;
                assert_eq!(*pollster::block_on(y.map_async())?, [1 + number + round; 64]);
            }
            Ok(())
        })?;
        drop(ones);
        pool.trim();
        assert_eq!(device.memory_in_use(), 0);
        Ok(())
    });
}

#[test]
fn threads_open_build_and_drop_devices_of_their_own() {
    on_each_device(|shared| {
        at_once(|number| {
            let device = Device::open(shared.info())?;
            let (kernels, mut x) = (load_basic(&device)?, device.buffer_from(&[1; 64])?);
            kernels.increase(64, &mut x, number)?;
            assert_eq!(x.to_vec()?, [1 + number; 64]);
            kernels.increase(64, &mut x, number)
        })
    });
}

#[test]
fn callbacks_launch_await_and_call_back_even_after_one_has_panicked() {
    on_each_device(|device| {
        let (kernels, mut x, queue) =
            (load_basic(device)?, device.buffer_from(&[1])?, device.queue().clone());
        let (sender, receiver) = channel();
        queue.marker()?.on_complete(|_| std::panic::resume_unwind(Box::new(())))?;
        queue.marker()?.on_complete(move |outcome| {
            outcome.and_then(|()| kernels.increase(1, &mut x, 1)).unwrap();
            let seen = pollster::block_on(x.read_async(vec![0]).unwrap().into_future()).unwrap();
            let again = move |_| sender.send((seen, x.to_vec().unwrap())).unwrap();
            queue.marker().and_then(|marker| marker.on_complete(again)).unwrap();
        })?;
        assert_eq!(next(&receiver), (vec![2], vec![2]));
        Ok(())
    });
}

/// Drops every handle while a user event holds the commands back, and that last. The event is the last command's.
fn abandon_work(device: Device) -> Result<oclair::Event> {
    let (kernels, mut x, gate) =
        (load_basic(&device)?, device.buffer_from(&[0; 4096])?, device.user_event()?);
    let (observer, mut shared) =
        (unsafe { Device::from_raw_queue(device.info(), device.queue().as_raw()) }?, None);
    if device.info().svm {
        shared = Some(device.svm::<i32>(4096)?);
    }
    let queue = device.new_queue(QueueOptions::new())?;
    let launch = Launch::new(4096).on(&queue);
    queue.barrier(&[gate.event()])?;
    (0..20).try_for_each(|_| kernels.increase(launch, &mut x, 1))?;
    shared.iter_mut().try_for_each(|shared| kernels.copy(launch, &x, shared))?;
    let read = x.on(&queue).read_async(vec![0; 4096])?;
    read.event().on_complete(drop)?;
    // Through raw handles, so that it keeps none of the others alive.
    let last = unsafe { oclair::Event::from_raw(&observer, read.event().as_raw()) };
    drop((read, shared, kernels, queue, device));
    drop(gate);
    last
}

#[test]
fn the_last_handle_waits_for_what_is_in_flight() {
    for info in devices() {
        let last = Device::open(info).and_then(abandon_work).unwrap();
        assert_eq!(last.status().unwrap(), EventStatus::Complete, "on {}", info.name);
    }
}

#[test]
fn a_process_ends_cleanly_with_commands_that_never_ran() {
    static NEVER_COMPLETED: Mutex<Vec<oclair::UserEvent>> = Mutex::new(Vec::new());
    in_child(&[], || {
        on_each_device(|shared| {
            let device = Device::open(shared.info())?;
            let (kernels, mut x, gate) =
                (load_basic(&device)?, device.buffer_from(&[0])?, device.user_event()?);
            kernels.increase(Launch::new(1).after(&[gate.event()]), &mut x, 1)?;
            x.read_async(vec![0])?.event().on_complete(|_| std::process::abort())?;
            NEVER_COMPLETED.lock().unwrap().push(gate);
            Ok(())
        });
    });
}
