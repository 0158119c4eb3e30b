//! Buffers, views, maps, pools and shared virtual memory.

use std::sync::mpsc::{Sender, channel};

use oclair::vector::{Float3, Float4, Int4};
use oclair::{Buffer, BufferOptions, Device, DeviceKind, Element, Error, Pool, Region, Result};

use crate::{assert_fails, load_basic, on_devices_with, on_each_device, on_real_devices};

fn counting(device: &Device, len: usize) -> Result<Buffer<i32>> {
    device.buffer_from(&Vec::from_iter(0..len as i32))
}

#[test]
fn trap_new_memory_is_zero() {
    on_each_device(|device| {
        for _ in 0..4 {
            let mut buffer = device.buffer::<u8>(100_003)?;
            assert!(buffer.to_vec()?.iter().all(|&byte| byte == 0));
            buffer.fill(0xAB)?;
        }
        assert!(device.pinned::<u64>(1000)?.iter().all(|&word| word == 0));
        Ok(())
    });
}

#[test]
fn views_read_write_and_copy_at_any_offset() {
    on_each_device(|device| {
        let (source, mut target) = (counting(device, 10)?, device.buffer::<i32>(6)?);
        target.view_mut(1..)?.view_mut(..=1)?.copy_from(&source.view(3..)?.view(4..6)?)?;
        target.view_mut(5..)?.write(&[-1])?;
        assert_eq!(target.to_vec()?, [0, 7, 8, 0, 0, -1]);
        assert_eq!(source.view(4..8)?.cast::<Int4>()?.to_vec()?, [Int4::from([4, 5, 6, 7])]);
        Ok(())
    });
}

#[test]
fn wrong_sizes_are_refused() {
    on_each_device(|device| {
        let mut buffer = counting(device, 10)?;
        assert_fails(buffer.view(4..11), "there are 10 elements");
        assert_fails(buffer.view(..=usize::MAX), "there are 10 elements");
        assert_fails(buffer.read(&mut [0; 9]), "the other side has 9");
        assert_fails(buffer.write_async(vec![0; 11]), "the other side has 11");
        assert_fails(buffer.view(1..5)?.cast::<Float4>(), "aligned");
        assert!(matches!(device.buffer::<u64>(usize::MAX / 4), Err(Error::OutOfMemory { .. })));
        assert_eq!(device.memory_in_use(), 40);
        drop(buffer);
        assert_eq!(device.memory_in_use(), 0);
        Ok(())
    });
}

#[test]
fn empty_buffers_take_every_command() {
    on_each_device(|device| {
        let mut empty = device.buffer_from::<i32>(&[])?;
        empty.fill(1)?;
        empty.write(&[])?;
        empty.copy_from(&device.buffer(0)?)?;
        load_basic(device)?.increase(0, &mut empty, 1)?;
        assert!(empty.map_mut()?.is_empty() && empty.read_async(device.pinned(0)?)?.wait()?.is_empty());
        assert!(device.array::<i32>(0)?.host_mut(..)?.is_empty());
        Ok(())
    });
}

#[test]
fn fill_takes_elements_of_any_size() {
    fn check<T: Element + PartialEq + std::fmt::Debug>(device: &Device, value: T) -> Result<()> {
        for range in [0..12, 1..10, 4..8] {
            let mut buffer = device.buffer::<T>(12)?;
            buffer.view_mut(range.clone())?.fill(value)?;
            let expected =
                Vec::from_iter((0..12).map(|at| if range.contains(&at) { value } else { T::zeroed() }));
            assert_eq!(buffer.to_vec()?, expected);
        }
        Ok(())
    }
    on_each_device(|device| {
        check(device, 7u8)?;
        check(device, 0x0102u16)?;
        check(device, [1u8, 2, 3])?;
        check(device, [5u8; 3])?;
        check(device, [1u16, 2, 1, 2, 1, 2])?;
        check(device, Float3::from([1.0, 2.0, 3.0]))?;
        check::<[u32; 64]>(device, std::array::from_fn(|at| at as u32))
    });
}

#[test]
fn a_buffer_over_4_gib_is_filled_to_its_end() {
    const LEN: usize = (1 << 30) + 1000;
    on_devices_with(
        |info| info.kind == DeviceKind::Gpu && info.max_allocation > 8 << 30,
        |device| {
            let mut buffer = device.buffer::<u32>(LEN)?;
            buffer.fill(7)?;
            assert_eq!(buffer.view(LEN - 2000..)?.to_vec()?, [7; 2000]);
            Ok(())
        },
    );
}

#[test]
fn rectangles_move_boxes() {
    on_each_device(|device| {
        let source = counting(device, 25)?;
        let (cube, inner) = (source.view(1..)?, Region::new([1, 1, 0], [2, 2, 2]).within([4, 3, 2]));
        let mut found = [0; 8];
        cube.read_rect(inner, &mut found, inner.packed())?;
        assert_eq!(found, [6, 7, 10, 11, 18, 19, 22, 23]);

        let (mut target, square) = (device.buffer::<i32>(9)?, |x, y| Region::new([x, y], [2, 2]));
        target.write_rect(square(0, 0).within([3, 3]), &found, square(2, 0).within([4, 2]))?;
        target.copy_rect_from(square(1, 1).within([3, 3]), &cube, square(0, 0).within([4, 6]))?;
        assert_eq!(target.to_vec()?, [10, 11, 0, 22, 1, 2, 0, 5, 6]);

        assert_fails(cube.read_rect(inner, &mut found[..7], inner.packed()), "only 7 elements");
        assert_fails(cube.read_rect(square(3, 0).within([4, 6]), &mut found, inner), "the whole is only");
        Ok(())
    });
}

#[test]
fn trap_a_view_of_a_view_reaches_a_kernel_and_misalignment_is_explained() {
    on_each_device(|device| {
        let (kernels, step) = (load_basic(device)?, device.info().view_alignment / 4);
        let mut buffer = counting(device, 3 * step)?;
        kernels.increase(2, &mut buffer.view_mut(step..)?.view_mut(step..step + 2)?, 1000)?;
        let at = 2 * step as i32;
        assert_eq!(
            buffer.view(2 * step - 1..2 * step + 3)?.to_vec()?,
            [at - 1, at + 1000, at + 1001, at + 2]
        );
        assert_fails(kernels.increase(1, &mut buffer.view_mut(1..)?, 1), "`x` of kernel `increase`");
        Ok(())
    });
}

#[test]
fn maps_show_and_change_elements() {
    on_each_device(|device| {
        for mut buffer in [device.buffer::<i32>(4)?, device.buffer_with(4, BufferOptions::new().mappable())?]
        {
            buffer.map_overwrite()?.copy_from_slice(&[1, 2, 3, 4]);
            buffer.view_mut(1..3)?.map_mut()?[1] += 10;
            load_basic(device)?.increase(4, &mut buffer, 1)?;
            pollster::block_on(buffer.map_mut_async())?[0] = 0;
            assert_eq!(*buffer.map()?, [0, 3, 14, 5]);
            assert_eq!(*pollster::block_on(buffer.map_async())?, [0, 3, 14, 5]);
        }
        Ok(())
    });
}

#[test]
fn trap_a_forgotten_map_keeps_commands_away() {
    on_each_device(|device| {
        let mut buffer = counting(device, 4)?;
        std::mem::forget(buffer.map_mut()?);
        assert_fails(buffer.to_vec(), "still mapped");
        assert_fails(load_basic(device)?.increase(4, &mut buffer, 1), "still mapped");
        Ok(())
    });
}

#[test]
fn trap_host_memory_lives_until_the_driver_is_done() {
    struct Watched(Vec<i32>, Sender<()>);
    impl AsMut<[i32]> for Watched {
        fn as_mut(&mut self) -> &mut [i32] {
            &mut self.0
        }
    }
    impl Drop for Watched {
        fn drop(&mut self) {
            self.1.send(()).unwrap();
        }
    }
    on_each_device(|device| {
        let (kernels, (sender, dropped)) = (load_basic(device)?, channel());
        let (source, mut target) =
            (device.buffer_in(Watched(vec![1, 2, 3], sender))?, device.buffer::<i32>(3)?);
        let gate = device.user_event()?;
        device.queue().barrier(&[gate.event()])?;
        kernels.copy(3, &source, &mut target)?;
        drop(source);
        assert!(dropped.try_recv().is_err());
        gate.complete()?;
        assert_eq!(target.to_vec()?, [1, 2, 3]);
        drop(kernels);
        dropped.recv_timeout(std::time::Duration::from_secs(60)).unwrap();
        Ok(())
    });
}

#[test]
fn a_cast_minds_where_the_users_memory_lies() {
    #[repr(C, align(16))]
    struct Skewed([f32; 5]);
    impl AsMut<[f32]> for Skewed {
        fn as_mut(&mut self) -> &mut [f32] {
            &mut self.0[1..]
        }
    }
    on_each_device(|device| {
        assert_fails(device.buffer_in(Skewed([0.0; 5]))?.cast::<Float4>(), "aligned");
        let format =
            oclair::image::Format::new(oclair::image::Channels::Rgba, oclair::image::ChannelType::F32);
        assert_fails(
            oclair::image::Image::from_buffer(device.buffer_in(Skewed([0.0; 5]))?, format),
            "aligned",
        );
        assert_eq!(device.buffer_in(Skewed([0.0; 5]))?.cast::<u32>()?.to_vec()?, [0; 4]);
        Ok(())
    });
}

#[test]
fn the_host_keeps_to_a_buffers_options() {
    on_each_device(|device| {
        let with = |options| device.buffer_from_with(&[1, 2], options);
        let (all, row) = (BufferOptions::new(), Region::new(0, 2).within(2));
        let hidden = with(all.kernels_read_only().host_no_access())?;
        let mut output = device.buffer_with::<i32>(2, all.kernels_write_only().host_read_only())?;
        load_basic(device)?.copy(2, &hidden, &mut output)?;
        assert_eq!((output.to_vec()?, output.map()?[1]), (vec![1, 2], 2));
        assert_fails(hidden.view(1..)?.to_vec(), "host_no_access");
        assert_fails(output.write(&[0; 2]), "host_read_only");
        assert_fails(output.write_rect(row, &[0; 2], row), "host_read_only");
        assert_fails(output.map_overwrite(), "host_read_only");

        let mut input = with(all.host_no_access().host_write_only().mappable())?;
        input.write(&[3, 4])?;
        input.view_mut(1..)?.map_overwrite()?[0] = 5;
        output.copy_from(&input)?;
        output.view_mut(..1)?.fill(9)?;
        assert_eq!(output.to_vec()?, [9, 5]);
        assert_fails(input.read_async(vec![0; 2]), "host_write_only");
        assert_fails(input.map_mut(), "host_write_only");
        assert_fails(oclair::Array::from_buffer(input), "host_write_only");
        Ok(())
    });
}

#[test]
fn a_pool_reuses_dropped_buffers_and_zeroes_them() {
    on_real_devices(|device| {
        let pool = Pool::new(device);
        let mut first = pool.buffer::<i32>(1000)?;
        first.fill(5)?;
        let second = pool.buffer::<i32>(1000)?;
        drop(first);
        let mut third = pool.buffer::<i32>(990)?;
        load_basic(device)?.increase(990, &mut third, 1)?;
        assert_eq!((third.to_vec()?, device.memory_in_use()), (vec![1; 990], 2 * 4096));
        drop(second);
        pool.trim();
        assert_eq!(device.memory_in_use(), 4096);
        Ok(())
    });
}

#[test]
fn trap_shared_virtual_memory_is_reached_through_a_map() {
    on_each_device(|device| {
        if !device.info().svm {
            assert!(matches!(device.svm::<u64>(3), Err(Error::Unsupported { .. })));
            return Ok(());
        }
        let (kernels, mut links) = (load_basic(device)?, device.svm::<u64>(3)?);
        assert_eq!(*links.map()?, [0; 3]);
        let last = links.address_of(2);
        links.map_mut()?.copy_from_slice(&[last, 0, 42]);
        kernels.follow(1, &mut links)?;
        assert_eq!(links.map()?[1], 42);
        // It is dropped while this may still run.
        kernels.follow(1, &mut links)
    });
}

#[test]
fn trap_raw_handles_go_out_and_come_back_with_their_own_reference() {
    on_each_device(|device| {
        let step = device.info().view_alignment / 4;
        let (buffer, marker, kernels) =
            (counting(device, 3 * step)?, device.queue().marker()?, load_basic(device)?);
        let other = unsafe { Device::from_raw_queue(device.info(), device.queue().as_raw()) }?;
        let mut tail = unsafe { Buffer::<i32>::from_raw(&other, buffer.view(step..)?.as_raw()?) }?;
        let program = unsafe { oclair::Program::from_raw(&other, kernels.as_raw()) }?;
        let queue = unsafe { oclair::Queue::from_raw(&other, device.queue().as_raw()) }?;
        unsafe { oclair::Event::from_raw(&other, marker.as_raw()) }?.wait()?;
        drop((buffer, kernels));
        let launch = oclair::Launch::new(1).on(&queue);
        program.kernel("increase")?.launch(launch, oclair::args![&mut tail.view_mut(step..)?, 1])?;
        assert_eq!((tail.len(), tail.to_vec()?[step]), (2 * step, 2 * step as i32 + 1));
        Ok(())
    });
}

#[test]
fn the_users_memory_has_the_last_contents_when_it_is_dropped() {
    struct Returned(Vec<i32>, std::sync::mpsc::Sender<Vec<i32>>);
    impl AsMut<[i32]> for Returned {
        fn as_mut(&mut self) -> &mut [i32] {
            &mut self.0[1..]
        }
    }
    impl Drop for Returned {
        fn drop(&mut self) {
            self.1.send(self.0.clone()).unwrap();
        }
    }
    on_each_device(|device| {
        let (sender, returned) = channel();
        load_basic(device)?.increase(2, &mut device.buffer_in(Returned(vec![0, 1, 2], sender))?, 10)?;
        assert_eq!(returned.recv_timeout(std::time::Duration::from_secs(60)).unwrap(), [0, 11, 12]);
        Ok(())
    });
}

#[test]
fn copy_within_does_what_a_slices_does() {
    on_each_device(|device| {
        for (from, to) in [(0..2, 4), (0..4, 1), (2..6, 0), (1..3, 1), (3..3, 6)] {
            let mut expected = [1, 2, 3, 4, 5, 6];
            let mut buffer = device.buffer_from(&[0, 1, 2, 3, 4, 5, 6])?;
            buffer.view_mut(1..)?.copy_within(from.clone(), to)?;
            expected.copy_within(from, to);
            assert_eq!(buffer.to_vec()?[1..], expected);
        }
        assert_fails(device.zeros::<u8>(4)?.copy_within(..3, 2), "2..5");
        Ok(())
    });
}

#[test]
fn the_halves_of_a_buffer_go_to_one_launch_or_to_two_threads() {
    on_each_device(|device| {
        let (kernels, half) = (load_basic(device)?, device.info().view_alignment);
        let mut buffer = device.buffer_from(&[vec![5; half], vec![0; half]].concat())?;
        assert_fails(buffer.split_at_mut(2 * half + 1), "cannot take the range");
        let (front, mut back) = buffer.split_at_mut(half)?;
        kernels.copy(half, &front, &mut back)?;
        let work = |mut part: oclair::ViewMut<i32>, by| {
            let queue = device.new_queue(oclair::QueueOptions::new())?;
            (0..20)
                .try_for_each(|_| kernels.increase(oclair::Launch::new(half).on(&queue), &mut part, by))?;
            part.view(..1)?.on(&queue).to_vec().map(|first| assert_eq!(first, [5 + 20 * by]))?;
            kernels.increase(oclair::Launch::new(half).on(&queue), &mut part, 1000)
        };
        let parts = [(front, 1), (back, 2)];
        std::thread::scope(|scope| {
            parts
                .map(|(part, by)| scope.spawn(move || work(part, by)))
                .into_iter()
                .try_for_each(|it| it.join().unwrap())
        })?;
        assert_eq!(buffer.to_vec()?, [vec![1025; half], vec![1045; half]].concat());

        let (mut front, mut back) = buffer.split_at_mut(1)?;
        let _mapped = front.map()?;
        assert_fails(back.fill(0), "another part of its buffer");
        Ok(())
    });
}

#[test]
fn a_box_is_copied_between_the_halves_of_a_buffer() {
    on_each_device(|device| {
        let mut buffer = device.buffer_from(&[1, 2, 3, 4, 0, 0, 0, 0, 0, 0])?;
        let (front, mut back) = buffer.split_at_mut(4)?;
        let column = Region::new([1, 0], [1, 2]);
        back.copy_rect_from(column.within([3, 2]), &front, column.within([2, 2]))?;
        assert_eq!(buffer.to_vec()?, [1, 2, 3, 4, 0, 2, 0, 0, 4, 0]);
        Ok(())
    });
}
