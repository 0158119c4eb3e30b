//! The limits of a device that the driver poses as.

use crate::child::in_child;
use crate::client::*;

fn try_buffer(client: Client, size: usize) -> Result<Handle, cl_int> {
    create!(clCreateBuffer(client.context, CL_MEM_READ_WRITE, size, null_mut()))
}

fn try_image(client: Client, order: cl_channel_order, width: usize) -> Result<Handle, cl_int> {
    let format = cl_image_format { image_channel_order: order, image_channel_data_type: CL_UNORM_INT8 };
    create!(clCreateImage2D(client.context, CL_MEM_READ_WRITE, &format, width, 1, 0, null_mut()))
}

#[test]
fn the_minimum_refuses_what_opencl_1_2_does_not_promise() {
    in_child(&[("OCLAIR_LIKE", "minimum")], || {
        let client = Client::new();
        assert_eq!(build(client.source("kernel void k(double x) {}"), c""), CL_BUILD_PROGRAM_FAILURE);
        assert_eq!(build(client.source("constant char c[65537] = {1};"), c""), CL_BUILD_PROGRAM_FAILURE);
        assert_eq!(try_buffer(client, (128 << 20) + 1), Err(CL_INVALID_BUFFER_SIZE));
        assert_eq!(try_image(client, CL_RGBA, 1), Err(CL_INVALID_OPERATION));
        assert!(cl!(clSVMAlloc(client.context, 0, 4, 0)).is_null());
        let (context, device) = (client.context, client.device);
        assert_eq!(
            create!(clCreateCommandQueueWithProperties(context, device, null())),
            Err(CL_INVALID_OPERATION)
        );
        let out_of_order =
            create!(clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE));
        assert_eq!(out_of_order, Err(CL_INVALID_QUEUE_PROPERTIES));

        let with_local = |ints: u32| {
            let source = format!("kernel void k() {{ volatile local int a[{ints}]; a[0] = 1; }}");
            client.launch(client.kernel(&source, &[]), &[4], &[])
        };
        assert_eq!([8192, 8193].map(with_local), [CL_SUCCESS, CL_OUT_OF_RESOURCES]);
        let with_constants = |(count, size)| {
            let parameters = Vec::from_iter((0..count).map(|it| format!("constant int *p{it}"))).join(", ");
            let buffers = vec![try_buffer(client, size).unwrap(); count];
            client.launch(client.kernel(&format!("kernel void k({parameters}) {{}}"), &buffers), &[1], &[])
        };
        let statuses = [(8, 65536), (9, 4), (1, 65540)].map(with_constants);
        assert_eq!(statuses, [CL_SUCCESS, CL_OUT_OF_RESOURCES, CL_OUT_OF_RESOURCES]);
        let large = client.kernel("struct s { char c[1025]; }; kernel void k(struct s s) {}", &[]);
        assert_eq!(set(large, 0, &[0u8; 1025]), CL_SUCCESS);
        assert_eq!(client.launch(large, &[1], &[]), CL_OUT_OF_RESOURCES);
    });
}

#[test]
fn an_h100_has_its_own_sizes_formats_and_options() {
    let output = in_child(&[("OCLAIR_LIKE", "h100"), ("OCLAIR_COMPUTE_UNITS", "7")], || {
        let client = Client::new();
        assert_eq!(query_text!(clGetDeviceInfo(client.device, CL_DEVICE_NAME)), "NVIDIA H100 80GB HBM3");
        assert_eq!(query!(u32, clGetDeviceInfo(client.device, CL_DEVICE_MAX_COMPUTE_UNITS)), Ok(vec![7]));
        assert_eq!(build(client.source("kernel void k() {}"), c"-cl-nv-verbose"), CL_SUCCESS);

        let kernel = client.kernel("kernel void k() {}", &[]);
        assert_eq!(client.launch(kernel, &[1, 1, 128], &[1, 1, 128]), CL_INVALID_WORK_ITEM_SIZE);
        assert_eq!(client.launch(kernel, &[1, 1, 128], &[]), CL_SUCCESS);
        assert_eq!(client.launch(kernel, &[6], &[4]), CL_INVALID_WORK_GROUP_SIZE);
        let sub_groups = query!(
            usize,
            clGetKernelSubGroupInfo(kernel, client.device, CL_KERNEL_MAX_NUM_SUB_GROUPS, 0, null())
        );
        assert_eq!(sub_groups, Err(CL_INVALID_OPERATION));

        let buffer = try_buffer(client, 1024).unwrap();
        assert_eq!(sub_buffer(buffer, 0, 128, 4), Err(CL_MISALIGNED_SUB_BUFFER_OFFSET));
        assert!(sub_buffer(buffer, 0, 512, 4).is_ok() && try_image(client, CL_RGBA, 32768).is_ok());
        assert_eq!(try_image(client, CL_RGBA, 32769), Err(CL_INVALID_IMAGE_SIZE));
        assert_eq!(try_image(client, CL_ABGR, 1), Err(CL_IMAGE_FORMAT_NOT_SUPPORTED));
    });
    output.inspect(|(_, stderr)| assert_eq!(stderr.matches("cl_khr_semaphore").count(), 1, "{stderr}"));
}

#[test]
fn a_cpu_is_found_as_one_and_has_its_own_sub_groups() {
    in_child(&[("OCLAIR_LIKE", "intel-cpu")], || {
        let find = |wanted| cl!(clGetDeviceIDs(oclair_driver::platform(), wanted, 0, null_mut(), &mut 0));
        assert_eq!([CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU].map(find), [CL_SUCCESS, CL_DEVICE_NOT_FOUND]);
        let client = Client::new();
        let program = client
            .source("kernel void k(global int *p) { if (!get_local_id(0)) *p = get_sub_group_size(); }");
        assert_eq!(build(program, c"-cl-std=CL3.0"), CL_SUCCESS);
        let out = client.buffer(&[0]);
        client.launch(kernel_of(program, &[out]), &[64], &[64]);
        assert_eq!(client.read::<i32>(out), [8]);
    });
}
