//! Findings of the virtual device, as errors.

use std::sync::LazyLock;

use oclair::{BufferOptions, Error, Finding, Launch, Result, Severity, VirtualDevice, args};

use crate::{assert_fails, basic, in_child};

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
fn findings_that_no_call_waits_for_are_printed() {
    static KEPT: LazyLock<VirtualDevice> = LazyLock::new(|| VirtualDevice::new().unwrap());
    let printed = in_child(&[], || {
        let dropped = VirtualDevice::new().unwrap();
        let one = |device: &VirtualDevice| device.buffer_from(&[0]).unwrap();
        basic::load_virtual(&dropped).unwrap().increase(2, &mut one(&dropped), 1).unwrap();
        basic::load_virtual(&KEPT).unwrap().copy(2, &one(&KEPT), &mut one(&KEPT)).unwrap();
    });
    if let Some(printed) = printed {
        assert!(printed.contains("kernel `increase`") && printed.contains("kernel `copy`"), "{printed}");
    }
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
