//! The paired array. PoCL shares it with the host; the virtual device and discrete GPUs copy it.

use oclair::{Array, Region};

use crate::{assert_fails, load_basic, on_devices_with, on_each_device};

#[test]
fn trap_each_side_sees_the_others_changes() {
    on_each_device(|device| {
        let (kernels, mut array, mut copy) = (load_basic(device)?, device.array::<i32>(4)?, device.array(4)?);
        array.host_mut(..)?.copy_from_slice(&[1, 2, 3, 4]);
        kernels.increase(4, &mut array, 10)?;
        array.host_mut(1..2)?[0] += 100;
        assert_eq!(array.host(..3)?, [11, 112, 13]);
        array.host_mut(3..)?[0] = 0;
        kernels.copy(4, &array, &mut copy)?;
        assert_eq!(copy.host(..)?, [11, 112, 13, 0]);
        copy.host_mut(..1)?[0] = 5;
        assert_eq!(Array::from_buffer(copy.into_buffer()?)?.host(..)?, [5, 112, 13, 0]);
        Ok(())
    });
}

#[test]
fn components_and_boxes_are_parts_of_one_buffer() {
    on_each_device(|device| {
        let mut field = device.array_with_components::<i32>(6, 2)?;
        field.buffer_mut()?.fill(1)?;
        field.component_mut(1)?.copy_from_slice(&[2; 6]);
        let column = Region::new([1, 0, 0], [1, 2, 2]).within([3, 2, 2]);
        field.rows_mut(column)?.zip(1..).for_each(|(row, number)| row[0] += 10 * number);
        assert_eq!(field.buffer()?.to_vec()?, [1, 11, 1, 1, 21, 1, 2, 32, 2, 2, 42, 2]);
        load_basic(device)?.increase(12, &mut field, 1)?;
        assert_eq!(Vec::from_iter(field.rows(column)?), [[12], [22], [33], [43]]);
        assert_eq!(field.component(0)?, [2, 12, 2, 2, 22, 2]);
        assert_fails(field.component(2), "there are 12 elements");
        Ok(())
    });
}

#[test]
fn nothing_moves_twice() {
    on_devices_with(
        |info| !info.zero_copy,
        |device| {
            let mut array = device.array::<i32>(100)?;
            let mut commands = |step: fn(&mut Array<i32>) -> oclair::Result<()>| {
                Ok(oclair::record(|| step(&mut array))?.len())
            };
            let upload = commands(|array| {
                (0..100).try_for_each(|at| array.host_mut(at..=at).map(drop)).and(array.buffer().map(drop))
            })?;
            let idle = commands(|array| array.host(..).map(drop).and(array.buffer_mut().map(drop)))?;
            let download = commands(|array| array.host(..).map(drop).and(array.host(..).map(drop)))?;
            assert_eq!([upload, idle, download], [1, 0, 1]);
            Ok(())
        },
    );
}

#[test]
fn only_the_devices_side_counts_as_its_memory() {
    on_each_device(|device| {
        let _array = device.array::<u8>(1 << 16)?;
        assert_eq!(device.memory_in_use(), 1 << 16);
        Ok(())
    });
}

/// The virtual device's new memory costs nothing until it is used.
#[test]
fn the_hosts_side_needs_no_room_on_the_device() -> oclair::Result<()> {
    let device = oclair::VirtualDevice::new()?;
    let _nearly_all = device.buffer::<u8>(device.info().global_memory as usize - 1000)?;
    assert_eq!(device.array::<u8>(1000)?.host(..)?, [0; 1000]);
    assert_fails(device.pinned::<u64>(usize::MAX), "cannot allocate");
    Ok(())
}
