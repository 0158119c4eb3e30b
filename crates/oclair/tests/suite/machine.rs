//! Discovery, choice and the examples. Tests that need another environment run again in a child process.

use oclair::{Device, DeviceKind, Error, ProblemKind, Selector, Value};

use crate::{assert_fails, devices, in_child, on_each_device, skip};

#[path = "../../examples/images.rs"]
mod images;
#[path = "../../examples/pipeline.rs"]
mod pipeline;
#[path = "../../examples/threads.rs"]
mod threads;
#[path = "../../examples/tour.rs"]
mod tour;
#[path = "../../examples/vector_add.rs"]
mod vector_add;

const NO_LOADER: (&str, &str) = ("OCLAIR_LOADER", "no-such-loader");

fn without_a_loader(body: impl FnOnce()) -> Option<String> {
    in_child(&[(NO_LOADER.0, NO_LOADER.1.as_ref())], body)
}

/// Runs `body` in a child whose loader has only these ICD files.
fn with_icd_files(files: &[(&str, &str)], body: impl FnOnce()) {
    if !cfg!(target_os = "linux")
        || oclair::diagnose().iter().any(|problem| problem.kind == ProblemKind::NoLoader)
    {
        return skip("there is no ICD loader");
    }
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    in_child(&[("OCL_ICD_VENDORS", folder.path().as_os_str()), ("OCL_ICD_FILENAMES", "".as_ref())], body);
}

#[test]
fn trap_a_missing_loader_is_named_and_the_virtual_device_steps_in() {
    without_a_loader(|| {
        assert_eq!(Device::fastest().unwrap().info().kind, DeviceKind::Virtual);
        assert_fails(Device::select(DeviceKind::Gpu), "tried no-such-loader");
    });
}

#[test]
fn trap_no_driver_is_an_error_that_says_what_to_install() {
    with_icd_files(&[], || {
        assert_eq!(oclair::devices().len(), 1);
        assert_eq!(oclair::diagnose()[0].kind, ProblemKind::NoDriver);
        let error = Device::select(DeviceKind::Gpu).unwrap_err();
        assert!(
            matches!(&error, Error::NoDevice { advice, .. } if advice.contains("intel-opencl-icd")),
            "{error}"
        );
    });
}

#[test]
fn trap_a_broken_driver_is_skipped_and_explained() {
    with_icd_files(&[("a.icd", "libgone.so\n")], || {
        assert!(Device::fastest().is_ok());
        let problem = &oclair::diagnose()[0];
        assert_eq!(problem.kind, ProblemKind::MissingLibrary);
        assert!(problem.message.contains("a.icd") && problem.message.contains("libgone.so"), "{problem}");
    });
}

#[test]
fn trap_threads_that_discover_at_once_agree() {
    in_child(&[], || {
        let threads = [(); 8].map(|()| std::thread::spawn(oclair::devices));
        let lists = threads.map(|thread| thread.join().unwrap());
        assert!(lists.iter().all(|list| !list.is_empty() && std::ptr::eq(*list, lists[0])));
    });
}

#[test]
fn trap_the_user_can_override_the_choice() {
    in_child(&[("OCLAIR_DEVICE", "OCLAIR".as_ref())], || {
        assert_eq!(Device::select(DeviceKind::Gpu).unwrap().info().kind, DeviceKind::Virtual);
    });
}

#[test]
fn an_override_that_matches_nothing_is_blamed() {
    in_child(&[("OCLAIR_DEVICE", "99".as_ref())], || {
        assert_fails(Device::fastest(), "`99` (from OCLAIR_DEVICE)")
    });
}

#[test]
fn devices_are_ranked_across_platforms_with_the_virtual_one_last() {
    let all = oclair::devices();
    let kinds = [DeviceKind::Gpu, DeviceKind::Accelerator, DeviceKind::Cpu, DeviceKind::Virtual];
    let best = kinds.into_iter().find(|&kind| all.iter().any(|info| info.kind == kind)).unwrap();
    assert_eq!(
        [Selector::Fastest, Selector::MostMemory].map(|selector| selector.find().unwrap().kind),
        [best; 2]
    );
    assert_eq!(all.iter().position(|info| info.kind == DeviceKind::Virtual), Some(all.len() - 1));
    for info in all {
        assert_eq!(Selector::from(info.index.to_string().as_str()).find().unwrap().index, info.index);
        assert_eq!(Selector::Name(info.name.to_uppercase()).find().unwrap().name, info.name);
    }
}

#[test]
fn facts_are_typed_and_printable() {
    on_each_device(|device| {
        let info = device.info();
        eprintln!("{info}\n{:?}", info.quirks);
        assert!(
            info.flops > 0.0
                && info.max_allocation <= info.global_memory
                && info.to_string().contains("TFLOPS")
        );
        let properties = info.properties();
        let limit =
            properties.iter().find(|property| property.name == "CL_DEVICE_MAX_WORK_GROUP_SIZE").unwrap();
        assert_eq!(limit.value, Value::Number(info.max_group_size as u64));
        assert!(properties.len() > 80 && info.platform.properties().len() >= 5);
        assert_fails(info.query(0), "clGetDeviceInfo failed with CL_INVALID_VALUE");
        Ok(())
    });
}

fn assert_tour(printed: &str, device: &str) {
    for part in [
        &format!("The fastest device here is {device}"),
        "@@@@@@@@",
        "error[out-of-bounds]",
        "kernels/tour.cl:14",
    ] {
        assert!(printed.contains(part), "no {part:?} in:\n{printed}");
    }
}

#[test]
fn the_tour_runs_without_a_driver() {
    if let Some(printed) = without_a_loader(|| tour::main().unwrap()) {
        assert_tour(&printed, &Selector::Kind(DeviceKind::Virtual).find().unwrap().name);
    }
}

#[test]
fn the_examples_run_on_each_device() {
    for info in devices() {
        let printed = in_child(&[("OCLAIR_DEVICE", info.index.to_string().as_ref())], || {
            tour::main().unwrap();
            [vector_add::main, images::main, threads::main, pipeline::main]
                .iter()
                .for_each(|main| main().unwrap());
        });
        printed.inspect(|printed| assert_tour(printed, &info.name));
    }
}

#[test]
fn vector_addition_takes_at_most_ten_statements() {
    let (_, body) = include_str!("../../examples/vector_add.rs").split_once("fn main").unwrap();
    assert!((5..=10).contains(&body.lines().filter(|line| line.ends_with(';')).count()));
}

#[test]
fn trap_handles_are_send_and_sync() {
    use oclair::image::{D2, Image, MappedImage, Sampler};
    use oclair::*;
    fn is_send_and_sync<T: Send + Sync>() {}
    is_send_and_sync::<(Device, VirtualDevice, &DeviceInfo, Queue, Event, UserEvent, EventFuture, Error)>();
    is_send_and_sync::<(Program, Object, Kernel, Source, crate::basic::Kernels, Pool, Transfer<Vec<u8>>)>();
    is_send_and_sync::<(TransferFuture<Pinned<u8>>, Mapped<u8>, Tuner, Launch)>();
    is_send_and_sync::<(Buffer<u8>, View<u8>, ViewMut<u8>, Array<u8>, Pinned<u8>, Svm<u8>, MappedMut<u8>)>();
    is_send_and_sync::<(Image<D2>, MappedImage, Sampler)>();
}
