//! Kernels that are loaded through the guard. Whatever they do, nothing here is `unsafe`.

#![forbid(unsafe_code)]

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Barrier;

use oclair::image::{Addressing, ChannelType, Channels, Coordinates, D2, Filter, Format};
use oclair::{
    BufferOptions, Device, Error, Finding, Launch, Local, Null, QueueOptions, Result, Source, args,
};

use crate::{assert_fails, basic, devices, on_devices_with, on_each_device, on_real_devices};

oclair::kernels!(mod hostile = {
    kernel void poke(global int *x, long at) { x[at] = -1; }
    kernel void poke_address(ulong address) { *(global int *)address = -1; }
    kernel void poke_shared(const global int *x) { *(global int *)x = -1; }
    kernel void poke_local(local int *room, global int *out, int at) {
        room[at] = 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        *out = room[at];
    }
    kernel void poke_private(global int *out, int at) {
        int own[4] = {1, 2, 3, 4};
        own[at] = 0;
        *out = own[*out & 3];
    }
    kernel void widen(global float *x) { *(global float4 *)x += 1; }
    kernel void divide(global int *x, int by) { *x /= by; }
    kernel void follow(global ulong *links) { links[1] = *(global ulong *)links[0]; }
});

#[track_caller]
fn first_finding<T: std::fmt::Debug>(outcome: Result<T>) -> Finding {
    let Err(Error::Findings(mut report)) = outcome else { panic!("no finding: {outcome:?}") };
    report.findings.remove(0)
}

#[test]
fn right_kernels_give_their_results_and_show_only_their_own_parameters() {
    on_each_device(|device| {
        let (kernels, mut x) = (basic::load_guarded(device)?, device.buffer_from(&[1, 2, 3, 4, 5, 6, 7, 8])?);
        kernels.reverse(8, &mut x, Local::new(4))?;
        let increase = kernels.kernel("increase")?;
        increase.launch(4, args![&mut x, 10])?;
        assert_eq!(x.to_vec()?, [14, 13, 12, 11, 8, 7, 6, 5]);
        assert_fails(increase.launch(4, args![&mut x]), "it takes 2 arguments (x, by)");
        assert_fails(increase.launch(4, args![8u64, 1]), "`x` of kernel `increase` is `global int *`");
        assert_eq!(
            kernels.kernel_names()?,
            ["add", "increase", "copy", "sizes", "reverse", "is_null", "follow"]
        );
        assert_eq!(kernels.kernel("reverse")?.info().required_local_size, Some([4, 1, 1]));

        assert_fails(
            kernels.reverse(Launch::new(8).local(2), &mut x, Local::new(4)),
            "requires the local size",
        );

        let mut array = device.array::<f32>(2)?;
        array.host_mut(..)?.fill(1.0);
        let (from, mut to) = oclair::in_place(&mut array);
        kernels.add(2, &from, &device.buffer_from(&[10.0, 20.0])?, &mut to)?;
        assert_eq!(array.host(..)?, [11.0, 21.0]);
        Ok(())
    });
}

#[test]
fn a_fault_is_an_error_at_its_line_and_spares_the_neighbours() {
    on_each_device(|device| {
        let (kernels, len) = (basic::load_guarded(device)?, device.info().view_alignment);
        let (from, mut to) = (device.buffer_from(&vec![1; 2 * len])?, device.zeros::<i32>(3 * len)?);
        kernels.copy(len + 4, &from, &mut to.view_mut(len..2 * len)?)?;
        let finding = first_finding(to.to_vec());
        assert_eq!((&*finding.kind, &*finding.kernel, finding.count), ("out-of-bounds", "copy", 4));
        assert_eq!((&*finding.locations[0].file, finding.locations[0].line), ("tests/kernels/basic.cl", 8));
        assert_eq!(finding.work_item, Some([len as u64, 0, 0]));
        // The virtual device carries a stray access out inside the parent buffer, as a real one without checks does.
        if device.info().kind != oclair::DeviceKind::Virtual {
            assert_eq!(to.to_vec()?, [vec![0; len], vec![1; len], vec![0; len]].concat());
        }
        kernels.copy(len, &from, &mut to)
    });
}

#[test]
fn no_argument_leads_a_kernel_out_of_its_memory() {
    #[repr(C, align(16))]
    struct Skewed([f32; 5]);
    impl AsMut<[f32]> for Skewed {
        fn as_mut(&mut self) -> &mut [f32] {
            &mut self.0[1..]
        }
    }
    on_each_device(|device| {
        let (kernels, mut x) = (hostile::load_guarded(device)?, device.zeros::<i32>(4)?);
        let kind = |launched: Result<()>| launched.map(|()| first_finding(device.queue().finish()).kind);
        for at in [4, -1, 1 << 40, i64::MIN + 5] {
            assert_eq!(kind(kernels.poke(1, &mut x, at))?, "out-of-bounds", "{at}");
        }
        assert_eq!(kind(kernels.poke(1, &mut Null, 0))?, "null-pointer");
        assert_eq!(kind(kernels.poke(1, &mut device.buffer(0)?, 0))?, "null-pointer");
        assert_eq!(kind(kernels.poke_local(1, Local::new(4), &mut x, 1 << 28))?, "out-of-bounds");
        x.fill(0)?;
        assert_eq!(kind(kernels.poke_private(1, &mut x, -(1 << 28)))?, "out-of-bounds");
        assert_eq!(kind(kernels.divide(1, &mut x, 0))?, "division-by-zero");

        let host = std::hint::black_box(Box::new(7));
        assert_eq!(kind(kernels.poke_address(1, (&raw const *host).addr() as u64))?, "out-of-bounds");
        assert_eq!(*std::hint::black_box(host), 7);

        let mut table = device.buffer_from_with(&[1], BufferOptions::new().kernels_read_only())?;
        assert_eq!(kind(kernels.poke(1, &mut table, 0))?, "access-flags");
        kernels.poke_shared(1, &x)?;
        assert!(first_finding(x.to_vec()).to_string().contains("`x` was passed by `&`"));

        // It must not crash a processor that needs vectors aligned. A device with memory of its own has no fault here.
        let skewed = kernels.widen(1, &mut device.buffer_in(Skewed([0.0; 5]))?).and(device.queue().finish());
        assert!(skewed.is_ok() || first_finding(skewed).kind == "misaligned");
        Ok(())
    });
}

#[test]
fn shared_virtual_memory_is_reached_only_through_an_argument() {
    on_devices_with(
        |info| info.svm,
        |device| {
            let (kernels, mut links, mut other) =
                (hostile::load_guarded(device)?, device.svm::<u64>(3)?, device.svm::<u64>(1)?);
            let (own, foreign) = (links.address_of(2), other.address_of(0));
            links.map_mut()?.copy_from_slice(&[own, 0, 42]);
            kernels.follow(1, &mut links)?;
            assert_eq!(links.map()?[1], 42);

            let borrowed = other.map()?;
            kernels.poke_address(1, foreign)?;
            assert_eq!(first_finding(device.queue().finish()).kind, "out-of-bounds");
            assert_eq!(*borrowed, [0]);
            Ok(())
        },
    );
}

#[test]
fn an_image_is_not_left_either() {
    oclair::kernels!(mod pixels = {
        typedef sampler_t Lookup;
        kernel void move(image2d_t from, Lookup lookup, write_only image2d_t to, int source, int target) {
            write_imagef(to, (int2)(target, target), read_imagef(from, lookup, (int2)(source, source)));
        }
    });
    on_devices_with(
        |info| info.images,
        |device| {
            let (kernels, format) =
                (pixels::load_guarded(device)?, Format::new(Channels::Rgba, ChannelType::F32));
            let (mut from, mut to) =
                (device.image::<D2>([1, 1], format)?, device.image::<D2>([1, 1], format)?);
            from.fill(from.whole(), [2.0; 4])?;
            let sampler = device.sampler(Coordinates::Pixels, Addressing::None, Filter::Nearest)?;
            kernels.move_(1, &from, &sampler, &mut to, 0, 0)?;
            assert_eq!(to.to_vec::<f32>()?, [2.0; 4]);
            for (source, target) in [(1 << 28, 0), (0, -(1 << 28))] {
                kernels.move_(1, &from, &sampler, &mut to, source, target)?;
                assert_eq!(first_finding(device.queue().finish()).kind, "out-of-bounds");
            }
            Ok(())
        },
    );
}

#[test]
fn what_cannot_be_made_safe_is_refused() {
    on_each_device(|device| {
        for (body, reason) in [
            ("if (get_local_id(0) == 0) barrier(CLK_LOCAL_MEM_FENCE);", "barrier"),
            ("asm volatile(\"exit;\");", "assembly"),
        ] {
            assert_fails(device.build_guarded(format!("kernel void k() {{ {body} }}")), reason);
        }
        let source = Source::new("kernel void k() {}");
        assert_fails(device.build_guarded(source.option("-Xclang -load")), "unknown option");
        Ok(())
    });
}

#[test]
fn memory_that_a_device_cannot_give_is_refused() {
    const SOURCE: &str = "kernel void hungry(global int *x) {
        int own[SIZE];
        for (int i = 0; i < SIZE; i++) own[i] = i;
        barrier(CLK_LOCAL_MEM_FENCE);
        x[get_global_id(0)] = own[x[get_global_id(0)]];
    }
    kernel void look_up(constant uchar *table, global int *x) { *x = table[*x]; }";
    on_real_devices(|device| {
        let (program, mut x) = (
            device.build_guarded(Source::new(SOURCE).define("SIZE", 4096))?,
            device.buffer_from(&[5; 4096])?,
        );
        let table = device.zeros::<u8>(device.info().constant_memory as usize + 1)?;
        assert_fails(program.kernel("look_up")?.launch(1, args![&table, &mut x]), "is `constant`");

        // On a CPU, a whole group's private memory is on one thread's stack.
        let hungry = program.kernel("hungry")?;
        hungry.launch(4096, args![&mut x])?;
        assert_eq!(x.to_vec()?, [5; 4096]);
        if device.info().kind == oclair::DeviceKind::Cpu {
            assert_fails(hungry.launch(Launch::new(4096).local(4096), args![&mut x]), "private memory");
            let huge = device.build_guarded(Source::new(SOURCE).define("SIZE", 1 << 22));
            assert_fails(huge.and_then(|it| it.kernel("hungry")?.launch(1, args![&mut x])), "private memory");
        }
        Ok(())
    });
}

#[test]
fn padding_and_values_across_barriers_do_not_overflow_a_stack() {
    let aligned = |align: u32| {
        format!(
            "kernel void k(global int *x) {{
                char own[4] __attribute__((aligned({align})));
                own[x[0] & 3] = 7;
                barrier(CLK_GLOBAL_MEM_FENCE);
                x[32] = own[x[0] & 3];
            }}"
        )
    };
    let across = format!(
        "void relay(global int *x) {{
            long16 kept = *(global long16 *)x;
            barrier(CLK_GLOBAL_MEM_FENCE);
            *(global long16 *)(x + 32) = kept;
        }}
        kernel void k(global int *x) {{ {} }}",
        "relay(x + get_local_id(1));".repeat(24)
    );
    on_devices_with(
        |info| info.kind == oclair::DeviceKind::Cpu,
        |device| {
            let mut x = device.zeros::<i32>(64)?;
            let mut launch = |source: &str, items: usize| {
                device
                    .build_guarded(source)?
                    .kernel("k")?
                    .launch(Launch::new(items).local(items), args![&mut x])
            };
            assert_fails(launch(&aligned(1 << 27), 1), "private memory");
            assert_fails(launch(&aligned(4096), 4096), "private memory");
            assert_fails(launch(&across, 4096), "private memory");
            launch(&aligned(4096), 64)?;
            assert_eq!(x.to_vec()?[32], 7);
            Ok(())
        },
    );
}

#[test]
fn a_kernel_that_wants_many_registers_runs_in_the_largest_groups() {
    let source = "kernel void sum(global uint *x, int rounds) {
        uint kept[80], me = get_global_id(0), total = 0;
        #pragma unroll
        for (int i = 0; i < 80; i++) kept[i] = x[me] + i;
        while (rounds--) {
            #pragma unroll
            for (int i = 0; i < 80; i++) kept[i] = kept[i] * kept[(i + 7) % 80] + 1;
        }
        #pragma unroll
        for (int i = 0; i < 80; i++) total += kept[i];
        x[me] = total;
    }";
    on_each_device(|device| {
        let (sum, size) =
            (device.build_guarded(source)?.kernel("sum")?, device.info().max_group_size.min(1024));
        let (launch, mut x) = (Launch::new(size).local(size), device.buffer_from(&vec![1u32; size])?);
        sum.launch(launch, args![&mut x, 0])?;
        assert_eq!(x.to_vec()?, vec![3240; size]);
        let mut short = device.buffer_from(&vec![1u32; size - 1])?;
        let outcome = sum.launch(launch, args![&mut short, 2]).and_then(|()| short.to_vec());
        assert_eq!(first_finding(outcome).kind, "out-of-bounds");
        Ok(())
    });
}

#[test]
fn a_null_constant_pointer_is_null() {
    on_each_device(|device| {
        let program =
            device.build_guarded("kernel void k(global int *x, constant int *c) { *x = c ? *c : 7; }")?;
        let mut x = device.zeros::<i32>(1)?;
        program.kernel("k")?.launch(1, args![&mut x, &Null])?;
        assert_eq!(x.to_vec()?, [7]);
        Ok(())
    });
}

#[test]
fn a_wait_gives_the_findings_of_what_is_complete_and_waits_for_nothing_else() {
    on_each_device(|device| {
        let (kernels, mut x, mut y) = (hostile::load_guarded(device)?, device.zeros(1)?, device.zeros(1)?);
        kernels.poke(1, &mut x, 1)?;
        let (download, gate) = (x.read_async(vec![0])?, device.user_event()?);
        kernels.divide(Launch::new(1).after(&[gate.event()]), &mut y, 0)?;
        assert_eq!(first_finding(pollster::block_on(download.into_future())).kernel, "poke");
        gate.complete()?;
        assert_eq!(first_finding(y.to_vec()).kernel, "divide");

        let options =
            if device.info().out_of_order { QueueOptions::new().out_of_order() } else { QueueOptions::new() };
        let other = device.new_queue(options)?;
        for at in (0..100).map(|round| i64::from(round == 70)) {
            kernels.poke(Launch::new(1).on(&other), &mut x, at)?;
        }
        assert_eq!(first_finding(x.to_vec()).count, 1);
        Ok(())
    });
}

#[test]
fn each_thread_gets_its_own_findings() {
    on_each_device(|device| {
        let (kernels, step) = (hostile::load_guarded(device)?, Barrier::new(2));
        let work = |at| {
            kernels.poke(1, &mut device.zeros(1)?, at)?;
            step.wait();
            let early = (at == 0).then(|| device.queue().finish());
            step.wait();
            early.unwrap_or_else(|| device.queue().finish())
        };
        let [right, wrong] = std::thread::scope(|scope| {
            [0, 1].map(|at| scope.spawn(move || work(at))).map(|it| it.join().unwrap())
        });
        assert_eq!(first_finding(wrong).kind, "out-of-bounds");
        right
    });
}

#[test]
fn a_finding_that_no_call_waits_for_is_a_panic() {
    for info in devices() {
        let device = Device::open(info).unwrap();
        hostile::load_guarded(&device).unwrap().poke(1, &mut device.zeros(1).unwrap(), 1).unwrap();
        let panic = catch_unwind(AssertUnwindSafe(|| drop(device))).unwrap_err();
        assert!(panic.downcast_ref::<String>().unwrap().contains("error[out-of-bounds]"));
    }
}

#[test]
fn a_cached_program_keeps_its_checks() {
    on_real_devices(|device| {
        let folder = tempfile::tempdir().unwrap();
        let source = Source::new("#include \"t.h\"\nkernel void k(global real *x) { x[1] = 0; }")
            .header("t.h", "typedef float real;");
        for is_cached in [false, true] {
            let program = device.build_guarded(source.clone().cache_in(folder.path()))?;
            assert_fails(
                program.kernel("k")?.launch(1, args![&mut device.zeros::<i32>(2)?]),
                "a buffer of `int`",
            );
            program.kernel("k")?.launch(1, args![&mut device.zeros::<f32>(1)?])?;
            assert_eq!(
                (program.is_cached(), &*first_finding(device.queue().finish()).kind),
                (is_cached, "out-of-bounds")
            );
        }
        Ok(())
    });
}

#[test]
fn ids_beyond_32_bits_lead_nowhere_else() {
    on_each_device(|device| {
        let source = "kernel void k(global int *x, ulong first) { x[get_global_id(0) - first] = 1; }";
        let (kernel, mut x) = (device.build_guarded(source)?.kernel("k")?, device.zeros::<i32>(4)?);
        for first in [1usize << 31, 1 << 40] {
            // A driver may refuse such ids, or cut them short.
            match kernel
                .launch(Launch::new(4).offset(first), args![&mut x, first as u64])
                .and_then(|()| x.to_vec())
            {
                Ok(x) => assert_eq!(x, [1; 4]),
                Err(error) => assert!(
                    matches!(error, Error::Findings(_) | Error::Call { call: "clEnqueueNDRangeKernel", .. }),
                    "{error}"
                ),
            }
        }
        Ok(())
    });
}

#[test]
fn a_launch_that_is_held_back_hides_no_finding_however_many_came_before() {
    on_each_device(|device| {
        let (kernels, mut x) = (hostile::load_guarded(device)?, device.zeros(1)?);
        let (start, gate) = (device.user_event()?, device.user_event()?);
        device.queue().barrier(&[start.event()])?;
        let events =
            oclair::record(|| (0..50).try_for_each(|round| kernels.poke(1, &mut x, i64::from(round == 49))))?;
        kernels.poke(Launch::new(1).after(&[gate.event()]), &mut x, 0)?;
        start.complete()?;
        assert_eq!(first_finding(events[49].wait()).kind, "out-of-bounds");
        gate.complete()
    });
}

#[test]
fn a_kernel_cannot_pose_as_another() {
    on_each_device(|device| {
        assert_fails(
            device.build_guarded("kernel void _cl_k(global int *x) {} kernel void k(ulong x) {}"),
            "`_cl_k` is reserved",
        );
        Ok(())
    });
}
