use crate::client::*;

#[test]
fn devices_are_found_by_type() {
    let count = |wanted| {
        let mut count = 9;
        (cl!(clGetDeviceIDs(oclair_driver::platform(), wanted, 0, null_mut(), &mut count)), count)
    };
    for wanted in [CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_DEFAULT, CL_DEVICE_TYPE_ALL, u64::MAX] {
        assert_eq!(count(wanted), (CL_SUCCESS, 1));
    }
    assert_eq!(count(CL_DEVICE_TYPE_CPU), (CL_DEVICE_NOT_FOUND, 0));
    assert_eq!(count(0).0, CL_INVALID_DEVICE_TYPE);
    assert_eq!(count(1 << 20).0, CL_INVALID_DEVICE_TYPE);
}

#[test]
fn every_device_query_of_the_specification_has_an_answer() {
    let device = Client::new().device;
    let last = opencl_sys::CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED;
    for name in (CL_DEVICE_TYPE..=last).filter(|&it| it != CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR) {
        assert!(query!(u8, clGetDeviceInfo(device, name)).is_ok(), "{name:#x}");
    }
    assert_eq!(query!(u8, clGetDeviceInfo(device, 0)), Err(CL_INVALID_VALUE));
}

#[test]
fn an_answer_that_does_not_fit_is_not_written() {
    let mut name = [1u8; 4];
    let status =
        cl!(clGetDeviceInfo(Client::new().device, CL_DEVICE_NAME, 4, name.as_mut_ptr().cast(), null_mut()));
    assert_eq!((status, name), (CL_INVALID_VALUE, [1; 4]));
}

#[test]
fn the_manual_lists_each_extension_and_feature() {
    let device = Client::new().device;
    let manual =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/device.md")).unwrap();
    for list in [CL_DEVICE_EXTENSIONS_WITH_VERSION, CL_DEVICE_OPENCL_C_FEATURES] {
        for entry in query!(u8, clGetDeviceInfo(device, list)).unwrap().chunks(size_of::<cl_name_version>()) {
            let name = CStr::from_bytes_until_nul(&entry[4..]).unwrap().to_str().unwrap();
            assert!(manual.contains(&format!("`{name}`")), "docs/device.md lacks {name}");
        }
    }
}

#[test]
fn contexts_and_queues_keep_their_properties() {
    let (device, platform) = (Client::new().device, oclair_driver::platform() as isize);
    let context =
        |list: &[isize]| create!(clCreateContext(list.as_ptr(), 2, [device; 2].as_ptr(), None, null_mut()));
    assert_eq!(context(&[CL_CONTEXT_PLATFORM, 8, 0]), Err(CL_INVALID_PLATFORM));
    assert_eq!(
        context(&[CL_CONTEXT_PLATFORM, platform, CL_CONTEXT_PLATFORM, platform, 0]),
        Err(CL_INVALID_PROPERTY)
    );
    let list = vec![CL_CONTEXT_PLATFORM, platform, CL_CONTEXT_INTEROP_USER_SYNC, 0, 0];
    let context = context(&list).unwrap();
    assert_eq!(query!(isize, clGetContextInfo(context, CL_CONTEXT_PROPERTIES)), Ok(list));
    assert_eq!(query!(Handle, clGetContextInfo(context, CL_CONTEXT_DEVICES)), Ok(vec![device]));

    let list = |flags| vec![CL_QUEUE_PROPERTIES.into(), flags, 0];
    let queue = |flags| create!(clCreateCommandQueueWithProperties(context, device, list(flags).as_ptr()));
    assert_eq!(queue(CL_QUEUE_ON_DEVICE), Err(CL_INVALID_VALUE));
    assert_eq!(
        queue(CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE),
        Err(CL_INVALID_QUEUE_PROPERTIES)
    );
    let queue = queue(CL_QUEUE_PROFILING_ENABLE).unwrap();
    assert_eq!(
        query!(u64, clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY)),
        Ok(list(CL_QUEUE_PROFILING_ENABLE))
    );
}

#[test]
fn an_absent_feature_is_refused_by_name() {
    let client = Client::new();
    assert_eq!(create!(clCreatePipe(client.context, 0, 4, 4, null())), Err(CL_INVALID_OPERATION));
    let heard = client.heard.lock().unwrap();
    assert!(heard[0].ends_with("does not support pipes"), "{heard:?}");
}
