//! Sizes, and the checks of the untyped path.

use oclair::vector::Float4;
use oclair::{Device, Element, ElementType, Kernel, Launch, Local, Member, Null, Result, args};

use crate::{assert_fails, load_basic, on_each_device};

fn untyped(device: &Device, source: &str) -> Result<Kernel> {
    unsafe { device.build(source) }?.kernel("k")
}

#[test]
fn sizes_reach_the_kernel_unchanged_unless_rounding_is_asked_for() {
    on_each_device(|device| {
        let (kernels, mut out) = (load_basic(device)?, device.buffer::<u32>(10)?);
        let mut sizes = |launch: Launch| kernels.sizes(launch, &mut out).and_then(|()| out.to_vec());
        assert_eq!(sizes(Launch::new(1009))?[..4], [1, 1009, 1, 1]);
        assert_eq!(
            sizes(Launch::new([4, 6, 2]).local([2, 3, 1]).offset([7, 8, 9]))?,
            [3, 4, 6, 2, 2, 3, 1, 7, 8, 9]
        );
        assert_eq!(sizes(Launch::new([5, 7]).local([2, 3]).rounded_up())?[..7], [2, 6, 9, 1, 2, 3, 1]);
        assert_eq!(sizes(Launch::new(1000).rounded_up())?[..5], [1, 1024, 1, 1, 256]);
        assert_fails(sizes(Launch::new(1000).local(64)), "does not divide the global size [1000]");
        assert_fails(sizes(Launch::new(1 << 20).local(1 << 20)), "is too large");
        assert_fails(sizes(Launch::new(8).local(0)), "local size is 0");
        assert_fails(sizes(Launch::new(usize::MAX).local(2).rounded_up()), "too large to round up");
        assert_fails(sizes(Launch::new(2).offset(usize::MAX)), "do not fit in a `size_t`");
        assert_fails(sizes(Launch::new([1 << 32; 2])), "do not fit in a `size_t`");
        Ok(())
    });
}

#[test]
fn local_memory_and_required_sizes_work() {
    on_each_device(|device| {
        let (kernels, mut x) = (load_basic(device)?, device.buffer_from(&[1, 2, 3, 4, 5, 6, 7, 8])?);
        kernels.reverse(8, &mut x, Local::new(4))?;
        assert_eq!(x.to_vec()?, [4, 3, 2, 1, 8, 7, 6, 5]);
        assert_eq!(kernels.kernel("reverse")?.info().required_local_size, Some([4, 1, 1]));
        assert_fails(
            kernels.reverse(Launch::new(8).local(2), &mut x, Local::new(4)),
            "requires the local size",
        );
        assert_fails(kernels.reverse(8, &mut x, Local::new(usize::MAX)), "bytes of local memory");
        Ok(())
    });
}

#[test]
fn a_kernel_that_declares_too_much_local_memory_is_refused() {
    on_each_device(|device| {
        let len = device.info().local_memory;
        let source = format!(
            "kernel void k(global int *x) {{ local int a[{len}]; a[x[0]] = 1; barrier(CLK_LOCAL_MEM_FENCE); x[0] = a[x[1]]; }}"
        );
        // Some compilers refuse it already.
        if let Ok(kernel) = untyped(device, &source) {
            assert_fails(kernel.launch(1, args![&mut device.buffer_from(&[0, 0])?]), "bytes of local memory");
        }
        Ok(())
    });
}

#[test]
fn null_and_one_buffer_twice_are_arguments() {
    on_each_device(|device| {
        let (kernels, mut answer) = (load_basic(device)?, device.buffer::<i32>(1)?);
        kernels.is_null(1, &Null, &mut answer)?;
        assert_eq!(answer.to_vec()?, [1]);
        let (mut x, y) = (device.array::<f32>(2)?, device.buffer_from(&[10.0, 20.0])?);
        x.host_mut(..)?.fill(1.0);
        let (from, mut to) = oclair::in_place(&mut x);
        kernels.add(2, &from, &y, &mut to)?;
        assert_eq!(x.host(..)?, [11.0, 21.0]);
        Ok(())
    });
}

#[test]
fn trap_count_kind_type_and_mutability_are_checked_by_name() {
    on_each_device(|device| {
        let kernel =
            untyped(device, "kernel void k(global float4 *v, float by, local int *room) { *v *= by; }")?;
        let (mut v, mut floats) = (device.buffer_from(&[Float4::splat(2.0)])?, device.buffer::<f32>(4)?);
        let room = Local::<i32>::new(1);
        assert_fails(kernel.launch(1, args![&mut v, 2f32]), "it takes 3 arguments (v, by, room), but got 2");
        assert_fails(
            kernel.launch(1, args![&mut v, 2f64, room]),
            "`by` of kernel `k` is `float`, but the argument is `double`",
        );
        assert_fails(kernel.launch(1, args![&mut v, 2i32, room]), "but the argument is `int` by value");
        assert_fails(kernel.launch(1, args![8u64, 2f32, room]), "`v` of kernel `k` is `global float4 *`");
        assert_fails(
            kernel.launch(1, args![&mut floats, 2f32, room]),
            "but the argument is a buffer of `float`",
        );
        assert_fails(kernel.launch(1, args![&v, 2f32, room]), "pass `&mut`");
        assert_fails(kernel.launch(1, args![&mut v, 2f32, &Null]), "`room` of kernel `k`");
        kernel.launch(1, args![&mut v, 2f32, room])?;
        assert_eq!(v.to_vec()?, [Float4::splat(4.0)]);
        Ok(())
    });
}

#[test]
fn trap_typedefs_and_structs_are_checked_by_the_devices_compiler() {
    #[repr(C)]
    #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
    struct Point(f32, f32);
    impl Element for Point {
        const TYPE: ElementType =
            ElementType::record::<Self>(&[Member::new::<f32>("x", 0), Member::new::<f32>("y", 4)]);
    }
    #[repr(C)]
    #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
    struct Swapped(f32, f32);
    impl Element for Swapped {
        const TYPE: ElementType =
            ElementType::record::<Self>(&[Member::new::<f32>("y", 0), Member::new::<f32>("x", 4)]);
    }
    on_each_device(|device| {
        let source = "typedef float real; typedef struct { real x, y; } Point;\n\
                      kernel void k(global Point *p, real by) { p->y = p->x * by; } // no line break";
        let (kernel, mut points) = (untyped(device, source)?, device.buffer_from(&[Point(3.0, 0.0)])?);
        assert_fails(kernel.launch(1, args![&mut device.buffer::<i32>(2)?, 2f32]), "is `global Point *`");
        assert_fails(kernel.launch(1, args![&mut device.buffer::<Swapped>(1)?, 2f32]), "a struct of 8 bytes");
        assert_fails(kernel.launch(1, args![&mut points, 2i32]), "`by` of kernel `k` is `real`");
        kernel.launch(1, args![&mut points, 2f32])?;
        assert_eq!(points.to_vec()?[0].1, 6.0);
        Ok(())
    });
}

#[test]
fn trap_threads_share_a_kernel_and_drop_its_arguments_early() {
    on_each_device(|device| {
        let kernels = load_basic(device)?;
        let work = |by: i32| {
            let mut total = device.buffer_from(&[0; 64])?;
            for _ in 0..50 {
                kernels.increase(64, &mut total, by)?;
                kernels.increase(64, &mut device.buffer_from(&[0; 64])?, by)?;
            }
            total.to_vec().map(|total| assert_eq!(total, [50 * by; 64]))
        };
        std::thread::scope(|scope| {
            [1, 2, 3, 4]
                .map(|by| scope.spawn(move || work(by)))
                .into_iter()
                .try_for_each(|thread| thread.join().unwrap())
        })
    });
}

#[test]
fn things_of_a_separately_opened_device_are_refused() {
    on_each_device(|device| {
        let (kernels, other) = (load_basic(device)?, Device::open(device.info())?);
        let (mut ours, mut theirs) = (device.buffer::<i32>(1)?, other.buffer::<i32>(1)?);
        assert_fails(kernels.increase(1, &mut theirs, 1), "opened separately");
        assert_fails(kernels.increase(Launch::new(1).on(other.queue()), &mut theirs, 1), "opened separately");
        assert_fails(
            kernels.increase(Launch::new(1).after(&[other.queue().marker()?]), &mut ours, 1),
            "this event",
        );
        assert_fails(ours.copy_from(&theirs), "opened separately");
        Ok(())
    });
}

#[test]
fn a_name_finds_exactly_that_kernel() {
    on_each_device(|device| {
        let program =
            unsafe { device.build("kernel void _cl_k(global int *x) {} kernel void k(int a, int b) {}") }?;
        assert_eq!(
            [program.kernel("_cl_k")?, program.kernel("k")?].map(|it| it.info().parameter_count),
            [1, 2]
        );
        Ok(())
    });
}
