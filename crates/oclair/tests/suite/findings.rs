//! Findings of the virtual device, as errors.

use std::sync::{Barrier, LazyLock};

use oclair::{BufferOptions, Error, Finding, Launch, Result, Severity, VirtualDevice, VirtualOptions, args};

use crate::{assert_fails, basic, in_child, status_of_child};

fn only_finding<T: std::fmt::Debug>(outcome: Result<T>) -> Finding {
    let Err(Error::Findings(mut report)) = outcome else { panic!("no finding: {outcome:?}") };
    assert_eq!(report.findings.len(), 1, "{report}");
    report.findings.remove(0)
}

#[test]
fn trap_a_faulty_launch_needs_no_unsafe_and_is_an_error_at_the_next_wait() -> Result<()> {
    let (device, bystander) = (VirtualDevice::new()?, VirtualDevice::new()?);
    let (kernels, from, mut to) =
        (basic::load_virtual(&device)?, device.buffer_from(&[1; 12])?, device.buffer::<i32>(8)?);
    kernels.copy(12, &from, &mut to)?;
    bystander.queue().finish()?;
    let finding = only_finding(to.to_vec());
    assert_eq!((&*finding.kind, &*finding.kernel, finding.count), ("out-of-bounds", "copy", 4));
    assert_eq!((&*finding.locations[0].file, finding.locations[0].line), ("tests/kernels/basic.cl", 8));
    assert!(finding.to_string().contains("to[get_global_id(0)] = from"), "{finding}");
    assert_eq!(to.to_vec()?, [1; 8]);

    kernels.copy(12, &from, &mut to)?;
    assert_eq!(only_finding(pollster::block_on(device.queue().marker()?.into_future())).count, 4);
    Ok(())
}

#[test]
fn a_finding_in_a_block_points_into_the_rust_file() -> Result<()> {
    const LINE: u32 = line!() + 3;
    oclair::kernels!(mod inline = {
        kernel void stray(global int *x) {
            x[1] = 0;
        }
    });
    let device = VirtualDevice::new()?;
    inline::load_virtual(&device)?.stray(1, &mut device.buffer(1)?)?;
    let place = only_finding(device.queue().finish()).locations.remove(0);
    assert_eq!((&*place.file, place.line, place.column), (&*file!().replace('\\', "/"), LINE, 13));
    Ok(())
}

#[test]
fn options_narrow_the_checks() -> Result<()> {
    let device = VirtualDevice::new()?;
    device.set_option("checks", "races")?;
    basic::load_virtual(&device)?.increase(5, &mut device.buffer_from(&[0; 4])?, 1)?;
    assert_fails(device.set_option("checks", "everything"), "cannot set `checks` to `everything`");
    device.queue().finish()
}

#[test]
fn new_memory_counts_as_uninitialised_until_it_is_written() -> Result<()> {
    let device = VirtualDevice::new()?;
    let (kernels, mut buffer) = (basic::load_virtual(&device)?, device.buffer::<i32>(4)?);
    kernels.increase(4, &mut buffer, 1)?;
    assert_eq!(only_finding(buffer.to_vec()).kind, "uninitialized");

    let mut array = device.array::<i32>(4)?;
    array.host_mut(..2)?.fill(1);
    kernels.increase(2, &mut array, 1)?;
    device.queue().finish()?;
    kernels.increase(4, &mut array, 1)?;
    assert_eq!(only_finding(array.host(..)).count, 2);
    Ok(())
}

#[test]
fn a_kernel_that_breaks_a_buffers_options_is_found() -> Result<()> {
    let device = VirtualDevice::new()?;
    let (kernels, all) = (basic::load_virtual(&device)?, BufferOptions::new());
    for (options, word) in [(all.kernels_read_only(), "read-only"), (all.kernels_write_only(), "write-only")]
    {
        kernels.increase(1, &mut device.buffer_from_with(&[1, 2], options)?.view_mut(..1)?, 1)?;
        let finding = only_finding(device.queue().finish());
        assert!(finding.message.contains(word), "{finding}");
    }
    Ok(())
}

#[test]
fn a_stray_pointer_does_not_reach_what_the_host_has_borrowed() -> Result<()> {
    let device = VirtualDevice::new()?;
    let poke = device.build("kernel void poke(ulong at) { *(global int *)at = 1; }")?.kernel("poke")?;
    let mut shared = device.svm::<i32>(1)?;
    let (address, borrowed) = (shared.address_of(0), shared.map()?);
    poke.launch(1, oclair::args![address])?;
    assert_eq!(only_finding(device.queue().finish()).kernel, "poke");
    assert_eq!(*borrowed, [0]);
    Ok(())
}

#[test]
#[should_panic(expected = "error[out-of-bounds]")]
fn a_test_that_does_not_wait_fails() {
    let device = VirtualDevice::new().unwrap();
    basic::load_virtual(&device).unwrap().increase(2, &mut device.zeros(1).unwrap(), 1).unwrap();
}

#[test]
fn a_finding_on_a_static_device_is_printed_at_exit_and_names_its_test() {
    static KEPT: LazyLock<VirtualDevice> = LazyLock::new(|| VirtualDevice::new().unwrap());
    let outcome = status_of_child(&[], || {
        basic::load_virtual(&KEPT).unwrap().increase(2, &mut KEPT.zeros(1).unwrap(), 1).unwrap();
    });
    if let Some((status, printed)) = outcome {
        assert!(status.success() && printed.contains("error[out-of-bounds]"), "{printed}");
        assert!(
            printed.contains("launched by `findings::a_finding_on_a_static_device_is_printed"),
            "{printed}"
        );
    }
}

#[test]
fn a_finding_goes_to_the_thread_that_launched_its_kernel() -> Result<()> {
    let device = VirtualDevice::new()?;
    let (kernels, step) = (basic::load_virtual(&device)?, Barrier::new(2));
    let work = |items: usize| {
        let mut own = device.zeros(1)?;
        kernels.increase(items, &mut own, 1)?;
        step.wait();
        let early = (items == 1).then(|| own.to_vec().and_then(|_| device.queue().finish()));
        step.wait();
        early.unwrap_or_else(|| device.queue().finish())
    };
    let [right, wrong] = std::thread::scope(|scope| {
        [1, 3].map(|items| scope.spawn(move || work(items))).map(|it| it.join().unwrap())
    });
    assert_eq!(only_finding(wrong).kind, "out-of-bounds");
    right
}

#[test]
fn a_finding_follows_the_work_that_another_thread_takes_over() -> Result<()> {
    let device = VirtualDevice::new()?;
    let (kernels, mut x) = (basic::load_virtual(&device)?, device.zeros(1)?);
    std::thread::scope(|scope| drop(scope.spawn(|| kernels.increase(2, &mut x, 1))));
    assert_eq!(only_finding(device.queue().finish()).count, 2, "the worker has ended");

    kernels.increase(3, &mut x, 1)?;
    assert_eq!(only_finding(std::thread::scope(|scope| scope.spawn(|| x.to_vec()).join().unwrap())).count, 4);

    let events = oclair::record(|| kernels.increase(4, &mut x, 1))?;
    assert_eq!(only_finding(std::thread::spawn(move || events[0].wait()).join().unwrap()).count, 6);
    Ok(())
}

#[test]
fn a_write_to_a_shared_reference_is_found() -> Result<()> {
    let device = VirtualDevice::new()?;
    let cheat =
        device.build("kernel void cheat(const global int *x) { *(global int *)x = 1; }")?.kernel("cheat")?;
    let (mut buffer, shared) = (device.zeros::<i32>(1)?, device.svm::<i32>(1)?);
    for arguments in [args![&buffer], args![&shared]] {
        cheat.launch(1, arguments)?;
        let finding = only_finding(device.queue().finish());
        assert!(
            finding.kind == "access-flags" && finding.to_string().contains("`x` was passed by `&`"),
            "{finding}"
        );
    }
    cheat.launch(1, args![&mut buffer])?;
    assert_eq!(buffer.to_vec()?, [1]);
    Ok(())
}

#[test]
fn a_race_between_the_two_sides_of_one_buffer_is_still_found() -> Result<()> {
    let device = VirtualDevice::new()?;
    let source = "kernel void shift(const global int *a, global int *b) { b[get_global_id(0)] = a[get_global_id(0) + 1] + 1; }";
    let mut buffer = device.zeros::<i32>(9)?;
    let (from, mut to) = oclair::in_place(&mut buffer);
    device.build(source)?.kernel("shift")?.launch(8, args![&from, &mut to])?;
    assert_eq!(only_finding(buffer.to_vec()).kind, "data-race");
    Ok(())
}

#[test]
fn zeros_are_initialised_and_the_help_names_them() -> Result<()> {
    let device = VirtualDevice::new()?;
    let kernels = basic::load_virtual(&device)?;
    for mut zeros in [device.zeros(4)?, oclair::Pool::new(&device).zeros(4)?] {
        kernels.increase(4, &mut zeros, 1)?;
        assert_eq!(zeros.to_vec()?, [1; 4]);
    }
    kernels.increase(4, &mut device.buffer(4)?, 1)?;
    assert!(only_finding(device.queue().finish()).to_string().contains("`Device::zeros`"));
    Ok(())
}

#[test]
fn a_test_chooses_its_devices() -> Result<()> {
    let options =
        VirtualOptions::new().like("minimum").local_memory(64).max_group_size(8).global_memory(1 << 20);
    let ([small, twin], plain) = (VirtualDevice::together(options)?, VirtualDevice::new()?);
    assert_eq!((small.info().local_memory, small.info().max_group_size, small.info().fp64), (64, 8, false));
    assert!(
        plain.info().fp64 && plain.info().local_memory > 64 && twin.info().as_raw() != small.info().as_raw()
    );
    assert_fails(small.build("kernel void k(double x) {}"), "double");
    assert_fails(small.buffer::<u8>(2 << 20), "cannot allocate");

    let (here, there, mut x) = (basic::load_virtual(&small)?, basic::load_virtual(&twin)?, small.zeros(16)?);
    assert_fails(here.increase(Launch::new(16).local(16), &mut x, 1), "is too large");
    here.increase(16, &mut x, 1).and(there.increase(16, &mut x, 2))?;
    assert_eq!(x.to_vec()?, [3; 16]);
    there.increase(17, &mut x, 2)?;
    assert_eq!(only_finding(x.to_vec()).kind, "out-of-bounds");

    assert_fails(plain.set_option("local-mem-size", 64), "use `VirtualDevice::with`");
    assert_fails(plain.set_option("colour", 1), "to `1`: there is no option `colour`");
    assert_fails(VirtualDevice::with(VirtualOptions::new().like("abacus")), "abacus");
    Ok(())
}

#[test]
fn the_log_has_the_compilers_warnings() -> Result<()> {
    let log = VirtualDevice::new()?.build("#warning mind this\nkernel void k() {}")?.log()?;
    assert!(log.contains("mind this"), "{log}");
    Ok(())
}

#[test]
fn a_warning_is_printed_once_and_is_an_error_only_if_denied() {
    const SOURCE: &str = "kernel void last(global int *parts, global int *done) {
    parts[get_group_id(0)] = 1;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    if (atomic_inc(done) == 1) {
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        parts[2] = parts[0] + parts[1];
    }
}";
    let printed = in_child(&[], || {
        let device = VirtualDevice::new().unwrap();
        let kernel = device.build(SOURCE).unwrap().kernel("last").unwrap();
        let launch = || {
            let (mut parts, mut done) = (device.buffer_from(&[0; 3])?, device.buffer_from(&[0])?);
            kernel.launch(Launch::new(2).local(1), args![&mut parts, &mut done])?;
            device.queue().finish()
        };
        launch().and_then(|()| launch()).unwrap();
        device.set_option("deny-warnings", 1).unwrap();
        assert_eq!(only_finding(launch()).severity, Severity::Warning);
    });
    if let Some(printed) = printed {
        assert_eq!(printed.matches("warning[data-race]").count(), 1, "{printed}");
    }
}
