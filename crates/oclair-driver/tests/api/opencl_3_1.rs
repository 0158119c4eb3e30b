//! What OpenCL 3.1 adds, and that an older device lacks it.

use oclair_report::{Kind, Severity};

use crate::child::in_child;
use crate::client::*;

fn suggest(client: Client, kernel: Handle, global: &[usize]) -> Result<Vec<usize>, cl_int> {
    let (dimensions, mut local) = (global.len() as u32, vec![0; global.len() + 1]);
    let out = local.as_mut_ptr();
    let status = cl!(clGetKernelSuggestedLocalWorkSize(
        client.queue,
        kernel,
        dimensions,
        null(),
        global.as_ptr(),
        out
    ));
    assert_eq!(local.pop(), Some(0));
    if status == CL_SUCCESS { Ok(local) } else { Err(status) }
}

#[test]
fn the_suggested_local_size_is_that_of_a_launch() {
    let client = Client::new();
    let body = "void k(global ulong *out) { for (int i = 0; i < 3; i++) out[i] = get_local_size(i); }";
    let required = "__attribute__((reqd_work_group_size(2, 5, 1)))";
    for (attribute, global) in [("", &[1000][..]), ("", &[6, 10, 100]), (required, &[4, 10])] {
        let out = client.buffer(&[0usize; 3]);
        let kernel = client.kernel(&format!("kernel {attribute} {body}"), &[out]);
        assert_eq!(client.launch(kernel, global, &[]), CL_SUCCESS);
        assert_eq!(suggest(client, kernel, global).unwrap(), client.read::<usize>(out)[..global.len()]);
    }

    let kernel = client.kernel("kernel void k(int x) {}", &[]);
    assert_eq!(suggest(client, kernel, &[8]), Err(CL_INVALID_KERNEL_ARGS));
    assert_eq!(set(kernel, 0, &0), CL_SUCCESS);
    assert_eq!(suggest(client, kernel, &[8, 0]), Err(CL_INVALID_GLOBAL_WORK_SIZE));
    assert_eq!(suggest(client, kernel, &[1; 4]), Err(CL_INVALID_WORK_DIMENSION));
    assert_eq!(suggest(Client::new(), kernel, &[8]), Err(CL_INVALID_CONTEXT));
    let mut side = 0;
    // SAFETY: the type goes with the name, and the pointers are null or lead to one size.
    let [with_room, without] = [&raw mut side, null_mut()].map(|local| unsafe {
        let function =
            extension::<clGetKernelSuggestedLocalWorkSizeKHR_t>("clGetKernelSuggestedLocalWorkSizeKHR");
        function.unwrap()(client.queue, kernel, 1, null(), &8, local)
    });
    assert_eq!((with_room, side, without), (CL_SUCCESS, 8, CL_INVALID_VALUE));
}

#[test]
fn each_device_has_its_own_uuid() {
    in_child(&[("OCLAIR_DEVICES", "2")], || {
        let mut devices = [null_mut(); 2];
        ok!(clGetDeviceIDs(
            oclair_driver::platform(),
            CL_DEVICE_TYPE_ALL,
            2,
            devices.as_mut_ptr(),
            null_mut()
        ));
        let of_both = |name| devices.map(|device| query!(u8, clGetDeviceInfo(device, name)).unwrap());
        let ([first, second], [driver, same_driver]) = (of_both(CL_DEVICE_UUID), of_both(CL_DRIVER_UUID));
        assert!(first.len() == 16 && first != second && first != driver && driver == same_driver);
    });
}

#[test]
fn the_device_lists_what_it_takes_of_spirv() {
    let device = Client::new().device;
    let has = |name, wanted| {
        query!(*const c_char, clGetDeviceInfo(device, name))
            .unwrap()
            .into_iter()
            .any(|it| string(it) == wanted)
    };
    assert!(has(CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS, "OpenCL.std"));
    assert!(has(CL_DEVICE_SPIRV_EXTENSIONS, "SPV_KHR_subgroup_rotate"));
    let (addresses, kernel) = (4, 6);
    let capabilities = query!(u32, clGetDeviceInfo(device, CL_DEVICE_SPIRV_CAPABILITIES)).unwrap();
    assert!(capabilities.contains(&addresses) && capabilities.contains(&kernel));
}

#[test]
fn local_memory_may_be_empty() {
    let client = Client::new();
    assert_eq!(client.set_option(c"deny-warnings", c"1"), CL_SUCCESS);
    let kernel = client.kernel("kernel void k(local int *tile, int count) { if (count) *tile = 1; }", &[]);
    ok!(clSetKernelArg(kernel, 0, 0, null()));
    let found = || Vec::from_iter(client.findings().iter().map(|it| (it.kind, it.severity)));
    assert_eq!(found(), [(Kind::ApiMisuse, Severity::Warning)]);
    for (count, expected) in [(0, &[][..]), (1, &[(Kind::OutOfBounds, Severity::Error)])] {
        assert_eq!((set(kernel, 1, &count), client.launch(kernel, &[1], &[])), (CL_SUCCESS, CL_SUCCESS));
        ok!(clFinish(client.queue));
        assert_eq!(found(), expected);
    }
}

#[test]
fn an_older_device_has_none_of_it() {
    in_child(&[("OCLAIR_LIKE", "h100")], || {
        let client = Client::new();
        let kernel = client.kernel("#ifndef CL_VERSION_3_1\nkernel void k(local int *tile) {}\n#endif", &[]);
        assert_eq!(cl!(clSetKernelArg(kernel, 0, 0, null())), CL_INVALID_ARG_SIZE);
        assert_eq!(suggest(client, kernel, &[8]), Err(CL_INVALID_OPERATION));
        assert_eq!(
            query!(u8, clGetDeviceInfo(client.device, CL_DEVICE_SPIRV_EXTENSIONS)),
            Err(CL_INVALID_VALUE)
        );
        assert_ne!(build(client.source("kernel void k() {}"), c"-cl-std=CL3.1"), CL_SUCCESS);
    });
}
